#!/bin/bash
# Usage: nfs-lab.sh COMMAND...
# Runs COMMAND on this host while two emulated guests, a and b, are up on a private wire. Guest a
# runs the kernel's NFS server, with root squashed, and both guests are its clients:
#   /mnt/3, /mnt/4   NFS 3 and NFS 4.2, with their default options
#   /mnt/nolock      NFS 3 with locks that are local to each guest
# In each of these, only the folder `home` belongs to the user `nobody`. The guests see this system
# read-only, and the current folder, uncached, as /run/lab. COMMAND finds two more commands in PATH:
#   on GUEST LINE    runs a line of bash there as `nobody`; its standard error joins its output
#   crash GUEST      pulls the guest's plug
# Exit status: COMMAND's, or 125 if the lab itself failed. Delete the cache to get a newer kernel.
# Needs Debian 12 or 13 on x86-64 with: qemu-system-x86 busybox-static cpio kmod zstd xz-utils
# iproute2 netbase.
set -Eeuo pipefail

if [[ ${0##*/} == crash ]]; then
    exec kill -KILL "$(<"$NFS_LAB/$1.pid")"
elif [[ ${0##*/} == on ]]; then
    call=$(mktemp "$NFS_LAB/call.XXXXXX")
    printf '%s\n' "${*:2}" >"$call"
    : >"$call.out"
    echo "${call##*/}" >"$NFS_LAB/$1.in"
    while [[ ! -s $call.status ]] && kill -0 "$(<"$NFS_LAB/$1.pid")" 2>/dev/null; do sleep 0.5; done &
    tail -n +1 -f -s 0.5 --pid=$! "$call.out"
    exit "$(cat "$call.status" 2>/dev/null || echo 255)"
elif [[ ${1-} == --guest ]]; then
    name=$2 nfs=/run/nfs address=192.0.2.$([[ $2 == a ]] && echo 1 || echo 2)
    hostname "$name"
    ip address add "$address/24" dev eth0
    ip link set eth0 up
    printf '127.0.0.1 localhost\n192.0.2.1 a\n192.0.2.2 b\n' >/run/hosts
    mount --bind /run/hosts /etc/hosts
    mount -t tmpfs lib /var/lib
    mount -t tmpfs mnt /mnt
    mkdir -p /var/lib/nfs/{sm,sm.bak,v4recovery} /run/rpcbind /mnt/{3,4,nolock}
    daemon() {
        PATH=$nfs/usr/sbin:$nfs/sbin LD_LIBRARY_PATH=$nfs/usr/lib/x86_64-linux-gnu:$nfs/lib/x86_64-linux-gnu "$@"
    }
    # rpcbind insists on a user of its own.
    { cat /etc/passwd && echo _rpc:x:1:1::/:/bin/false; } >/run/passwd
    mount --bind /run/passwd /etc/passwd
    daemon rpcbind
    daemon rpc.statd --no-notify
    if [[ $name == a ]]; then
        : >/var/lib/nfs/etab
        mkdir /run/export
        mount -t tmpfs -o mode=755 export /run/export
        install -d -o nobody /run/export/{3,4,nolock}/home
        mount -t nfsd nfsd /proc/fs/nfsd
        daemon exportfs -i -o rw,fsid=0,no_subtree_check 192.0.2.0/24:/run/export
        daemon rpc.mountd
        daemon rpc.nfsd --grace-time 10 4
    fi
    nfs_mount() {
        until mount -i -t nfs -o "addr=192.0.2.1,proto=tcp,nosharecache,$3" "a:$2" "/mnt/$1"; do sleep 1; done
    }
    nfs_mount 3 /run/export/3 vers=3,mountproto=tcp
    nfs_mount nolock /run/export/nolock vers=3,mountproto=tcp,nolock
    nfs_mount 4 /4 "vers=4.2,clientaddr=$address"
    exec </dev/hvc0
    stty -echo
    : >"/run/control/$name.up"
    while read -r call; do
        call=/run/control/$call
        {
            status=0
            setsid setpriv --reuid nobody --regid nogroup --clear-groups bash -c "$(<"$call")" 2>&1 |
                cat >>"$call.out" || status=$?
            echo "$status" >"$call.status"
        } </dev/null &
    done
    exit
fi

trap 'exit 125' ERR
# shellcheck source=ci/labs/kernel.sh
source "$(dirname "$0")/kernel.sh"
(($#)) || { echo "usage: ${0##*/} COMMAND..." >&2 && exit 125; }
cache=${XDG_CACHE_HOME:-$HOME/.cache}/farspan/nfs-lab
NFS_LAB=$(mktemp -d) guests=()
export NFS_LAB
trap '((BASHPID != $$)) || { kill "${guests[@]}" 2>/dev/null || true; rm -rf "$NFS_LAB"; }' EXIT

# The NFS tools are only unpacked: installing them would start servers on this host.
fill_cache() (
    mkdir -p "$NFS_LAB"/build/{fs/{bin,mod,host},partial} "$cache/nfs" && cd "$NFS_LAB/build"
    apt-get -qq -o Dir::Cache::Archives="$PWD" -o Debug::NoLocking=true -o APT::Sandbox::User=root \
        install --download-only --reinstall --no-install-recommends nfs-kernel-server nfs-common rpcbind
    for package in *.deb; do dpkg -x "$package" "$cache/nfs"; done
    apt-get -qq -o APT::Sandbox::User=root download "$(kernel_package linux-image-amd64)"
    dpkg -x linux-image-*.deb kernel
    copy_modules kernel fs/mod virtio_pci virtio_console 9pnet_virtio 9p virtio_net md5 nfsd nfsv3 \
        nfsv4 >fs/mod/order
    unpack_kernel kernel/boot/vmlinuz-* >"$cache/vmlinux"
    cp /bin/busybox fs/bin/
    (cd fs && find . | cpio --quiet -o -H newc -R 0:0) >"$cache/initrd.new"
    mv "$cache/initrd.new" "$cache/initrd"
)

make_initrd() {
    cat >"$NFS_LAB/init" <<'INIT'
#!/bin/busybox sh
set -e; export PATH=/bin; /bin/busybox --install -s /bin
for m in $(cat /mod/order); do insmod "/mod/$m"; done
p9() { mkdir -p "$2"; mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"; }
p9 host /host ro,cache=loose
mount -t proc proc /host/proc; mount -t sysfs sys /host/sys; mount -t devtmpfs dev /host/dev
mkdir /host/dev/shm; ln -s /proc/self/fd /host/dev/fd
for d in tmp run dev/shm; do mount -t tmpfs tmp "/host/$d"; done
p9 nfs /host/run/nfs ro,cache=loose; p9 control /host/run/control cache=none; p9 lab /host/run/lab cache=none
ip link set lo up
PATH=/usr/sbin:/usr/bin:/sbin:/bin /bin/chroot /host /bin/bash /run/control/lab --guest "$guest"
INIT
    chmod +x "$NFS_LAB/init"
    cp "$0" "$NFS_LAB/lab"
    { cat "$cache/initrd" && echo init | cpio --quiet -o -H newc -D "$NFS_LAB"; } >"$NFS_LAB/initrd"
}

# boot GUEST NUMBER LISTENS
boot() {
    local share=security_model=none,multidevs=remap
    local quick='mitigations=off cryptomgr.notests init_on_alloc=0 apparmor=0 tsc=reliable'
    mkfifo "$NFS_LAB/$1".{in,out}
    # With a newer processor, Linux copies and clears memory in a way that is slow to emulate.
    "${QEMU_X86[@]}" -M pc -cpu Nehalem -m 1G -nodefaults -display none -no-reboot \
        -kernel "$cache/vmlinux" -initrd "$NFS_LAB/initrd" -serial "file:$NFS_LAB/$1.log" \
        -append "console=ttyS0 quiet panic=-1 no_timer_check $quick guest=$1" \
        -chardev "pipe,id=calls,path=$NFS_LAB/$1" -device virtio-serial-pci -device virtconsole,chardev=calls \
        -netdev "stream,id=wire,server=$3,addr.type=unix,addr.path=$NFS_LAB/wire" \
        -device "virtio-net-pci,netdev=wire,romfile=,mac=52:54:00:00:00:0$2" \
        -virtfs "local,path=/,mount_tag=host,readonly=on,$share" \
        -virtfs "local,path=${cache//,/,,}/nfs,mount_tag=nfs,readonly=on,$share" \
        -virtfs "local,path=$NFS_LAB,mount_tag=control,$share" \
        -virtfs "local,path=${PWD//,/,,},mount_tag=lab,$share" </dev/null &>"$NFS_LAB/$1.qemu.log" &
    guests+=($!)
    echo $! >"$NFS_LAB/$1.pid"
    disown # or the shell would report a crash
}

await() {
    until [[ -e $NFS_LAB/$1 ]]; do
        if ! kill -0 "${guests[0]}" || ! kill -0 "${guests[-1]}" || ((SECONDS > 900)); then
            tail -n 30 "$NFS_LAB"/*.log >&2
            exit 125
        fi
        sleep 0.1
    done
}

mkdir -p "$cache" "$NFS_LAB/bin"
{
    flock 9
    [[ -e $cache/initrd ]] || fill_cache >&2
} 9>"$cache/lock"
make_initrd
for tool in on crash; do ln -s "$(realpath "$0")" "$NFS_LAB/bin/$tool"; done
SECONDS=0
boot a 1 on
await wire
boot b 2 off
await a.up
await b.up
trap - ERR
PATH=$NFS_LAB/bin:$PATH "$@"
