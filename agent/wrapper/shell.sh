# Writes the file `shell`, from which bash becomes an interactive shell inside the job: the shell of
# an interactive job, or one that `attach` opens beside any job.
#
# A user's ~/.bashrc often sets the PATH anew, or activates a conda environment. So that shell sets
# the job up after ~/.bashrc, and only then: `module load` does nothing the second time. A ~/.bashrc
# that hands over to another shell with `exec` gets the job set up just before. For a job with an
# image, the shell ends up in that container.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # it shares its variables with wrapper.sh
# shellcheck disable=SC2016  # for that shell to expand

# $1 is the commands that set the job up, and the other arguments are theirs. Run as a script, the
# file logs in, and has an interactive bash read it again.
write_shell_file() {
    local words

    printf -v words ' %q' "${@:2}"
    printf '%s\n' '[[ $- == *i* ]] || exec bash -l -c '\''exec bash --rcfile "$0" -i'\'' "$0"' \
        "berth_set_up() { $1; }" \
        "berth_enter_job() { unset -f exec berth_enter_job; berth_set_up$words; set +eu; }" \
        'exec() { (($# == 0)) || berth_enter_job; builtin exec "$@"; }' \
        '[[ ! -r ~/.bashrc ]] || source ~/.bashrc' \
        'berth_enter_job' \
        '[[ ! $berth_run ]] || exec "$berth_run" sh -c "hash bash 2>&- && exec bash --norc; exec sh"' \
        >"$folder/shell"
} 2>/dev/null

# Whether the job is an interactive bash, and no command of the user's.
is_plain_shell() { ((interactive && ${#command[@]} == 1)) && [[ ${command[0]} == bash ]]; }
