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

# $1 is what metrics_file_state printed before the job. Tasks that run in place share one folder, so
# the file may be any of theirs.
add_metrics_file() {
    local file=$folder/work/${start-}/metrics.json

    [[ -L $folder/work && " ${variables[*]}" == *" BERTH_TASK_ID="* ]] && return
    [[ -p $folder/metrics.jsonl ]] && return # a write would wait for ever
    [[ -f $file && $(metrics_file_state) != "$1" ]] &&
        { echo && head -c $((100 << 20)) "$file" && echo; } >>"$folder/metrics.jsonl"
} 2>/dev/null
