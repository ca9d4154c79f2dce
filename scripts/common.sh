# shellcheck shell=bash
# Sourced by the other scripts: goes to the repository's root and defines two helpers.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
targets=${CARGO_TARGET_DIR:-$PWD/target}

# Installs those of the named Debian packages that are missing. Elsewhere it does nothing.
need() {
    command -v apt-get >/dev/null || return 0
    local package missing=() sudo=()
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    echo "Installing ${missing[*]}" >&2
    local log
    if ! log=$({ "${sudo[@]}" apt-get update -qq &&
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"; } 2>&1); then
        echo "$log" >&2
        exit 1
    fi
}

# Selects an MPI: `openmpi` or `mpich` on Debian, or any `mpicc` by name or path. Each gets its own
# target directory, as cargo does not rebuild rsmpi when MPICC changes.
use_mpi() {
    need build-essential libclang-dev pkg-config
    case $1 in
        openmpi | mpicc.openmpi) need libopenmpi-dev openmpi-bin; MPICC=mpicc.openmpi ;;
        mpich | mpicc.mpich) need libmpich-dev mpich; MPICC=mpicc.mpich ;;
        *) MPICC=$1 ;;
    esac
    if ! command -v "$MPICC" >/dev/null; then
        echo "$MPICC is not installed; the README lists the packages for each system." >&2
        exit 1
    fi
    local name=${MPICC#mpicc.}
    export MPICC CARGO_TARGET_DIR=$targets/${name//\//_}
}

# The MPIs to use when none is named: MPICC's, or both of Debian's, or the one on the PATH.
# shellcheck disable=SC2034
if [[ -n ${MPICC:-} ]]; then
    default_mpis=("$MPICC")
elif command -v apt-get >/dev/null; then
    default_mpis=(openmpi mpich)
else
    default_mpis=(mpicc)
fi
