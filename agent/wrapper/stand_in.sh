#!/bin/bash
# Stands in for scontrol, scancel, squeue, sbatch and qdel inside a job, under each of those names.
#
# A script refers to itself by its own job name, path and array index. The scheduler knows only the
# wrapper, which may run a whole pack, and the scheduler may be PBS where the script expects Slurm.
# So a command about the job itself is translated here. Any other goes to the real command
# unchanged.
#
# shellcheck disable=SC2154  # the wrapper writes these into `self`:
#   job_id, job_name, script_path, work_dir, output_path, errors_path, restarts
#   array, index    the number of its array, and its index in that; empty for a single job
#   requeues        0 after --no-requeue
#   whole           1 if the job has its Slurm job to itself, so Slurm can requeue and cancel it
#   runner          the wrapper's shell that runs the job, and that ends the job on SIGALRM
#   launched        the file that has the process id of its script

command=${0##*/} real=
while read -r candidate; do
    [[ $real || $candidate -ef $0 ]] || real=$candidate
done < <(type -aP "$command")

refuse() {
    echo "$command: $*" >&2
    exit 1
}

run_real() {
    [[ $real ]] || refuse "this cluster has another scheduler, so it works only on this job itself"
    exec "$real" "$@"
}

# shellcheck disable=SC1091
source "${BERTH_JOB_DIR-}/self" 2>/dev/null || run_real "$@"
number=${job_id%%.*}

# Sets $words to the arguments, with the scheduler's id wherever they name this job, and $others to
# the ids of other jobs. $named is `job`, `step` or `array` if they name this job, a step of it, or
# its array.
translate() {
    local word key id step
    words=() others=() named=
    for word; do
        key='' step=''
        [[ $word =~ ^([Jj][Oo][Bb]([Ii][Dd])?=|--jobs?=|-j) ]] && key=${BASH_REMATCH[0]}
        id=${word#"$key"}
        [[ $id =~ \.([0-9]+|batch)$ ]] && step=${BASH_REMATCH[0]} id=${id%.*}
        if [[ $id == "$job_id" || $id == "$number" ]] ||
            [[ $array && ($id == "${array}_$index" || ${id%%.*} == "${array}[$index]") ]]; then
            named=${named:-${step:+step}} word=$key$job_id$step
            named=${named:-job}
        elif [[ $array && ($id == "$array" || ${id%%.*} == "${array}[]") ]]; then
            named=array word=$key$job_id
        elif [[ $array && $id == "$array"[_\[]* ]]; then
            refuse "$id is another task, which may be on another cluster; use berth for that"
        elif [[ $command == scancel && $job_name && $word =~ ^(--name=|--jobname=|-n)?"$job_name"$ ]] &&
            [[ $word != "$job_name" || ${words[*]: -1} =~ ^(-n|--name|--jobname)$ ]]; then
            [[ $word == "$job_name" ]] && unset "words[${#words[@]} - 1]"
            named=${array:+array} word=$job_id
            named=${named:-job}
        elif [[ $id =~ ^[0-9]+([._\[].*)?$ && ${words[*]: -1} != -* ]]; then
            others+=("$id$step")
        fi
        words+=("$word")
    done
}

# Runs sbatch, but refuses a dependency on this job's array. Slurm does not know the array's id, and
# would ignore the dependency and start the new job at once.
submit() {
    local word
    words=()
    for word; do
        [[ $word =~ after[a-z]*: ]] && word=${word//":${array}_$index"/:$job_id}
        [[ $word =~ after[a-z]*:(.*:)?"$array" ]] &&
            refuse "Slurm cannot wait for tasks that may be on other clusters; use berth submit --after"
        words+=("$word")
    done
    run_real "${words[@]}"
}

# The first processes of this job's steps, on this node.
step_tasks() {
    local file
    while read -r file; do
        grep -qsxz "SLURM_TASK_PID=${file//[^0-9]/}" "$file" && echo "${file//[^0-9]/}"
    done < <(grep -lsxzF "BERTH_JOB_DIR=$BERTH_JOB_DIR" /proc/[0-9]*/environ)
}

# Has the wrapper end this job. $1 becomes its $signalled: 3 for a requeue, or 4 for a cancel.
end_this_job() {
    echo "$1" >"$BERTH_JOB_DIR/asked" && kill -ALRM "$runner"
    exit
}

show_job() {
    local shown=
    [[ $real && ${SLURM_CLUSTER_NAME-} ]] && { shown=$("$real" "${words[@]}") || exit; }
    [[ $shown ]] || printf -v shown '%s\n   ' "JobId=$job_id JobName=" JobState=RUNNING \
        "Requeue=$requeues Restarts=$restarts" Command= WorkDir= StdErr= StdOut=
    # A value runs to the end of its line, or with --oneliner to the next key.
    # shellcheck disable=SC2016  # for awk
    JobName=$job_name Command=$script_path WorkDir=$work_dir StdOut=$output_path \
        StdErr=${errors_path:-$output_path} task=${array:+ArrayJobId=$array ArrayTaskId=$index } awk '
        BEGIN { count = split("JobName Command WorkDir StdErr StdOut", keys, " ") }
        {
            for (i = 1; i <= count; i++) {
                at = index($0, " " keys[i] "=")
                if (!at || ENVIRON[keys[i]] == "") continue
                rest = substr($0, at + 1)
                rest = match(rest, / [A-Z][A-Za-z]+=/) ? substr(rest, RSTART) : ""
                $0 = substr($0, 1, at) (i == 1 ? ENVIRON["task"] : "") keys[i] "=" ENVIRON[keys[i]] rest
            }
            print
        }' <<<"$shown"
    exit
}

control() {
    local word verb=
    for word; do [[ $verb || $word == -* ]] || verb=${word,,}; done
    if [[ $verb == sho* && ${*,,} == *job* ]]; then
        show_job
    elif [[ $verb == requeue && $named == array ]]; then
        refuse "a task can requeue only itself, as ${array}_$index"
    elif ((whole)); then
        run_real "${words[@]}"
    elif [[ $verb == requeue ]]; then
        ((requeues)) || refuse "this job has --no-requeue"
        end_this_job 3
    elif [[ $verb =~ ^(show|listpids|notify|write)$ ]]; then
        run_real "${words[@]}"
    fi
    refuse "$verb cannot be done to this job alone here"
}

cancel() {
    local signal='' state=''
    [[ " $* " =~ \ (-[bf]*s\ ?|--signal[=\ ])([A-Za-z0-9]+)\  ]] && signal=${BASH_REMATCH[2]}
    [[ " $* " =~ \ (-t\ ?|--state[=\ ])([A-Za-z]+)\  ]] && state=${BASH_REMATCH[2]^^}
    [[ $signal =~ ^((SIG)?KILL|9)$ ]] && signal=
    if [[ $named == array && ! $signal && $state != [RS]* ]]; then
        if [[ $state ]]; then echo waiting; else echo all; fi >"$BERTH_JOB_DIR/cancels"
    fi
    ((whole)) && [[ $real ]] && run_real "${words[@]}"
    [[ $named == step ]] && refuse "this job shares its steps with the other tasks of its pack"
    ((${#others[@]})) && (run_real ${signal:+"--signal=$signal"} ${state:+"--state=$state"} "${others[@]}")
    [[ $state == [PS]* ]] && exit
    [[ $signal ]] || end_this_job 4
    [[ " $* " =~ \ (-[bf]|--batch|--full) ]] && kill "-${signal#SIG}" "$(<"$launched")"
    [[ " $* " =~ \ (-b|--batch) ]] || step_tasks | xargs -r kill "-${signal#SIG}"
}

[[ $command == sbatch ]] && submit "$@"
translate "$@"
[[ $named ]] || run_real "$@"
[[ $command == squeue ]] && run_real "${words[@]}"
if [[ $command == scontrol ]]; then control "$@"; else cancel "$@"; fi
