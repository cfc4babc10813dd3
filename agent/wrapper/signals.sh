# The signals that a job gets: the warning before its time limit, the signals that someone sends to
# its batch script, and those that end one task of a pack without the others.
#
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034  # it shares its variables with wrapper.sh

# Prints the ids of the child processes of the process $1. (The children in children.sh are jobs.
# This function keeps its name because the wrapper.sh of an older release calls it.)
children() { grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status | cut -d/ -f3; }

descendants() {
    local child
    echo "$1"
    for child in $(children "$1"); do descendants "$child"; done
}

# Whether the process $1 has a handler for the signal $2.
catches() {
    local mask
    mask=$(sed -n 's/^SigCgt:[[:space:]]*/0x/p' "/proc/$1/status")
    ((${mask:-0} >> ($(kill -l "$2") - 1) & 1))
}

# Whether the process $1 handles the warning signal. A bash with a trap on EXIT catches every signal
# (even VTALRM), only to die of it. Such a bash counts only if its script names the signal.
handles_warning() {
    catches "$1" "$warning" || return
    [[ $(readlink "/proc/$1/exe") == */bash ]] && catches "$1" VTALRM || return 0
    grep -aqs "$warning" "/proc/$1/fd/255" "/proc/$1/cmdline"
}

# The tasks of a step are not srun's children, and srun kills them if it gets most signals. So the
# warning goes through scancel, once for all the tasks of a pack.
warn_steps() {
    local id=${submission%%:*}

    ((spares_steps)) && return
    [[ $(unset "${!SQUEUE_@}" && timeout 10 squeue -hs -j "$id" -o %i) == *.[0-9]* ]] || return
    true >"$folder/warned.$number"
    ln -s steps "$attempt/warned.steps.$number" && timeout 10 scancel --signal="$warning" "$id"
    return 0
}

# Walks down the process tree from the given processes. It warns srun's tasks and, unless
# $steps_only, each topmost process that handles the signal. A process without a handler is passed
# over, since the signal would kill it. Fails if no process was warned.
deliver_warning() {
    local pid taken=1
    for pid; do
        # shellcheck disable=SC2046  # a list of numbers
        if [[ ${SLURM_JOB_ID-} && $(readlink "/proc/$pid/exe") == */srun ]]; then
            warn_steps && taken=0
        elif ((!steps_only)) && handles_warning "$pid"; then
            true >"$folder/warned.$number"
            kill -s "$warning" "$pid" && taken=0
        else
            deliver_warning $(children "$pid") && taken=0
        fi
    done
    return $taken
}

# Waits for the command $1 to return, then tries each second until some process has been warned.
warn() {
    local top
    trap '' USR1 USR2
    "$1"
    while true; do
        top=$(<"$folder/launched.$number")
        ((spares_script)) && top=$(children "$top")
        # shellcheck disable=SC2086  # a list of numbers
        deliver_warning $top && return
        sleep 1
    done
}

start_warner() {
    warn "$1" </dev/null >/dev/null 2>&1 &
    warner=$!
}

is_preempted() {
    [[ $(timeout 2 scontrol show job "${submission%%:*}") =~ \ PreemptTime=[0-9] ]]
} 2>/dev/null

# Handles SIGURG, which is Slurm's own warning. Slurm sends it up to a minute early, so normally the
# wrapper's timer still decides when to warn. The job is warned at once only if it is preempted, or
# if the timer has over a minute to go, as after a cut of the time limit.
hasten_warning() {
    [[ ${warner-} && ! -e $folder/warned.$number ]] || return 0
    read_warn_at
    ((warn_at - SECONDS > 60)) || is_preempted || return 0
    kill "$warner" 2>/dev/null
    start_warner true
}

# `scancel --batch` signals the wrapper in place of the script, so the wrapper forwards the signal
# $1. If the heartbeat has died, the signal went to all of the job's processes, so the script has
# already got it.
pass_on() {
    local launched
    sleep 0.1
    if ! kill -0 "$heart"; then
        [[ $1 == TERM ]] || start_heart
        return
    fi
    for launched in "$attempt/launched.$number" "$attempt"/seat.*/"launched.$number"; do
        [[ -s $launched && ! -e ${launched%/*}/end ]] && kill -s "$1" "$(<"$launched")"
    done
} 2>/dev/null

# Ends the processes of this job, and not those of the other tasks of its pack.
stop_job() {
    local pids
    mapfile -t pids < <(descendants "$(<"$folder/launched.$number")")
    kill -TERM "${pids[@]}"
    sleep 10
    kill -KILL "${pids[@]}"
}

# In a pack: stops this task once the agent has written `stop` into its seat.
await_stop() {
    trap '' USR1 USR2
    until refresh "$folder" && [[ -e $folder/stop && -s $folder/launched.$number ]]; do
        sleep 1
    done
    stop_job
}

# Sets the traps. The wrapper survives these signals, so the job has its full time to save its work.
# SIGALRM comes from stand_in.sh. Slurm sends SIGCONT before it ends a job, but also before its
# warning and after a suspension.
#
# $signalled becomes 1 after SIGTERM, SIGINT or SIGHUP; supervise_job lists its other values.
# $continued becomes 1 after SIGCONT.
heed_signals() {
    signalled=0 continued=0
    trap 'signalled=1' TERM INT HUP
    trap 'continued=1 linger=1' CONT
    if ((!interactive && BASHPID == $$)); then
        trap 'signalled=1; pass_on TERM' TERM
        trap 'signalled=1; pass_on INT' INT
        trap 'signalled=1; pass_on HUP' HUP
    fi
    trap 'pass_on USR1' USR1
    trap 'pass_on USR2' USR2
    trap hasten_warning URG
    trap 'stop_job </dev/null >/dev/null 2>&1 &' ALRM
}

# Runs a command, and returns its status. Bash runs no trap while a command is in the foreground,
# and its `wait` can lose a signal or the status when two signals come together, as Slurm's CONT and
# TERM do. So a subshell has the command in its foreground, and this shell waits in `read`.
run_heeding_signals() {
    local code
    read -ru 6 code 6< <(
        trap : TERM INT HUP USR1 USR2 ALRM
        ("$@")
        echo $?
    )
    return "${code:-137}"
} 2>/dev/null
