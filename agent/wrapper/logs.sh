# Carries the job's output into the file `log`, and into the files that its header names (--output
# and --error). The job writes into a pipe, which a background process, the copier, drains.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # it shares its variables with wrapper.sh

# Makes the file that is to get a copy of a stream, and prints its path. $1 is the header's path,
# and $2 is `o` for the output or `e` for the errors. If that file cannot be written here, as with a
# path of another site, it prints /dev/null.
prepare_copy() {
    local path=$1

    [[ $path == /dev/std* || $path == /dev/fd/* ]] && path=/dev/null
    if [[ $path != /* ]]; then
        path=$folder/work/${start:+$start/}$path
        [[ -L $folder/work || $(realpath -ms "$path") == "$(realpath -ms "$folder/work")"* ]] ||
            path=/dev/null/ # outside the job's folder
        mkdir -p "${path%/*}" 2>/dev/null
    fi
    [[ -d $path ]] && path=$path/$name.$2$file_id
    if ! { true >>"$path"; } 2>/dev/null; then
        say "cannot write $1 here, so that output is only in the log" 2>>"$folder/log"
        path=/dev/null
    fi
    ((number > 0 || ${appends:-0})) || true >"$path"
    ln -sfn "$path" "$folder/copy.$2" # so that the agent masks secrets in this file too
    echo "$path"
}

# Drains its input whatever happens, so that a full or failing disk never blocks the job.
# log_writer.pl buffers what it cannot write yet. Without perl, cat is used, which loses that
# output.
append_to_log() {
    env -i PATH="$PATH" perl "${BASH_SOURCE[0]%/*}/log_writer.pl" "$folder/log" "$patience" &&
        return
    local gap=
    until { printf %s "$gap" && cat; } >>"$folder/log"; do
        gap=$'\n[berth: the log could not be written; output is missing]\n'
        read -rN 65536 _ || { printf %s "$gap" >>"$folder/log"; return; }
    done
}

# Copies its input both to the file $1 and to its output. Descriptor 5 carries tee's output past the
# command substitution, which so captures only tee's error message.
copy_to() {
    local problem
    { problem=$(tee -a "$1" 2>&1 >&5); } 5>&1 ||
        say "only this log has all of the output; ${problem#tee: }" 2>&1
}

# The copier. The job writes to a pipe and not to the log itself, since `echo >/dev/stderr` would
# then truncate the log.
copy_stream() {
    trap '' TERM INT HUP USR1 USR2
    exec 3>&- >/dev/null 2>&1
    if [[ $1 == /dev/null ]]; then append_to_log; else copy_to "$1" | append_to_log; fi
}

# Whether the log_writer.pl of one of these copiers has output that it could not write yet.
is_buffering_output() {
    local copier pid
    for copier; do
        for pid in $(children "$copier"); do
            grep -aqs ^berth-log-held "/proc/$pid/cmdline" && return
        done
    done
    return 1
}

# Waits for the copiers to finish, but only for about two seconds, since a process that the job left
# running may keep the pipe open. It waits longer for a copier that is waiting for disk space.
await_copiers() {
    local tries
    for ((tries = 0; tries < 200; tries++)); do
        kill -0 "$1" || kill -0 "${@: -1}" || return
        sleep 0.01
    done
    while is_buffering_output "$@" && ((waited++ < patience)); do sleep 1; done
} 2>/dev/null
