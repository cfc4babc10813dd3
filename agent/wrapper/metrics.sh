# Adds the metrics.json that a job leaves in its folder to its $BERTH_METRICS.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # it shares its variables with wrapper.sh

# Prints what changes when metrics.json is written. A file that came with the job's folder, or from
# an earlier job, is not this job's result.
metrics_file_state() {
    local file=$folder/work/${start-}/metrics.json

    [[ -f $file ]] && stat -Lc '%i %s %y' "$file"
} 2>/dev/null

# Whether another job may have written in the folder that this job runs in place in. A task shares
# that folder with its group. A job that left no exit record counts while it has a recent heartbeat.
shares_its_folder() {
    local other

    [[ -L $folder/work ]] || return
    [[ " ${variables[*]}" == *" BERTH_TASK_ID="* ]] && return
    for other in "${attempt%/*}"/*; do
        [[ $other != "$attempt" && $other/work -ef $folder/work ]] || continue
        [[ $(find "$other" -maxdepth 1 -name 'exit.*' -newer "$attempt/start.$number") ]] && return
        [[ ! -e $other/exit.0 && $(find "$other"/{start,beat}.* -mmin -120) ]] && return
    done
    return 1
}

# $1 is what metrics_file_state printed before the job.
add_metrics_file() {
    local file=$folder/work/${start-}/metrics.json

    [[ -p $folder/metrics.jsonl ]] && return # a write would wait for ever
    [[ -f $file && $(metrics_file_state) != "$1" ]] && ! shares_its_folder &&
        { echo && head -c $((100 << 20)) "$file" && echo; } >>"$folder/metrics.jsonl"
} 2>/dev/null
