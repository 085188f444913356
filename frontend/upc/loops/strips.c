/* Opens and closes the strips of loops (see farspan/upc_strips.h). Most lie within one block for
 * each window, and need no plan. */
#include <stdlib.h>

#include "frontend/upc/loops/plan.h"
#include "frontend/upc/loops/spread.h"

/* Where the window's iterations start and how far apart they lie, if they are all on one thread. */
FSP_INLINE bool is_even(const struct farspan_upc_shape *shape,
                        const struct farspan_upc_window *window, long trips,
                        struct fsp_remote *place, long *pitch)
{
    const long block = shape->block, size = shape->size;
    farspan_upc_pointer start = {window->base.address, window->base.thread,
                                 block > 1 ? window->base.phase : 0};
    long stride = window->stride;
    start = fsp_upc_advance(start, window->first, block, size);
    const bool stays_in_phase = block > 0 && stride == block * fsp_size;
    if (stays_in_phase)
        stride = block;
    const long reach = (trips - 1) * stride, low = FSP_MIN(reach, 0);
    const long high = FSP_MAX(reach, 0) + FSP_MAX(window->span, 1);
    *place = fsp_upc_place_of(start);
    *pitch = stride * size;
    return (block == 0 ||
            (stays_in_phase ? start.phase + window->span <= block
                            : start.phase + low >= 0 && start.phase + high <= block)) &&
           (shape->pitch == 0 || shape->pitch == stride) &&
           fsp_segment_holds(place->segment, place->offset + (uint64_t)(low * size),
                             (uint64_t)((high - low) * size));
}

FSP_INLINE bool is_scattered(const struct farspan_upc_shape *shape,
                             const struct farspan_upc_window *window)
{
    return (shape->flags & FARSPAN_UPC_SPREAD) &&
           (window->span == 0 || (shape->flags & FARSPAN_UPC_GUESSED));
}

/* It may enter the gate, and stay there even if it fails. */
FSP_INLINE bool show(const struct farspan_upc_strip *strip, long index, long trips,
                     bool *is_in_gate)
{
    const struct farspan_upc_shape *shape = &strip->shapes[index];
    const struct farspan_upc_window *window = &strip->windows[index];
    struct farspan_upc_view *view = &strip->views[index];
    struct fsp_remote place;
    if (shape->flags & (FARSPAN_UPC_UNCHANGED | FARSPAN_UPC_WATCHED | FARSPAN_UPC_WRITE_BACK))
        return !(shape->flags & FARSPAN_UPC_UNCHANGED);
    if (is_scattered(shape, window)) {
        *view = (struct farspan_upc_view){0};
        if (fsp_guess_repays(window->span, trips, strip->work) ||
            !fsp_window_is_sane(shape, window))
            return false;
        if (!fsp_strip_may_map(strip))
            return true;
        *is_in_gate = *is_in_gate || fsp_gate_try_enter(0);
        return *is_in_gate && fsp_upc_spread(view, window->base);
    }
    if (!fsp_window_is_sane(shape, window) || !fsp_window_is_aligned(shape, window) ||
        !is_even(shape, window, trips, &place, &view->pitch))
        return false;
    char *base = fsp_segments[place.segment].base;
    if (place.rank != fsp_rank) {
        *is_in_gate = *is_in_gate || (fsp_strip_may_map(strip) && fsp_gate_try_enter(place.rank));
        if (!*is_in_gate || !(base = fsp_mappings[place.rank].base[place.segment]))
            return false;
    }
    view->at = base + place.offset;
    if (shape->flags & FARSPAN_UPC_GUESSED)
        view->pitch = -1;
    return true;
}

static long open_within_blocks(struct farspan_upc_strip *strip, long trips)
{
    bool is_in_gate = false;
    for (long i = 0; i < strip->window_count && fsp_strip_may_map(strip); i++)
        if (is_scattered(&strip->shapes[i], &strip->windows[i]))
            strip->may_map = fsp_upc_may_spread(strip->windows[i].base, trips * strip->work);
    for (long i = 0; i < strip->window_count; i++) {
        if (show(strip, i, trips, &is_in_gate))
            continue;
        if (is_in_gate)
            fsp_gate_leave();
        return fsp_plan_strip(strip, trips, 1);
    }
    strip->held = is_in_gate ? &fsp_only_the_gate : NULL;
    return trips;
}

long farspan_upc_open_strip(struct farspan_upc_strip *strip)
{
    const long block = strip->block, work = strip->work;
    long trips = strip->trips;
    if (!fsp_job_is_running())
        return -trips;
    if (work > FSP_MOST_WORK || trips * work > FSP_MOST_WORK)
        trips = FSP_MIN(trips, FSP_MOST_WORK / work + 1);
    if (block > 1 && work < FARSPAN_UPC_LARGE_BLOCK && block * work < FARSPAN_UPC_LARGE_BLOCK &&
        strip->phase == 0 && trips >= 2 * block) {
        const long groups = fsp_plan_strip(strip, trips / block, block);
        if (groups > 0 || block * work < 4L * FSP_LEAST_WORK)
            return groups * block;
    }
    return open_within_blocks(strip, block > 1 ? FSP_MIN(trips, block - strip->phase) : trips);
}

void farspan_upc_release_strip(struct farspan_upc_strip *strip)
{
    struct fsp_held_strip *held = strip->held;
    if (held->is_in_gate)
        fsp_gate_leave();
    for (long i = 0; i < held->write_count; i++)
        fsp_slice_put(&held->writes[i]);
    if (held != &fsp_only_the_gate)
        free(held);
}
