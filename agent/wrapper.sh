# The wrapper: runs a job's command at most once, and leaves records for the agent.
#
# The batch script sources it on a compute node, where there is no network and maybe only bash 4.
# It makes no folders: if they are gone, nothing may run. docs/architecture.md has the rules.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # the batch script sets these:
#   folder, gate          the attempt's folders
#   submission, restarts  the scheduler's id and a nonce; how often it has requeued the job
#   heartbeat             seconds between signs of life
#   linger                if set, seconds to wait at the end for a signal that is on its way
#   variables, command    arrays
#   output, errors        if the header names files for its streams; with name and appends

PERMIT_WAIT=150 # seconds; NFS can deny that a file exists for a minute

now() { date +%s%3N; }
say() { echo "berth: $*" >&2; }

# Opening a folder makes an NFS client forget what it has cached about it.
refresh() { { true <"$1"; } 2>/dev/null; }

await_permit() {
    local deadline=$((SECONDS + PERMIT_WAIT))

    until refresh "$folder" && [[ -e $folder/permit ]]; do
        refresh "$gate" && [[ ! -L $gate/gate.0 ]] && ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

is_requeue_of() {
    local rest=${1#"run:$submission:"}

    [[ $rest != "$1" ]] && ((${rest%%:*} < restarts))
}

# Tries the first free link, and sets $number to it.
win_gate() {
    local mine=run:$submission:$restarts:$$-$RANDOM$RANDOM link previous=

    refresh "$gate"
    for ((number = 0; ; number++)); do
        link=$(readlink "$gate/gate.$number") || break
        previous=$link
    done
    ((number == 0)) || is_requeue_of "$previous" || return 1
    ln -sn "$mine" "$gate/gate.$number" 2>/dev/null # over NFS this can fail for the winner
    [[ $(readlink "$gate/gate.$number") == "$mine" ]]
}

# Also ends the job if the agent asks but cannot get through to the scheduler, or if the `local`
# supervisor, which keeps its time limit, has died.
beat() {
    while sleep "$heartbeat"; do
        now >"$folder/beat.$number"
        refresh "$gate" && [[ -e $gate/stop ]] && kill -TERM 0
        [[ ${BERTH_LOCAL_ID-} && ! -e /proc/$BERTH_LOCAL_ID/cwd ]] && kill -TERM 0
    done
}

# The job's variables are set after the login scripts and the named environment, so that they win.
run_in_login_shell() {
    local shell=/bin/bash
    # shellcheck disable=SC2016  # for that shell to expand
    local launch='true >"$1/launched.$2"; berth_folder=$1; shift 2
        berth_read() { berth_sh=$berth_folder/$1; shift; [ ! -e "$berth_sh" ] || . "$berth_sh"; }
        cd -P "$berth_folder/work" || exit 126
        berth_read env.sh; berth_read secrets.sh
        while [ "$1" != -- ]; do export "$1"; shift; done; shift; exec "$@"'

    [[ ${SHELL##*/} =~ ^(bash|zsh|ksh)$ && -x $SHELL ]] && shell=$SHELL
    "$shell" -l -c "$launch" berth "$folder" "$number" "${variables[@]}" -- "${command[@]}" \
        </dev/null >&3 2>&4 3>&- 4>&-
}

# Prints the file that gets a copy of a stream. One on another site's disk is done without.
copy_file() {
    local path=$1

    [[ $path == /dev/std* || $path == /dev/fd/* ]] && path=/dev/null
    [[ /$path == */../* && ! -L $folder/work ]] && path=/dev/null/ # outside the job's folder
    [[ $path == /* ]] || { path=$folder/work/$path && mkdir -p "${path%/*}"; }
    [[ -d $path ]] && path=$path/$name.$2${submission%%[.:]*}
    if ! { true >>"$path"; } 2>/dev/null; then
        say "cannot write $1 here, so that output is only in the log" 2>>"$folder/log"
        path=/dev/null
    fi
    ((number > 0 || ${appends:-0})) || true >"$path"
    echo "$path"
}

# A full disk costs output, not the job: the pipe is drained whatever happens.
append_to_log() {
    until cat >>"$folder/log"; do read -rN 65536 _ || break; done
}

# Output goes through a pipe: on a file, `echo >/dev/stderr` would wipe the log.
copy_stream() {
    trap '' TERM INT HUP USR1 USR2
    exec 3>&- >/dev/null 2>&1
    if [[ $1 == /dev/null ]]; then append_to_log; else tee -a "$1" | append_to_log; fi
}

# After `scontrol requeue $SLURM_JOB_ID; exit`, Slurm's signal can come too late.
is_leaving() {
    [[ ${SLURM_JOB_ID-} == "${submission%%:*}" ]] &&
        [[ $(timeout 2 squeue -h -j "$SLURM_JOB_ID" -o %t 2>/dev/null) =~ CG|PD|RQ|RH ]]
}

run_job() {
    local copiers tries out=/dev/null err

    [[ ${output-} ]] && out=$(copy_file "$output" o)
    err=$out
    [[ ${errors-} ]] && err=$(copy_file "$errors" e)
    exec 3> >(copy_stream "$out")
    copiers=("$!")
    if [[ $err == "$out" ]]; then # one pipe keeps the order of the two streams
        exec 4>&3
    else
        exec 4> >(copy_stream "$err")
        copiers+=("$!")
    fi
    run_in_login_shell 2>/dev/null # drops only bash's own "Terminated"
    status=$?
    exec 3>&- 4>&-

    # Not for long: something that the job left running may hold the pipe.
    for ((tries = 0; tries < 200; tries++)); do
        kill -0 "${copiers[0]}" || kill -0 "${copiers[@]: -1}" || break
        sleep 0.01
    done 2>/dev/null
    if [[ ! -e $folder/launched.$number ]] && ((status == 0 && !signalled)); then
        say "the job did not start: a login script (~/.bash_profile, ~/.bashrc) ends the shell" \
            2>>"$folder/log"
        status=126
    fi
}

now >"$folder/arrived"
await_permit && win_gate || exit 0

# Bash runs a trap only once the job has returned, so the job has its full time to save its work.
# After a signal, only the scheduler knows if it was a cancel, the time limit or a requeue.
signalled=0
trap 'signalled=1' TERM CONT INT HUP
trap : USR1 USR2
echo "$(now) ${SLURMD_NODENAME:-$HOSTNAME}" >"$folder/start.$number"
beat </dev/null >/dev/null 2>&1 &
heart=$!
run_job
ended=$(now)
if ((status == 128 + 15 || status == 128 + 9)) || is_leaving; then signalled=1; fi
if [[ ${linger-} ]] && ((!signalled)); then sleep "$linger"; fi
echo "$ended $status $signalled" >"$folder/exit.$number"
kill "$heart" 2>/dev/null
exit "$status"
