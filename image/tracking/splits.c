/* The kernel keeps the page tables of a registered range, and so maps no huge page in their place.
 */
#include "image/tracking/splits.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/arch/cpu.h"
#include "base/arch/processor.h"
#include "base/os/pid.h"
#include "image/tracking/watches.h"

static const struct fsp_tracker *_Atomic tracker_in_use;
static _Atomic pid_t its_process; /* the child of a fork does not have it */

void fsp_splits_add(struct fsp_splits *splits, const struct fsp_tracker *tracker, uint64_t start,
                    uint64_t end)
{
    if (splits->count == FSP_COUNT_OF(splits->runs))
        return;
    splits->runs[splits->count++] = (struct fsp_split){start, end};
    fsp_tracker_protect(tracker, start, end);
}

/* Returns an error number. */
static int collapse(const struct fsp_tracker *tracker, uint64_t start, uint64_t end)
{
    fsp_tracker_unregister(tracker, start, end);
    const long result = FSP_KERNEL(SYS_madvise, (long)start, (long)(end - start), MADV_COLLAPSE);
    fsp_tracker_register(tracker, start, end);
    return (int)-result;
}

void fsp_splits_join(struct fsp_splits *splits, const struct fsp_tracker *tracker)
{
    for (const struct fsp_split *run = splits->runs; run < splits->runs + splits->count; run++) {
        if (collapse(tracker, run->start, run->end) == 0)
            continue;
        /* It may have unmapped pages that were written. */
        struct fsp_watched_change change;
        fsp_watches_before_change(&change, (void *)run->start, run->end - run->start);
        fsp_watches_after_change(&change);
    }
    splits->count = 0;
}

void fsp_splits_use(const struct fsp_tracker *tracker)
{
    tracker_in_use = tracker;
    its_process = fsp_kernel_pid();
}

bool fsp_splits_are_tracked(const void *address, size_t size)
{
    return fsp_watches_cover(address, size) && its_process == fsp_kernel_pid();
}

int fsp_splits_collapse(void *address, size_t size)
{
    const int error = collapse(tracker_in_use, (uintptr_t)address, (uintptr_t)address + size);
    if (error)
        errno = error;
    return error ? -1 : 0;
}
