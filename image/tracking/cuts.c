/* Older kernels unmap the target of a move before they look at its source. Another thread could
 * then map something there, so no move may fail for a cut, and none is made meanwhile. */
#include "image/tracking/cuts.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/arch/cpu.h"
#include "base/log.h"
#include "base/os/pid.h"
#include "image/linking/real.h"

static atomic_bool are_expected;
static _Atomic uint32_t movers;
static _Atomic pid_t cutter; /* a pid, since the child of a fork has nobody to wait for */

void fsp_cuts_expect(void)
{
    are_expected = true;
}

/* It does not wait, since a mover may be frozen. */
bool fsp_cuts_begin(void)
{
    cutter = fsp_kernel_pid();
    return movers == 0;
}

void fsp_cuts_end(void)
{
    cutter = 0;
}

/* The kernel checks that a range is within one mapping before it looks for room to grow it. */
static bool is_one_piece(char *start, size_t size)
{
    const size_t more = size + fsp_page_size();
    if (REAL(mremap)(start, size, more, 0) == MAP_FAILED)
        return errno != EFAULT;
    REAL(mremap)(start, more, size, 0);
    return true;
}

/* Zero if nothing is mapped at the start. */
static size_t size_of_first_piece(char *start, size_t size)
{
    if (is_one_piece(start, size))
        return size;
    size_t fits = 0;
    while (size - fits > fsp_page_size()) {
        const size_t middle = fsp_align_down(fits + (size - fits) / 2, fsp_page_size());
        *(is_one_piece(start, middle) ? &fits : &size) = middle;
    }
    return fits;
}

/* Zero also if the range has a gap. */
static size_t offset_of_last_piece(char *start, size_t size)
{
    size_t at = 0;
    for (size_t piece;
         at < size && (piece = size_of_first_piece(start + at, size - at)) < size - at; at += piece)
        if (piece == 0)
            return 0;
    return at;
}

/* The last piece goes first, since it is the one that grows and so may find no memory. */
static bool move_pieces(char *from, size_t last, size_t old_size, size_t size, int flags, char *to)
{
    if (REAL(mremap)(from + last, old_size - last, size - last, flags, to + last) == MAP_FAILED)
        return false;
    for (size_t at = 0, piece; at < last; at += piece) {
        piece = size_of_first_piece(from + at, last - at);
        if (REAL(mremap)(from + at, piece, piece, flags, to + at) == MAP_FAILED)
            fsp_fatal("mremap has moved only a part of the mapping at %p: %m", (void *)from);
    }
    return true;
}

static void *remap(char *from, size_t old_size, size_t size, int flags, char *to)
{
    const bool is_fixed = flags & MREMAP_FIXED;
    const bool overlaps = is_fixed && from < to + size && to < from + old_size;
    const size_t kept = fsp_align_up(FSP_MIN(old_size, size), fsp_page_size());
    const size_t last = overlaps ? 0 : offset_of_last_piece(from, kept);
    if (last == 0)
        return REAL(mremap)(from, old_size, size, flags, to);
    if (is_fixed)
        return move_pieces(from, last, old_size, size, flags, to) ? to : MAP_FAILED;

    if (size > old_size && REAL(mremap)(from + last, old_size - last, size - last, 0) != MAP_FAILED)
        return from;
    if (!(flags & MREMAP_MAYMOVE))
        return MAP_FAILED;
    to = REAL(mmap)(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (to == MAP_FAILED || move_pieces(from, last, old_size, size, flags | MREMAP_FIXED, to))
        return to;
    munmap(to, last); /* the rest may no longer be ours */
    return MAP_FAILED;
}

void *fsp_cuts_remap(void *address, size_t old_size, size_t size, int flags, void *wanted)
{
    const int saved_errno = errno;
    void *mapped;
    if (!are_expected || !(flags & MREMAP_FIXED)) {
        mapped = REAL(mremap)(address, old_size, size, flags, wanted);
        if (mapped != MAP_FAILED || errno != EFAULT || !are_expected)
            return mapped;
    }
    movers++;
    while (cutter == fsp_kernel_pid())
        sched_yield();
    mapped = remap(address, old_size, size, flags, wanted);
    movers--;
    if (mapped != MAP_FAILED)
        errno = saved_errno;
    return mapped;
}
