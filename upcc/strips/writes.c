/* Bytes that the loop does not write must not be written back, since other threads may. Either each
 * iteration writes the same ones, or the library compares the copy with what it fetched. */
#include "upcc/strips/writes.h"

#include <stdlib.h>

#include "upcc/arena.h"
#include "upcc/sema/layout.h"

/* Whether each iteration writes exactly the access's bytes, of all the elements that it spans. */
static bool writes_for_certain(const struct windows *windows, const struct access *access)
{
    const struct survey *survey = survey_of(windows);
    const struct place *place = &access->place;
    const struct term *term = fsp_terms_of(place->address.index, VARIABLE_INNER)->terms;
    for (const struct inner_loop *inner = loop_around(windows, access); inner; inner = inner->outer)
        if (inner->has_exit || !inner->counter ||
            !range_holds(inner->loop->body, place->element->at))
            return false;
    if (survey->has_exit || !range_holds(survey->loop->body, place->element->at) || !place->path ||
        !fsp_is_reached(survey, access->use->lvalue->at) ||
        (flow_at(survey, access->use->update->range.end - 1)->flags & FLOW_AFTER_JUMP))
        return false;
    return !term || (!term->next && term->variable->loop && term->variable->loop->has_unit_step &&
                     labs(term->factor) == 1 && !*term->coefficient &&
                     place->bytes == fsp_size_of(place->type));
}

/* Joins it to a write that it touches, so that fewer and longer pieces travel. */
static void add_write(struct window *window, struct extent_of_use write)
{
    const long size = fsp_size_of(window->type);
    for (struct extent_of_use **place = &window->written, *each; (each = *place);
         place = &each->next) {
        const bool are_whole = each->end - each->offset == size && write.end - write.offset == size;
        if (are_whole ? each->low <= write.high + 1 && write.low <= each->high + 1
                      : each->low == write.low && each->high == write.high &&
                            each->offset <= write.end && write.offset <= each->end) {
            *place = each->next;
            widen(&write, *each);
            add_write(window, write);
            return;
        }
    }
    window->written =
        NEW(struct extent_of_use, write.low, write.high, write.offset, write.end, window->written);
}

static bool find_certain_writes(const struct windows *windows, struct window *window)
{
    long distance;
    FOR_EACH_ACCESS(access, windows) {
        if (access->window != window || !access->use->update)
            continue;
        if (!writes_for_certain(windows, access) || !is_parallel(window, &access->place, &distance))
            return false;
        add_write(window, extent_at(&access->place, distance));
    }
    return true;
}

/* A change does not tell which of two overlapping members was written. */
static bool add_possible_write(struct window *window, const struct place *place)
{
    const long offset = place->offset, end = offset + place->bytes;
    if (!place->path || place->bytes > FARSPAN_UPC_LARGEST_CHANGE)
        return false;
    for (const struct extent_of_use *each = window->written; each; each = each->next)
        if (each->offset < end && offset < each->end)
            return each->offset == offset && each->end == end;
    window->written = NEW(struct extent_of_use, window->used.low, window->used.high, offset, end,
                          window->written);
    return true;
}

/* Threads often race for a scalar or the entries of a table, and count on losing few updates. */
static bool find_possible_writes(const struct windows *windows, struct window *window)
{
    window->written = NULL;
    if (!fsp_has_terms(window->index, VARIABLE_TRIP | VARIABLE_COUNTER) ||
        fsp_has_terms(window->index, VARIABLE_COMPUTED))
        return false;
    FOR_EACH_ACCESS(access, windows)
        if (access->window == window && access->use->update &&
            !add_possible_write(window, &access->place))
            return false;
    window->flags |= FARSPAN_UPC_SOMETIMES;
    return true;
}

bool fsp_find_writes(const struct windows *windows, struct window *window)
{
    return find_certain_writes(windows, window) || find_possible_writes(windows, window);
}
