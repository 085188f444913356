/* Chooses a strip's length, and a way to show each window. Whatever it is unsure of, or expects no
 * gain from, it leaves to the loop's ordinary accesses. */
#include "frontend/upc/loops/plan.h"

#include <stdlib.h>
#include <string.h>

#include "frontend/upc/access.h"
#include "frontend/upc/castable.h"
#include "frontend/upc/loops/spread.h"

enum {
    WORK_FOR_A_RUN = 8,         /* of a copy between mapped threads */
    WORK_IN_A_NEAR_BLOCK = 256, /* with less, copying many blocks beats a strip for each */
    WORK_IN_A_FAR_BLOCK = 4096,
    WORK_FOR_A_GET = 256, /* that serves only to tell what the loop changes */
    BYTES_FOR_WORK = 64,  /* that a copy may take */
    STRAY_TRIPS = 8,      /* to wait for a window that starts outside shared memory */
};

#define NEAR_COPIES (32 * (long)FSP_KIB) /* they should stay in the processor's cache */
#define FAR_COPIES (256 * (long)FSP_KIB)
#define LARGEST_COPY ((long)FSP_MIB)
#define ANY_THREAD UINT32_MAX

enum way {
    UNSEEN, /* it has no view */
    OWN,
    MAPPED,
    COPIED,
};

struct plan {
    struct fsp_slice slice; /* a row for each iteration; its pitch is 0 while any will do */
    const struct farspan_upc_shape *shape;
    unsigned flags;
    long even_rows, step;
    enum way way;
    bool spreads;       /* for what its view lacks */
    uint64_t low, high; /* the addresses that it stays between */
    uint32_t thread;
};

struct opening {
    struct farspan_upc_strip *strip;
    long group; /* iterations that count as one: 1, or a upc_forall's block */
    long trips, work;
    bool may_map, maps, copies, is_far;
    struct plan *plans, *end;
};

struct fsp_held_strip fsp_only_the_gate = {.is_in_gate = true};

#define FOR_EACH_PLAN(each, opening) \
    for (struct plan *each = (opening)->plans; each < (opening)->end; each++)

static bool needs_view(const struct plan *plan)
{
    return !(plan->flags & (FARSPAN_UPC_WATCHED | FARSPAN_UPC_WRITE_BACK));
}

/* Makes a row of each of a upc_forall's blocks. A view shows them without the gaps between. */
static bool group_rows(struct plan *plan, long group)
{
    struct fsp_slice *slice = &plan->slice;
    const long reach = (group - 1) * slice->stride;
    if (needs_view(plan) && slice->span > slice->stride)
        return false;
    if ((plan->flags & FARSPAN_UPC_WRITES) || slice->stride > 4 * slice->span)
        plan->flags |= FARSPAN_UPC_IN_PLACE;
    slice->start = fsp_upc_advance(slice->start, FSP_MIN(reach, 0), slice->block, slice->size);
    slice->span += labs(reach);
    slice->pitch = group * slice->stride * slice->size;
    return !__builtin_mul_overflow(slice->stride, group * fsp_size, &slice->stride) &&
           fsp_is_moderate(slice->stride, slice->size);
}

static bool describe(struct plan *plan, const struct farspan_upc_shape *shape,
                     const struct farspan_upc_window *window, long group)
{
    farspan_upc_pointer base = window->base;
    if (shape->block <= 1)
        base.phase = 0;
    if (!fsp_window_is_sane(shape, window))
        return false;
    plan->shape = shape;
    plan->flags = shape->flags;
    plan->way = UNSEEN;
    plan->spreads = false;
    plan->slice = (struct fsp_slice){
        .start = fsp_upc_advance(base, window->first, shape->block, shape->size),
        .block = shape->block,
        .size = shape->size,
        .stride = window->stride,
        .span = window->span,
        .offset = shape->offset,
        .bytes = shape->bytes,
        .pitch = shape->pitch * shape->size,
    };
    if (group > 1 && window->stride != 0 && !group_rows(plan, group))
        return false;
    plan->even_rows = fsp_slice_even_rows(&plan->slice, &plan->step);
    return !needs_view(plan) || fsp_window_is_aligned(shape, window);
}

/* The first two threads speak for all that a window passes. */
static bool passes_near_threads(const struct plan *plan)
{
    farspan_upc_pointer next = plan->slice.start;
    next.thread = next.thread + 1 == fsp_size ? 0 : next.thread + 1;
    return fsp_upc_is_near(plan->slice.start) && fsp_upc_is_near(next);
}

/* Ends the strip where the window leaves its block, or stops straddling two, if blocks are long. */
static void stop_at_border(struct opening *opening, const struct plan *plan)
{
    const struct fsp_slice *slice = &plan->slice;
    const long stride = labs(slice->stride), phase = slice->start.phase;
    if (plan->even_rows >= opening->trips || stride == 0 || slice->span > slice->block)
        return;
    const long work = FSP_MAX(slice->block / stride, 1) * FSP_MIN(opening->work, FSP_MOST_WORK);
    if (work < (plan->flags & FARSPAN_UPC_IN_PLACE ? FSP_LEAST_WORK : WORK_IN_A_NEAR_BLOCK) ||
        (work < WORK_IN_A_FAR_BLOCK && !(plan->flags & FARSPAN_UPC_IN_PLACE) &&
         !passes_near_threads(plan)))
        return;
    const long over = slice->stride > 0 ? slice->block - phase : phase + slice->span - slice->block;
    const long trips = plan->even_rows > 0 ? plan->even_rows : (over + stride - 1) / stride;
    opening->trips = FSP_MIN(opening->trips, trips);
}

static void find_limits(struct plan *plan, long trips)
{
    const struct fsp_slice *slice = &plan->slice;
    if (plan->even_rows >= trips) {
        const long reach = (trips - 1) * plan->step;
        const uint64_t first = slice->start.address + (uint64_t)slice->offset;
        plan->low = first + (uint64_t)FSP_MIN(reach, 0);
        plan->high = first + (uint64_t)(FSP_MAX(reach, 0) + slice->bytes +
                                        FSP_MAX(slice->span - 1, 0) * slice->size);
        plan->thread = plan->flags & FARSPAN_UPC_PRIVATE ? fsp_rank : slice->start.thread;
        return;
    }
    const long reach = (trips - 1) * slice->stride;
    const farspan_upc_pointer first =
        fsp_upc_advance(slice->start, FSP_MIN(reach, 0), slice->block, slice->size);
    const farspan_upc_pointer last = fsp_upc_advance(
        slice->start, FSP_MAX(reach, 0) + slice->span - 1, slice->block, slice->size);
    plan->low = first.address - (uint64_t)(first.phase * slice->size);
    plan->high = last.address + (uint64_t)((slice->block - last.phase) * slice->size);
    plan->thread = ANY_THREAD;
}

static bool is_in_segment(struct plan *plan, long trips)
{
    find_limits(plan, trips);
    const bool is_exact = plan->thread != ANY_THREAD; /* but a copy may take whole elements */
    const uint64_t low = plan->low - (uint64_t)(is_exact ? plan->slice.offset : 0);
    const uint64_t rest = (uint64_t)(is_exact ? plan->slice.size - plan->slice.bytes : 0);
    const struct fsp_remote place = fsp_upc_place_of((farspan_upc_pointer){low, 0, 0});
    return fsp_segment_holds(place.segment, place.offset, plan->high - plan->low + rest);
}

static long image_size(const struct fsp_slice *slice)
{
    return (slice->rows - 1) * labs(slice->pitch) + slice->span * slice->size;
}

/* The window's slice for a copy. Rows that overlap must do so in the image too. */
static struct fsp_slice copy_of(const struct plan *plan, long trips)
{
    struct fsp_slice slice = plan->slice;
    slice.rows = trips;
    if (slice.span > 1 || 2 * slice.bytes > slice.size) {
        slice.offset = 0;
        slice.bytes = slice.size;
    }
    if (slice.pitch != 0)
        return slice;
    if (slice.stride == 0 || (labs(slice.stride) <= slice.span && slice.bytes == slice.size))
        slice.pitch = slice.stride * slice.size;
    else
        slice.pitch =
            (long)fsp_align_up((size_t)(slice.span * slice.bytes), (size_t)plan->shape->alignment);
    return slice;
}

static bool is_worth_copying(struct opening *opening, const struct plan *plan)
{
    const struct fsp_slice slice = copy_of(plan, opening->trips);
    const long work = opening->trips * FSP_MIN(opening->work, FSP_MOST_WORK);
    const bool is_far =
        plan->thread == ANY_THREAD ? !passes_near_threads(plan) : !fsp_upc_is_near(slice.start);
    if (slice.span * slice.size > LARGEST_COPY ||
        ((plan->flags & FARSPAN_UPC_SOMETIMES) && !(plan->flags & FARSPAN_UPC_READS) &&
         work < WORK_FOR_A_GET) ||
        (image_size(&slice) - slice.size) / work > FSP_MAX(BYTES_FOR_WORK, 2 * slice.bytes) ||
        (!is_far && FSP_LEAST_WORK + WORK_FOR_A_RUN * fsp_slice_cost(&slice) > work))
        return false;
    opening->is_far |= is_far;
    return true;
}

static enum way way_for(struct opening *opening, struct plan *plan)
{
    const struct fsp_slice *slice = &plan->slice;
    if ((plan->flags & FARSPAN_UPC_OPTIONAL) && !is_in_segment(plan, opening->trips))
        return UNSEEN;
    const bool is_guessed = plan->flags & FARSPAN_UPC_GUESSED;
    const bool may_leave_its_thread = slice->block > 0 && (is_guessed || slice->span == 0);
    if (plan->even_rows >= opening->trips && !may_leave_its_thread &&
        (slice->pitch == 0 || slice->pitch == plan->step || opening->trips == 1)) {
        if (slice->start.thread == fsp_rank)
            return OWN;
        if (opening->may_map && fsp_upc_is_near(slice->start))
            return MAPPED;
    }
    if ((plan->flags & FARSPAN_UPC_IN_PLACE) || !fsp_upc_may_read_ahead() ||
        (is_guessed && !fsp_guess_repays(slice->span, opening->trips, opening->work)))
        return UNSEEN;
    find_limits(plan, opening->trips);
    return is_worth_copying(opening, plan) ? COPIED : UNSEEN;
}

static farspan_upc_pointer base_of(const struct opening *opening, const struct plan *plan)
{
    return opening->strip->windows[plan - opening->plans].base;
}

/* An ordinary access cannot be made inside the gate, so one window without a view rules out all
 * views of mapped threads. */
static bool choose_ways(struct opening *opening)
{
    bool misses_one = false;
    opening->maps = opening->copies = false;
    FOR_EACH_PLAN(plan, opening) {
        if (!needs_view(plan))
            continue;
        plan->way = way_for(opening, plan);
        if (plan->way == UNSEEN && !(plan->flags & FARSPAN_UPC_OPTIONAL))
            return false;
        const bool lacks_some =
            plan->way == UNSEEN || (plan->way == COPIED && (plan->flags & FARSPAN_UPC_GUESSED));
        plan->spreads = lacks_some && (plan->flags & FARSPAN_UPC_SPREAD) && opening->may_map &&
                        fsp_upc_may_spread(base_of(opening, plan), opening->trips * opening->work);
        misses_one |= lacks_some && !plan->spreads;
        opening->maps |= plan->way == MAPPED || plan->spreads;
        opening->copies |= plan->way == COPIED;
    }
    if (!misses_one || !opening->maps)
        return true;
    opening->may_map = false;
    return choose_ways(opening);
}

/* Copies that each strip makes anew allow more of the others. */
static void limit_copies(struct opening *opening)
{
    long each = 1, room = opening->is_far ? FAR_COPIES : NEAR_COPIES;
    FOR_EACH_PLAN(plan, opening)
        if (plan->way == COPIED) {
            each += labs(copy_of(plan, 1).pitch);
            room += plan->slice.span * plan->slice.size * (plan->slice.stride ? 1 : 4);
        }
    room = FSP_MAX(room, FSP_MIN(BYTES_FOR_WORK * WORK_FOR_A_RUN * (long)fsp_size, LARGEST_COPY));
    opening->trips = FSP_MIN(opening->trips, room / each + 1);
}

static uint64_t machine_address(const struct plan *plan, uint64_t address)
{
    return plan->flags & FARSPAN_UPC_PRIVATE
               ? address
               : address + farspan_upc_job.origins[plan->low >> FARSPAN_UPC_AREA_SHIFT & 3];
}

static bool may_overlap(const struct plan *one, const struct plan *other)
{
    const unsigned objects[] = {one->shape->object, other->shape->object};
    if (objects[0] && objects[1] && objects[0] != objects[1])
        return false;
    if ((one->flags ^ other->flags) & FARSPAN_UPC_PRIVATE) {
        const bool is_named = objects[!(one->flags & FARSPAN_UPC_PRIVATE)];
        if (is_named || (one->thread != other->thread && fsp_upc_has_cast_peers()))
            return !is_named;
    }
    return (one->thread == other->thread || one->thread == ANY_THREAD ||
            other->thread == ANY_THREAD) &&
           machine_address(one, one->low) < machine_address(other, other->high) &&
           machine_address(other, other->low) < machine_address(one, one->high);
}

/* Whether a private pointer with an unknown index can reach the data of a copy. */
static bool may_reach(const struct plan *private, const struct plan *copy)
{
    const struct fsp_segment *segment = &fsp_segments[fsp_upc_place_of(copy->slice.start).segment];
    return fsp_upc_has_cast_peers() ||
           ((copy->thread == fsp_rank || copy->thread == ANY_THREAD) &&
            private->slice.start.address - (uintptr_t)segment->base <= segment->size);
}

static bool is_reached_privately(const struct opening *opening, const struct plan *copy)
{
    FOR_EACH_PLAN(other, opening)
        if ((other->flags & FARSPAN_UPC_PRIVATE) && other->slice.span == 0 &&
            ((copy->flags | other->flags) & FARSPAN_UPC_WRITES) && may_reach(other, copy))
            return true;
    return false;
}

/* The translator has answered for shared windows of unknown extent. */
static bool has_conflict(struct opening *opening)
{
    FOR_EACH_PLAN(plan, opening) {
        find_limits(plan, opening->trips);
        if (plan->way == COPIED && is_reached_privately(opening, plan))
            return true;
    }
    FOR_EACH_PLAN(writer, opening) {
        if (!(writer->flags & FARSPAN_UPC_WRITES) || writer->slice.span == 0)
            continue;
        FOR_EACH_PLAN(other, opening) {
            const bool must_stay = (other->flags & FARSPAN_UPC_UNCHANGED) &&
                                   !(writer->flags & other->flags & FARSPAN_UPC_PRIVATE &&
                                     writer->shape->object && other->shape->object);
            if (other != writer && !(other->flags & FARSPAN_UPC_WRITE_BACK) &&
                other->slice.span > 0 &&
                (must_stay || writer->way == COPIED || other->way == COPIED) &&
                may_overlap(writer, other))
                return true;
        }
    }
    return false;
}

static struct farspan_upc_view *view_of(const struct opening *opening, const struct plan *plan)
{
    return &opening->strip->views[plan - opening->plans];
}

static void note_writes(const struct opening *opening, const struct plan *plan,
                        const struct fsp_slice *copy, struct fsp_held_strip *held)
{
    const struct farspan_upc_window *window = &opening->strip->windows[plan - opening->plans];
    for (long i = 1; plan + i < opening->end && (plan[i].flags & FARSPAN_UPC_WRITE_BACK); i++) {
        struct fsp_slice *write = &held->writes[held->write_count++];
        *write = plan[i].slice;
        write->rows = copy->rows;
        write->image = copy->image + (window[i].first - window->first) * copy->size;
        write->pitch = copy->pitch;
        if (plan->flags & FARSPAN_UPC_SOMETIMES)
            write->original = write->image + image_size(copy);
    }
}

/* An original lies right after its image. */
static size_t room_for(const struct plan *plan)
{
    return (size_t)image_size(&plan->slice) * (plan->flags & FARSPAN_UPC_SOMETIMES ? 2 : 1);
}

static void keep_original(const struct fsp_slice *copy)
{
    char *image = copy->image + FSP_MIN((copy->rows - 1) * copy->pitch, 0);
    memcpy(image + image_size(copy), image, (size_t)image_size(copy));
}

static struct fsp_held_strip *make_copies(const struct opening *opening)
{
    const size_t header = sizeof(struct fsp_held_strip) +
                          (size_t)opening->strip->window_count * sizeof(struct fsp_slice);
    size_t size = header;
    FOR_EACH_PLAN(plan, opening)
        if (plan->way == COPIED) {
            plan->slice = copy_of(plan, opening->trips);
            size += room_for(plan) + FSP_VIEW_ALIGNMENT;
        }
    struct fsp_held_strip *held = fsp_allocate(size);
    struct fsp_slice_gets gets = {0};
    char *room = (char *)held + header;
    *held = (struct fsp_held_strip){0};
    FOR_EACH_PLAN(plan, opening) {
        struct fsp_slice *copy = &plan->slice;
        if (plan->way != COPIED)
            continue;
        room += -(uintptr_t)room % FSP_VIEW_ALIGNMENT;
        copy->image = room - FSP_MIN((copy->rows - 1) * copy->pitch, 0);
        room += room_for(plan);
        *view_of(opening, plan) =
            (struct farspan_upc_view){.at = copy->image, .pitch = copy->pitch / opening->group};
        if (plan->flags & (FARSPAN_UPC_READS | FARSPAN_UPC_SOMETIMES))
            fsp_slice_start_get(copy, &gets);
        note_writes(opening, plan, copy, held);
    }
    fsp_slice_finish_gets(&gets);
    FOR_EACH_PLAN(plan, opening)
        if (plan->way == COPIED && (plan->flags & FARSPAN_UPC_SOMETIMES))
            keep_original(&plan->slice);
    return held;
}

/* It fails if a checkpoint has begun, or a restart has parted the threads. */
static bool show_in_place(const struct opening *opening)
{
    if (opening->maps && !fsp_gate_try_enter(0))
        return false;
    FOR_EACH_PLAN(plan, opening) {
        const struct fsp_remote place = fsp_upc_place_of(plan->slice.start);
        struct farspan_upc_view *view = view_of(opening, plan);
        if (plan->way == UNSEEN)
            *view = (struct farspan_upc_view){0};
        if (plan->way == COPIED && (plan->flags & FARSPAN_UPC_GUESSED))
            view->pitch = plan->slice.span - 1;
        if (plan->spreads && !fsp_upc_spread(view, base_of(opening, plan))) {
            fsp_gate_leave();
            return false;
        }
        if (plan->way == UNSEEN || plan->way == COPIED)
            continue;
        char *base = plan->way == OWN ? fsp_segments[place.segment].base
                                      : fsp_mappings[place.rank].base[place.segment];
        if (!base) {
            fsp_gate_leave();
            return false;
        }
        view->at = base + place.offset;
        view->pitch = opening->group == 1 ? plan->step : plan->slice.pitch / opening->group;
        if (plan->flags & FARSPAN_UPC_GUESSED)
            view->pitch = -1;
    }
    return true;
}

long fsp_plan_strip(struct farspan_upc_strip *strip, long trips, long group)
{
    struct plan plans[FARSPAN_UPC_MOST_WINDOWS];
    struct opening opening = {
        .strip = strip,
        .group = group,
        .trips = trips,
        .work = strip->work * group,
        .may_map = fsp_strip_may_map(strip),
        .plans = plans,
        .end = plans + strip->window_count,
    };
    bool is_watched = false;
    for (long i = 0; i < strip->window_count; i++) {
        if (!describe(&plans[i], &strip->shapes[i], &strip->windows[i], group))
            return -trips;
        is_watched |= plans[i].flags & FARSPAN_UPC_UNCHANGED;
        if (!needs_view(&plans[i]) || (plans[i].flags & FARSPAN_UPC_OPTIONAL))
            continue;
        if (!is_in_segment(&plans[i], 1))
            return -STRAY_TRIPS;
        stop_at_border(&opening, &plans[i]);
        while (!is_in_segment(&plans[i], opening.trips))
            opening.trips /= 2;
    }
    if (!choose_ways(&opening))
        return -opening.trips;
    if (opening.copies)
        limit_copies(&opening);
    if ((opening.copies || is_watched) && has_conflict(&opening))
        return -opening.trips;
    struct fsp_held_strip *held = opening.copies ? make_copies(&opening) : NULL;
    if (!show_in_place(&opening)) {
        free(held);
        return -1;
    }
    if (held)
        held->is_in_gate = opening.maps;
    strip->held = held || !opening.maps ? held : &fsp_only_the_gate;
    return opening.trips;
}
