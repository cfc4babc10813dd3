# Runs one job, or one task of a pack, with all that runs beside it: the copiers of its output, the
# warning before its time limit, and the measuring of its memory, CPUs and GPUs.
#
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034  # it shares its variables with wrapper.sh

# shellcheck disable=SC2317  # run_heeding_signals calls it
run_with_streams() { run_in_login_shell <"$1" >&3 3>&-; }

# Runs a job that is not interactive, and sets $status. Its output goes to descriptor 3, and its
# errors to 4.
run_job() {
    local copiers out=/dev/null err from=${input:-/dev/null}

    [[ ${output-} ]] && out=$(prepare_copy "$output" o)
    err=$out
    [[ ${errors-} ]] && err=$(prepare_copy "$errors" e)
    exec 3> >(copy_stream "$out")
    copiers=("$!")
    if [[ $err == "$out" ]]; then # one pipe keeps the order of the two streams
        exec 4>&3
    else
        exec 4> >(copy_stream "$err")
        copiers+=("$!")
    fi
    # `unlaunched` gets one empty line, and run_in_login_shell truncates it once the login scripts
    # have run. If the line is still there at the end, a login script ended the shell before the job
    # began. The sign is a truncation because that works on a full disk too.
    record unlaunched ""
    [[ ${job_name+set} ]] && write_self_record "$out" "$err"
    [[ $from == /* ]] || from=$folder/work/${start:+$start/}$from
    if [[ -r $from ]]; then
        run_heeding_signals run_with_streams "$from"
    else
        say "cannot read its input, $input" 2>&4
        false
    fi
    status=$?
    exec 3>&- 4>&-
    await_copiers "${copiers[@]}"
    if [[ -s $folder/unlaunched ]] && ((status == 0 && !signalled)); then
        say "the job did not start: a login script (~/.bash_profile, ~/.bashrc) ends the shell" \
            2>>"$folder/log"
        status=126
    fi
}

watch_gpus() {
    local devices=

    trap '' USR1 USR2
    [[ $folder == "$attempt" ]] && devices=$folder/devices.$number # in a pack, only the first task
    # shellcheck disable=SC1091  # it is checked by itself
    source "${BASH_SOURCE[0]%/*}/sampler.sh" &&
        sample_gpus "$node_gpus" "$folder/gpus.$number" "${seats:-1}" "$devices"
}

# Runs the job, and sets the fields of its exit record:
#   $ended, $status  the time of the job's end, and its exit status
#   $sent            whether jobs were sent from its folder: none, some or unknown (children.sh)
#   $usage           its peak memory and how busy its CPUs were, as "MIB PERCENT" (usage.sh)
#   $cancels         which other tasks of its group it cancelled: none, waiting or all (stand_in.sh)
#   $signalled       why it ended
#
# Despite its name, $signalled is not a flag. It has the values of enum run_end in attempt/gate.h:
#   0  END_BY_ITSELF  the job ended by itself
#   1  END_SIGNALLED  after a signal; only the scheduler can tell a cancel, time limit or requeue
#   2  END_WARNED     on the warning before its time limit, to be resumed
#   3  END_REQUEUED   it requeued itself, through stand_in.sh
#   4  END_CANCELLED  it cancelled itself, through stand_in.sh
supervise_job() {
    local warner='' sampler='' meter scratch='' began ticks ticks_before asked='' metrics_before
    # shellcheck disable=SC1091  # the agent writes it
    ((pack)) && { source "$folder/task.sh" 2>>"$folder/log" || command=(false); }
    [[ ${warning-} ]] && start_warner await_warn_at
    [[ ${needs_scratch-} ]] && make_scratch
    measure_usage </dev/null >/dev/null 2>&1 &
    meter=$!
    if [[ ${node_gpus-} ]] && hash nvidia-smi 2>/dev/null; then
        watch_gpus </dev/null >/dev/null 2>&1 &
        sampler=$!
    fi
    ((number > 0)) && { wc -c <"$folder/log" >"$folder/logged"; } 2>/dev/null # earlier runs' bytes
    # An earlier run may have been killed in the middle of a line.
    ((number > 0)) && [[ -s $folder/metrics.jsonl ]] &&
        { echo >>"$folder/metrics.jsonl"; } 2>/dev/null
    metrics_before=$(metrics_file_state)
    began=$(now)
    count_ticks && ticks_before=$ticks
    if ((interactive)); then
        (run_in_login_shell 4>&2)
        status=$?
    else
        run_job
    fi
    ended=$(now)
    count_ticks && sum_usage $((ended - began)) $((ticks - ticks_before))
    add_metrics_file "$metrics_before"
    kill "$meter" ${warner:+"$warner"} ${sampler:+"$sampler"} 2>/dev/null
    warner=
    [[ $scratch ]] && rm -rf "$scratch"
    { read -r asked <"$folder/asked"; read -r cancels <"$folder/cancels"; } 2>/dev/null
    ask_scheduler
    if [[ $asked == [34] ]]; then
        signalled=$asked
    elif ((status == 128 + 15 || status == 128 + 9)) && ((pack > 1)); then
        sleep 1 # if the whole pack was killed, and not this task alone, our signal is on its way
    elif ((status == 128 + 15 || status == 128 + 9)) || { ((pack <= 1)) && is_leaving; }; then
        signalled=1
    elif [[ ${linger-} ]] && ((!signalled)); then
        sleep "$linger"
    fi
    [[ ${resumes-} == 1 && $signalled == 0 && -e $folder/warned.$number ]] && signalled=2
}
