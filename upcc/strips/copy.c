/* Recognizes a loop that copies one run of elements to another. */
#include "upcc/strips/copy.h"

#include "upcc/arena.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/layout.h"

static bool is_whole_body(struct range body, const struct expression *assignment)
{
    body = without_braces(body);
    return assignment->range.begin == body.begin && assignment->range.end == body.end - 1;
}

/* Whether it has the next whole element in each iteration. */
static bool is_run(const struct windows *windows, const struct access *access)
{
    const struct place *place = &access->place;
    long stride;
    if (!is_bounded(place) || fsp_has_terms(place->address.index, VARIABLE_INNER) || !place->path ||
        *place->path || fsp_is_ordered(access->use->lvalue))
        return false;
    if (is_shared(place->type))
        return access->window && access->window->pitch == 1;
    return (!windows->affinity || windows->affinity->block >= FARSPAN_UPC_LARGE_BLOCK) &&
           fsp_is_multiple(fsp_stride_of(place->address.index), "", &stride) && stride == 1;
}

static const struct access *run_at(const struct windows *windows, const struct expression *lvalue)
{
    const struct access *access = windows->accesses;
    while (access && access->use->lvalue != bare(lvalue))
        access = access->next;
    return access && is_run(windows, access) ? access : NULL;
}

struct copy fsp_find_copy(const struct windows *windows)
{
    const struct survey *survey = windows->analysis->survey;
    const bool is_plain = !windows->analysis->runs_header;
    for (const struct use *use = survey->uses; use && is_plain; use = use->next) {
        const struct expression *update = use->update;
        if (!update || use->reads || !is_whole_body(survey->loop->body, update))
            continue;
        const struct copy copy = {run_at(windows, update->left), run_at(windows, update->right)};
        if (!copy.to || !copy.from || is_pointer_to_shared(update->type) ||
            !fsp_compatible(update->type, value_type(update->right)))
            break;
        for (int i = 0; i < 2; i++) {
            const struct address address = (i ? copy.to : copy.from)->place.address;
            fsp_require(address.base);
            fsp_require(address.index->needs);
        }
        return copy;
    }
    return (struct copy){0};
}

/* While the strip's count of iterations is 0. */
static const char *start_of(const struct access *access)
{
    const struct view *view = access->use->lvalue->at->view;
    const struct address address = access->place.address;
    if (access->window)
        return fsp_format("%s + %s", view->pointer, view->index);
    return fsp_format("(char *)%s.address + %s * %ld", address.base->prerequisite->name,
                      fsp_sum_text(address.index), access->place.bytes);
}

const char *fsp_copy_text_for(struct copy copy, const char *trips)
{
    return fsp_format("farspan_upc_copy_run(%s, %s, (unsigned long)%s * %ld)", start_of(copy.to),
                      start_of(copy.from), trips, copy.to->place.bytes);
}
