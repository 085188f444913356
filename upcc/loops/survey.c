/* Surveys a loop from its tokens, its expressions and the statements in it. */
#include "upcc/loops/survey.h"

#include <string.h>

#include "upcc/arena.h"

enum {
    LONGEST_LOOP = 8000, /* tokens; uses are compared in pairs */
    DEEPEST_NEST = 2,    /* of inner loops; each level adds a copy of the innermost body */
};

void fsp_mark_flows(const struct survey *survey, struct range range, unsigned flags)
{
    for (const struct token *token = range.begin; token < range.end; token++)
        flow_at(survey, token)->flags |= flags;
}

static int depth_of(const struct inner_loop *inner)
{
    return inner ? 1 + depth_of(inner->outer) : 0;
}

/* The newest statement comes first, so a loop comes before those that it holds. */
static bool survey_statements(struct survey *survey)
{
    for (const struct statement *each = fsp_this_moment().statement;
         each != survey->loop->beginning.statement; each = each->older) {
        if (!range_holds(survey->range, each->keyword) || each == survey->guard)
            continue;
        if (!each->loop) {
            fsp_mark_flows(survey, each->governed, FLOW_CONDITIONAL);
            continue;
        }
        struct inner_loop *outer = flow_at(survey, each->keyword)->inner;
        struct inner_loop **place = &survey->inner_loops;
        if (depth_of(outer) == DEEPEST_NEST)
            return false;
        while (*place && (*place)->loop->keyword < each->keyword)
            place = &(*place)->next;
        *place = NEW(struct inner_loop, .loop = each->loop, .outer = outer, .next = *place);
        for (const struct token *token = each->governed.begin; token < each->governed.end; token++)
            flow_at(survey, token)->inner = *place;
        if (each->loop->step)
            fsp_mark_flows(survey, each->loop->step->range, FLOW_CONDITIONAL);
    }
    return true;
}

/* The innermost `switch` of the body that holds the token, or null. */
static const struct token *switch_around(const struct survey *survey, const struct token *token)
{
    const struct token *keyword = NULL;
    for (const struct statement *each = fsp_this_moment().statement;
         each != survey->loop->beginning.statement; each = each->older)
        if (fsp_token_is(each->keyword, "switch") && range_holds(each->governed, token))
            keyword = each->keyword;
    return keyword;
}

static void survey_jump(struct survey *survey, struct token *jump)
{
    struct inner_loop *inner = flow_at(survey, jump)->inner;
    const struct token *selection = switch_around(survey, jump);
    const bool goes_far = fsp_token_is(jump, "goto return");
    if (fsp_token_is(jump, "break") && selection && (!inner || selection > inner->loop->keyword))
        return;
    if (inner && !goes_far && range_holds(inner->loop->body, jump)) {
        inner->has_exit |= fsp_token_is(jump, "break");
        fsp_mark_flows(survey, (struct range){jump, inner->loop->end}, FLOW_AFTER_JUMP);
        return;
    }
    survey->has_exit |= inner || !fsp_token_is(jump, "continue");
    fsp_mark_flows(survey, (struct range){jump, survey->range.end},
                   FLOW_AFTER_JUMP | (fsp_token_is(jump, "continue") ? FLOW_AFTER_CONTINUE : 0));
    for (; inner; inner = inner->outer)
        inner->has_exit = true;
}

static bool survey_tokens(struct survey *survey)
{
    for (struct token *token = survey->loop->body.begin; token < survey->range.end; token++) {
        if (survey->guard && range_holds(without_braces(survey->guard->governed), token) &&
            fsp_token_is(bare(survey->guard->condition)->at, "!="))
            continue;
        if (fsp_token_is(token, "break continue goto return") && !fsp_token_is(token + 1, ")"))
            survey_jump(survey, token);
        else if (fsp_token_is(token, "typeof") && fsp_token_is(token + 1, "("))
            fsp_mark_flows(survey, (struct range){token, fsp_closer_of(token + 1)},
                           FLOW_CONDITIONAL);
        else if (fsp_token_is(token, "case default") &&
                 fsp_token_is(token - 1, "; { } ) : else do") &&
                 (!switch_around(survey, token) ||
                  flow_at(survey, switch_around(survey, token))->inner !=
                      flow_at(survey, token)->inner))
            return false; /* it jumps into a loop */
        survey->is_eventful |=
            fsp_token_is(token, "upc_barrier upc_notify upc_wait upc_fence") ||
            (token->kind == TOKEN_IDENTIFIER && fsp_is_among(token->text, "cleanup __cleanup__"));
    }
    return true;
}

/* An iteration starts only after all of these have been evaluated. */
static bool joins_conjuncts(const struct loop *loop, const struct expression *logical)
{
    for (const struct conjunct *each = fsp_conjuncts_of(loop->condition); each; each = each->next)
        if (range_holds(each->expression->range, logical->at))
            return false;
    return !loop->tests_last && loop->condition && range_holds(loop->condition->range, logical->at);
}

static bool is_in_guard(const struct survey *survey, const struct token *token)
{
    return survey->guard && range_holds(survey->guard->condition->range, token);
}

static void survey_expression(struct survey *survey, const struct expression *expression)
{
    struct range uncertain = {0};
    bool picks_threads = fsp_compared_with_my_thread(expression);
    if ((expression->kind == EXPRESSION_LOGICAL && !joins_conjuncts(survey->loop, expression)) ||
        expression->kind == EXPRESSION_CONDITIONAL)
        uncertain = (struct range){expression->at, expression->range.end};
    else if (expression->kind == EXPRESSION_SIZE || expression->kind == EXPRESSION_CHOICE ||
             expression->kind == EXPRESSION_QUESTION ||
             (expression->kind == EXPRESSION_OPAQUE && !fsp_token_is(expression->at, "(")))
        uncertain = expression->range;
    else if (expression->kind == EXPRESSION_CALL && !bare(expression->left)->symbol)
        uncertain = expression->range; /* __builtin_constant_p, say */
    else if (expression->symbol && is_local(survey, expression->symbol))
        fsp_mark_flows(survey, expression->range, FLOW_NAMES_LOCAL);
    fsp_mark_flows(survey, uncertain, FLOW_CONDITIONAL);
    if (expression->kind == EXPRESSION_CALL) {
        if (!fsp_is_simple_call(expression)) { /* it may not return */
            *(fsp_is_report(expression) ? &survey->reports : &survey->is_eventful) = true;
            fsp_mark_flows(survey, (struct range){expression->range.end, survey->range.end},
                           FLOW_AFTER_JUMP);
        }
        picks_threads = strcmp(bare(expression->left)->at->text, "upc_threadof") == 0;
    }
    survey->picks_threads |= picks_threads && !is_in_guard(survey, expression->at);
}

/* Returns whether the loop uses shared data. */
static bool survey_uses(struct survey *survey)
{
    bool has_shared = false;
    struct use **place = &survey->uses;
    for (struct use *use = fsp_uses_since(survey->loop->beginning.expression); use;
         use = use->next) {
        const struct expression *lvalue = use->lvalue;
        if (!range_holds(survey->range, lvalue->at))
            continue;
        *place = use;
        place = &use->next;
        has_shared |= is_shared(lvalue->type);
        survey->is_eventful |=
            fsp_is_ordered(lvalue) || (use->update && lvalue->type->kind == TYPE_UNKNOWN);
    }
    *place = NULL;
    return has_shared;
}

bool fsp_survey_loop(const struct loop *loop, bool takes_guard, struct survey *survey)
{
    *survey = (struct survey){.loop = loop,
                              .range = {loop->start.end, loop->end},
                              .guard = takes_guard ? loop->guard : NULL,
                              .owner = has_affinity(loop) ? loop->affinity : NULL};
    if (survey->guard)
        survey->owner = fsp_compared_with_my_thread(survey->guard->condition);
    const ptrdiff_t length = survey->range.end - survey->range.begin;
    if (length > LONGEST_LOOP || !survey_uses(survey) || !fsp_can_be_repeated(loop->body))
        return false;
    survey->flows = fsp_arena_allocate((size_t)length * sizeof *survey->flows);
    for (struct token *token = loop->body.begin; token < loop->body.end; token++)
        flow_at(survey, token)->flags = is_in_guard(survey, token) ? 0 : FLOW_IN_STRIP;
    if (loop->step)
        fsp_mark_flows(survey, loop->step->range, FLOW_CONDITIONAL);
    for (const struct expression *each = fsp_newest_expression();
         each != loop->beginning.expression; each = each->older)
        if (range_holds(survey->range, each->at))
            survey_expression(survey, each);
    return survey_statements(survey) && survey_tokens(survey);
}

bool fsp_is_reached(const struct survey *survey, const struct token *token)
{
    const struct flow *flow = flow_at(survey, token);
    for (const struct inner_loop *inner = flow->inner; inner; inner = inner->outer)
        if (!inner->counter &&
            !(inner->loop->condition && range_holds(inner->loop->condition->range, token)))
            return false;
    return !(flow->flags & (FLOW_CONDITIONAL | FLOW_AFTER_JUMP));
}

int fsp_count_stores(const struct survey *survey, const struct symbol *variable, struct range range,
                     const struct expression **last)
{
    int count = 0;
    for (const struct use *use = survey->uses; use; use = use->next) {
        const struct symbol *object = use->update ? fsp_object_of(use->lvalue) : NULL;
        if (object && range_holds(range, use->lvalue->at) &&
            (object == variable ||
             (object->name == variable->name && object->has_linkage && variable->has_linkage))) {
            *last = use->update;
            count++;
        }
    }
    return count;
}
