# Writes the small files in the attempt's folder from which the agent learns what happened on the
# node. agent/attempt/gate.c reads them.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # it shares its variables with wrapper.sh

now() { date +%s%3N; }
say() { echo "berth: $*" >&2; }

# Opening a folder makes an NFS client forget what it has cached about that folder.
refresh() { { true <"$1"; } 2>/dev/null; }

# Runs a command that writes. A full disk or quota often clears, so the command is then tried again
# each second. $waited counts those seconds over all calls, up to $patience.
retry_on_full_disk() {
    "$@" 2>/dev/null && return
    while [[ $(LC_ALL=C "$@" 2>&1) =~ (No space left|quota exceeded) ]]; do
        ((waited++ < patience)) || return
        sleep 1
    done
}

# shellcheck disable=SC2317  # retry_on_full_disk calls it
put() { echo "$2" >"$1"; }

# Writes the line $2 to the file $1 in $folder.
record() { retry_on_full_disk put "$folder/$1" "$2"; }

# Writes a record that the agent should read at once, and then leaves news of it (attempt/news.h).
# Without that news the agent finds the record later, by the scheduler's listing.
announce() {
    record "$1" "$2"
    { true >"$news/${gate##*/}"; } 2>/dev/null
}
