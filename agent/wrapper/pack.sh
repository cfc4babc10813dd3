# Runs a pack: several tasks of a group side by side, in one job of the scheduler's. The permit says
# how many. Each task has a seat: the attempt's folder for the first, and seat.N in it for the
# others. A task leaves its own exit record there, in the file `end`.
#
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034  # it shares its variables with wrapper.sh

# Runs the task in seat $1. Call it in a subshell. After a requeue, a task that had ended for good
# is not run again.
run_seat() {
    local stopper
    (($1)) && folder=$folder/seat.$1
    refresh "$folder"
    has_ended_for_good "$folder/end" && return
    rm -f "$folder/end"
    heed_signals
    trap : USR1 USR2 # the wrapper's main shell passes these on to the tasks
    export SLURM_OVERLAP=1
    # shellcheck disable=SC1091  # it is checked by itself
    source "${BASH_SOURCE[0]%/*}/gpu_shares.sh" && share_gpus "$1"
    ended=$(now) status=$((128 + 15))
    if [[ ! -e $folder/stop ]]; then
        await_stop </dev/null >/dev/null 2>&1 &
        stopper=$!
        supervise_job
        if [[ -e $folder/stop ]]; then signalled=1; else kill "$stopper" 2>/dev/null; fi
    fi
    announce end "$ended $status $sent $usage $cancels $signalled"
}

# Sets $status to 0 only if each task was stopped or has recorded that it ended for good. The other
# tasks get the outcome of the whole attempt.
run_pack() {
    local seat seats pids=() pid own
    seats=$(<"$folder/permit") status=$((seats < 1))
    for ((seat = 0; seat < seats; seat++)); do
        run_seat "$seat" &
        pids+=("$!")
    done
    trap 'kill -URG "${pids[@]}" 2>/dev/null' URG
    for pid in "${pids[@]}"; do # not with `wait`: see run_heeding_signals
        while kill -0 "$pid"; do sleep 0.2; done 2>/dev/null
    done
    for ((seat = 0; seat < seats; seat++)); do
        own=$folder/$( ((seat)) && echo "seat.$seat")
        [[ -e $own/stop ]] || has_ended_for_good "$own/end" || status=1 signalled=1
    done
    ended=$(now)
}
