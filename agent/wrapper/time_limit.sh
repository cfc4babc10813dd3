# Asks the scheduler when the job must end. A site's plugin or hook may have cut the time limit
# that was asked for, and the warning must then come sooner.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # it shares its variables with wrapper.sh

# Prints the seconds in [[DAYS-]HOURS:]MINUTES:SECONDS, if $1 ends in such a word.
print_seconds() {
    local form='(^|[[:space:]])((([0-9]{1,4})-)?([0-9]{1,6}):)?([0-9]{1,2}):([0-9]{2})$' part

    [[ $1 =~ $form ]] || return 0
    part=("${BASH_REMATCH[@]:4}")
    echo $(((10#0${part[0]} * 24 + 10#0${part[1]}) * 3600 + 10#${part[2]} * 60 + 10#${part[3]}))
}

# Prints the value of $SECONDS at which the job must end, or nothing if it has no time limit. Fails
# if the scheduler does not answer.
print_end() {
    local id=${submission%%:*} pbs_id=${PBS_JOBID-} answer left

    if [[ ${SLURM_JOB_ID-} == "$id" ]]; then
        answer=$(unset "${!SQUEUE_@}" && timeout 10 squeue -h --all -j "$id" -o %L) || return
        left=$(print_seconds "$answer")
        echo "${left:+$((SECONDS + left))}"
    elif [[ ${pbs_id%%:*} != "$id" ]]; then
        return 0
    elif [[ ${PBS_WALLTIME-} =~ ^[1-9][0-9]{0,9}$ ]]; then # TORQUE
        echo "$PBS_WALLTIME"
    else
        answer=$(PATH=$PATH${PBS_O_PATH:+:$PBS_O_PATH} timeout 10 qstat -f "$pbs_id") || return
        print_seconds "$(grep -m1 '^ *Resource_List\.walltime = ' <<<"$answer")"
    fi
}

# Writes to warn_at.N the value of $SECONDS at which to warn. One call, in the background, serves
# all the tasks of a pack.
record_warn_at() {
    local end pause

    trap '' USR1 USR2
    for pause in 5 30 120 0; do
        end=$(print_end) && break
        sleep "$pause"
    done
    ((end > 0 && end - warn_lead < warn_at)) && warn_at=$((end > warn_lead ? end - warn_lead : 0))
    record "warn_at.$number" "$warn_at"
}

# Brings $warn_at up to date. Fails while the scheduler has not answered.
read_warn_at() {
    local second
    read -r second <"$attempt/warn_at.$number" && [[ $second =~ ^[0-9]+$ ]] && warn_at=$second
} 2>/dev/null

await_warn_at() {
    while sleep 1 && ! read_warn_at && ((SECONDS < warn_at)); do :; done
    ((SECONDS >= warn_at)) || sleep $((warn_at - SECONDS))
}
