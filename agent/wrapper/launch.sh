# Starts the job's command in the user's login shell, with its variables, its scratch folder and the
# stand-ins for the scheduler's commands.
#
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034  # it shares its variables with wrapper.sh

# The stand-ins are on the PATH, and are exported as functions too, since the login scripts of a
# `#!/bin/bash -l` job may set the PATH anew.
export_stand_ins() {
    local name
    for name in scontrol scancel squeue sbatch qdel; do
        [[ -e $attempt/bin/$name ]] || continue
        eval "$name() { PATH=$(printf %q "$attempt/bin"):\$PATH command $name \"\$@\"; }"
        export -f "${name?}"
    done
}

# Replaces this process with the job. The job's variables are set after the login scripts and env.sh
# have run, so that they win. csh and fish cannot run $launch. So for their users bash runs it, and
# first copies the environment of a login in that shell. That shell gets its command on its standard
# input, since only then does it read its login files. env.sh may set $berth_run to a program that
# runs the command, as in a container.
run_in_login_shell() {
    local shell=/bin/bash foreign=
    # shellcheck disable=SC2016  # for that shell to expand
    local log_in='{ true >"$1/unlaunched"; echo $$ >"$1/launched.$2"; } 2>/dev/null
        if [ -n "$6" ]; then
            berth_env=$(echo "echo berth-env; exec /bin/bash -c \"export -p\"" | "$6" -l 2>/dev/null)
            case $berth_env in *berth-env*) eval "${berth_env#*berth-env}" 2>/dev/null ;; esac
        fi'
    # shellcheck disable=SC2016
    local set_up='berth_folder=$1 berth_start=$3 berth_enter=$4 berth_bin=$5 berth_run=; shift 6
        berth_read() { berth_sh=$berth_folder/$1; shift; [ ! -e "$berth_sh" ] || . "$berth_sh"; }
        cd -P "$berth_folder/work/$berth_start" || exit 126
        unset BERTH_INPUTS; [ ! -L "$berth_folder/inputs" ] || export BERTH_INPUTS="$berth_folder/inputs"
        [ -e "${BERTH_INPUTS:-.}" ] && { [ -L "$berth_folder/work" ] || [ -e "$berth_folder/built" ]; } ||
            { echo "berth: some of its files were purged while it waited; rerun it" >&2; exit 126; }
        berth_read env.sh; berth_read secrets.sh
        while [ "$1" != -- ]; do case $1 in *=*) export "$1" ;; *) unset "$1" ;; esac; shift; done
        export BERTH_JOB_DIR="$berth_folder" BERTH_METRICS="$berth_folder/metrics.jsonl"
        export PATH="$berth_bin${berth_bin:+:}$PATH"
        eval "$berth_enter" || exit 126'
    # shellcheck disable=SC2016  # for the job's shell to expand
    local launch=$log_in$'\n'$set_up$'\n''shift; exec ${berth_run:+"$berth_run"} "$@"'

    [[ ${SHELL##*/} =~ ^(bash|zsh|ksh)$ && -x $SHELL ]] && shell=$SHELL
    [[ ${SHELL##*/} =~ ^(t?csh|fish)$ && -x $SHELL ]] && foreign=$SHELL
    # A plain shell sets the job up itself; see shell.sh.
    # shellcheck disable=SC2016
    write_shell_file "$set_up" "$folder" "$number" "${start-}" "${enter-}" '' '' "${variables[@]}" -- &&
        is_plain_shell && launch=$log_in$'\n''exec bash --rcfile "$1/shell" -i'
    export_stand_ins
    trap - INT QUIT # bash has a background command ignore these, and the job must not
    exec "$shell" -l -c "$launch" berth "$folder" "$number" "${start-}" "${enter-}" \
        "${job_name+$attempt/bin}" "$foreign" "${variables[@]}" -- "${command[@]}" 2>&4 4>&-
}

# Writes the file `self`, from which stand_in.sh learns about this job. $1 and $2 are the files that
# get copies of the job's output and errors.
write_self_record() {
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

# Makes a scratch folder as PBS sites give one. If the site or the login scripts set these
# variables, their values win.
make_scratch() {
    scratch=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/berth.XXXXXXXX") &&
        export PBS_JOBFS=${PBS_JOBFS:-$scratch} SCRATCHDIR=${SCRATCHDIR:-$scratch}
}
