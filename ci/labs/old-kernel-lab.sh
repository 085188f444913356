#!/bin/bash
# Usage: old-kernel-lab.sh COMMAND...
# Runs the command as root in an emulated guest with two Haswell processors and Debian 11's Linux
# 5.10. The guest sees this system read-only, and the current folder writable. The first use
# downloads the kernel to ~/.cache/farspan/old-kernel.
set -euo pipefail
top=$(realpath "$(dirname "$0")/../..")
# shellcheck source=ci/common.sh
source "$top/ci/common.sh"
# shellcheck source=ci/labs/kernel.sh
source "$(dirname "$0")/kernel.sh"
(($#)) || die "usage: old-kernel-lab.sh COMMAND..."
home=${XDG_CACHE_HOME:-$HOME/.cache}/farspan/old-kernel

make_kernel() {
    rm -rf "$home"
    mkdir -p "$home/initrd"
    unpack_debian_package bullseye linux-image-amd64 "$home/package"
    copy_modules "$home/package" "$home/initrd" virtio_pci 9pnet_virtio 9p >"$home/initrd/modules"
    cp /bin/busybox "$home/initrd"
    mv "$home"/package/boot/vmlinuz-* "$home/image"
    rm -r "$home/package"
}

mkdir -p "${home%/*}"
{
    flock 9
    [[ -e $home/image ]] || make_kernel >&2
} 9>"$home.lock"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$home/initrd" "$work/files"
here=$(pwd -P)
echo "export PATH=/usr/sbin:/usr/bin:/sbin:/bin; cd ${here@Q} && ${*@Q}" >"$work/files/command"
cat >"$work/files/init" <<INIT
#!/busybox sh
/busybox mkdir /bin /host && /busybox --install -s /bin && export PATH=/bin
for module in \$(cat /modules); do insmod "/\$module"; done
mount -t 9p -o trans=virtio,msize=512000,ro,cache=loose host /host
mount -t proc proc /host/proc; mount -t sysfs sys /host/sys; mount -t devtmpfs dev /host/dev
mkdir /host/dev/shm; mount -t tmpfs shm /host/dev/shm; mount -t tmpfs tmp /host/tmp
mkdir -p /host${here@Q}; mount -t 9p -o trans=virtio,msize=512000,cache=mmap here /host${here@Q}
ip link set lo up
chroot /host /bin/bash -c "\$(cat /command)" </host/dev/null
echo "old-kernel-lab: status \$?"
sync; reboot -f
INIT
chmod +x "$work/files/init"
(cd "$work/files" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"

share=security_model=none,multidevs=remap
timeout 900 "${QEMU_X86[@]}" -cpu Haswell-noTSX,check=off -smp 2 -m 1G -nodefaults \
    -display none -no-reboot -serial stdio -kernel "$home/image" -initrd "$work/initrd" \
    -append 'console=ttyS0 quiet panic=-1 no_timer_check mitigations=off cryptomgr.notests' \
    -virtfs "local,path=/,mount_tag=host,readonly=on,$share" \
    -virtfs "local,path=${here//,/,,},mount_tag=here,$share" </dev/null | tee "$work/log"
grep -q '^old-kernel-lab: status 0' "$work/log"
