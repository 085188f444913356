#!/bin/bash
# Usage: system-lab.sh SYSTEM COMMAND...
# Runs the command on another distribution's C library, with this kernel. The source tree, /tmp and
# the current folder are there at their usual paths. The first use of a system downloads it to
# ~/.cache/farspan/systems; delete it there to get a newer one. SYSTEM is one of:
#   el8, el9                      Red Hat's glibc and its version of gcc, from conda-forge
#   debian11 to 13, unstable      that Debian, with the packages that build and test Farspan (root)
#   debian13+mpi                  Debian 13 with its Slurm, MPICH and Open MPI too (root)
#   newest-libc                   this host, as if its glibc had been upgraded to Debian unstable's
set -euo pipefail
top=$(realpath "$(dirname "$0")/../..")
# shellcheck source=ci/common.sh
source "$top/ci/common.sh"
(($# >= 2)) || die "usage: system-lab.sh SYSTEM COMMAND..."
variant=$1 system=${1%+mpi}
shift
home=${XDG_CACHE_HOME:-$HOME/.cache}/farspan/systems/$system
root=$home/root tools=$home/conda

# make_enterprise GCC GLIBC
make_enterprise() {
    local name target=x86_64-conda-linux-gnu
    create_conda_environment "$tools" "$top/ci/conda-packages.txt" \
        {gcc,gxx}_linux-64="$1" sysroot_linux-64="$2" \
        bash coreutils diffutils findutils gawk grep sed
    cp -al "$tools/$target/sysroot" "$root"
    mkdir -p "$root"/{bin,usr/bin,etc,proc,sys,dev,tmp}
    ln -s "$tools/bin/bash" "$root/bin/sh"
    ln -s "$tools/bin/bash" "$root/bin/bash"
    ln -s "$tools/bin/env" "$root/usr/bin/env"
    for name in gcc g++ cc c++ ar ranlib nm ld as objdump readelf strip; do
        ln -s "$tools/bin/$target-$name" "$root/usr/bin/$name"
    done
}

# make_debian SUITE
make_debian() {
    local packages
    packages=$(sed 's/#.*//' "$top/ci/build-packages.txt" | xargs)
    # mmdebstrap does not read how this host reaches its mirror, such as through a proxy.
    apt-config dump Acquire >"$home/apt.conf"
    mmdebstrap --quiet --variant=apt --aptopt="$home/apt.conf" --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/doc/*' \
        --include="$packages g++ gfortran libcriterion-dev procps python3 util-linux" \
        "$1" "$root" "deb $(debian_mirror) $1 main"
    # A package that is installed there later must start no server.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
}

make_system() {
    rm -rf "$home"
    mkdir "$home"
    case $system in
    el8) make_enterprise 8.5 2.28 ;;
    el9) make_enterprise 11 2.34 ;;
    debian11) make_debian bullseye ;;
    debian12) make_debian bookworm ;;
    debian13) make_debian trixie ;;
    unstable) make_debian sid ;;
    newest-libc) unpack_debian_package sid libc6 "$root" ;;
    *) rmdir "$home" && die "there is no system called '$system'" ;;
    esac
    touch "$home/ready"
}

share() {
    mkdir -p "$root$1"
    mount --rbind "$1" "$root$1"
}

# overlay UPPER LOWER: makes $root show both, in this mount namespace.
overlay() {
    mkdir -p "$1" "$1.work"
    mount -t overlay overlay -o "lowerdir=$2,upperdir=$1,workdir=$1.work" "$root"
}

# The launchers are a layer of their own, since few users of a system need them.
add_launchers() {
    local apt=(chroot "$root" env -u TMPDIR LC_ALL=C DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if [[ ! -e $home/mpi.ready ]]; then
        rm -rf "$home/mpi"
        overlay "$home/mpi" "$root"
        share /dev && share /proc
        "${apt[@]}" update
        "${apt[@]}" install --yes --no-install-recommends iproute2 nftables netbase munge \
            slurm{-client,ctld,d} mpich libmpich-dev openmpi-bin libopenmpi-dev >/dev/null
        umount --lazy "$root"
        touch "$home/mpi.ready"
    fi
    mkdir -p "$home/changes"
    mount -t tmpfs changes "$home/changes"
    overlay "$home/changes/upper" "$home/mpi:$root"
}

# The rest runs in a mount namespace of its own, so no mount outlives it.
enter() {
    local folder libraries=/usr/lib/x86_64-linux-gnu variables=(PATH=/usr/sbin:/usr/bin:/sbin:/bin)
    if [[ $system == newest-libc ]]; then
        mount -t overlay overlay -o "lowerdir=$root$libraries:$libraries" $libraries
        exec "$@"
    fi
    [[ $variant != *+mpi ]] || { flock 9; add_launchers >&2; } 9>"$home/mpi.lock"
    mount --bind "$root" "$root"
    for folder in /proc /sys /dev /tmp "$top" "$PWD"; do share "$folder"; done
    if [[ -d $tools ]]; then
        share "$tools"
        variables=(PATH="/usr/bin:$tools/bin:/bin" PKG_CONFIG_LIBDIR="$tools/lib/pkgconfig")
    fi
    # Not chroot, under which no user namespace can be made.
    mkdir -p "$root/.host"
    /sbin/pivot_root "$root" "$root/.host"
    exec /usr/bin/env -C "$PWD" -u LD_LIBRARY_PATH -u TMPDIR LC_ALL=C "${variables[@]}" "$@"
}

if [[ ${SYSTEM_LAB_INSIDE-} ]]; then
    unset SYSTEM_LAB_INSIDE
    enter "$@"
fi
mkdir -p "${home%/*}"
{
    flock 9
    [[ -e $home/ready ]] || make_system >&2
} 9>"$home.lock"
namespaces=(--mount)
((EUID == 0)) || namespaces+=(--map-root-user)
SYSTEM_LAB_INSIDE=1 exec unshare "${namespaces[@]}" "$0" "$variant" "$@"
