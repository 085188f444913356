/* A window has one entry in the tables, followed by one for each part that is written back. */
#include "upcc/strips/views.h"

#include "upcc/arena.h"
#include "upcc/lower/edit.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/layout.h"
#include "upcc/sema/spell.h"

enum {
    LARGEST_GUESS = 256 << 10 /* bytes of a table whose length is unknown */
};

/* Windows on the same named object have the same number. */
static unsigned object_number(const struct windows *windows, const struct window *window)
{
    const struct prerequisite *base = window->base->prerequisite;
    const struct symbol *object = base->is_address ? fsp_object_of(base->source) : NULL;
    unsigned number = 1;
    for (const struct window *each = windows->list; object; each = each->next, number++) {
        const struct prerequisite *other = each->base->prerequisite;
        const struct symbol *twin = other->is_address ? fsp_object_of(other->source) : NULL;
        if (twin && twin->name == object->name)
            return number;
    }
    return 0;
}

static const char *element_type(const struct window *window)
{
    return fsp_spell(fsp_unqualified(window->type));
}

static bool is_guessed(const struct window *window)
{
    return window->reach && !(window->flags & FARSPAN_UPC_IN_PLACE);
}

static const char *span_text(const struct window *window, const struct extent_of_use *extent)
{
    if (is_guessed(window))
        return fsp_format("farspan_upc_guess_span(&%s, %ld)", window->reach,
                          LARGEST_GUESS / fsp_size_of(window->type));
    return window->length ? fsp_sum_text(window->length)
                          : fsp_format("%s + %ld", fsp_width_text(window->index),
                                       extent->high - extent->low + 1);
}

static void add_entry(struct tables *tables, const struct windows *windows,
                      const struct window *window, const struct extent_of_use *extent,
                      unsigned flags)
{
    const bool is_viewed = !(flags & (FARSPAN_UPC_WATCHED | FARSPAN_UPC_WRITE_BACK));
    const long size = fsp_size_of(window->type);
    tables->shapes =
        fsp_format("%s {%ld, %ld, %s, %ld, %ld, %ld, %u, %u},", tables->shapes,
                   is_shared(window->type) ? qualifiers_of(window->type).block : 0, size,
                   is_viewed ? fsp_format("__alignof__(%s)", element_type(window)) : "1",
                   extent->offset, extent->end - extent->offset, is_viewed ? window->pitch : 0,
                   object_number(windows, window), flags);
    tables->windows = fsp_format(
        "%s {%s, %s + %s + %ld, %s, %s},", tables->windows, window->base->prerequisite->name,
        fsp_sum_text(fsp_terms_of(window->index, VARIABLE_NONE)), fsp_depth_text(window->index),
        extent->low, fsp_sum_text(window->stride), span_text(window, extent));
    if (is_guessed(window))
        tables->declarations =
            fsp_format("%s static unsigned long %s;", tables->declarations, window->reach);
    if (is_viewed)
        tables->conditions =
            fsp_format("%s && sizeof(%s) == %ld", tables->conditions, element_type(window), size);
    tables->count++;
}

/* One term for each expression that the body evaluates, however many the sum has. */
static const struct view_term *view_terms(const struct sum *index)
{
    const struct view_term *terms = NULL;
    for (const struct term *each = index->terms; each; each = each->next) {
        const struct variable *variable = each->variable;
        const struct term *twin = index->terms;
        while (twin->variable != variable)
            twin = twin->next;
        if (!variable || !variable->expression || twin != each)
            continue;
        const char *factor = "0L";
        for (; twin; twin = twin->next)
            if (twin->variable == variable)
                factor = fsp_format("%s + %ldL%s", factor, twin->factor, twin->coefficient);
        terms = NEW(struct view_term, variable->expression->range,
                    variable->kind == VARIABLE_EFFECT ? NULL : factor, variable->text, terms);
    }
    return terms;
}

/* Declares a window's pointer, and marks its accesses with the C that uses it. */
static const char *bind_view(const struct windows *windows, const struct window *window, int number,
                             const char *views, const char *trip)
{
    const char *type = element_type(window), *name = fsp_fresh_name("view");
    const char *at = fsp_format("%s[%d].at", views, number), *pointer = name;
    const char *is_open = window->flags & FARSPAN_UPC_OPTIONAL ? fsp_fresh_name("open") : NULL;
    const char *text =
        fsp_format("%s *const %s = %s ? (%s *)%s - (%s + %ld) : 0;", type, name, is_open ? at : "1",
                   type, at, fsp_depth_text(window->index), window->used.low);
    const char *spread = window->flags & FARSPAN_UPC_SPREAD ? fsp_fresh_name("spread") : NULL;
    const char *last = is_guessed(window) ? fsp_fresh_name("last") : NULL;
    const bool is_only_spread = spread && !last && window->length && is_zero(window->length);
    if (is_open)
        text = fsp_format("%s const _Bool %s = %s != 0;", text, is_open, is_only_spread ? "0" : at);
    if (spread)
        text = fsp_format("%s const struct farspan_upc_view %s = %s[%d];", text, spread, views,
                          number);
    if (last) {
        text = fsp_format("%s const unsigned long %s = %s[%d].pitch;", text, last, views, number);
    } else if (window->pitch) {
        pointer = fsp_format("(%s + %s * %ld)", name, trip, window->pitch);
    } else if (window->stride->terms) {
        const char *pitch = fsp_fresh_name("pitch");
        text = fsp_format("%s const long %s = %s[%d].pitch;", text, pitch, views, number);
        pointer =
            fsp_format("((__typeof__(%s + 0))((char *)%s + %s * %s))", name, name, trip, pitch);
    }
    const struct sum *origin = fsp_terms_of(window->index, VARIABLE_NONE | VARIABLE_TRIP);
    for (const struct access *each = windows->accesses; each; each = each->next) {
        const struct place *place = &each->place;
        if (each->window != window)
            continue;
        const struct sum *index = fsp_minus(place->address.index, origin);
        each->use->lvalue->at->view =
            NEW(struct view, .element = place->element->at, .is_arrow = place->is_arrow,
                .pointer = pointer, .index = fsp_sum_text(index), .terms = view_terms(index),
                .is_open = is_open, .last = last, .spread = spread, .reach = window->reach,
                .base = window->base->prerequisite->name, .first = fsp_sum_text(origin),
                .layout = fsp_format("%ld, %ld", qualifiers_of(window->type).block,
                                     fsp_size_of(window->type)),
                .offset = place->offset);
    }
    return text;
}

static bool is_written_back(const struct window *window)
{
    return !(window->flags & (FARSPAN_UPC_WATCHED | FARSPAN_UPC_IN_PLACE));
}

struct tables fsp_tables_for(const struct windows *windows)
{
    struct tables tables = {"", "", "", "", 0};
    for (const struct window *each = windows->list; each; each = each->next) {
        add_entry(&tables, windows, each, &each->used, each->flags);
        for (const struct extent_of_use *write = is_written_back(each) ? each->written : NULL;
             write; write = write->next)
            add_entry(&tables, windows, each, write, FARSPAN_UPC_WRITE_BACK);
    }
    return tables;
}

const char *fsp_bind_views(const struct windows *windows, const char *views, const char *trip)
{
    const char *text = "";
    int number = 0;
    for (const struct window *each = windows->list; each; each = each->next, number++) {
        if (has_view(each))
            text = fsp_format("%s %s", text, bind_view(windows, each, number, views, trip));
        for (const struct extent_of_use *write = is_written_back(each) ? each->written : NULL;
             write; write = write->next)
            number++;
    }
    return text;
}
