# The heartbeat: a background loop that writes the time to beat.N, so that the agent can tell a
# running job from a dead one when the scheduler does not list it.
#
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034  # it shares its variables with wrapper.sh

# The loop also ends the job in two cases. The agent has marked the gate with `stop`, in case its
# cancel does not reach the scheduler. Or the `local` scheduler's supervisor, which enforces the
# time limit, has died.
beat() {
    # Let SIGINT kill this loop, though bash has background commands ignore it. pass_on takes a dead
    # heartbeat as the sign that a signal went to all of the job's processes.
    ((interactive)) || trap - INT
    while sleep "$heartbeat"; do
        now >"$folder/beat.$number"
        refresh "$gate" && [[ -e $gate/stop ]] && kill -TERM 0
        [[ ${BERTH_LOCAL_ID-} && ! -e /proc/$BERTH_LOCAL_ID/cwd ]] && kill -TERM 0
    done
}

start_heart() {
    beat </dev/null >/dev/null 2>&1 &
    heart=$!
}
