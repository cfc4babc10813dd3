# The wrapper's side of the gate, which keeps a job from starting twice. agent/attempt/gate.c is the
# agent's side, and docs/architecture.md has the rules.
#
# A gate is a folder of symbolic links: gate.0, gate.1 and so on. Making a link is atomic, also over
# NFS, so of all who try a number exactly one gets it. A wrapper links its own identity, and runs
# the job only if it then reads that identity back. The agent links `closed` to keep all wrappers
# out.
#
# tests/sim/wrapper.c models this file, so change the two together. tests/sim/script_rules.py
# replaces each line that is marked RULE by `true`, and requires a job to start that must not.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # it shares its variables with wrapper.sh

has_permit() {
    refresh "$folder" && [[ -e $folder/permit ]] # RULE: wait-for-permit
}

# Fails if the gate is gone, used or closed, or if no permit has come for $patience seconds. While
# the agent builds the job's folder it counts its progress in `unfinished`, which renews that wait.
await_permit() {
    local deadline=$((SECONDS + patience)) built='' before=''

    until has_permit; do
        refresh "$gate" && [[ ! -L $gate/gate.0 ]] || return 1
        { read -r built <"$folder/unfinished"; } 2>/dev/null
        [[ $built == "$before" ]] || before=$built deadline=$((SECONDS + patience))
        if ((SECONDS >= deadline)); then
            announce left "$(now)"
            return 1
        fi
        sleep 0.1
    done
}

# Whether the exit record $1 shows an end that no requeue may follow. Its last field is $signalled
# (see supervise_job), and every value but 1, "after a signal", is such an end.
has_ended_for_good() { grep -qs ' [0234]$' "$1"; }

# Whether the scheduler has requeued the run that made the link $1, and this is the next run. A
# scheduler that has crashed may also requeue a job whose end it has forgotten, so the earlier run's
# exit record must not show that it ended for good.
is_requeue_of() {
    local rest=${1#"run:$submission:"}

    [[ $rest != "$1" ]] || return 1 # RULE: requeue-has-same-id
    ((${rest%%:*} < restarts)) || return 1 # RULE: requeue-has-more-restarts
    ! has_ended_for_good "$folder/exit.$((number - 1))" # RULE: no-requeue-after-the-end
}

# Tries to make the first free link, and sets $number to its number. Succeeds if the job may run.
win_gate() {
    local mine=run:$submission:$restarts:$$-$RANDOM$RANDOM link previous=

    refresh "$gate"
    for ((number = 0; ; number++)); do
        link=$(readlink "$gate/gate.$number") || break
        previous=$link
    done
    if ((number > 0)); then
        is_requeue_of "$previous" || return 1 # RULE: only-a-requeue-follows
    else
        # If the agent's file `made` is gone, the site has purged the gate, and perhaps a link too.
        [[ -e $gate/made ]] || return 1 # RULE: emptied-gate-admits-nobody
    fi
    # Over NFS, ln can report failure although it made the link, so only readlink counts.
    retry_on_full_disk ln -sn "$mine" "$gate/gate.$number"
    [[ $(readlink "$gate/gate.$number") == "$mine" ]] # RULE: link-must-be-own
}
