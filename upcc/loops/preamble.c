/* Decides what is invariant: the loop cannot change it, and evaluating it early cannot fault. */
#include "upcc/loops/preamble.h"

#include <string.h>

#include "upcc/arena.h"
#include "upcc/lower/edit.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/layout.h"
#include "upcc/sema/spell.h"

enum {
    TALLEST = 64 /* expression that is looked into */
};

const struct need *fsp_join_needs(const struct need *one, const struct need *other)
{
    for (; one; one = one->next) {
        const struct need *twin = other;
        while (twin && twin->prerequisite != one->prerequisite)
            twin = twin->next;
        if (!twin)
            other = NEW(struct need, one->prerequisite, other);
    }
    return other;
}

static const struct need *append(struct preamble *preamble, struct prerequisite *prerequisite)
{
    *(preamble->last ? &preamble->last->next : &preamble->first) = prerequisite;
    preamble->last = prerequisite;
    return NEW(struct need, .prerequisite = prerequisite);
}

const struct need *fsp_add_statement(struct preamble *preamble, const char *statement,
                                     const struct need *needs)
{
    return append(preamble, NEW(struct prerequisite, .statement = statement, .needs = needs));
}

/* Once the count is 0, what follows may be unsafe to evaluate. */
static const struct need *declare(struct preamble *preamble, const char *type, const char *text,
                                  const char *otherwise, const struct need *needs)
{
    const char *name = fsp_fresh_name("fixed");
    const char *value = needs ? fsp_format("%s ? %s : %s", preamble->count, text, otherwise) : text;
    const struct need *need =
        fsp_add_statement(preamble, fsp_format("const %s %s = %s;", type, name, value), needs);
    need->prerequisite->name = name;
    return need;
}

/* Equal values get one name, so that the sums that have them can be compared. */
static const struct need *declare_once(struct preamble *preamble, const char *type,
                                       const char *text, const char *otherwise,
                                       const struct need *needs)
{
    for (struct prerequisite *each = preamble->first; each; each = each->next)
        if (each->text && strcmp(each->text, text) == 0)
            return NEW(struct need, each, needs);
    const struct need *need = declare(preamble, type, text, otherwise, needs);
    need->prerequisite->text = text;
    return need;
}

const struct need *fsp_add_integer(struct preamble *preamble, const char *text,
                                   const struct need *needs)
{
    return declare_once(preamble, "long", fsp_format("(long)(%s)", text), "0", needs);
}

static const struct need *premise_for(struct preamble *preamble, const struct expression *lvalue,
                                      bool moves, const struct need *needs)
{
    for (struct prerequisite *each = preamble->first; each && !moves; each = each->next)
        if (each->premise && !each->premise_moves && fsp_same_tokens(each->premise, lvalue))
            return NEW(struct need, .prerequisite = each);
    return append(preamble, NEW(struct prerequisite, .statement = "", .premise = lvalue,
                                .premise_moves = moves, .needs = needs));
}

/* Whether an integer or a pointer stays as it is, apart from stores that name its variable. */
static bool is_left_alone(struct preamble *preamble, const struct expression *lvalue, bool moves,
                          const struct need **needs)
{
    const struct survey *survey = preamble->survey;
    struct symbol *object = fsp_object_of(lvalue);
    if (fsp_is_ordered(lvalue))
        return false;
    if (object && ((qualifiers_of(object->type).flags & CONST) || !fsp_is_exposed(object)))
        return true;
    if (survey->is_eventful || (object && is_local(survey, object)))
        return false;
    for (const struct use *use = survey->uses; use; use = use->next)
        if (use->update && !(object && fsp_object_of(use->lvalue)) &&
            fsp_may_change(use->lvalue, lvalue) &&
            (!preamble->takes_premises || fsp_same_tokens(use->lvalue, lvalue)))
            return false;
    *needs = fsp_join_needs(premise_for(preamble, lvalue, moves, *needs), *needs);
    return true;
}

bool fsp_changes_only_by_name(struct preamble *preamble, const struct expression *name,
                              const struct need **needs)
{
    return !is_shared(name->type) && is_left_alone(preamble, name, false, needs);
}

static bool is_stored_by_name(const struct survey *survey, const struct expression *lvalue)
{
    const struct symbol *object = fsp_object_of(lvalue);
    for (const struct use *use = survey->uses; use && object; use = use->next)
        if (use->update && fsp_object_of(use->lvalue) && fsp_may_change(use->lvalue, lvalue) &&
            (object->has_linkage || fsp_object_of(use->lvalue) == object))
            return true;
    return false;
}

static bool cannot_fault(const struct expression *lvalue)
{
    for (lvalue = bare(lvalue); lvalue; lvalue = fsp_whole_of(lvalue)) {
        if (lvalue->kind == EXPRESSION_SUBSCRIPT && !lvalue->right->is_constant &&
            !(bare(lvalue->right)->kind == EXPRESSION_MYTHREAD && is_shared(lvalue->type)))
            return false;
        if (lvalue->symbol)
            return true;
    }
    return false;
}

/* Whether its text means the same ahead of the body. */
static bool can_be_moved(const struct survey *survey, const struct expression *expression)
{
    for (const struct token *token = expression->range.begin; token < expression->range.end;
         token++)
        if ((flow_at(survey, token)->flags & FLOW_NAMES_LOCAL) || fsp_token_is(token, "typeof {"))
            return false;
    return true;
}

static bool is_read_anyway(const struct survey *survey, const struct expression *lvalue)
{
    for (const struct use *use = survey->uses; use; use = use->next)
        if ((use->lvalue == lvalue ||
             (!flow_at(survey, use->lvalue->at)->inner && use->lvalue->at < lvalue->at &&
              fsp_same_tokens(use->lvalue, lvalue) && can_be_moved(survey, use->lvalue))) &&
            fsp_is_reached(survey, use->lvalue->at))
            return true;
    return false;
}

static bool is_invariant(struct preamble *preamble, const struct expression *value,
                         const struct need **needs);

static bool has_invariant_address(struct preamble *preamble, const struct expression *lvalue,
                                  const struct need **needs)
{
    lvalue = bare(lvalue);
    if (lvalue->kind == EXPRESSION_NAME)
        return lvalue->symbol;
    if (lvalue->kind == EXPRESSION_MEMBER && fsp_token_is(lvalue->at, "."))
        return has_invariant_address(preamble, lvalue->left, needs);
    return (lvalue->kind == EXPRESSION_MEMBER || lvalue->kind == EXPRESSION_SUBSCRIPT ||
            lvalue->kind == EXPRESSION_DEREFERENCE) &&
           is_invariant(preamble, lvalue->left, needs) &&
           is_invariant(preamble, lvalue->right, needs);
}

static bool may_trap(const struct expression *value)
{
    return value->kind == EXPRESSION_BINARY && fsp_token_is(value->at, "/ %") &&
           bare(value->right)->kind != EXPRESSION_THREADS &&
           !(is_integer_constant(value->right) && value->right->value > 0);
}

static bool is_invariant(struct preamble *preamble, const struct expression *value,
                         const struct need **needs)
{
    if (!value || is_integer_constant(value))
        return true;
    if (value->height > TALLEST)
        return false;
    const struct survey *survey = preamble->survey;
    value = bare(value);
    if (value->type->kind == TYPE_ARRAY)
        return has_invariant_address(preamble, value, needs);
    if (value->type->kind != TYPE_INTEGER && value->type->kind != TYPE_POINTER)
        return false;
    if (may_trap(value) || (value->is_lvalue && !cannot_fault(value)))
        *needs = fsp_join_needs(fsp_add_statement(preamble, "", NULL), *needs); /* see declare */
    if (value->is_lvalue)
        return !is_bit_field(value) && has_invariant_address(preamble, value, needs) &&
               (cannot_fault(value) || is_read_anyway(survey, value)) &&
               !is_stored_by_name(survey, value) && is_left_alone(preamble, value, false, needs);
    switch (value->kind) {
    case EXPRESSION_THREADS:
    case EXPRESSION_MYTHREAD:
        return true;
    case EXPRESSION_SIZE:
        return is_shared(value->measured) &&
               fsp_element_count(value->measured).kind <= EXTENT_PER_THREAD;
    case EXPRESSION_ADDRESS:
        return has_invariant_address(preamble, value->left, needs);
    case EXPRESSION_CAST: /* a second copy of its type name would not be lowered */
        if ((value->type->has_upc && !is_pointer_to_shared(value->type)) ||
            fsp_is_variably_modified(value->type))
            return false;
        break;
    case EXPRESSION_BINARY:
        if (may_trap(value) && !fsp_is_reached(survey, value->at))
            return false;
        break;
    case EXPRESSION_UNARY:
    case EXPRESSION_LOGICAL:
    case EXPRESSION_CONDITIONAL:
        break;
    default:
        return false;
    }
    return is_invariant(preamble, value->condition, needs) &&
           is_invariant(preamble, value->left, needs) &&
           is_invariant(preamble, value->right, needs);
}

static const struct need *evaluate(struct preamble *preamble, const struct expression *source,
                                   bool is_address, const struct need *needs)
{
    for (struct prerequisite *each = preamble->first; each; each = each->next)
        if (each->source && each->is_address == is_address && fsp_same_tokens(each->source, source))
            return NEW(struct need, .prerequisite = each);
    const bool is_shared_pointer = is_address ? is_shared(source->type) : points_to_shared(source);
    const char *text = fsp_lowered_text(
        is_address && is_shared_pointer ? fsp_lower_address : fsp_lower_value, source);
    if (!is_shared_pointer && (is_address || source->type->kind == TYPE_POINTER))
        text = fsp_format("farspan_upc_at((unsigned long)%s%s, 0)", is_address ? "&" : "", text);
    const struct need *need =
        !is_address && source->type->kind == TYPE_INTEGER
            ? declare(preamble, "long", fsp_format("(long)%s", text), "0", needs)
            : declare(preamble, POINTER_TO_SHARED, text, "farspan_upc_at(0, 0)", needs);
    need->prerequisite->source = source;
    need->prerequisite->is_address = is_address;
    return need;
}

const struct need *fsp_invariant_value(struct preamble *preamble, const struct expression *value)
{
    const struct need *needs = NULL;
    if (value->type->kind == TYPE_ARRAY)
        return fsp_invariant_address(preamble, value);
    return can_be_moved(preamble->survey, value) && is_invariant(preamble, value, &needs)
               ? evaluate(preamble, value, false, needs)
               : NULL;
}

const struct need *fsp_invariant_address(struct preamble *preamble, const struct expression *lvalue)
{
    const struct need *needs = NULL;
    const struct symbol *object = fsp_object_of(lvalue);
    return !(object && object->is_register) && can_be_moved(preamble->survey, lvalue) &&
                   has_invariant_address(preamble, lvalue, &needs)
               ? evaluate(preamble, lvalue, true, needs)
               : NULL;
}

const struct need *fsp_starting_value(struct preamble *preamble, const struct expression *name)
{
    const struct need *needs = NULL;
    if (is_local(preamble->survey, name->symbol) ||
        !fsp_changes_only_by_name(preamble, name, &needs))
        return NULL;
    /* The variable itself is restored from this, so it is read whatever the count. */
    const struct need *need = evaluate(preamble, name, false, NULL);
    need->prerequisite->needs = needs;
    return need;
}

const struct need *fsp_steady_pointer(struct preamble *preamble, const struct expression *lvalue,
                                      const char *text, const struct need **needs)
{
    const struct survey *survey = preamble->survey;
    return range_holds(survey->loop->body, lvalue->at) && fsp_is_reached(survey, lvalue->at) &&
                   !is_stored_by_name(survey, lvalue) &&
                   is_left_alone(preamble, lvalue, true, needs)
               ? declare_once(preamble, POINTER_TO_SHARED, text, "farspan_upc_at(0, 0)", *needs)
               : NULL;
}

void fsp_require(const struct need *needs)
{
    for (; needs; needs = needs->next)
        if (!needs->prerequisite->is_needed) {
            needs->prerequisite->is_needed = true;
            fsp_require(needs->prerequisite->needs);
        }
}

bool fsp_is_required(const struct need *needs)
{
    while (needs && needs->prerequisite->is_needed)
        needs = needs->next;
    return !needs;
}

const char *fsp_preamble_text(const struct preamble *preamble)
{
    const char *text = "";
    for (const struct prerequisite *each = preamble->first; each; each = each->next)
        if (each->is_needed && *each->statement)
            text = fsp_format("%s %s", text, each->statement);
    return text;
}
