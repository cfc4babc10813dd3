# Builds one environment, in a login shell on a machine with network. builds.h describes the folder
# that this script is in. Of that folder, a job uses:
#
#   software/  the environment, which is read-only afterwards. activate.sh there puts it in force,
#              and `versions` lists its packages
#   work/      at first a copy of the files of the job that asked for the build. Afterwards it has
#              only what the build has generated there, such as compiled extensions
#
# shellcheck shell=bash
# shellcheck disable=SC1091  # each file is checked by itself
# shellcheck disable=SC2034  # the other files read these variables
# shellcheck disable=SC2154  # settings.sh sets these:
#   kind, file      conda, pip, uv or image; and the path of the environment's file in work/
#   cuda            the version to declare to the solver, or nothing
#   cache           the folder of downloaded packages, which all builds share
#   own_micromamba  where the portable programs keep micromamba

build=$(cd -P "${BASH_SOURCE[0]%/*}" && pwd) || exit
software=$build/software work=$build/work SECONDS=0

# If the scheduler has requeued this job, the folder has half a build, which is given up.
if ! (set -C && : >"$build/started") 2>/dev/null; then
    : >"$build/damaged"
    exit
fi
source "$build/settings.sh" && source "$build/check.sh" && source "$build/packages.sh" &&
    source "$build/python_packages.sh" && source "$build/image.sh" || exit
[[ -e $build/secrets.sh ]] && source "$build/secrets.sh" && rm "$build/secrets.sh"
find "$work" ! -type d -print0 >"$build/sent"

# The tools trust their cache, so it is deleted if it has lost a file or a build was cut off.
[[ $(sum_names "$cache" .) == "$(cat "$cache.contents" 2>/dev/null)" ]] || rm -rf "$cache"
rm -f "$cache.contents"

(
    set -e -o pipefail
    mkdir -p "$cache" "$software"
    file=$work/$file
    cd "${file%/*}"
    "build_$kind"
) </dev/null
status=$?

xargs -0 rm -f <"$build/sent"
if ((status > 128)); then # a tool was killed, as by a limit of the site's
    echo "berth: the build was ended by the signal $(kill -l "$status")" >&2
    : >"$build/damaged"
    exit "$status"
fi
# These walks mostly wait for the file system, so they go side by side. The subshell keeps `wait`
# from seeing what the login files have started.
(
    trap wait EXIT
    sum_names "$cache" . >"$cache.contents" &
    ((status == 0)) || exit "$status"
    du -sk "$software" >"$build/size" &
    find "$software" -type d -exec chmod a-w {} + &
    printf '%s\n' "$HOSTTYPE" "$(sum_names "$build" software work)" >"$build/contents" &&
        : >"$build/checked"
)
status=$?
if ((status != 0)); then
    chmod -R u+w "$software" && rm -rf "$software"
    if grep -qiE 'no space left|quota exceeded|write failed' "$build/log"; then
        rm -rf "$cache" "$cache.contents"
        echo "berth: the disk of ${build%/*} seems full, or its quota used up; see \`berth du\`" >&2
    fi
fi
size=$(cut -f 1 "$build/size" 2>/dev/null)
echo "$status $SECONDS ${size:-0}" >"$build/exit.new" && mv "$build/exit.new" "$build/exit"
exit "$status"
