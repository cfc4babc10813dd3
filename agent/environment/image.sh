# Sets up an Apptainer image. A job's command is then given to software/run, which runs it in the
# container. software/bin has a stand-in for each of the image's programs, for a script that has to
# stay outside because it calls the scheduler.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # it shares its variables with build.sh

# Sets $apptainer. Many sites have it only as a module, and older ones under its former name.
find_apptainer() {
    local name

    for name in apptainer singularity; do
        apptainer=$(type -P "$name") && return
    done
    for name in apptainer singularity; do
        module load "$name" &>/dev/null && apptainer=$(type -P "$name") && return
    done
    echo "berth: $HOSTNAME has neither apptainer nor singularity, on the PATH or as a module" >&2
    return 1
}

# Replaces the shell by the command $3..., in the image $1. The folder $2, the job's own folder and
# its data sets are visible there under their usual paths.
run_in_image() {
    local image=$1 options=(--bind "$2" --bind "$PWD" --pwd "$PWD") name

    shift 2
    find_apptainer || exit 127
    for name in ${!BERTH_DATA_@} ${BERTH_JOB_DIR:+BERTH_JOB_DIR}; do
        options+=(--bind "${!name}")
    done
    [[ ! -L ${BERTH_JOB_DIR-}/work ]] || options+=(--bind "$(realpath "$BERTH_JOB_DIR/work")")
    [[ ! -e /dev/nvidiactl ]] || options+=(--nv)
    [[ ! -e /dev/kfd ]] || options+=(--rocm)
    exec "$apptainer" --silent exec "${options[@]}" "$image" "$@"
}

write_runner() {
    {
        echo '#!/bin/bash'
        declare -f find_apptainer run_in_image
        # shellcheck disable=SC2016  # for that script to expand
        printf '[[ $0 == */software/bin/* ]] && set -- "${0##*/}" "$@"\nrun_in_image %q %q "$@"\n' \
            "$1" "${build%/*/*}"
    } >"$software/run"
    chmod +x "$software/run"
}

# The image's copies of the system's usual programs get no stand-in, except for Python.
write_stand_ins() {
    local path name

    mkdir "$software/bin"
    # shellcheck disable=SC2016  # for the image's shell to expand
    "$software/run" sh -c 'IFS=:; for folder in $PATH; do printf "%s\n" "$folder"/*; done' |
        while read -r path; do
            name=${path##*/}
            if [[ $name == python* || ($name != '*' && ! -e $path && ! -e /usr/bin/$name) ]] &&
                [[ ! $name =~ ^(srun|sbatch|scontrol|qsub|apptainer|singularity)$ ]]; then
                ln -sf ../run "$software/bin/$name"
            fi
        done
}

# Where the site does not let users mount an image, it is unpacked once, and not for each job.
build_image() {
    export APPTAINER_CACHEDIR=$cache/apptainer APPTAINER_TMPDIR=$build SINGULARITY_TMPDIR=$build
    find_apptainer
    mv "$file" "$software/image.sif"
    write_runner "$software/image.sif"
    if ! "$software/run" sh -c :; then
        echo "berth: the image cannot be mounted here, so it is unpacked" >&2
        "$apptainer" build --fix-perms --sandbox "$software/image" "$software/image.sif"
        rm "$software/image.sif"
        write_runner "$software/image"
    fi
    write_stand_ins
    : >"$software/versions"
    # shellcheck disable=SC2016  # for the job's shell to expand
    printf '%s\n' 'unset PYTHONPATH PYTHONHOME' 'export PYTHONNOUSERSITE=1' \
        'if [ -e "$BERTH_PROJECT_DIR/pyproject.toml" ] || [ -e "$BERTH_PROJECT_DIR/setup.py" ]; then' \
        '    export PYTHONPATH="$BERTH_PROJECT_DIR/src:$BERTH_PROJECT_DIR"' 'fi' \
        >"$software/activate.sh"
}
