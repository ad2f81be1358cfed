#!/bin/sh
# The wheel's bin/layerscope-worker. It starts the real one, which it unpacks to the user's cache at the first use.
set -eu
lib=${0%/*}/../lib
case ${XDG_CACHE_HOME:-} in
/*) workers=$XDG_CACHE_HOME/layerscope/workers ;;
*) workers=${HOME:-/nonexistent}/.cache/layerscope/workers ;;
esac
folder=$workers/@DIGEST@

is_unpacked() {
    for packed in "$lib"/worker/*.xz; do
        name=${packed##*/}
        [ -s "$folder/${name%.xz}" ] || return 1
    done
}

# A file gets its name only once it is whole. As a subshell, this also finishes when the script is stopped.
unpack() (
    PATH=/usr/bin:/bin:${PATH:-}
    umask 077
    mkdir -p "$folder" && exec 9>"$folder/.lock" || exit 1
    # The lock only saves work, so a file system without locks will do.
    flock 9 2>/dev/null || true
    is_unpacked && exit
    find "$workers" -mindepth 2 -maxdepth 2 -name 'part.*' -mmin +60 -exec rm -rf {} + 2>/dev/null
    find "$workers" -mindepth 2 -maxdepth 2 -name .used -mtime +30 2>/dev/null | while IFS= read -r used; do
        [ "${used%/*}" = "$folder" ] || rm -rf "${used%/*}"
    done
    part=$(mktemp -d "$folder/part.XXXXXX") || exit 1
    trap 'rm -rf "$part"' EXIT
    unset XZ_OPT XZ_DEFAULTS
    cp "$lib"/worker/*.xz "$part" && "$lib/system/xz" --decompress --threads=0 "$part"/*.xz &&
        chmod 700 "$part"/* && sync "$part"/* && mv -f "$part"/* "$folder"
)

if ! is_unpacked && ! unpack </dev/null >&2; then
    echo "The worker could not be unpacked to $workers. Free 400 MB there, or set XDG_CACHE_HOME to another folder." >&2
    exit 1
fi
if [ ! -x "$folder/layerscope-worker" ]; then
    echo "Programs may not run from $workers. Set XDG_CACHE_HOME to a folder where they may." >&2
    exit 1
fi
true 2>/dev/null >"$folder/.used" || true
exec "$folder/layerscope-worker" "$@"
