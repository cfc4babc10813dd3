# shellcheck shell=sh
# The first part of `berth connect` on the cluster: it gets the portable programs there, and hands
# the dialogue (include/berth/wire/setup.h) over to `berth-agent setup`.
#
# sh reads this from ssh, after a line that sets $digest, which names the programs. The programs
# then come on the same input, so the whole script must be read before any of it runs.

say() {
    printf '\nberth-setup {"kind": "%s", "step": "copying the programs", "text": "%s"}\n' "$1" "$2"
}

give_up() {
    rm -rf "$draft"
    rmdir "$store" 2>/dev/null
    say failed "$1"
    exit 1
}

checksums() {
    (cd "$1" && find . -type f ! -name .checksums ! -name '.nfs*' -exec cksum {} + | LC_ALL=C sort)
}

is_whole() {
    [ -f "$1/.checksums" ] && [ "$(checksums "$1")" = "$(cat "$1/.checksums")" ]
}

# Damaged programs are moved aside first, since NFS cannot remove a folder whose programs run.
receive() (
    umask 077
    mkdir -p "$draft" || give_up "cannot write in your home folder there"
    say programs ""
    if ! { read -r size && head -c "$size" | tar -xzf - -C "$draft" --strip-components=1; }; then
        give_up "cannot unpack them; they need 80 MB in your home folder there, and tar and gzip"
    fi
    "$draft/bin/berth-agent" --version >/dev/null ||
        give_up "they do not run there; they need glibc 2.17, and a home folder that lets programs run"
    checksums "$draft" >"$draft/.checksums" || give_up "your home folder there is full"
    [ ! -e "$programs" ] || mv "$programs" "$draft.damaged"
    mv "$draft" "$programs" || give_up "cannot move them into place"
    rm -rf "$draft.damaged" 2>/dev/null || true
)

main() {
    store=$HOME/.berth-programs
    programs=$store/${digest:?}
    draft=$programs.$$
    platform=$(uname -sm | tr -cd 'A-Za-z0-9_ .-')
    is_new=

    [ "$platform" = "Linux x86_64" ] ||
        give_up "they are for Linux x86_64, and that is $platform. Build Berth there from its source, and join by hand; docs/joining.md says how"
    [ -e "$programs" ] || is_new=yes
    is_whole "$programs" || receive || exit
    "$programs/bin/berth-agent" setup && exit
    [ -z "$is_new" ] || rm -rf "$programs"
    rmdir "$store" 2>/dev/null
    exit 1
}

main
