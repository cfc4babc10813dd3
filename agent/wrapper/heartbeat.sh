# The heartbeat: a background loop that writes the time to beat.N, so that the agent can tell a
# running job from a dead one when the scheduler does not list it.
#
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034  # it shares its variables with wrapper.sh

# Also ends the job in two cases: the agent has marked the gate with `stop`, since it may not get
# through to the scheduler; or the `local` scheduler's supervisor, which keeps the time limit,
# has died.
beat() {
    ((interactive)) || trap - INT # pass_on sees by our death that all processes got a signal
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
