# Asks the scheduler, as the job ends, whether the job has children: jobs that were submitted from
# its folder. If it has none, the agent can end the attempt without a query of its own.
#
# ask_slurm and ask_pbs print `some` if the scheduler shows a job that was sent from $work, or else
# `none`. An answer that lacks this job itself ($1) may be cut short, so then they print nothing.
#
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034  # it shares its variables with wrapper.sh

# Also prints this job's own state: after `scontrol requeue $SLURM_JOB_ID; exit`, Slurm's signal can
# come too late to show the requeue.
ask_slurm() {
    local rows
    unset "${!SQUEUE_@}"
    rows=$(timeout 2 squeue -h --all -u "$UID" -t all -o '%A|%t|%Z/|%j') || return
    # shellcheck disable=SC2016  # for awk
    printf '%s\n' "$rows" | LC_ALL=C real="|$work/" named="|$folder/work/" awk -F'|' -v own="$1" '
        $1 == own { state = $2; next }
        match($NF, /^berth-[0-9a-f]+/) && RLENGTH == 22 { next }
        index($0, ENVIRON["real"]) || index($0, ENVIRON["named"]) { found = 1 }
        END { if (state) print found ? "some" : "none", state }'
}

# Only `qstat -f` shows a job's folder, and it takes a connection for each job. So it is asked only
# about jobs that are newer than this one, or far older, since job numbers start over.
ask_pbs() {
    local rows ids
    PATH=$PATH${PBS_O_PATH:+:$PBS_O_PATH}
    rows=$(timeout 2 qstat -u "$(id -un)") || return
    # shellcheck disable=SC2016  # for awk
    ids=$(printf '%s\n' "$rows" | LC_ALL=C awk -v own="${1%%.*}" '
        $1 !~ /^[0-9]+[.[]/ { next }
        { sub(/\..*/, "", $1); number = $1; sub(/\[.*/, "", number); number += 0 }
        number == own { listed = 1; next }
        $4 !~ /^berth-[0-9a-f]+(-.*|\*?)$/ && (number > own || number < own / 2) { print $1; count++ }
        END { exit !listed || count > 20 }') || return
    [[ $ids ]] || { echo none && return; }
    set -f
    # shellcheck disable=SC2086  # a list of ids
    rows=$(timeout 2 qstat -f $ids) || return
    rows=${rows//$'\n\t'/}
    rows=${rows//\\/}
    if [[ $rows == *"=${work//\\/}"* || $rows == *"=${folder//\\/}/work"* ]]; then
        echo some
    else
        echo none
    fi
}

# Sets $sent to whether jobs were sent from this job's folder: `none`, `some` or `unknown`. With
# Slurm it also sets $own_state to this job's state in squeue.
ask_scheduler() {
    local id=${submission%%:*} work answer=none pbs_id=${PBS_JOBID-}

    work=$(cd -P "$folder/work" && pwd) || work=$folder/work
    if [[ ${SLURM_JOB_ID-} == "$id" ]]; then
        answer=$(ask_slurm "$id")
    elif [[ ${pbs_id%%:*} == "$id" ]]; then
        answer=$(ask_pbs "$id")
    fi
    sent=${answer%% *} own_state=${answer#* }
    [[ $sent == none || $sent == some ]] || sent=unknown
} 2>/dev/null

# Whether Slurm is already ending or requeueing this job.
is_leaving() { [[ $own_state =~ CG|PD|RQ|RH ]]; }
