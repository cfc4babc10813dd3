# Builds an environment of packages: environment.yml with micromamba, and requirements.txt or uv.lock
# with uv. The current folder is that of the environment's file.
#
# The file `pins` has the versions that another cluster chose, in the form of a struct versions
# (berth/wire/environments.h). They are given to the tools as constraints, so they can choose among
# a package's versions, but cannot add a package or name a source.
#
# shellcheck shell=bash
# shellcheck disable=SC2154  # it shares its variables with build.sh

# The Python of a project that names none. The newest releases often have no wheels yet.
USUAL_PYTHON='<3.13'

prefix=$software/prefix

set_up_tools() {
    micromamba=$own_micromamba
    [[ -x $micromamba ]] || micromamba=$(type -P micromamba) || true

    # Nothing of another environment may count as installed, and nothing goes into the home folder.
    unset PYTHONPATH PYTHONHOME VIRTUAL_ENV CONDA_PREFIX PIP_TARGET PIP_PREFIX
    export PYTHONNOUSERSITE=1 PIP_USER=0 PIP_CACHE_DIR=$cache/pip PIP_SRC=$software/src
    export MAMBA_ROOT_PREFIX=$cache/conda CONDA_PKGS_DIRS=$cache/conda/pkgs MAMBA_REGISTER_ENVS=false
    export UV_CACHE_DIR=$cache/uv UV_PYTHON_INSTALL_DIR=$software/python UV_COMPILE_BYTECODE=1
    export NO_COLOR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_PROGRESS_BAR=off UV_NO_PROGRESS=1

    # A login node has many cores, and they are everybody's.
    export MAMBA_EXTRACT_THREADS=2 UV_CONCURRENT_BUILDS=2 UV_CONCURRENT_INSTALLS=2 \
        MAKEFLAGS=-j2 MAX_JOBS=2 CMAKE_BUILD_PARALLEL_LEVEL=2

    grep '==' "$build/pins" >"$build/pins.pip" || true
    export PIP_CONSTRAINT=file://${build// /%20}/pins.pip PIP_EXISTS_ACTION=w
}

need_micromamba() {
    [[ $micromamba ]] && return
    echo "berth: this cluster has no micromamba; \`berth connect\` brings it, or put it on the PATH" >&2
    exit 1
}

# Installs into the new conda environment $1, with micromamba's arguments $2...
conda_install() {
    "$micromamba" create --yes --quiet --prefix "$1" &&
        { grep -v -e == -e @ "$build/pins" || true; } >"$1/conda-meta/pinned" &&
        "$micromamba" install --yes --prefix "$@" || return
    (cd "$1/conda-meta" && printf '%s\n' *.json) |
        sed -nE 's/^(.+)-([^-]+)-([^-]+)\.json$/\1=\2=\3/p' >"$software/versions"
}

# Prints the version of Python that the project asks for, as a constraint; or nothing.
wanted_python() {
    local folder version

    for folder in . "$work"; do
        version=$(grep -aoE '^[^#0-9]*3\.[0-9.]+' "$folder/.python-version" 2>/dev/null | head -n 1)
        [[ $version ]] && echo "==3.${version#*3.}.*" && return
    done
    sed -nE "s/^ *requires-python *= *[\"']([^\"']+).*/\\1/p" uv.lock pyproject.toml 2>/dev/null |
        head -n 1 | tr -d ' '
}

# Makes a virtual environment, and sets $uv. Its Python comes from conda-forge, since the login
# node's own may be missing on the compute nodes, or differ between clusters. Without micromamba,
# uv finds or downloads one.
make_venv() {
    local wanted python

    wanted=$(wanted_python || true)
    if ! uv=$(type -P uv); then
        need_micromamba
        uv=$cache/uv-program/bin/uv
        [[ -x $uv ]] || "$micromamba" create --yes --prefix "$cache/uv-program" -c conda-forge uv
    fi
    if [[ $micromamba ]]; then
        python=$software/python/bin/python
        if ! conda_install "$software/python" -c conda-forge "python$USUAL_PYTHON${wanted:+,$wanted}"; then
            [[ $wanted ]] && rm -rf "$software/python" || return
            conda_install "$software/python" -c conda-forge "python$wanted"
        fi
    fi
    "$uv" venv --no-project --python "${python:-${wanted:->=3.9,$USUAL_PYTHON}}" "$prefix"
    ln "$uv" "$prefix/bin/uv" 2>/dev/null || cp "$uv" "$prefix/bin/uv" # for a job's `uv run`
    # shellcheck disable=SC2016  # for that script to expand
    printf '#!/bin/sh\nexec "${0%%/*}/uv" pip "$@"\n' >"$prefix/bin/pip" # and not the system's
    chmod +x "$prefix/bin/pip"
    pip() {
        [[ $1 != install ]] || set -- "$@" ${index_options+"${index_options[@]}"}
        VIRTUAL_ENV=$prefix "$uv" pip "$@"
    }
    printf 'export VIRTUAL_ENV=%q UV_PROJECT_ENVIRONMENT=%q UV_NO_SYNC=1\n' "$prefix" "$prefix" \
        >"$software/activate.sh"
}

finish_environment() {
    local site

    replace_copied_scripts
    for site in "$prefix"/lib/python3*/site-packages; do
        [[ -d $site ]] || continue
        cp "$build/berth_own_code.py" "$site"
        # Python reads these files in the order of their names, and this one must be the last.
        echo "import sys; sys.version_info < (3, 6) or __import__('berth_own_code').redirect()" \
            >"$site/zzz_berth_own_code.pth"
    done
    # shellcheck disable=SC2016  # for the job's shell to expand
    printf 'unset PYTHONPATH PYTHONHOME\nexport PYTHONNOUSERSITE=1 PATH=%q:"$PATH"\n' "$prefix/bin" |
        cat - "$software/activate.sh" >"$software/activate.new"
    mv "$software/activate.new" "$software/activate.sh"
}

build_conda() {
    set_up_tools
    need_micromamba
    export CONDA_OVERRIDE_CUDA=$cuda
    rewrite_requirements "$file"
    conda_install "$prefix" --file "$file"
    if grep -qE '^[^#]*\<pip *:' "$file"; then
        # shellcheck disable=SC2317  # python_packages.sh calls it
        pip() { "$micromamba" run --prefix "$prefix" python -m pip "$@"; }
        finish_python_packages
    fi
    # What is left are the environment's variables, and the activation scripts of its packages.
    env -i HOME="$HOME" "$micromamba" shell activate --shell bash --prefix "$prefix" |
        grep -vE '^(PS1|export (PATH|CONDA_SHLVL))=' >"$software/activate.sh"
    finish_environment
}

# The file is written for pip, so uv is given pip's settings for this site, and is told to choose
# among several indexes as pip does.
build_pip() {
    set_up_tools
    make_venv
    rewrite_requirements "$file"
    "$prefix/bin/python" "$build/pip_options.py" ${names_index+--without-index} >"$build/options"
    mapfile -t index_options <"$build/options"
    export UV_INDEX_STRATEGY=${UV_INDEX_STRATEGY:-unsafe-best-match}
    pip install --requirement "$file" --constraint "$build/pins.pip"
    finish_python_packages
    finish_environment
}

build_uv() {
    set_up_tools
    make_venv
    UV_PROJECT_ENVIRONMENT=$prefix "$uv" sync --locked --all-packages --python "$prefix/bin/python"
    finish_python_packages
    finish_environment
}
