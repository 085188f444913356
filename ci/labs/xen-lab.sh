#!/bin/bash
# xen-lab.sh PROGRAM [ARGS...]
# Boot Xen and a dom0 under QEMU (software emulation), run PROGRAM as root in each
# PV guest, print the output, and exit non-zero unless it succeeded everywhere.
# PROGRAM sees XEN_LAB_INDEX, XEN_LAB_DOMID, XEN_LAB_PEER (the next guest's domid)
# and XEN_LAB_COUNT. Guest i is domid i+1, named gi, at 10.0.0.(i+1); dom0 is
# 10.0.0.254. Every guest may read and write the xenstore directory /lab. To mount
# 9P over TCP, it loads the modules that /mod/9p lists.
# Settings, each prefixed XEN_LAB_ (defaults in brackets):
#   COUNT guests [2]   MEM MiB a guest [256]   TIMEOUT seconds [300]
#   SMP emulated CPUs [1]; races between guests need 2   CPU model [qemu64]
#   GNTALLOC pages a guest may grant [1024]   XEN options, e.g. gnttab_max_frames=256
#   HOOK sh script to run in dom0   SPARE extra MiB, for xl save into /tmp [0]
#   FILES files and folders, by absolute path, that guests get in the same places
#   LOG file to keep the Xen and dom0 console in
# Needs Debian 12 or 13 with: qemu-system-x86 busybox-static cpio kmod xz-utils zstd libxen-dev
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
# shellcheck source=ci/labs/kernel.sh
source "$(dirname "$0")/kernel.sh"
die() { echo "xen-lab: $*" >&2; exit 2; }
[ $# -ge 1 ] || die "usage: xen-lab.sh PROGRAM [ARGS...]"
program=$(type -P "$1") || die "$1: not an executable file"
shift
count=${XEN_LAB_COUNT:-2} mem=${XEN_LAB_MEM:-256} limit=${XEN_LAB_TIMEOUT:-300}
xen=$(dpkg-query -W -f '${Version}' libxen-dev | grep -o '^[0-9]*\.[0-9]*')
cache=${XDG_CACHE_HOME:-$HOME/.cache}/xen-lab
kit=$cache/kit-$xen-2 # the number rises when `fetch` keeps more
fast="panic=-1 mitigations=off cryptomgr.notests noreplace-smp rodata=off"
mkdir -p "$cache"
work=$(mktemp -d "$cache/run.XXXXXX") qemu=''
trap '[ -z "$qemu" ] || kill "$qemu" 2>/dev/null || true; rm -rf "$work"' EXIT

# Unpack the packages and keep only what is needed. Runs once.
fetch() (
    mkdir -p "$work/deb" "$work/kit/mod" && cd "$work/deb"
    image=$(kernel_package linux-image-amd64)
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "xen-hypervisor-$xen-amd64" "xen-utils-$xen" xenstore-utils "$image"
    for deb in *.deb; do dpkg -x "$deb" .; done
    gzip -dc "boot/xen-$xen-amd64.gz" >../kit/xen
    unpack_kernel boot/vmlinuz-* >../kit/vmlinux
    cp -a "usr/lib/xen-$xen/bin" ../kit/bin && cp usr/bin/xenstore ../kit/bin
    modules() {
        mkdir "$1" && copy_modules . "$1" "${@:2}" >"../kit/mod/$1" && mv "$1"/* ../kit/mod
    }
    modules domU xen-{evtchn,gntdev,gntalloc,netfront}
    modules 9p 9p 9pnet_fd
    modules dom0 xen-{evtchn,gntdev,netback} xenfs bridge
    mv -T ../kit "$kit" || [ -d "$kit" ]
)
[ -d "$kit" ] || fetch

# add ROOT FILE DEST: copy a program and the shared libraries it needs.
add() {
    install -D "$2" "$1$3"
    strip -g "$1$3" 2>/dev/null || true # unpacking is slow under emulation
    { ldd "$2" 2>/dev/null || true; } | while read -r name _ path _; do
        case $name:$path in
        *:not) die "$2 needs $name" ;;
        /*) install -D "$name" "$1$name" ;;
        *:/*) install -D "$path" "$1/lib/$name" ;;
        esac
    done
}
pack() { (cd "$1" && find . | cpio --quiet -o -H newc -R 0:0); }
quote() { local q="'\\''"; printf " '%s'" "${1//\'/"$q"}"; }

for d in dom0 domU; do
    mkdir -p "$work/$d"/{dev,proc,sys,tmp,etc}
    add "$work/$d" "$(type -P busybox)" /bin/busybox
    for c in $(busybox --list | grep -vx busybox); do ln -s busybox "$work/$d/bin/$c"; done
    for c in read write ls chmod rm watch; do ln -s xenstore "$work/$d/bin/xenstore-$c"; done
    add "$work/$d" "$kit/bin/xenstore" /bin/xenstore
    add "$work/$d" /lib/x86_64-linux-gnu/libgcc_s.so.1 /lib/libgcc_s.so.1 # for pthread_cancel
    cp -r "$kit/mod" "$work/$d/mod"
    install /dev/stdin "$work/$d/init" <<END
#!/bin/sh
export PATH=/bin XEN_LAB_COUNT=$count; limit=$limit
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm; mount -t devpts pts /dev/pts
for m in \$(cat /mod/$d); do insmod /mod/\$m; done
ip link set lo up
END
done
add "$work/domU" "$program" /program
read -ra files <<<"${XEN_LAB_FILES:-}"
for path in "${files[@]}"; do
    find "$path" -type f | while read -r file; do add "$work/domU" "$file" "$file"; done
    find "$path" -type l | while read -r link; do
        mkdir -p "$work/domU${link%/*}" && cp -P "$link" "$work/domU$link"
    done
done
{
    echo "echo ${XEN_LAB_GNTALLOC:-1024} >/sys/module/xen_gntalloc/parameters/limit"
    printf 'set --'; for a in "$@"; do quote "$a"; done; echo
    cat <<'END'
export XEN_LAB_DOMID=$((XEN_LAB_INDEX + 1))
export XEN_LAB_PEER=$((XEN_LAB_DOMID % XEN_LAB_COUNT + 1))
ip addr add 10.0.0.$XEN_LAB_DOMID/24 dev eth0; ip link set eth0 up
xenstore-write /lab/up/$XEN_LAB_INDEX yes
while xenstore-ls /lab/up | grep -q no; do sleep 1; done
/program "$@" </dev/null
xenstore-write /lab/status/$XEN_LAB_INDEX $?
poweroff -f
END
} >>"$work/domU/init"

root=$work/dom0
pack "$work/domU" >"$root/domU.cpio"
ln "$kit/vmlinux" "$root/vmlinux"
for p in xl xenstored xenconsoled xen-init-dom0; do add "$root" "$kit/bin/$p" "/bin/$p"; done
add "$root" "$kit/bin/libxl-save-helper" "/usr/lib/xen-$xen/bin/libxl-save-helper"
cp "${XEN_LAB_HOOK:-/dev/null}" "$root/hook"
install -D /dev/stdin "$root/etc/xen/scripts/vif-bridge" <<'END'
#!/bin/sh
[ "$1" = online ] || exit 0
brctl addif br0 "$vif" && ip link set "$vif" up &&
    xenstore-write "$XENBUS_PATH/hotplug-status" connected
END
echo 'autoballoon="off"' >"$root/etc/xen/xl.conf"
for ((i = 0; i < count; i++)); do
    cat >"$root/g$i.cfg" <<END
name="g$i"; type="pv"; memory=$mem; vif=["bridge=br0"]
kernel="/vmlinux"; ramdisk="/domU.cpio"; on_reboot="destroy"
extra="console=hvc0 loglevel=4 $fast XEN_LAB_INDEX=$i"
END
done
cat >>"$root/init" <<'END'
stage() { echo "xen-lab: $1 at $(cut -d' ' -f1 /proc/uptime) s"; }
stage init
mount -t xenfs xenfs /proc/xen; mount -t ramfs tmp /tmp
mkdir -p /var/run/xen /var/run/xenstored /run/xen /run/xenstored /var/lock /out
mkdir -p /var/lib/xen /var/lib/xenstored /var/log/xen
xenstored && xen-init-dom0 && xenconsoled --log=guest --log-dir=/out || poweroff -f
brctl addbr br0; ip addr add 10.0.0.254/24 dev br0; ip link set br0 up
guests=$(seq 0 $((XEN_LAB_COUNT - 1)))
xenstore-write /lab ""; xenstore-chmod /lab b0
# Made here because xenstored deletes the nodes a guest made when that guest goes.
for i in $guests; do xenstore-write /lab/up/$i no /lab/status/$i unknown; done
for i in $guests; do touch /out/guest-g$i.log; done
tail -f /out/guest-g*.log & # for whoever watches the console
stage daemons
# The xl that stays behind for each guest inherits fd 3, so cat ends with the last guest.
{
    for i in $guests; do xl create -q -p /g$i.cfg || poweroff -f; done
    stage created
    for i in $guests; do xl unpause g$i; done
    sh /hook >/out/hook.log 2>&1 &
} 3>&1 >&2 | timeout "$limit" cat || touch /out/late
stage finished
for i in $guests; do xenstore-read /lab/status/$i >/out/status$i; done
stty -F /dev/ttyS1 raw; tar -C /out -cz . >/dev/ttyS1; poweroff -f
END
pack "$root" >"$work/dom0.cpio"

log=${XEN_LAB_LOG:-$work/console} spare=${XEN_LAB_SPARE:-0}
dom0=$((384 + spare))
ln -s "$kit/xen" "$kit/vmlinux" "$work"
options="dom0_mem=${dom0}M dom0_max_vcpus=1 bootscrub=off spec-ctrl=no xpti=no pv-l1tf=no"
env -C "$work" timeout $((limit + 120)) "${QEMU_X86[@]}" \
    -cpu "${XEN_LAB_CPU:-qemu64}" -smp "${XEN_LAB_SMP:-1}" -m $((dom0 + count * mem + spare + 128)) \
    -nodefaults -display none -no-reboot -serial stdio -serial file:out.tgz \
    -kernel xen -append "console=com1 $options ${XEN_LAB_XEN:-}" \
    -initrd "vmlinux console=hvc0 quiet $fast,dom0.cpio" </dev/null >"$log" 2>&1 &
qemu=$!
wait "$qemu" || echo "xen-lab: QEMU failed or timed out ($?)" >&2
qemu=
mkdir "$work/out"
tar -C "$work/out" -xzf "$work/out.tgz" 2>/dev/null || { tail -n 40 "$log" >&2; die "no results"; }
failed=0
sed 's/^/[dom0] /' "$work/out/hook.log"
[ ! -e "$work/out/late" ] || { echo "xen-lab: timed out after $limit s" >&2; failed=1; }
for ((i = 0; i < count; i++)); do
    sed "/reboot: System halted/d; s/\r\$//; s/^/[$i] /" "$work/out/guest-g$i.log"
    status=$(cat "$work/out/status$i")
    [ "$status" = 0 ] || { echo "xen-lab: guest $i: exit status ${status:-unknown}" >&2; failed=1; }
done
exit "$failed"
