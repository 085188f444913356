/* Recognizes steps such as `i += THREADS`, and conditions such as `i < n` or `n-- > 0`. */
#include "upcc/loops/counting.h"

#include <stdlib.h>
#include <string.h>

#include "upcc/arena.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/layout.h"
#include "upcc/sema/spell.h"

enum {
    WIDEST_INNER_STEP = 4
};

#define LONGEST_INNER_LOOP "1L << 20"

/* `counter sign bound`, where the counter may have a ++ or --. A null bound is 0. */
struct test {
    const struct expression *counter, *name, *bound;
    const char *sign;
};

static const struct expression *name_in(const struct expression *operand)
{
    operand = bare(operand->kind == EXPRESSION_STEP ? operand->left : operand);
    const struct type *type = operand->type;
    const bool is_counter =
        is_word(type) || (type->kind == TYPE_POINTER && fsp_is_complete(type->base));
    return operand->symbol && operand->is_lvalue && is_counter && !is_shared(type) ? operand : NULL;
}

/* Either operand may be the counter. */
static struct test test_of(const struct expression *condition, bool is_reversed)
{
    condition = bare(condition);
    if (condition->kind != EXPRESSION_BINARY || !fsp_token_is(condition->at, "< <= > >= !="))
        return (struct test){condition, name_in(condition), NULL, "!="};
    const char *sign = condition->at->text;
    const struct expression *counter = bare(is_reversed ? condition->right : condition->left);
    if (is_reversed && *sign != '!')
        sign = fsp_format("%c%s", *sign == '<' ? '>' : '<', sign + 1);
    return (struct test){counter, name_in(counter),
                         is_reversed ? condition->left : condition->right, sign};
}

/* What ++v, v -= x or v = v + x adds to v. */
static const struct sum *step_of(struct analysis *analysis, const struct expression *update)
{
    const struct expression *amount = update->right, *name = bare(update->left);
    const struct token *sign = update->at;
    if (fsp_token_is(sign, "=")) {
        const struct expression *sum = bare(amount);
        if (sum->kind != EXPRESSION_BINARY || bare(sum->left)->symbol != name->symbol)
            return NULL;
        amount = sum->right;
        sign = sum->at;
    }
    const struct sum *step = amount ? fsp_value_of(analysis, amount) : fsp_constant(1);
    if (!fsp_token_is(sign, "+ ++ += - -- -=") || !fsp_is_fixed(step))
        return NULL;
    return *sign->text == '+' ? step : fsp_minus(fsp_constant(0), step);
}

/* Whether an expression is one of a clause's operands, with only commas above it. */
static bool is_item_of(const struct expression *clause, const struct expression *item)
{
    for (; clause && bare(clause)->kind == EXPRESSION_COMMA; clause = bare(clause)->left)
        if (bare(bare(clause)->right) == item)
            return true;
    return clause && bare(clause) == item;
}

static bool runs_once(const struct survey *survey, const struct expression *update)
{
    const struct loop *loop = survey->loop;
    const struct flow *flow = flow_at(survey, update->at);
    if (loop->condition && range_holds(loop->condition->range, update->at))
        return !(flow->flags & FLOW_CONDITIONAL);
    if (!range_holds(loop->body, update->at))
        return is_item_of(loop->step, update);
    return !survey->owner && !flow->inner &&
           !(flow->flags & (FLOW_CONDITIONAL | FLOW_AFTER_CONTINUE));
}

static void find_inductions(struct analysis *analysis)
{
    const struct survey *survey = analysis->survey;
    struct induction *found = NULL;
    for (const struct use *use = survey->uses; use; use = use->next) {
        const struct expression *name = use->update ? name_in(use->lvalue) : NULL, *update;
        if (!name || fsp_count_stores(survey, name->symbol, survey->range, &update) != 1 ||
            !runs_once(survey, update))
            continue;
        const struct sum *step = step_of(analysis, update);
        const struct need *start = step ? fsp_starting_value(&analysis->preamble, name) : NULL;
        if (start)
            found = NEW(struct induction, name, update, step, start, found);
    }
    analysis->inductions = found;
    analysis->temporaries = NULL; /* they were followed without the inductions */
}

static bool only_steps(const struct analysis *analysis, const struct expression *clause)
{
    if (!clause)
        return true;
    clause = bare(clause);
    if (clause->kind == EXPRESSION_COMMA)
        return only_steps(analysis, clause->left) && only_steps(analysis, clause->right);
    for (const struct induction *each = analysis->inductions; each; each = each->next)
        if (each->update == clause)
            return true;
    return false;
}

/* 1 if the counter rises to its bound, -1 if it falls, and 0 if it may step over it. */
static int direction_of(struct test test, const struct sum *step)
{
    long constant;
    if (*test.sign != '!')
        return *test.sign == '<' ? 1 : -1;
    return fsp_is_multiple(step, "", &constant) && labs(constant) == 1 ? (int)constant : 0;
}

/* From a counter to its bound, in the counter's units. */
struct distance {
    const char *counter, *bound; /* to compare */
    const struct need *needs;
};

/* How far the counter is from its start in the strip, in the test that has just held. For a `do`,
 * that is the test that comes next. */
static const char *lead_of(const struct analysis *analysis, struct test test,
                           const struct induction *induction)
{
    return fsp_format("%d * %s",
                      analysis->survey->loop->tests_last +
                          fsp_steps_before(analysis, induction, test.counter),
                      fsp_sum_text(induction->step));
}

static struct distance between_integers(struct analysis *analysis, struct test test,
                                        const struct induction *induction)
{
    const struct type *own = fsp_unqualified(test.name->type);
    const struct need *bound = NULL;
    if (test.bound && (!is_word(fsp_promoted(value_type(test.bound))) ||
                       !(bound = fsp_invariant_value(&analysis->preamble, test.bound))))
        return (struct distance){0};
    const char *type =
        fsp_spell(test.bound ? fsp_common_type(own, fsp_promoted(value_type(test.bound))) : own);
    return (struct distance){
        fsp_format("(%s)(%s)((unsigned long)%s + %s)", type, fsp_spell(own),
                   induction->start->prerequisite->name, lead_of(analysis, test, induction)),
        fsp_format("(%s)%s", type, bound ? bound->prerequisite->name : "0"),
        fsp_join_needs(bound, fsp_value_of_induction(analysis, induction, 0)->needs)};
}

static struct distance between_pointers(struct analysis *analysis, struct test test,
                                        const struct induction *induction)
{
    const struct type *own = test.name->type, *other = test.bound ? value_type(test.bound) : NULL;
    if (!other || other->kind != TYPE_POINTER || own->base->kind == TYPE_ARRAY ||
        fsp_size_of(own->base) <= 0 ||
        !fsp_compatible(fsp_unqualified(own->base), fsp_unqualified(other->base)) ||
        qualifiers_of(own->base).block != qualifiers_of(other->base).block)
        return (struct distance){0};
    const struct need *bound = fsp_invariant_value(&analysis->preamble, test.bound);
    if (!bound)
        return (struct distance){0};
    const char *start = induction->start->prerequisite->name, *end = bound->prerequisite->name;
    const char *layout = is_shared(own->base)
                             ? fsp_layout_arguments(own->base)
                             : fsp_format("0, (long)sizeof(%s)", fsp_spell(own->base));
    const struct need *distance = fsp_add_integer(
        &analysis->preamble, fsp_format("farspan_upc_subtract(%s, %s, %s)", end, start, layout),
        fsp_join_needs(bound, induction->start));
    const char *count = analysis->preamble.count, *name = distance->prerequisite->name;
    return (struct distance){
        fsp_format("(%s)", lead_of(analysis, test, induction)), name,
        fsp_add_statement(&analysis->preamble,
                          fsp_format("if (!farspan_upc_equal(farspan_upc_add(%s, %s, %s), %s)) "
                                     "%s = 0;",
                                     start, name, layout, end, count),
                          distance)};
}

static const char *trips_for(struct analysis *analysis, struct test test)
{
    const struct induction *induction = analysis->inductions;
    while (test.name && induction && induction->name->symbol != test.name->symbol)
        induction = induction->next;
    const int direction = test.name && induction ? direction_of(test, induction->step) : 0;
    if (direction == 0 ||
        (test.name->type->kind == TYPE_INTEGER && !fsp_value_of_induction(analysis, induction, 0)))
        return NULL;
    const struct distance distance =
        (test.name->type->kind == TYPE_INTEGER ? between_integers
                                               : between_pointers)(analysis, test, induction);
    if (!distance.counter)
        return NULL;
    analysis->counter = induction;
    fsp_require(distance.needs);
    fsp_require(induction->step->needs);
    const char *low = direction > 0 ? distance.counter : distance.bound;
    const char *high = direction > 0 ? distance.bound : distance.counter;
    const bool includes_bound = fsp_is_among(test.sign, "<= >=");
    return fsp_format(
        "%d + farspan_upc_trips(%s %s %s, (unsigned long)%s - (unsigned long)%s - %d, "
        "%d * %s)",
        analysis->survey->loop->tests_last, low, includes_bound ? "<=" : "<", high, high, low,
        !includes_bound, direction, fsp_sum_text(induction->step));
}

/* Marks what a strip must evaluate of the header, if it cannot simply step the inductions. */
static const char *count_conjuncts(struct analysis *analysis)
{
    const struct survey *survey = analysis->survey;
    const struct conjunct *kept = NULL;
    const char *least = "1L << 32";
    for (const struct conjunct *each = fsp_conjuncts_of(survey->loop->condition); each;
         each = each->next) {
        const struct expression *test = each->expression;
        const char *trips = trips_for(analysis, test_of(test, false));
        if (trips || (trips = trips_for(analysis, test_of(test, true)))) {
            least = fsp_format("farspan_upc_least(%s, %s)", least, trips);
            analysis->is_counted = true;
        } else if (!is_integer_constant(test) || test->value == 0) {
            analysis->has_test = true;
        }
        if (!trips || !fsp_is_idle(test))
            kept = NEW(struct conjunct, test, kept);
    }
    analysis->runs_header = analysis->has_test || !only_steps(analysis, survey->loop->step);
    for (; kept && analysis->runs_header; kept = kept->next)
        fsp_mark_flows(survey, kept->expression->range, FLOW_IN_STRIP);
    if (analysis->runs_header && survey->loop->step)
        fsp_mark_flows(survey, survey->loop->step->range, FLOW_IN_STRIP);
    return least;
}

const char *fsp_count_trips(struct analysis *analysis)
{
    const struct survey *survey = analysis->survey;
    const struct loop *loop = survey->loop;
    if (fsp_range_has((struct range){survey->range.begin, loop->body.begin}, "{") ||
        fsp_range_has((struct range){loop->body.end, loop->end}, "{"))
        return NULL;
    find_inductions(analysis);
    const char *trips = count_conjuncts(analysis);
    if (analysis->runs_header)
        return survey->owner ? NULL : trips;
    for (const struct induction *each = analysis->inductions; each; each = each->next)
        if (!range_holds(loop->body, each->update->at)) {
            fsp_require(each->start);
            fsp_require(each->step->needs);
        }
    return trips;
}

const char *fsp_stepped(const struct induction *induction, const char *from, const char *times)
{
    const struct type *type = fsp_unqualified(induction->name->type);
    const char *name = induction->name->at->text;
    const char *amount = fsp_format("%s * %s", times, fsp_sum_text(induction->step));
    if (is_pointer_to_shared(type))
        return fsp_format("%s = farspan_upc_add(%s, %s%s, %s)", name, from ? from : name, amount,
                          fsp_times_elements(type->base), fsp_layout_arguments(type->base));
    return fsp_format("%s += (%s)(%s)", name, type->base ? "long" : fsp_spell(type), amount);
}

/* What a `for` sets its counter to, or null. */
static const struct expression *start_of(const struct survey *survey, const struct loop *loop,
                                         const struct symbol *counter)
{
    const struct expression *store = NULL;
    const int stores = fsp_count_stores(survey, counter, loop->start, &store);
    if (stores == 0 && range_holds(loop->start, counter->token))
        return counter->initializer;
    return stores == 1 && fsp_token_is(store->at, "=") && is_item_of(loop->first, store)
               ? store->right
               : NULL;
}

/* In `j < start + B && j < n`, strips take only the iterations in which the second part holds. */
static const struct sum *passing_others(struct analysis *analysis, const struct loop *loop,
                                        struct test test, const struct sum *counter)
{
    for (const struct conjunct *each = fsp_conjuncts_of(loop->condition); each && counter;
         each = each->next) {
        const struct test other = test_of(each->expression, false);
        if (range_holds(each->expression->range, test.name->at))
            continue;
        if (!other.name || other.counter != other.name || other.name->symbol != test.name->symbol ||
            *other.sign != '<')
            return NULL;
        const struct sum *room =
            fsp_within(&analysis->preamble, fsp_minus(fsp_value_of(analysis, other.bound), counter),
                       other.sign[1] ? "0" : "1", "1L << 62");
        if (!room || fsp_has_terms(room, VARIABLE_COMPUTED | VARIABLE_EFFECT))
            return NULL;
        counter =
            fsp_within(&analysis->preamble, fsp_needing(counter, room->needs), "0", "1L << 61");
        fsp_note_shortcut(analysis, each->expression, fsp_needing(fsp_constant(1), counter->needs));
    }
    return counter;
}

/* A strip names the counter in accesses that did not, so no other variable may hide it. */
static void bound_inner_loop(struct analysis *analysis, struct inner_loop *inner, struct test test)
{
    struct preamble *preamble = &analysis->preamble;
    const struct loop *loop = inner->loop;
    const struct expression *update = NULL;
    const struct need *needs = NULL;
    if (!test.name || test.counter != test.name || test.name->type->kind != TYPE_INTEGER ||
        fsp_declares(loop->body, test.name->symbol->name) || !test.bound ||
        !fsp_changes_only_by_name(preamble, test.name, &needs) ||
        fsp_count_stores(analysis->survey, test.name->symbol,
                         (struct range){loop->start.end, loop->end}, &update) != 1 ||
        !is_item_of(loop->step, update))
        return;
    const struct expression *start = start_of(analysis->survey, loop, test.name->symbol);
    const struct sum *amount = step_of(analysis, update);
    long step;
    if (!start || !fsp_is_multiple(amount, "", &step) || step * direction_of(test, amount) <= 0 ||
        labs(step) > WIDEST_INNER_STEP)
        return;
    const struct sum *first = fsp_value_as(analysis, test.name->type, start);
    const struct sum *last =
        fsp_minus(fsp_value_of(analysis, test.bound),
                  fsp_constant(fsp_is_among(test.sign, "<= >=") ? 0 : step / labs(step)));
    const struct sum *low = step > 0 ? first : last, *high = step > 0 ? last : first;
    if (!low || !high || fsp_has_terms(low, VARIABLE_COMPUTED | VARIABLE_EFFECT) ||
        !fsp_is_fixed(fsp_minus(high, low)))
        return;
    if (test.name->type->is_unsigned || test.bound->type->is_unsigned)
        low = fsp_within(preamble, low, step > 0 ? "0" : fsp_format("%ld", -step),
                         test.name->type->size == fsp_long.size ? "1L << 62" : "0x7fe00000L");
    inner->extent =
        fsp_within(preamble, fsp_needing(fsp_minus(high, low), needs), "0", LONGEST_INNER_LOOP);
    if (!inner->extent)
        return;
    const struct variable *variable =
        NEW(struct variable, .kind = VARIABLE_COUNTER, .loop = inner,
            .text = fsp_format("((long)%s - %s)", test.name->at->text, fsp_sum_text(low)),
            .extent = fsp_sum_text(inner->extent));
    inner->counter = passing_others(analysis, loop, test,
                                    fsp_plus(low, fsp_variable(variable, inner->extent->needs)));
    if (!inner->counter)
        return;
    inner->symbol = test.name->symbol;
    inner->has_unit_step = labs(step) == 1;
    fsp_require(inner->counter->needs);
}

void fsp_bound_inner_loops(struct analysis *analysis)
{
    for (struct inner_loop *inner = analysis->survey->inner_loops; inner; inner = inner->next) {
        const struct loop *loop = inner->loop;
        if (has_affinity(loop) || loop->guard || (inner->outer && !inner->outer->counter))
            continue;
        for (const struct conjunct *each = fsp_conjuncts_of(loop->condition); each;
             each = each->next)
            for (int is_reversed = 0; is_reversed < 2 && !inner->counter; is_reversed++)
                bound_inner_loop(analysis, inner, test_of(each->expression, is_reversed));
    }
}

bool fsp_ends_by_itself(const struct survey *survey, const struct loop *loop)
{
    const struct expression *step = loop->step ? bare(loop->step) : NULL, *store;
    const struct expression *name = loop->condition ? test_of(loop->condition, false).name : NULL;
    if (!name || !step || !fsp_token_is(step->at, "++ -- += -=") ||
        bare(step->left)->symbol != name->symbol ||
        (step->right && bare(step->right)->kind != EXPRESSION_THREADS &&
         !(is_integer_constant(step->right) && step->right->value != 0)))
        return false;
    for (const struct use *use = survey->uses; use; use = use->next) {
        const struct symbol *object = fsp_object_of(use->lvalue);
        if (object && range_holds(loop->condition->range, use->lvalue->at) &&
            fsp_count_stores(survey, object, loop->body, &store) > 0)
            return false;
    }
    return true;
}

bool fsp_is_short(const struct loop *loop, long most)
{
    if (!loop->condition)
        return false;
    const struct test test = test_of(loop->condition, false);
    const struct expression *first = loop->first ? bare(loop->first) : NULL;
    if (!test.name || !test.bound || !is_integer_constant(test.bound))
        return false;
    const struct expression *start = range_holds(loop->start, test.name->symbol->token)
                                         ? test.name->symbol->initializer
                                     : first && first->kind == EXPRESSION_ASSIGNMENT ? first->right
                                                                                     : NULL;
    return start && is_integer_constant(start) &&
           (unsigned long)test.bound->value - (unsigned long)start->value + (unsigned long)most <=
               2 * (unsigned long)most;
}
