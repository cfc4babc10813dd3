# The steps of a build that keep the project's own code out of the environment, and that record its
# Python packages. packages.sh defines `pip`, as pip itself or as uv's.
#
# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034  # it shares its variables with build.sh and packages.sh

# Rewrites the build's copy of the requirements $1, and the lists that they include. A local project
# becomes editable, so that berth_own_code.py can turn it to each job's own files. A package from
# git stops being editable where uv installs it, since uv refuses that. Sets $names_index if a list
# names its own index.
rewrite_requirements() {
    local line lead word text='' depth=${2-0}
    local item=$'^((\xef\xbb\xbf)?[[:space:]]*(- +)?)(.*)$'
    local include='^(-r|--requirement)[ =]*(file:)?([^ ]+)'

    [[ -f $1 ]] && ((depth < 10)) || return 0
    while IFS= read -r line || [[ $line ]]; do
        [[ ${line%$'\r'} =~ $item ]] && lead=${BASH_REMATCH[1]} line=${BASH_REMATCH[4]}
        word=${line%%[ [;]*}
        if [[ $word == .* || $word == */* ]] && [[ -f $word/pyproject.toml || -f $word/setup.py ]]; then
            line="-e $line"
        elif [[ $kind == pip && $line =~ ^(-e|--editable)[\ =]*(git\+.*) ]]; then
            line=${BASH_REMATCH[2]}
        elif [[ $line =~ ^(-i|--index-url|--no-index) ]]; then
            names_index=1
        elif [[ $line =~ $include ]]; then
            rewrite_requirements "${1%/*}/${BASH_REMATCH[3]}" $((depth + 1))
        fi
        text+=$lead$line$'\n'
    done <"$1"
    printf %s "$text" >"$1"
}

# Prints the line of `versions` for the package $1 from git. If its commit $2 is not the pinned
# commit, installs the package again: with pip's arguments $3..., and the pin in place of COMMIT.
pin_git_package() {
    local name=$1 commit=$2 pin

    shift 2
    pin=$(awk -F @ -v name="$name" '$1 == name { print $2 }' "$build/pins")
    if [[ $pin && $pin != "$commit" ]]; then
        sleep 1 # Python trusts old bytecode if its source has the same size and second
        pip install --no-deps --force-reinstall "${@//@COMMIT/@$pin}" >&2
    fi
    echo "$name@${pin:-$commit}"
}

# Makes the URL $1 editable, if it is a project among the job's files that something other than a
# list has installed, such as uv.lock or another project.
make_project_editable() {
    local path

    path=$(printf %b "${1//%/\\x}") path=${path#file://}
    if [[ $path/ == "$work"/* && -d $path ]]; then
        rm -rf "$path"/build/lib* # where setuptools has left another copy
        pip install --no-deps --editable "$path" >&2
    fi
}

# Pins the packages from git, makes local projects editable, and adds the packages to `versions`.
finish_python_packages() {
    local line
    local from_git='^([^ ]+) @ (git\+.*)@([0-9a-f]+)(#.*)?$'
    local editable_from_git='^-e (git\+.*)@([0-9a-f]+)(#egg=([^&]+).*)$'

    pip freeze >"$build/frozen"
    while read -r -u 3 line; do
        if [[ $line == *==* && $line != *' '* ]]; then
            echo "$line"
        elif [[ $line =~ $from_git ]]; then
            set -- "${BASH_REMATCH[@]:1}"
            pin_git_package "$1" "$3" "$1 @ $2@COMMIT$4"
        elif [[ $line =~ $editable_from_git ]]; then
            set -- "${BASH_REMATCH[@]:1}"
            pin_git_package "$4" "$2" --editable "$1@COMMIT$3"
        elif [[ $line == *' @ file://'* ]]; then
            make_project_editable "${line#* @ }"
        fi
    done 3<"$build/frozen" >>"$software/versions"
}

# Even an editable install copies a project's `scripts`, with a new first line. Each such copy is
# replaced by a script that runs the job's own.
replace_copied_scripts() {
    local source copy runner

    while IFS= read -r -d '' source; do
        copy=$prefix/bin/${source##*/} runner=
        [[ -f $copy && ! -L $copy && -f $source ]] || continue
        tail -n +2 "$source" | cmp -s - <(tail -n +2 "$copy") || continue
        [[ $(head -n 1 "$source") != *python* ]] || runner=$prefix/bin/python
        rm "$copy"
        # shellcheck disable=SC2016  # for that script to expand
        printf '#!/bin/bash\nexec %s "$BERTH_JOB_DIR"/work/%q "$@"\n' \
            "${runner:+$(printf %q "$runner")}" "${source#"$work"/}" >"$copy"
        chmod +x "$copy"
    done <"$build/sent"
}
