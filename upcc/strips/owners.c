/* Whatever its form, an owner is position / block % THREADS, for a position that moves evenly. */
#include "upcc/strips/owners.h"

#include <string.h>

#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/loops/counting.h"
#include "upcc/loops/pieces.h"
#include "upcc/lower/lower.h"

struct layout {
    const struct sum *position, *block; /* the first is null if they are unknown */
};

static bool is_operator(const struct expression *expression, const char *sign)
{
    return expression->kind == EXPRESSION_BINARY && fsp_token_is(expression->at, sign);
}

static struct layout layout_of_pointer(struct analysis *analysis, const struct expression *pointer)
{
    struct place place = {.type = value_type(pointer)->base};
    if (pointer->kind == EXPRESSION_ADDRESS && pointer->left->type->kind != TYPE_ARRAY)
        place = fsp_place_of(analysis, pointer->left);
    else
        place.address = fsp_pointer_of(analysis, pointer);
    const struct address address = place.address;
    if (!address.base || !fsp_is_even(address.index))
        return (struct layout){0};
    const long block = qualifiers_of(place.type).block;
    const char *start = fsp_format("farspan_upc_position(farspan_upc_add(%s, %s, %ld, 0), %ld)",
                                   address.base->prerequisite->name,
                                   fsp_sum_text(fsp_terms_of(address.index, VARIABLE_NONE)), block,
                                   FSP_MAX(block, 1));
    const struct sum *position = fsp_declared(fsp_add_integer(
        &analysis->preamble, start, fsp_join_needs(address.base, address.index->needs)));
    if (block != BLOCK_INDEFINITE)
        position = fsp_plus(position, fsp_terms_of(address.index, VARIABLE_TRIP));
    return (struct layout){position, fsp_constant(FSP_MAX(block, 1))};
}

/* position [/ block] [% THREADS]. Only an affinity comes round without the last part. */
static struct layout layout_of_integer(struct analysis *analysis, const struct expression *owner)
{
    struct preamble *preamble = &analysis->preamble;
    const struct sum *block = fsp_constant(1), *excess = NULL;
    if (is_operator(owner, "%"))
        excess = fsp_minus(fsp_value_of(analysis, owner->right), fsp_thread_count());
    if (excess && !excess->terms)
        owner = bare(owner->left);
    const bool comes_round = (excess && !excess->terms) || !analysis->survey->guard;
    const struct type *type = fsp_promoted(value_type(owner));
    if (is_operator(owner, "/")) {
        block = fsp_value_as(analysis, type, owner->right);
        owner = owner->left;
    }
    const struct sum *position = fsp_value_as(analysis, type, owner);
    if (!fsp_is_fixed(block) || !fsp_is_even(position))
        return (struct layout){0};
    block = fsp_within(preamble, block, "1", "1L << 36");
    const char *last = comes_round
                           ? "1L << 61"
                           : fsp_format("farspan_upc_least(%s, 1L << 36)" TIMES_THREADS " - 1",
                                        fsp_sum_text(block));
    position = fsp_needing(position, excess && !excess->terms ? excess->needs : NULL);
    return (struct layout){fsp_within(preamble, position, "0", last), block};
}

static struct layout layout_of(struct analysis *analysis, const struct expression *owner)
{
    owner = bare(owner);
    if (owner->kind == EXPRESSION_CALL && owner->arguments && points_to_shared(owner->arguments) &&
        strcmp(bare(owner->left)->at->text, "upc_threadof") == 0)
        owner = bare(owner->arguments);
    if (points_to_shared(owner))
        return layout_of_pointer(analysis, owner);
    return owner->type->kind == TYPE_INTEGER ? layout_of_integer(analysis, owner)
                                             : (struct layout){0};
}

/* A strip that passes short blocks works out the counter from the number of its iteration. */
static bool can_pass_blocks(const struct analysis *analysis, long block)
{
    const struct induction *only = analysis->inductions;
    long step;
    return block == 1 || (block >= FARSPAN_UPC_LARGE_BLOCK && block <= FSP_MAX_BLOCK_SIZE) ||
           (block < FARSPAN_UPC_LARGE_BLOCK && only && !only->next &&
            only->name->type->kind == TYPE_INTEGER && fsp_is_multiple(only->step, "", &step) &&
            step == 1);
}

static const char *leap_over(const struct analysis *analysis, const char *others)
{
    const char *count = analysis->preamble.count, *leaps = "";
    for (const struct induction *each = analysis->inductions; each; each = each->next)
        leaps = fsp_format("%s %s;", leaps, fsp_stepped(each, NULL, fsp_format("(%s - 1)", count)));
    return fsp_format("if (%s && %s) { %s = farspan_upc_least(%s, %s); %s continue; }", count,
                      others, count, count, others, leaps);
}

bool fsp_follow_owner(struct analysis *analysis, int fewest, struct affinity *affinity)
{
    const struct layout layout = layout_of(analysis, analysis->survey->owner);
    if (!layout.position)
        return false;
    const char *count = analysis->preamble.count, *limit = "", *others;
    const char *start = fsp_sum_text(fsp_terms_of(layout.position, VARIABLE_NONE));
    const struct sum *stride = fsp_stride_of(layout.position);
    long block, step;
    const bool is_known =
        fsp_is_multiple(layout.block, "", &block) && fsp_is_multiple(stride, "", &step);
    *affinity = (struct affinity){.position = start};
    if (is_known && step == 1 && can_pass_blocks(analysis, block)) {
        affinity->block = block;
        others = fsp_format("(long)farspan_upc_others_from(%s, %ld)", start, block);
    } else if (is_known && step == -1 && block == 1) {
        affinity->block = block;
        others = fsp_format("farspan_upc_first_round(%s - farspan_upc_my_thread(), 1)", start);
    } else {
        const char *size = fsp_sum_text(layout.block);
        limit = fsp_format("%s = farspan_upc_trips_on_one_thread(%s, %s, %s, %s); "
                           "if (%s < %d) %s = 0;",
                           count, count, start, fsp_sum_text(stride), size, count, fewest, count);
        others =
            fsp_format("(farspan_upc_first_round(%s / %s, 1) == farspan_upc_my_thread() ? 0 : %s)",
                       start, size, count);
        analysis->has_pieces = true;
    }
    fsp_require(fsp_add_statement(&analysis->preamble,
                                  fsp_format("%s %s", limit, leap_over(analysis, others)),
                                  fsp_join_needs(layout.position->needs, layout.block->needs)));
    return true;
}
