# Checks that a build still has exactly the files that it was made with. Sites purge files by their
# age, and packages bring old dates with them, so even a new build can lose some.
#
# The agent runs this from time to time, and the wrapper before each job. It exits with 1 if the
# build is damaged, and with 2 if it was made for another kind of processor. build.sh sources it.
#
# shellcheck shell=bash

# A checksum of the names in the folders $2... of the folder $1. It reads only folders, which a
# parallel file system does far faster than it looks at each file.
sum_names() (
    cd "$1" && shift &&
        find "$@" \( -name __pycache__ -o -name '.nfs*' \) -prune -o -print | LC_ALL=C sort | cksum
) 2>/dev/null

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    build=${0%/*}
    { read -r machine && read -r sum; } <"$build/contents"
    [[ $(sum_names "$build" software work) == "${sum-none}" && ! -e $build/damaged ]] || exit 1
    [[ $machine == "$HOSTTYPE" ]] || exit 2
fi
