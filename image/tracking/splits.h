/* One write to a huge page of a segment counts for all of it, so a few scattered writes would leave
 * a whole segment to be compared in the freeze. A huge page that is written during a checkpoint is
 * therefore mapped as small ones until the end of it. Nothing here allocates. */
#pragma once

#include "image/tracking/tracker.h"

/* All zeros is none. */
struct fsp_splits {
    size_t count;
    struct fsp_split {
        uint64_t start, end;
    } runs[32768];
};

/* Protects the pages too, so the caller must take them for written. */
void fsp_splits_add(struct fsp_splits *splits, const struct fsp_tracker *tracker, uint64_t start,
                    uint64_t end);

/* Maps them all as huge pages again, which then count as written. */
void fsp_splits_join(struct fsp_splits *splits, const struct fsp_tracker *tracker);

/* Names the tracker for the calls below, before anything is watched (watches.h). */
void fsp_splits_use(const struct fsp_tracker *tracker);

/* For any thread. In a range that is tracked, MADV_COLLAPSE works only through the second call,
 * which returns as madvise does. */
bool fsp_splits_are_tracked(const void *address, size_t size);
int fsp_splits_collapse(void *address, size_t size);
