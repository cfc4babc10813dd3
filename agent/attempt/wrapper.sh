# The wrapper: runs a job's command at most once, and leaves records for the agent.
#
# The batch script sources it on a compute node, where there is no network and maybe only bash 4.
# It makes none of the attempt's folders: if they are gone, nothing may run.
# docs/architecture.md has the rules.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # the batch script sets these:
#   folder, gate          the attempt's folders
#   submission, restarts  the scheduler's id and a nonce; how often it has requeued the job
#   heartbeat, patience   seconds between signs of life; and to wait for the permit, or for space
#   pack                  above 0, its tasks come with the permit, each in a seat's task.sh
#   interactive           1 if the command gets the terminal
#   node_gpus             if it has GPUs, how many on this node
#   node_cpus             how many CPUs it has asked for there
#   warning               if set, a signal for second warn_at, which is warn_lead before the limit;
#                         with spares_script, spares_steps, steps_only and resumes
#   linger                if set, seconds to wait at the end for a signal that is on its way
#   start                 if set, the folder inside work/ that the job starts in
#   enter                 if set, commands that lead from there to the script's first folder
#   variables, command    arrays; a variable without a value is to be unset
#   output, errors, input if the header names files for its streams; with name, file_id and appends
#   needs_scratch         if set, it counts on a scratch folder as PBS sites give one
#   job_name              if it has stand-ins; with script, requeues, array and index

now() { date +%s%3N; }
say() { echo "berth: $*" >&2; }

# Opening a folder makes an NFS client forget what it has cached about it.
refresh() { { true <"$1"; } 2>/dev/null; }

# Runs a command that writes. A full disk or quota often passes, so it is waited out: for $patience
# seconds in all.
insist() {
    "$@" 2>/dev/null && return
    while [[ $(LC_ALL=C "$@" 2>&1) =~ (No space left|quota exceeded) ]]; do
        ((waited++ < patience)) || return
        sleep 1
    done
}

# shellcheck disable=SC2317  # insist calls it
put() { echo "$2" >"$1"; }
record() { insist put "$folder/$1" "$2"; }

# The agent counts in `unfinished` how much of the job's folder it has built.
await_permit() {
    local deadline=$((SECONDS + patience)) built='' before=''

    until refresh "$folder" && [[ -e $folder/permit ]]; do
        refresh "$gate" && [[ ! -L $gate/gate.0 ]] || return 1
        { read -r built <"$folder/unfinished"; } 2>/dev/null
        [[ $built == "$before" ]] || before=$built deadline=$((SECONDS + patience))
        if ((SECONDS >= deadline)); then
            record left "$(now)"
            return 1
        fi
        sleep 0.1
    done
}

# A scheduler that has crashed may requeue a job whose end it has forgotten.
is_requeue_of() {
    local rest=${1#"run:$submission:"}

    [[ $rest != "$1" ]] && ((${rest%%:*} < restarts)) &&
        ! grep -qs ' [0234]$' "$folder/exit.$((number - 1))"
}

# Tries the first free link, and sets $number to it.
win_gate() {
    local mine=run:$submission:$restarts:$$-$RANDOM$RANDOM link previous=

    refresh "$gate"
    for ((number = 0; ; number++)); do
        link=$(readlink "$gate/gate.$number") || break
        previous=$link
    done
    if ((number > 0)); then
        is_requeue_of "$previous" || return 1
    else
        [[ -e $gate/made ]] || return 1 # a purge may have taken a link with it
    fi
    insist ln -sn "$mine" "$gate/gate.$number" # over NFS this can fail for the winner
    [[ $(readlink "$gate/gate.$number") == "$mine" ]]
}

# Also ends the job if the agent asks but cannot get through to the scheduler, or if the `local`
# supervisor, which keeps its time limit, has died.
beat() {
    ((interactive)) || trap - INT # so that pass_on can tell who got it
    while sleep "$heartbeat"; do
        now >"$folder/beat.$number"
        refresh "$gate" && [[ -e $gate/stop ]] && kill -TERM 0
        [[ ${BERTH_LOCAL_ID-} && ! -e /proc/$BERTH_LOCAL_ID/cwd ]] && kill -TERM 0
    done
}

start_heart() {
    beat </dev/null >/dev/null 2>&1 &
    heart=$!
}

# As functions too, since the login scripts of a `#!/bin/bash -l` may set the PATH anew.
export_stand_ins() {
    local name
    for name in scontrol scancel squeue sbatch qdel; do
        [[ -e $attempt/bin/$name ]] || continue
        eval "$name() { PATH=$(printf %q "$attempt/bin"):\$PATH command $name \"\$@\"; }"
        export -f "${name?}"
    done
}

# Becomes the job. Its variables are set after the login scripts and the named environment, so that
# they win. A shell that is not like sh reads its login files only for commands from its input.
run_in_login_shell() {
    local shell=/bin/bash foreign=
    # shellcheck disable=SC2016  # for that shell to expand
    local launch='{ true >"$1/unlaunched"; echo $$ >"$1/launched.$2"; } 2>/dev/null
        berth_folder=$1 berth_start=$3 berth_enter=$4 berth_bin=$5 berth_shell=$6; shift 6
        berth_read() { berth_sh=$berth_folder/$1; shift; [ ! -e "$berth_sh" ] || . "$berth_sh"; }
        if [ -n "$berth_shell" ]; then
            berth_env=$(echo "echo berth-env; exec /bin/bash -c \"export -p\"" | "$berth_shell" -l 2>/dev/null)
            case $berth_env in *berth-env*) eval "${berth_env#*berth-env}" 2>/dev/null ;; esac
        fi
        cd -P "$berth_folder/work/$berth_start" || exit 126
        unset BERTH_INPUTS; [ ! -L "$berth_folder/inputs" ] || export BERTH_INPUTS="$berth_folder/inputs"
        [ -e "${BERTH_INPUTS:-.}" ] && { [ -L "$berth_folder/work" ] || [ -e "$berth_folder/built" ]; } ||
            { echo "berth: some of its files were purged while it waited; rerun it" >&2; exit 126; }
        berth_read env.sh; berth_read secrets.sh
        while [ "$1" != -- ]; do case $1 in *=*) export "$1" ;; *) unset "$1" ;; esac; shift; done
        export BERTH_JOB_DIR="$berth_folder" PATH="$berth_bin${berth_bin:+:}$PATH"
        eval "$berth_enter" || exit 126
        shift; exec "$@"'

    [[ ${SHELL##*/} =~ ^(bash|zsh|ksh)$ && -x $SHELL ]] && shell=$SHELL
    [[ ${SHELL##*/} =~ ^(t?csh|fish)$ && -x $SHELL ]] && foreign=$SHELL
    export_stand_ins
    trap - INT QUIT # which bash has a background command ignore
    exec "$shell" -l -c "$launch" berth "$folder" "$number" "${start-}" "${enter-}" \
        "${job_name+$attempt/bin}" "$foreign" "${variables[@]}" -- "${command[@]}" 2>&4 4>&-
}

# What stand_in.sh needs to know.
describe_self() {
    local name line self='' job_id=${submission%%:*} work_dir script_path=''
    # shellcheck disable=SC2034  # the loop reads them
    local whole=0 output_path=${1#/dev/null} errors_path=${2#/dev/null} \
        launched=$folder/launched.$number runner=$BASHPID

    work_dir=$(cd -P "$folder/work/${start-}" && pwd)
    [[ $script ]] && script_path=$work_dir/$script
    [[ $script && ! -e $script_path ]] && script_path=$folder/script
    work_dir=$(cd "$work_dir" && eval "${enter-}" && pwd)
    # shellcheck disable=SC2034
    [[ ${SLURM_JOB_ID-} == "$job_id" ]] && whole=$((pack <= 1))
    for name in job_id job_name script_path work_dir output_path errors_path restarts array index \
        requeues whole runner launched; do
        printf -v line '%s=%q\n' "$name" "${!name-}"
        self+=$line
    done
    record self "$self"
} 2>/dev/null

# A site's own scratch folder wins, and so does one that the login scripts name.
make_scratch() {
    scratch=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/berth.XXXXXXXX") &&
        export PBS_JOBFS=${PBS_JOBFS:-$scratch} SCRATCHDIR=${SCRATCHDIR:-$scratch}
}

# Prints the file that gets a copy of a stream. One on another site's disk is done without.
copy_file() {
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
    ln -sfn "$path" "$folder/copy.$2" # the agent masks it too
    echo "$path"
}

# A full or failing disk never holds up the job: the pipe is drained whatever happens. cat loses what
# it cannot write, so where there is a perl, that keeps up to 16 MiB until it can, and says so in $0.
# It gives up only on a folder that is gone (2) and a limit on a file's size (27).
append_to_log() {
    # shellcheck disable=SC2016  # for perl
    env -i PATH="$PATH" perl -e '
        my ($path, $naps, $held, $more) = ($ARGV[0], 5 * $ARGV[1], "", 1);
        while ($more || length $held && $naps-- > 0) {
            if (select(my $in = $more ? "\1" : "", undef, undef, length $held ? 0.2 : undef) > 0) {
                $more = sysread STDIN, my $part, 65536;
                if (length $held < 16 << 20) { $held .= $part; $gap = 0 }
                elsif (!$gap++) { $held .= "\n[berth: the disk was full; output is missing]\n" }
            }
            $opened ||= open LOG, ">>", $path;
            my $size = $opened && syswrite LOG, $held;
            substr($held, 0, $size || ($! == 2 || $! == 27 ? length $held : 0)) = "";
            $0 = length $held ? "berth-log-held" : "berth-log";
        }
        exit if !$opened || close LOG;
        my $note = "\n[berth: the log could not be written: $!; output may be missing]\n";
        open LOG, ">>", $path and syswrite LOG, $note' "$folder/log" "$patience" && return
    local gap=
    until { printf %s "$gap" && cat; } >>"$folder/log"; do
        gap=$'\n[berth: the log could not be written; output is missing]\n'
        read -rN 65536 _ || { printf %s "$gap" >>"$folder/log"; return; }
    done
}

copy_to() {
    local problem
    { problem=$(tee -a "$1" 2>&1 >&5); } 5>&1 ||
        say "only this log has all of the output; ${problem#tee: }" 2>&1
}

# Output goes through a pipe: on a file, `echo >/dev/stderr` would wipe the log.
copy_stream() {
    trap '' TERM INT HUP USR1 USR2
    exec 3>&- >/dev/null 2>&1
    if [[ $1 == /dev/null ]]; then append_to_log; else copy_to "$1" | append_to_log; fi
}

# These two print `some` if the scheduler shows a job that was sent from $work, or else `none`. An
# answer that lacks this job itself may be cut short, so then they print nothing.

# It adds this job's state: after `scontrol requeue $SLURM_JOB_ID; exit`, Slurm's signal can come
# too late.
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

# Only the long form has folders. It takes a connection for each job, so it is asked for few: those
# that are newer than this one, or far older, since numbers start over.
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

# Sets $sent, which spares the agent a query if it is `none`; and with Slurm, $own_state.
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

is_leaving() { [[ $own_state =~ CG|PD|RQ|RH ]]; }

holds_output() {
    local copier pid
    for copier; do
        for pid in $(children "$copier"); do
            grep -aqs ^berth-log-held "/proc/$pid/cmdline" && return
        done
    done
    return 1
}

# Not for long, unless they wait for space: something that the job left running may hold the pipe.
await_copiers() {
    local tries
    for ((tries = 0; tries < 200; tries++)); do
        kill -0 "$1" || kill -0 "${@: -1}" || return
        sleep 0.01
    done
    while holds_output "$@" && ((waited++ < patience)); do sleep 1; done
} 2>/dev/null

# shellcheck disable=SC2317  # run_heeding_signals calls it
run_with_streams() { run_in_login_shell <"$1" >&3 3>&-; }

run_job() {
    local copiers out=/dev/null err from=${input:-/dev/null}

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
    record unlaunched "" # emptying it takes no space
    [[ ${job_name+set} ]] && describe_self "$out" "$err"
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
    [[ $folder == "$attempt" ]] && devices=$folder/devices.$number # of a pack, the first task
    # shellcheck disable=SC1091  # it is checked by itself
    source "${BASH_SOURCE[0]%/*}/sampler.sh" &&
        sample_gpus "$node_gpus" "$folder/gpus.$number" "${seats:-1}" "$devices"
}

# Runs one job, and sets $status, $sent, $usage, $cancels and $signalled. That is 1 after a signal,
# when only the scheduler knows if it was a cancel, the time limit or a requeue; 2 if it has made way
# for its resumption; 3 if it has requeued itself, and 4 if it has cancelled itself.
attend_job() {
    local warner='' sampler='' meter scratch='' began ticks ticks_before asked=''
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
    ((number > 0)) && { wc -c <"$folder/log" >"$folder/logged"; } 2>/dev/null # by earlier runs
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
    kill "$meter" ${warner:+"$warner"} ${sampler:+"$sampler"} 2>/dev/null
    warner=
    [[ $scratch ]] && rm -rf "$scratch"
    { read -r asked <"$folder/asked"; read -r cancels <"$folder/cancels"; } 2>/dev/null
    ask_scheduler
    if [[ $asked == [34] ]]; then
        signalled=$asked
    elif ((status == 128 + 15 || status == 128 + 9)) && ((pack > 1)); then
        sleep 1 # for our own signal, if it was not this task alone that was killed
    elif ((status == 128 + 15 || status == 128 + 9)) || { ((pack <= 1)) && is_leaving; }; then
        signalled=1
    elif [[ ${linger-} ]] && ((!signalled)); then
        sleep "$linger"
    fi
    [[ ${resumes-} == 1 && $signalled == 0 && -e $folder/warned.$number ]] && signalled=2
}

# One task of a pack, in a subshell. After a requeue, one that had ended stays so.
run_seat() {
    local stopper
    (($1)) && folder=$folder/seat.$1
    refresh "$folder"
    grep -qs ' [0234]$' "$folder/end" && return
    rm -f "$folder/end"
    heed_signals
    trap : USR1 USR2 # the pack's own shell passes them on
    export SLURM_OVERLAP=1
    # shellcheck disable=SC1091  # it is checked by itself
    source "${BASH_SOURCE[0]%/*}/gpu_shares.sh" && share_gpus "$1"
    ended=$(now) status=$((128 + 15))
    if [[ ! -e $folder/stop ]]; then
        await_stop </dev/null >/dev/null 2>&1 &
        stopper=$!
        attend_job
        if [[ -e $folder/stop ]]; then signalled=1; else kill "$stopper" 2>/dev/null; fi
    fi
    record end "$ended $status $sent $usage $cancels $signalled"
}

# The attempt's status is that of the tasks which have no record of their own to go by.
run_pack() {
    local seat seats pids=() pid own
    seats=$(<"$folder/permit") status=$((seats < 1))
    for ((seat = 0; seat < seats; seat++)); do
        run_seat "$seat" &
        pids+=("$!")
    done
    trap 'kill -URG "${pids[@]}" 2>/dev/null' URG
    for pid in "${pids[@]}"; do # not with `wait`: see run_heeding_signals
        while kill -0 "$pid"; do sleep 0.2; done 2>/dev/null
    done
    for ((seat = 0; seat < seats; seat++)); do
        own=$folder/$( ((seat)) && echo "seat.$seat")
        [[ -e $own/stop ]] || grep -qs ' [0234]$' "$own/end" || status=1 signalled=1
    done
    ended=$(now)
}

((interactive && ${SLURM_PROCID:-0} > 0)) && exit 0 # of srun's tasks, the first has the terminal
attempt=$folder waited=0 sent=unknown usage='0 0' cancels=none
[[ -e $folder/start.0 ]] || record arrived "$(now)"
# shellcheck disable=SC1091  # each is checked by itself
await_permit && source "${BASH_SOURCE[0]%/*}/signals.sh" && source "${BASH_SOURCE[0]%/*}/usage.sh" &&
    source "${BASH_SOURCE[0]%/*}/time_limit.sh" && win_gate ||
    exit $((waited > patience ? 75 : 0)) # 75: try again later

heed_signals
node=${SLURMD_NODENAME:-$HOSTNAME}
((interactive)) && node=$HOSTNAME # to forward a port to
record "start.$number" "$(now) $node"
start_heart
asker=
if [[ ${warning-} ]]; then
    record_warn_at </dev/null >/dev/null 2>&1 &
    asker=$!
fi

if ((pack > 1)); then run_pack; else attend_job; fi
((continued && !signalled)) && signalled=1
[[ $signalled != 1 && -e $folder/secrets.sh ]] && # no requeue follows, and the agent may be away
    rm -f "$folder"/seat.*/secrets.sh "$folder/secrets.sh"
record "exit.$number" "$ended $status $sent $usage $cancels $signalled"
[[ $asker && ! -s $folder/warn_at.$number ]] && kill "$asker" 2>/dev/null
kill "$heart" 2>/dev/null
exit "$status"
