/* Tells image/tracking/watches.h of the program's advice about its memory. */
#include "base/os/compat.h"
#include "image/linking/real.h"
#include "image/tracking/splits.h"
#include "image/tracking/watches.h"

static bool only_maps_pages(int advice)
{
    return advice == MADV_WILLNEED || advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE;
}

static bool only_drops_pages(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE ||
           advice == MADV_COLLAPSE;
}

int __wrap_madvise(void *address, size_t size, int advice)
{
    if (only_maps_pages(advice))
        return REAL(madvise)(address, size, advice);
    struct fsp_watched_change change;
    fsp_watches_before_change(&change, address, size);
    const int result = advice == MADV_COLLAPSE && fsp_splits_are_tracked(address, size)
                           ? fsp_splits_collapse(address, size)
                           : REAL(madvise)(address, size, advice);
    if (!only_drops_pages(advice))
        fsp_watches_note_flags();
    fsp_watches_after_change(&change);
    return result;
}
