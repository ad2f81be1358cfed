#!/usr/bin/env bash
# Installs whichever of the Debian packages for building (or for `lint`, `bench`, `package`, `wheels`, `fuzz` or
# `cluster`) are missing.
set -euo pipefail

packages=(g++ cmake ninja-build ccache pkg-config python3-venv ca-certificates
    qt6-base-dev qt6-qpa-plugins libgl-dev libqcustomplot-dev graphviz fonts-dejavu-core
    nlohmann-json3-dev libzip-dev zlib1g-dev libcsv-dev libsimdjson-dev libprotozero-dev
    libcli11-dev libfmt-dev librapidcheck-dev)
if [[ ${1:-} == lint ]]; then
    packages=(clang-format clang-tidy shellcheck python3-venv git)
elif [[ ${1:-} == bench ]]; then
    packages=(time xvfb xauth espeak-ng)
elif [[ ${1:-} == package ]]; then
    packages=(patchelf pigz binutils python3 python3-hatchling python3-venv qt6-wayland xz-utils icu-devtools)
elif [[ ${1:-} == wheels ]]; then
    packages=(xvfb xauth xdotool imagemagick)
elif [[ ${1:-} == cluster ]]; then
    packages=(openssh-client openssh-server munge slurmctld slurmd slurm-client procps)
elif [[ ${1:-} == fuzz ]]; then
    packages+=(clang libclang-rt-dev)
fi

if ! command -v dpkg-query >/dev/null; then
    echo "This is not a Debian system. If the build fails, install the equivalents of: ${packages[*]}" >&2
    exit 0
fi

installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "${packages[@]}" 2>/dev/null || true)
missing=()
for package in "${packages[@]}"; do
    [[ $installed$'\n' == *"installed $package"$'\n'* && $installed$'\n' != *"-installed $package"$'\n'* ]] ||
        missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
        echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
    as_root=(sudo)
fi
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
