/* Chooses the accesses that get a view, and what the library must know to copy their data safely:
 * everything else in the loop that may be the same memory, and exactly which bytes are written. */
#include "upcc/strips/windows.h"

#include <stdlib.h>

#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/loops/counting.h"
#include "upcc/lower/edit.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/layout.h"
#include "upcc/strips/writes.h"

enum {
    WIDEST_MERGE = 8,         /* elements between neighbours that share a window */
    WIDEST_PITCH = 4,         /* that is worth fixing, so that the C compiler can vectorize */
    LARGEST_PITCHED = 64,     /* element, in bytes, likewise */
    LARGEST_OPTIONAL = 256,   /* access */
    LONGEST_SPREAD = 600,     /* tokens of a loop */
    LARGEST_TABLE = 64 << 10, /* bytes on each thread */
};

static long block_of(const struct type *type)
{
    return is_shared(type) ? qualifiers_of(type).block : BLOCK_INDEFINITE;
}

static bool names_affinity(const struct windows *windows)
{
    return windows->affinity && windows->affinity->index;
}

/* The subscript that has the affinity's own index and layout, or null. */
static const struct expression *own_row(const struct windows *windows,
                                        const struct expression *lvalue)
{
    for (lvalue = bare(lvalue); lvalue && names_affinity(windows); lvalue = fsp_whole_of(lvalue))
        if (lvalue->kind == EXPRESSION_SUBSCRIPT && points_to_shared(lvalue->left) &&
            fsp_units_per_block(lvalue->type) == windows->affinity->block &&
            fsp_same_tokens(lvalue->right, windows->affinity->index))
            return lvalue;
    return NULL;
}

static void find_accesses(struct windows *windows)
{
    struct access **last = &windows->accesses;
    for (const struct use *use = survey_of(windows)->uses; use; use = use->next) {
        struct symbol *object = fsp_object_of(use->lvalue);
        if (object && !fsp_is_exposed(object))
            continue;
        const struct expression *row = windows->analysis->row = own_row(windows, use->lvalue);
        windows->analysis->is_for_private = !is_shared(use->lvalue->type);
        *last = NEW(struct access, .use = use, .follows_affinity = row,
                    .place = fsp_place_of(windows->analysis, use->lvalue));
        last = &(*last)->next;
    }
    windows->analysis->row = NULL;
    windows->analysis->is_for_private = false;
}

static bool is_shared_in_strip(const struct windows *windows, const struct access *access)
{
    return is_shared(access->use->lvalue->type) &&
           (flow_at(survey_of(windows), access->use->lvalue->at)->flags & FLOW_IN_STRIP);
}

static bool moves_with(const struct access *access, const struct inner_loop *inner)
{
    const struct sum *index = access->place.address.index;
    for (const struct term *each = index ? index->terms : NULL; each; each = each->next)
        if (each->variable && each->variable->loop == inner)
            return true;
    return false;
}

/* Whether an inner loop may repeat it until another thread has changed it. */
static bool may_be_polled(const struct windows *windows, const struct access *access)
{
    for (const struct inner_loop *inner = loop_around(windows, access); inner; inner = inner->outer)
        if (!inner->counter || (inner->has_exit && !moves_with(access, inner)))
            return true;
    return false;
}

static bool is_in_counted_loops(const struct windows *windows, const struct access *access)
{
    for (const struct inner_loop *inner = loop_around(windows, access); inner; inner = inner->outer)
        if (inner->has_exit || !fsp_ends_by_itself(survey_of(windows), inner->loop) ||
            !range_holds(inner->loop->body, access->use->lvalue->at))
            return false;
    return true;
}

/* Whether the access can test for a view each time, and do without. */
static bool can_do_without(const struct access *access)
{
    const struct expression *lvalue = access->use->lvalue;
    return access->place.path && access->place.bytes <= LARGEST_OPTIONAL &&
           (!access->use->update || is_arithmetic(lvalue->type)) && !fsp_is_plain_access(lvalue);
}

static const struct sum *stride_of(const struct windows *windows, const struct sum *index)
{
    const bool is_cyclic = windows->affinity && windows->affinity->block == 1;
    return fsp_times(fsp_stride_of(index), is_cyclic ? fsp_thread_count() : fsp_constant(1));
}

/* The elements by which a view moves in an iteration, if that is known and small; or 0. */
static long pitch_of(const struct windows *windows, const struct window *window)
{
    const long threads = fsp_dialect.static_threads;
    const bool is_cyclic = block_of(window->type) == 1;
    const bool is_blocked = windows->affinity && windows->affinity->block > 1;
    long pitch;
    if (fsp_has_terms(window->index, VARIABLE_INNER) || fsp_size_of(window->type) > LARGEST_PITCHED)
        return 0;
    if (!fsp_is_multiple(window->stride, "", &pitch))
        pitch = is_cyclic && !is_blocked && fsp_is_multiple(window->stride, TIMES_THREADS, &pitch)
                    ? pitch
                    : 0;
    else if (is_cyclic && !is_blocked && threads && pitch % threads == 0)
        pitch /= threads;
    else if (is_cyclic && labs(pitch) > 1)
        pitch = 0;
    return labs(pitch) <= WIDEST_PITCH ? pitch : 0;
}

static struct window *add_window(struct windows *windows, const struct place *place,
                                 const struct sum *index, unsigned flags)
{
    struct window **last = &windows->list;
    while (*last)
        last = &(*last)->next;
    *last = NEW(struct window, .base = place->address.base, .type = place->type, .index = index,
                .stride = stride_of(windows, index), .used = extent_at(place, 0), .flags = flags);
    return *last;
}

/* Neighbours are better off together, unless they are likely to be on different threads. */
static bool are_neighbours(const struct windows *windows, const struct access *access,
                           const struct access *other, long distance)
{
    const struct window *window = other->window;
    const struct expression *left = access->place.element->left,
                            *right = other->place.element->left;
    long stride;
    if (distance >= window->used.low && distance <= window->used.high)
        return true;
    if (FSP_MAX(distance - window->used.low, window->used.high - distance) > WIDEST_MERGE ||
        !left || !right || (left->type->kind == TYPE_ARRAY && !fsp_same_tokens(left, right)))
        return false;
    return block_of(window->type) == BLOCK_INDEFINITE ||
           fsp_has_terms(window->index, VARIABLE_COUNTER) ||
           (!windows->affinity && fsp_is_multiple(window->stride, "", &stride) && stride != 0 &&
            stride == pitch_of(windows, window));
}

static void view_in_step(struct windows *windows, struct access *access)
{
    const struct place *place = &access->place;
    long distance;
    FOR_EACH_ACCESS(other, windows)
        if (other->window && is_parallel(other->window, place, &distance) &&
            are_neighbours(windows, access, other, distance)) {
            access->window = other->window;
            widen(&access->window->used, extent_at(place, distance));
            return;
        }
    access->window = add_window(windows, place, without_effects(place->address.index), 0);
}

/* The number of elements, if the base is a whole array that is small enough to copy. */
static const struct sum *table_length(struct windows *windows, const struct prerequisite *base)
{
    if (!base->is_address)
        return NULL;
    const struct type *array = base->source->type;
    const struct sum *length = fsp_elements_in(windows->analysis, array);
    const bool is_small =
        bare(base->source)->symbol && length && array->kind == TYPE_ARRAY && !is_zero(length) &&
        fsp_elements_per_thread(array) <= LARGEST_TABLE / fsp_size_of(ultimate_element(array));
    return is_small ? length : NULL;
}

/* Such an access is long in C, so a long loop does without. */
static bool may_spread(const struct windows *windows, const struct access *access)
{
    const struct range range = survey_of(windows)->range;
    return block_of(access->place.type) != BLOCK_INDEFINITE &&
           range.end - range.begin <= LONGEST_SPREAD &&
           fsp_has_terms(access->place.address.index, VARIABLE_COMPUTED);
}

static void view_as_table(struct windows *windows, struct access *access)
{
    const struct place *place = &access->place;
    const struct prerequisite *base = place->address.base->prerequisite;
    const struct sum *length = table_length(windows, base);
    const bool spreads = may_spread(windows, access);
    unsigned flags = FARSPAN_UPC_OPTIONAL | (spreads ? FARSPAN_UPC_SPREAD : 0);
    if (!length && is_bounded(place)) {
        access->window = add_window(windows, place, without_effects(place->address.index), flags);
        return;
    }
    if (block_of(place->type) != BLOCK_INDEFINITE && !spreads && (!length || access->use->update))
        return;
    for (struct window *each = windows->list; each && !access->window; each = each->next)
        if (each->length && has_base(each, place))
            access->window = each;
    if (!length)
        flags |= base->is_address ? FARSPAN_UPC_IN_PLACE : FARSPAN_UPC_GUESSED;
    if (!access->window) {
        access->window = add_window(windows, place, fsp_constant(0), flags);
        access->window->length = length ? length : fsp_constant(0);
        access->window->reach = flags & FARSPAN_UPC_GUESSED ? fsp_fresh_name("reach") : NULL;
    }
    widen(&access->window->used, extent_at(place, 0));
}

static void try_to_view(struct windows *windows, struct access *access)
{
    const struct expression *lvalue = access->use->lvalue;
    const struct sum *index = access->place.address.index;
    if (!access->place.address.base || fsp_is_ordered(lvalue) || lvalue->at->view ||
        !stride_of(windows, index))
        return;
    const bool moves = fsp_has_terms(index, VARIABLE_TRIP);
    if (windows->is_own_only) {
        const bool is_own = !names_affinity(windows) || access->follows_affinity;
        if (is_own && moves && is_bounded(&access->place) &&
            (!may_be_polled(windows, access) || is_in_counted_loops(windows, access)))
            view_in_step(windows, access);
    } else if (is_bounded(&access->place) && (moves || !fsp_has_terms(index, VARIABLE_COMPUTED))) {
        view_in_step(windows, access);
    } else if (can_do_without(access) && !lvalue->at->has_own_strips) {
        view_as_table(windows, access);
    }
}

static bool trusts_a_row(const struct sum *index)
{
    for (const struct term *each = index->terms; each; each = each->next)
        if (each->variable && each->variable->trusts_row)
            return true;
    return false;
}

/* Data that the loop may not use is copied only if that is cheap. */
static void set_flags(struct windows *windows, struct window *window)
{
    const struct survey *survey = survey_of(windows);
    bool is_used = false, is_in_place = windows->is_own_only || trusts_a_row(window->index);
    window->pitch = pitch_of(windows, window);
    FOR_EACH_ACCESS(access, windows) {
        if (access->window != window)
            continue;
        is_used |= fsp_is_reached(survey, access->use->lvalue->at);
        window->flags |= (access->use->reads ? FARSPAN_UPC_READS : 0) |
                         (access->use->update ? FARSPAN_UPC_WRITES : 0);
    }
    const bool is_sparse =
        !is_zero(window->stride) && !window->pitch && !fsp_has_terms(window->index, VARIABLE_INNER);
    is_in_place |= survey->reports && (window->flags & FARSPAN_UPC_WRITES);
    if (is_in_place || (!is_used && (survey->picks_threads || is_sparse)) ||
        !fsp_find_writes(windows, window))
        window->flags |= FARSPAN_UPC_IN_PLACE;
}

/* Lets the library compare an access with the windows. Returns false if it may be anywhere. */
static bool watch(struct windows *windows, struct access *access)
{
    const struct place *place = &access->place;
    const unsigned flags = FARSPAN_UPC_WATCHED | (access->use->update ? FARSPAN_UPC_WRITES : 0) |
                           (is_shared(access->use->lvalue->type) ? 0 : FARSPAN_UPC_PRIVATE);
    long distance;
    if (access->window)
        return !access->window->length || !is_zero(access->window->length);
    if (!is_bounded(place) || !stride_of(windows, place->address.index))
        return false;
    if (access->is_watched)
        return true;
    access->is_watched = true;
    fsp_require(place->address.base);
    fsp_require(place->address.index->needs);
    for (struct window *each = windows->list; each; each = each->next)
        if (each->flags == flags && is_parallel(each, place, &distance) &&
            labs(distance) <= WIDEST_MERGE && !is_zero(each->stride)) {
            widen(&each->used, extent_at(place, distance));
            return true;
        }
    add_window(windows, place, without_effects(place->address.index), flags);
    return true;
}

static bool may_conflict(const struct access *one, const struct access *other)
{
    return one->window != other->window && (one->use->update || other->use->update) &&
           fsp_may_alias(one->use->lvalue, other->use->lvalue);
}

/* Such as out[k], with any k. The library can often tell that a copy is out of its reach. */
static bool roams_privately(const struct access *access)
{
    return !is_shared(access->use->lvalue->type) && access->place.address.base &&
           !is_bounded(&access->place);
}

static void watch_whole_object(struct windows *windows, struct access *access)
{
    if (access->is_watched)
        return;
    access->is_watched = true;
    fsp_require(access->place.address.base);
    fsp_require(access->place.address.index->needs);
    const unsigned flags =
        FARSPAN_UPC_WATCHED | FARSPAN_UPC_PRIVATE | (access->use->update ? FARSPAN_UPC_WRITES : 0);
    add_window(windows, &access->place, fsp_constant(0), flags)->length = fsp_constant(0);
}

static bool can_be_watched(const struct access *access)
{
    return access->window && access->window->length
               ? !is_zero(access->window->length)
               : is_bounded(&access->place) || roams_privately(access);
}

/* A copy goes stale if the loop reaches its data in another way. And the C compiler takes views of
 * different types for different memory, which a program's casts may belie. */
static void guard_against_aliases(struct windows *windows, struct access *access)
{
    struct window *window = access->window;
    FOR_EACH_ACCESS(other, windows) {
        if (!may_conflict(access, other))
            continue;
        if (other->window && other->use->update && !has_type(window, other->window->type))
            window->flags |= FARSPAN_UPC_UNCHANGED;
        if (!can_be_watched(other) ||
            (window->length && !window->reach && fsp_object_of(other->use->lvalue)))
            window->flags |= FARSPAN_UPC_IN_PLACE;
    }
    FOR_EACH_ACCESS(other, windows) {
        if ((window->flags & FARSPAN_UPC_IN_PLACE) || !may_conflict(access, other))
            continue;
        if (roams_privately(other))
            watch_whole_object(windows, other);
        else if (!watch(windows, other))
            window->flags |= FARSPAN_UPC_IN_PLACE;
    }
}

/* Has the library check that no store changes it. */
static bool check_premise(struct windows *windows, const struct expression *premise)
{
    bool is_at_risk = false;
    FOR_EACH_ACCESS(access, windows) {
        const struct expression *target = access->use->lvalue;
        if (!access->use->update || (fsp_object_of(premise) && fsp_object_of(target)) ||
            !fsp_may_change(target, premise))
            continue;
        if (!watch(windows, access))
            return false;
        is_at_risk = true;
    }
    if (!is_at_risk)
        return true;
    const struct place place = fsp_place_of(windows->analysis, premise);
    if (!is_bounded(&place) || !stride_of(windows, place.address.index))
        return false;
    fsp_require(place.address.base);
    fsp_require(place.address.index->needs);
    add_window(windows, &place, without_effects(place.address.index),
               FARSPAN_UPC_WATCHED | FARSPAN_UPC_UNCHANGED |
                   (is_shared(premise->type) ? 0 : FARSPAN_UPC_PRIVATE));
    return true;
}

/* Checking one premise may call for others. */
bool fsp_check_premises(struct windows *windows)
{
    struct prerequisite *const first = windows->analysis->preamble.first;
    for (struct prerequisite *each = first; each;) {
        if (!each->premise || !each->is_needed || each->is_checked) {
            each = each->next;
            continue;
        }
        each->is_checked = true;
        if (!check_premise(windows, each->premise))
            return false;
        each = first;
    }
    return true;
}

/* One object that cannot be copied should not keep a strip from opening. */
static void make_optional(struct windows *windows, struct window *window)
{
    bool can = (window->flags & FARSPAN_UPC_IN_PLACE) && is_zero(window->stride) &&
               !fsp_has_terms(window->index, VARIABLE_COUNTER);
    FOR_EACH_ACCESS(access, windows)
        can &= access->window != window || can_do_without(access);
    if (can)
        window->flags |= FARSPAN_UPC_OPTIONAL;
}

/* A loop that is not counted may be waiting for another thread, and strips would make it notice
 * later. It is not, if it moves through shared data or does floating-point sums. */
static bool makes_headway(const struct windows *windows)
{
    for (const struct window *each = windows->list; each; each = each->next)
        if (!is_zero(each->stride))
            return true;
    for (const struct use *use = survey_of(windows)->uses; use; use = use->next)
        if (use->update && use->lvalue->type->kind == TYPE_REAL && !windows->has_ordinary &&
            (use->reads || bare(use->update->right)->kind == EXPRESSION_BINARY))
            return true;
    return false;
}

/* Returns whether the strips are likely to do better than the inner loops' own. */
static bool judge(struct windows *windows)
{
    bool has_view = false;
    FOR_EACH_ACCESS(access, windows) {
        const struct expression *lvalue = access->use->lvalue;
        const unsigned flags = access->window ? access->window->flags : 0;
        if (!is_shared_in_strip(windows, access))
            continue;
        if (!access->window && lvalue->at->has_own_strips && !windows->affinity)
            return false;
        has_view |= access->window != NULL;
        windows->has_ordinary |= !access->window && !fsp_is_plain_access(lvalue);
        windows->often_fails |= flags & FARSPAN_UPC_SPREAD;
        windows->often_fails |= (flags & FARSPAN_UPC_IN_PLACE) && !(flags & FARSPAN_UPC_OPTIONAL) &&
                                !access->follows_affinity;
    }
    windows->often_fails |= windows->has_ordinary && !windows->is_own_only;
    return has_view && (windows->analysis->is_counted || makes_headway(windows));
}

bool fsp_choose_windows(struct windows *windows)
{
    const struct survey *survey = survey_of(windows);
    find_accesses(windows);
    windows->is_own_only = survey->is_eventful || fsp_dialect.is_for_debugger;
    FOR_EACH_ACCESS(access, windows)
        windows->is_own_only |=
            is_shared_in_strip(windows, access) &&
            (may_be_polled(windows, access) ||
             (survey->reports && access->use->update && !access->follows_affinity));
    if (windows->is_own_only && !windows->affinity && survey->inner_loops)
        return false;
    FOR_EACH_ACCESS(access, windows)
        if (is_shared_in_strip(windows, access))
            try_to_view(windows, access);
    for (struct window *each = windows->list; each; each = each->next)
        set_flags(windows, each);
    FOR_EACH_ACCESS(access, windows)
        if (access->window) {
            fsp_require(access->place.address.base);
            fsp_require(access->place.address.index->needs);
            guard_against_aliases(windows, access);
        }
    for (struct window *each = windows->list; each; each = each->next)
        make_optional(windows, each);
    return judge(windows);
}
