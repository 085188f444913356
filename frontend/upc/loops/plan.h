/* The general way to open a strip (see farspan/upc_strips.h), and its limits. */
#pragma once

#include "am/stats/counters.h"
#include "frontend/upc/loops/slice.h"

/* Work is counted in iterations of the innermost loops. */
enum {
    FSP_MOST_WORK = 1 << 18,         /* in a strip of several iterations */
    FSP_MOST_WORK_IN_GATE = 1 << 22, /* a checkpoint waits for it */
    FSP_LEAST_WORK = 16,             /* for which a strip repays its planning */
    FSP_VIEW_ALIGNMENT = 64,
};

/* What an open strip holds. The images of its copies follow. */
struct fsp_held_strip {
    bool is_in_gate;
    long write_count;
    struct fsp_slice writes[];
};

extern FSP_HIDDEN struct fsp_held_strip fsp_only_the_gate;

/* As farspan_upc_open_strip, with each `group` iterations counted as one. A group is 1, or a
 * upc_forall's block. */
long fsp_plan_strip(struct farspan_upc_strip *strip, long trips, long group);

/* A profile counts traffic only if it passes through am/. */
FSP_INLINE bool fsp_strip_may_map(const struct farspan_upc_strip *strip)
{
    return strip->may_map && strip->work <= FSP_MOST_WORK_IN_GATE && !fsp_counters;
}

FSP_INLINE bool fsp_is_moderate(long count, long size)
{
    long bytes;
    return !__builtin_mul_overflow(count, size, &bytes) && bytes > -(1L << 40) && bytes < 1L << 40;
}

/* An access that the loop never makes may have any address. This keeps sums from overflowing. */
FSP_INLINE bool fsp_window_is_sane(const struct farspan_upc_shape *shape,
                                   const struct farspan_upc_window *window)
{
    return fsp_is_moderate(window->stride, shape->size) && window->span >= 0 &&
           fsp_is_moderate(window->span, shape->size) && fsp_is_moderate(window->first >> 20, 1) &&
           window->base.thread < fsp_size;
}

/* Whether a copy of a table that is GUESSED would be used enough. */
FSP_INLINE bool fsp_guess_repays(long span, long trips, long work)
{
    return span > 0 && span <= 2 * trips * FSP_MIN(work, (long)FSP_MOST_WORK);
}

/* The member of a packed structure may not be. */
FSP_INLINE bool fsp_window_is_aligned(const struct farspan_upc_shape *shape,
                                      const struct farspan_upc_window *window)
{
    return shape->alignment <= FSP_VIEW_ALIGNMENT &&
           !(window->base.address & (uint64_t)(shape->alignment - 1));
}
