# How the labs take a guest's kernel from Debian's packages, which they only unpack, and run it.
# shellcheck shell=bash

# In QEMU 7.2, cmpxchg16b can spill an earlier instruction's operand into the flags. Linux uses it
# in kmalloc, and dies if an interrupt then saves those flags. So no guest is offered it.
# shellcheck disable=SC2034 # for the labs
QEMU_X86=(qemu-system-x86_64 -accel tcg -global x86_64-cpu.cx16=off)

# kernel_package METAPACKAGE...: the kernel that the first of these that this Debian has stands for.
kernel_package() {
    apt-cache depends "$@" | awk '/Depends: linux-image/ && !n++ { print $2 }'
}

# copy_modules TREE FOLDER NAME...: copies to FOLDER these modules of the kernel in TREE, and those
# that they need. Prints their files in the order of loading. OBJCOPY is for another processor.
copy_modules() {
    local tree=$1 folder=$2 name pattern file
    for name in "${@:3}"; do
        name=${name//-/_} pattern=${name//[-_]/[-_]}.ko
        [[ ! -e $folder/$name.ko ]] || continue
        file=$(find "$tree" -name "$pattern" -print -quit -o -name "$pattern.xz" -print -quit)
        if [[ -z $file ]]; then
            grep -rq --include=modules.builtin "/$pattern\$" "$tree" && continue
            echo "the kernel has no module $name" >&2
            return 1
        fi
        # shellcheck disable=SC2046 # a list of names
        copy_modules "$tree" "$folder" $(/sbin/modinfo -F depends "$file" | tr , ' ')
        xz -dcf "$file" >"$folder/$name.ko"
        "${OBJCOPY:-objcopy}" --strip-debug -R .BTF "$folder/$name.ko"
        echo "$name.ko"
    done
}

# unpack_kernel BZIMAGE: prints the kernel within, which spares an emulated processor that work.
# Debian's zstd reads xz too.
unpack_kernel() {
    local sectors offset length
    sectors=$(od -An -tu1 -j497 -N1 "$1")
    read -r offset length < <(od -An -tu4 -j584 -N8 "$1")
    dd if="$1" iflag=skip_bytes,count_bytes bs=1M status=none \
        skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) | zstd -dq
}
