/* A loop's accesses, and the windows that they are grouped into (see farspan/upc_strips.h). */
#pragma once

#include <farspan_upc_abi.h>

#include "base/compiler.h"
#include "upcc/loops/place.h"

/* A loop that visits only its own thread's iterations, `block` of them at a time. */
struct affinity {
    long block;
    const struct expression *base, *index; /* no base for an integer; neither, if unknown */
    const char *position;                  /* C for where it is in its layout */
};

/* Elements from `low` to `high` past a window's index, and the bytes from `offset` to `end` in
 * each.
 */
struct extent_of_use {
    long low, high, offset, end;
    struct extent_of_use *next;
};

struct window {
    const struct need *base;
    const struct type *type;
    const struct sum *index;  /* 0 for a table */
    const struct sum *length; /* of a table, which the body indexes freely; 0 if unknown */
    const char *reach;        /* names a variable that learns such a length, or is null */
    const struct sum *stride; /* in one of this thread's iterations */
    struct extent_of_use used, *written;
    long pitch;
    unsigned flags;
    struct window *next;
};

struct access {
    const struct use *use;
    struct place place;
    bool follows_affinity;
    struct window *window; /* that gives it a view, or null */
    bool is_watched;
    struct access *next;
};

struct windows {
    struct analysis *analysis;
    const struct affinity *affinity; /* or null */
    struct access *accesses;
    struct window *list;
    bool is_own_only;  /* it may wait for other threads, so it can neither copy nor map theirs */
    bool has_ordinary; /* some shared accesses have no view */
    bool often_fails;  /* its strips may well not open */
};

#define FOR_EACH_ACCESS(each, windows) \
    for (struct access *each = (windows)->accesses; each; each = each->next)

static inline const struct survey *survey_of(const struct windows *windows)
{
    return windows->analysis->survey;
}

static inline const struct inner_loop *loop_around(const struct windows *windows,
                                                   const struct access *access)
{
    return flow_at(survey_of(windows), access->use->lvalue->at)->inner;
}

static inline bool is_zero(const struct sum *sum)
{
    return !sum->terms;
}

static inline struct extent_of_use extent_at(const struct place *place, long distance)
{
    return (struct extent_of_use){distance, distance, place->offset, place->offset + place->bytes,
                                  NULL};
}

static inline void widen(struct extent_of_use *extent, struct extent_of_use other)
{
    extent->low = FSP_MIN(extent->low, other.low);
    extent->high = FSP_MAX(extent->high, other.high);
    extent->offset = FSP_MIN(extent->offset, other.offset);
    extent->end = FSP_MAX(extent->end, other.end);
}

static inline bool has_type(const struct window *window, const struct type *type)
{
    return fsp_compatible(fsp_unqualified(window->type), fsp_unqualified(type));
}

static inline bool has_base(const struct window *window, const struct place *place)
{
    return window->base->prerequisite == place->address.base->prerequisite &&
           has_type(window, place->type);
}

static inline const struct sum *without_effects(const struct sum *sum)
{
    return fsp_terms_of(sum, ~(unsigned)VARIABLE_EFFECT);
}

/* Whether the place keeps the same distance from a window's index. */
static inline bool is_parallel(const struct window *window, const struct place *place,
                               long *distance)
{
    return !window->length && has_base(window, place) &&
           fsp_is_multiple(fsp_minus(without_effects(place->address.index), window->index), "",
                           distance);
}

static inline bool has_view(const struct window *window)
{
    return !(window->flags & FARSPAN_UPC_WATCHED);
}
