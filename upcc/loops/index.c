/* Follows expressions through inductions, the counters of inner loops, and variables that are set
 * once in each iteration. Where C's arithmetic may wrap, the strip ends before it does. */
#include "upcc/loops/index.h"

#include <limits.h>
#include <stdlib.h>

#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/loops/pieces.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/layout.h"
#include "upcc/sema/spell.h"

enum {
    DEEPEST = 64,
    LARGEST_TABLE = 1024, /* a smaller modulus picks from a table; a larger one closes a ring */
    WIDEST_RING_STEP = 16,
    SHORTEST_ROW = 32, /* for which `i / n` and `i % n` are followed */
};

/* What has been worked out for a variable's definition. */
struct temporary {
    const struct expression *definition;
    struct address value; /* an integer has no base */
    bool is_for_private;
    struct temporary *next;
};

static const struct sum *in_range_of(struct analysis *analysis, const struct type *type,
                                     const struct sum *sum)
{
    if (type->size == fsp_long.size)
        return sum;
    /* An unsigned counter is left room for its last step. */
    return type->is_unsigned ? fsp_within(&analysis->preamble, sum, "0", "0xfffffffeL")
                             : fsp_within(&analysis->preamble, sum, "-0x80000000L", "0x7fffffffL");
}

static bool may_wrap(const struct type *type)
{
    return type->is_unsigned || fsp_dialect.wraps_integers;
}

static bool holds_all_of(const struct type *type, const struct type *source)
{
    return source->is_unsigned == type->is_unsigned
               ? source->size <= type->size
               : source->is_unsigned && source->size < type->size;
}

static const struct induction *induction_of(const struct analysis *analysis,
                                            const struct expression *name)
{
    const struct induction *each = analysis->inductions;
    while (each && each->name->symbol != bare(name)->symbol)
        each = each->next;
    return each;
}

static const struct sum *advance_of(struct analysis *analysis, const struct induction *induction,
                                    int more_steps)
{
    return fsp_times(fsp_plus(fsp_variable(&analysis->trip, NULL), fsp_constant(more_steps)),
                     induction->step);
}

const struct sum *fsp_value_of_induction(struct analysis *analysis,
                                         const struct induction *induction, int more_steps)
{
    const struct type *type = induction->name->type;
    const struct expression *amount = induction->update->right;
    const struct sum *sum =
        fsp_plus(fsp_declared(induction->start), advance_of(analysis, induction, more_steps));
    return may_wrap(type) || (amount && !holds_all_of(type, amount->type))
               ? in_range_of(analysis, type, sum)
               : sum;
}

static bool comes_after(const struct loop *loop, const struct expression *use,
                        const struct expression *update)
{
    const bool is_stepped_first = loop->step && range_holds(loop->step->range, update->at);
    if (use == update)
        return update->at == update->range.begin;
    if (loop->step && is_stepped_first != range_holds(loop->step->range, use->at))
        return is_stepped_first;
    return use->at >= update->range.end;
}

int fsp_steps_before(const struct analysis *analysis, const struct induction *induction,
                     const struct expression *use)
{
    const struct loop *loop = analysis->survey->loop;
    const bool is_in_body = range_holds(loop->body, use->at);
    return is_in_body == range_holds(loop->body, induction->update->at)
               ? comes_after(loop, use, induction->update) - !is_in_body
               : 0;
}

static const struct sum *effect_of(const struct expression *update)
{
    return fsp_variable(NEW(struct variable, .kind = VARIABLE_EFFECT, .expression = update), NULL);
}

static const struct sum *computed(const struct expression *value, const struct sum *low,
                                  const struct sum *extent, bool trusts_row)
{
    const struct variable *variable =
        NEW(struct variable, .kind = VARIABLE_COMPUTED, .text = fsp_sum_text(low),
            .extent = extent ? fsp_sum_text(extent) : NULL, .expression = value,
            .trusts_row = trusts_row);
    return fsp_plus(low, fsp_variable(variable, extent ? extent->needs : NULL));
}

/* The value that a variable was given earlier in this iteration, if there is no other. */
static const struct expression *
definition_of(struct analysis *analysis, const struct expression *name, const struct need **needs)
{
    const struct survey *survey = analysis->survey;
    const struct expression *store = NULL, *value = NULL;
    if (!name->symbol || !fsp_changes_only_by_name(&analysis->preamble, name, needs))
        return NULL;
    const int stores = fsp_count_stores(survey, name->symbol, survey->range, &store);
    if (stores == 0 && is_local(survey, name->symbol))
        value = name->symbol->initializer;
    else if (stores == 1 && fsp_token_is(store->at, "=") && bare(store->left)->symbol)
        value = store->right;
    if (!value || name->at < value->range.end || !range_holds(survey->loop->body, value->at) ||
        !range_holds(survey->loop->body, name->at))
        return NULL;
    const struct flow *flow = flow_at(survey, value->range.begin - 1);
    if (stores == 0)
        return value;
    if (flow->flags & FLOW_CONDITIONAL)
        return NULL;
    return !flow->inner || (range_holds(flow->inner->loop->body, value->at) &&
                            range_holds(flow->inner->loop->body, name->at))
               ? value
               : NULL;
}

static bool has_same_layout(const struct type *one, const struct type *other)
{
    if (one->kind != TYPE_POINTER || other->kind != TYPE_POINTER)
        return false;
    const long size = fsp_size_of(ultimate_element(one->base));
    return size > 0 && size == fsp_size_of(ultimate_element(other->base)) &&
           qualifiers_of(one->base).block == qualifiers_of(other->base).block;
}

static struct address follow_definition(struct analysis *analysis, const struct expression *name)
{
    const struct need *needs = NULL;
    const struct expression *definition = definition_of(analysis, name, &needs);
    struct temporary *known = analysis->temporaries;
    while (known &&
           (known->definition != definition || known->is_for_private != analysis->is_for_private))
        known = known->next;
    if (!known) {
        struct address value = {0};
        if (definition && name->type->kind == TYPE_INTEGER)
            value.index = fsp_value_as(analysis, name->type, definition);
        else if (definition && has_same_layout(name->type, value_type(definition)))
            value = fsp_pointer_of(analysis, definition);
        if (!value.index || fsp_has_terms(value.index, VARIABLE_COMPUTED))
            value = (struct address){0};
        else /* the effects stay in the definition */
            value.index = fsp_terms_of(value.index, ~(unsigned)VARIABLE_EFFECT);
        analysis->temporaries = known = NEW(struct temporary, definition, value,
                                            analysis->is_for_private, analysis->temporaries);
    }
    return (struct address){known->value.base, fsp_needing(known->value.index, needs)};
}

static const struct sum *value_of_name(struct analysis *analysis, const struct expression *name)
{
    for (const struct inner_loop *inner = flow_at(analysis->survey, name->at)->inner; inner;
         inner = inner->outer)
        if (inner->symbol == name->symbol && range_holds(inner->loop->body, name->at))
            return inner->counter;
    const struct induction *induction = induction_of(analysis, name);
    if (induction)
        return fsp_value_of_induction(analysis, induction,
                                      fsp_steps_before(analysis, induction, name));
    return is_word(name->type) ? follow_definition(analysis, name).index : NULL;
}

void fsp_note_shortcut(struct analysis *analysis, const struct expression *operation,
                       const struct sum *value)
{
    if (value)
        analysis->shortcuts = NEW(
            struct shortcut, operation->at,
            fsp_format("((%s)%s)", fsp_spell(fsp_promoted(operation->type)), fsp_sum_text(value)),
            value->needs, analysis->shortcuts);
}

/* Whether the loop splits one number into a row and a column. */
static bool has_both_parts(const struct analysis *analysis, const struct expression *division)
{
    for (const struct expression *each = fsp_newest_expression();
         each != analysis->survey->loop->beginning.expression; each = each->older)
        if (each->kind == EXPRESSION_BINARY && fsp_token_is(each->at, "/ %") &&
            *each->at->text != *division->at->text && fsp_same_tokens(each->left, division->left) &&
            fsp_same_tokens(each->right, division->right))
            return true;
    return false;
}

/* Whether its pieces are likely to be long, as those of (i + 1) % n are. */
static bool seldom_comes_round(const struct analysis *analysis, const struct expression *division,
                               const struct sum *dividend, const struct sum *divisor)
{
    long size, step;
    if (!fsp_is_even(dividend) || !fsp_is_multiple(fsp_stride_of(dividend), "", &step) ||
        step == 0 || labs(step) > WIDEST_RING_STEP ||
        bare(division->right)->kind == EXPRESSION_THREADS)
        return false;
    const bool is_known = fsp_is_multiple(divisor, "", &size);
    if (!analysis->is_for_private && has_both_parts(analysis, division))
        return !is_known || size >= SHORTEST_ROW * labs(step);
    return fsp_token_is(division->at, "%") &&
           (is_known ? size > LARGEST_TABLE : !bare(division->left)->symbol);
}

static const struct sum *value_of_division(struct analysis *analysis,
                                           const struct expression *division)
{
    const bool is_remainder = fsp_token_is(division->at, "%");
    const struct sum *divisor = fsp_value_as(analysis, division->type, division->right);
    if (!fsp_is_fixed(divisor))
        return NULL;
    divisor = fsp_within(&analysis->preamble, divisor, "1", "1L << 40");
    const struct sum *dividend = fsp_value_as(analysis, division->type, division->left);
    if (seldom_comes_round(analysis, division, dividend, divisor)) {
        const struct division parts = fsp_divide(&analysis->preamble, dividend, divisor);
        analysis->has_pieces = true;
        const struct sum *value = is_remainder ? parts.remainder : parts.quotient;
        fsp_note_shortcut(analysis, division, value);
        return value;
    }
    const struct sum *most = fsp_minus(divisor, fsp_constant(1)), *low = fsp_constant(0);
    if (!division->type->is_unsigned && fsp_is_even(dividend))
        low = fsp_needing(low, fsp_within(&analysis->preamble, dividend, "0", "1L << 62")->needs);
    else if (!division->type->is_unsigned)
        low = fsp_minus(low, most);
    const struct sum *extent = fsp_minus(most, low);
    return is_remainder && extent ? computed(division, low, extent, false) : NULL;
}

/* An operand of a comparison, while it is far enough from its type's limits to be subtracted. */
static const struct sum *compared(struct analysis *analysis, const struct type *type,
                                  const struct expression *operand)
{
    const struct sum *sum = fsp_value_as(analysis, type, operand);
    return type->size < fsp_long.size
               ? sum
               : fsp_within(&analysis->preamble, sum, type->is_unsigned ? "0" : "-(1L << 61)",
                            "1L << 61");
}

/* i > 0 ? i - 1 : 0 */
static const struct sum *value_of_choice(struct analysis *analysis, const struct expression *choice)
{
    const struct expression *test = bare(choice->condition);
    const bool compares =
        test->kind == EXPRESSION_BINARY && fsp_token_is(test->at, "< <= > >= == !=");
    const struct expression *left = compares ? test->left : test;
    if (analysis->is_for_private || !choice->left || !fsp_is_idle(choice) ||
        left->type->kind != TYPE_INTEGER || (compares && test->right->type->kind != TYPE_INTEGER))
        return NULL;
    const struct type *type =
        fsp_common_type(value_type(left), compares ? value_type(test->right) : &fsp_int);
    const struct sum *difference =
        fsp_minus(compared(analysis, type, left),
                  compares ? compared(analysis, type, test->right) : fsp_constant(0));
    const struct sum *yes = fsp_value_as(analysis, choice->type, choice->left);
    const struct sum *no = fsp_value_as(analysis, choice->type, choice->right);
    const struct sum *sum =
        fsp_choose(&analysis->preamble, difference, compares ? test->at->text : "!=", yes, no);
    analysis->has_pieces |= sum != NULL;
    return sum;
}

static const struct sum *value_of_mask(const struct expression *masked)
{
    const struct expression *mask = masked->left->is_constant ? masked->left : masked->right;
    return is_integer_constant(mask) && mask->value >= 0 && mask->value <= INT_MAX
               ? computed(masked, fsp_constant(0), fsp_constant(mask->value), false)
               : NULL;
}

static const struct sum *residue_of(struct analysis *analysis, const struct expression *value);

/* An operand in the arithmetic of `type`. */
static const struct sum *operand_of(struct analysis *analysis, const struct type *type,
                                    const struct expression *operand)
{
    return operand->type->size == type->size ? residue_of(analysis, operand)
                                             : fsp_value_of(analysis, operand);
}

static bool is_ring_operation(const struct expression *value)
{
    return value->kind == EXPRESSION_UNARY
               ? fsp_token_is(value->at, "+ -")
               : value->kind == EXPRESSION_BINARY && value->left->type->kind == TYPE_INTEGER &&
                     (fsp_token_is(value->at, "+ - *") ||
                      (fsp_token_is(value->at, "<<") && is_integer_constant(value->right) &&
                       value->right->value >= 0 && value->right->value < 31));
}

static const struct sum *result_of(struct analysis *analysis, const struct expression *value)
{
    const struct sum *left = operand_of(analysis, value->type, value->left);
    if (!left || !value->right)
        return fsp_token_is(value->at, "-") ? fsp_minus(fsp_constant(0), left) : left;
    if (fsp_token_is(value->at, "<<"))
        return fsp_times(left, fsp_constant(1L << value->right->value));
    return (fsp_token_is(value->at, "+") ? fsp_plus
            : fsp_token_is(value->at, "-")
                ? fsp_minus
                : fsp_times)(left, operand_of(analysis, value->type, value->right));
}

static const struct sum *value_of_other(struct analysis *analysis, const struct expression *value)
{
    const struct induction *induction =
        value->kind == EXPRESSION_STEP ? induction_of(analysis, value->left) : NULL;
    const struct sum *sum = NULL;
    if (value->type->size < fsp_int.size)
        sum = NULL;
    else if (value->kind == EXPRESSION_NAME)
        sum = value_of_name(analysis, value);
    else if (value->kind == EXPRESSION_CAST)
        sum = fsp_value_as(analysis, value->type, value->left);
    else if (induction)
        sum = fsp_plus(fsp_value_of_induction(analysis, induction,
                                              fsp_steps_before(analysis, induction, value)),
                       effect_of(value));
    if (sum || (sum = fsp_declared(fsp_invariant_value(&analysis->preamble, value))))
        return sum;
    if (value->kind == EXPRESSION_BINARY && fsp_token_is(value->at, "/ %"))
        return value_of_division(analysis, value);
    if (value->kind == EXPRESSION_CONDITIONAL)
        return value_of_choice(analysis, value);
    if (value->kind == EXPRESSION_BINARY && fsp_token_is(value->at, "&"))
        return value_of_mask(value);
    return value->type->is_unsigned && value->type->size == 1
               ? computed(value, fsp_constant(0), fsp_constant(UCHAR_MAX), false)
               : NULL;
}

/* The value, give or take a multiple of its type's range. */
static const struct sum *residue_of(struct analysis *analysis, const struct expression *value)
{
    value = bare(value);
    if (value->type->kind != TYPE_INTEGER || value->type->size > fsp_long.size ||
        value->type->width || analysis->depth == DEEPEST)
        return NULL;
    if (is_integer_constant(value))
        return fsp_constant(value->value);
    if (value->kind == EXPRESSION_THREADS)
        return fsp_thread_count();
    analysis->depth++;
    const struct sum *sum =
        is_ring_operation(value) ? result_of(analysis, value) : value_of_other(analysis, value);
    analysis->depth--;
    return sum;
}

const struct sum *fsp_value_of(struct analysis *analysis, const struct expression *value)
{
    const struct sum *sum = residue_of(analysis, value);
    return sum && !value->is_constant && is_ring_operation(bare(value)) && may_wrap(value->type)
               ? in_range_of(analysis, value->type, sum)
               : sum;
}

const struct sum *fsp_value_as(struct analysis *analysis, const struct type *type,
                               const struct expression *value)
{
    const struct sum *sum = is_word(type) ? fsp_value_of(analysis, value) : NULL;
    return !sum || holds_all_of(type, value->type) ? sum : in_range_of(analysis, type, sum);
}

const struct sum *fsp_elements_in(struct analysis *analysis, const struct type *type)
{
    if (type->kind != TYPE_ARRAY)
        return fsp_constant(1);
    const struct sum *rest = fsp_elements_in(analysis, type->base);
    if (type->extent->kind > EXTENT_PER_THREAD)
        return NULL;
    if (type->extent->kind == EXTENT_PER_THREAD)
        rest = fsp_times(rest, fsp_thread_count());
    return fsp_times(rest, fsp_constant(type->extent->length));
}

/* A shared row's variable length was saved when its pointer was declared. */
static const struct sum *row_length(struct analysis *analysis, const struct expression *pointer)
{
    const struct type *row = value_type(pointer)->base;
    const struct sum *length = fsp_elements_in(analysis, row);
    const struct symbol *symbol = bare(pointer)->symbol;
    if (length || !is_shared(row) || !symbol || is_local(analysis->survey, symbol) ||
        !fsp_is_complete(row))
        return length;
    return fsp_declared(fsp_add_integer(&analysis->preamble, fsp_spell_element_count(row), NULL));
}

static bool lies_in_own_row(const struct analysis *analysis, const struct expression *array)
{
    for (array = bare(array); array && array->type->kind == TYPE_ARRAY; array = fsp_whole_of(array))
        if (array == analysis->row)
            return true;
    return false;
}

/* pointer + index, or with `-` for the operator, pointer - index. */
static struct address advanced(struct analysis *analysis, const struct expression *sum)
{
    const struct expression *pointer = sum->left, *index = sum->right;
    if (value_type(pointer)->kind != TYPE_POINTER || index->type->kind != TYPE_INTEGER)
        return (struct address){0};
    struct address address = fsp_pointer_of(analysis, pointer);
    const struct sum *count = address.base ? fsp_value_of(analysis, index) : NULL;
    if (sum->kind == EXPRESSION_SUBSCRIPT && lies_in_own_row(analysis, pointer) &&
        pointer->type->extent->kind == EXTENT_FIXED &&
        (!count || fsp_has_terms(count, VARIABLE_COMPUTED)))
        count =
            computed(index, fsp_constant(0), fsp_constant(pointer->type->extent->length - 1), true);
    else if (!count)
        count = computed(index, fsp_constant(0), NULL, false);
    address.index = (fsp_token_is(sum->at, "-") ? fsp_minus : fsp_plus)(
        address.index, fsp_times(count, row_length(analysis, pointer)));
    return address.index ? address : (struct address){0};
}

static struct address pointer_of_induction(struct analysis *analysis,
                                           const struct induction *induction,
                                           const struct expression *use)
{
    const struct sum *index =
        fsp_times(advance_of(analysis, induction, fsp_steps_before(analysis, induction, use)),
                  row_length(analysis, induction->name));
    if (use == induction->update)
        index = fsp_plus(index, effect_of(use));
    return (struct address){index ? induction->start : NULL, index};
}

static struct address changing_pointer(struct analysis *analysis, const struct expression *pointer)
{
    const struct expression *name = pointer->kind == EXPRESSION_STEP ? pointer->left : pointer;
    const struct induction *induction = induction_of(analysis, name);
    if (induction)
        return pointer_of_induction(analysis, induction, pointer);
    switch (pointer->kind) {
    case EXPRESSION_NAME:
        return follow_definition(analysis, pointer);
    case EXPRESSION_ADDRESS:
        return fsp_address_of(analysis, pointer->left);
    case EXPRESSION_BINARY:
        return advanced(analysis, pointer);
    default:
        return (struct address){0};
    }
}

/* parts[i / n], whose subscript stays the same within a strip. */
static struct address pointer_from_table(struct analysis *analysis, const struct expression *entry)
{
    const struct address place =
        entry->kind == EXPRESSION_SUBSCRIPT && is_pointer_to_shared(entry->type)
            ? fsp_address_of(analysis, entry)
            : (struct address){0};
    if (!place.base || !fsp_is_fixed(place.index))
        return (struct address){0};
    const char *table = place.base->prerequisite->name, *index = fsp_sum_text(place.index);
    const char *text =
        is_shared(entry->type)
            ? fsp_format("farspan_upc_get_pointer(farspan_upc_add(%s, %s, %s))", table, index,
                         fsp_layout_arguments(entry->type))
            : fsp_format("((const farspan_upc_packed_pointer *)%s.address)[%s]", table, index);
    const struct need *needs = fsp_join_needs(place.base, place.index->needs);
    const struct need *base = fsp_steady_pointer(&analysis->preamble, entry, text, &needs);
    return (struct address){base, base ? fsp_needing(fsp_constant(0), needs) : NULL};
}

struct address fsp_pointer_of(struct analysis *analysis, const struct expression *pointer)
{
    pointer = bare(pointer);
    if (value_type(pointer)->kind != TYPE_POINTER || analysis->depth == DEEPEST)
        return (struct address){0};
    analysis->depth++;
    struct address address = pointer->type->kind == TYPE_ARRAY
                                 ? fsp_address_of(analysis, pointer)
                                 : changing_pointer(analysis, pointer);
    analysis->depth--;
    if (pointer->type->kind == TYPE_ARRAY || (address.base && fsp_is_bounded(address.index)))
        return address;
    const struct need *base = fsp_invariant_value(&analysis->preamble, pointer);
    if (base)
        return (struct address){base, fsp_constant(0)};
    analysis->depth++;
    address = address.base ? address : pointer_from_table(analysis, pointer);
    analysis->depth--;
    return address;
}

struct address fsp_address_of(struct analysis *analysis, const struct expression *lvalue)
{
    lvalue = bare(lvalue);
    if (lvalue->kind == EXPRESSION_SUBSCRIPT)
        return advanced(analysis, lvalue);
    if (lvalue->kind == EXPRESSION_DEREFERENCE)
        return fsp_pointer_of(analysis, lvalue->left);
    const struct need *base = fsp_invariant_address(&analysis->preamble, lvalue);
    return (struct address){base, base ? fsp_constant(0) : NULL};
}
