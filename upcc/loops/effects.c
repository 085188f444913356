/* Finds uses, and compares them. */
#include "upcc/loops/effects.h"

#include <string.h>

#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/lex/openmp.h"
#include "upcc/parse/parser.h"

bool fsp_same_tokens(const struct expression *one, const struct expression *other)
{
    const struct range left = bare(one)->range, right = bare(other)->range;
    if (left.end - left.begin != right.end - right.begin)
        return false;
    for (ptrdiff_t i = 0; i < left.end - left.begin; i++)
        if (strcmp(left.begin[i].text, right.begin[i].text) != 0)
            return false;
    return true;
}

const struct expression *fsp_whole_of(const struct expression *lvalue)
{
    lvalue = bare(lvalue);
    if (lvalue->kind == EXPRESSION_SUBSCRIPT) {
        const struct expression *array =
            lvalue->right->type->kind == TYPE_ARRAY ? lvalue->right : lvalue->left;
        return array->type->kind == TYPE_ARRAY || array->type->kind == TYPE_VECTOR ? bare(array)
                                                                                   : NULL;
    }
    const bool is_inside = lvalue->kind == EXPRESSION_PART || lvalue->kind == EXPRESSION_CHOICE ||
                           (lvalue->kind == EXPRESSION_MEMBER && fsp_token_is(lvalue->at, "."));
    return is_inside ? bare(lvalue->left) : NULL;
}

struct symbol *fsp_object_of(const struct expression *lvalue)
{
    for (const struct expression *whole; (whole = fsp_whole_of(lvalue));)
        lvalue = whole;
    return bare(lvalue)->symbol;
}

static struct use *use_of(const struct expression *lvalue, struct use *next)
{
    const struct expression *operand = lvalue, *user = lvalue->parent;
    if (!lvalue->is_lvalue || lvalue->kind == EXPRESSION_PARENTHESES ||
        lvalue->type->kind == TYPE_ARRAY || lvalue->type->kind == TYPE_FUNCTION)
        return next;
    for (; user && user->kind == EXPRESSION_PARENTHESES; user = user->parent)
        operand = user;
    if (user && (user->kind == EXPRESSION_ADDRESS || user->kind == EXPRESSION_SIZE ||
                 (user->is_lvalue && fsp_whole_of(user) == lvalue)))
        return next;
    const bool is_written = user && user->left == operand &&
                            (user->kind == EXPRESSION_ASSIGNMENT || user->kind == EXPRESSION_STEP);
    return NEW(struct use, lvalue, is_written ? user : NULL,
               !is_written || !fsp_token_is(user->at, "="), next);
}

struct use *fsp_uses_since(const struct expression *oldest)
{
    struct use *uses = NULL;
    for (const struct expression *each = fsp_newest_expression(); each != oldest;
         each = each->older)
        uses = use_of(each, uses);
    return uses;
}

static bool starts_nested_function(struct token *token)
{
    return token->kind == TOKEN_IDENTIFIER && fsp_token_is(token + 1, "(") &&
           fsp_token_is(fsp_closer_of(token + 1) + 1, "{");
}

static bool follows_ampersand(const struct token *token)
{
    while (fsp_token_is(token - 1, "( __extension__ real imag"))
        token--;
    return fsp_token_is(token - 1, "&");
}

/* The search is by name over the whole function, since the address may be taken further down. A
 * nested function reaches the variable without one, and so do OpenMP's threads. */
static bool may_escape(const struct symbol *variable)
{
    bool is_within_reach = false;
    for (struct token *token = fsp_context.body.begin; token < fsp_context.body.end; token++) {
        if (range_holds(fsp_context.body, variable->token) && token <= variable->token)
            continue;
        is_within_reach |= fsp_follows_directive(token) || starts_nested_function(token) ||
                           ((fsp_token_is(token, "_Generic") ||
                             strcmp(token->text, "__builtin_choose_expr") == 0) &&
                            follows_ampersand(token));
        if (token->name == variable->name &&
            (is_within_reach || (!fsp_token_is(token + 1, "[ ->") && follows_ampersand(token))))
            return true;
    }
    return false;
}

bool fsp_is_exposed(struct symbol *variable)
{
    if (!variable->function || variable->function != fsp_context.body.begin ||
        variable->is_captured || variable->type->kind > TYPE_POINTER)
        return true;
    if (variable->exposure == EXPOSURE_UNKNOWN)
        variable->exposure = may_escape(variable) ? EXPOSED : HIDDEN;
    return variable->exposure == EXPOSED;
}

bool fsp_may_alias(const struct expression *one, const struct expression *other)
{
    struct symbol *first = fsp_object_of(one), *second = fsp_object_of(other);
    if (first && second)
        return first->name == second->name;
    struct symbol *named = first ? first : second;
    if (!named || is_shared(named->type))
        return true;
    return !is_shared((first ? other : one)->type) && fsp_is_exposed(named);
}

static bool is_in_union(const struct expression *lvalue)
{
    for (lvalue = bare(lvalue); lvalue; lvalue = fsp_whole_of(lvalue)) {
        if (lvalue->kind != EXPRESSION_MEMBER)
            continue;
        const struct type *whole = value_type(lvalue->left);
        const struct record *record = (whole->base ? whole->base : whole)->record;
        if (!record || record->is_union)
            return true;
        for (const struct member *each = record->members; each; each = each->next)
            if (!each->name && each->type->record)
                return true;
    }
    return false;
}

/* It takes from C's rules for aliases only that floating data is nothing else. */
bool fsp_may_change(const struct expression *target, const struct expression *lvalue)
{
    const bool is_floating = target->type->kind == TYPE_REAL || target->type->kind == TYPE_COMPLEX;
    if (is_floating && !fsp_dialect.allows_any_alias && lvalue->type->size != 1 &&
        !is_in_union(target) && !is_in_union(lvalue))
        return false;
    return fsp_may_alias(target, lvalue);
}

bool fsp_is_ordered(const struct expression *lvalue)
{
    return is_shared(lvalue->type) ? is_strict(lvalue)
                                   : qualifiers_of(lvalue->type).flags & (VOLATILE | ATOMIC);
}

bool fsp_is_idle(const struct expression *expression)
{
    if (!expression)
        return true;
    switch (expression->kind) {
    case EXPRESSION_CALL:
    case EXPRESSION_STEP:
    case EXPRESSION_ASSIGNMENT:
    case EXPRESSION_OPAQUE:
        return false;
    default:
        return !fsp_is_ordered(expression) && fsp_is_idle(expression->condition) &&
               fsp_is_idle(expression->left) && fsp_is_idle(expression->right);
    }
}

/* sqrt, say. */
static bool is_mathematical(const struct symbol *function)
{
    const struct type *type = function->type;
    if (!function->token->file->is_system ||
        (type->base->kind != TYPE_REAL && type->base->kind != TYPE_COMPLEX))
        return false;
    for (const struct parameter *each = type->parameters; each; each = each->next)
        if (!is_arithmetic(each->type))
            return false;
    return type->parameters;
}

static bool is_simple_builtin(const char *name)
{
    static const char *const starts[] = {
        "bswap", "clz",    "ctz", "expect", "fabs", "huge_val", "inf",        "isfi", "isgreat",
        "isinf", "isless", "isn", "nan",    "popc", "signbit",  "fpclassify", "sqrt"};
    if (strncmp(name, "__builtin_", strlen("__builtin_")) != 0)
        return false;
    for (size_t i = 0; i < FSP_COUNT_OF(starts); i++)
        if (strncmp(name + strlen("__builtin_"), starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

bool fsp_is_simple_call(const struct expression *call)
{
    const struct expression *callee = bare(call->left);
    const struct symbol *function = callee->symbol;
    if (callee->kind != EXPRESSION_NAME)
        return false;
    if (!function)
        return is_simple_builtin(callee->at->text);
    if (function->type->kind != TYPE_FUNCTION)
        return false;
    return function->is_simple || is_mathematical(function) ||
           fsp_is_among(function->name->text, "upc_threadof upc_phaseof upc_addrfield") ||
           (function->token->file->is_system &&
            fsp_is_among(function->name->text, "abs labs llabs rand random drand48 lrand48"));
}

/* A pointer to anything but a string or a stream may be for %n. */
bool fsp_is_report(const struct expression *call)
{
    const struct symbol *function = bare(call->left)->symbol;
    for (const struct expression *each = call->arguments; each; each = each->next) {
        const struct type *type = value_type(each);
        if (type->kind == TYPE_POINTER && !type->base->record &&
            !fsp_compatible(fsp_unqualified(type->base), &fsp_char))
            return false;
    }
    return function && function->type->kind == TYPE_FUNCTION && function->token->file->is_system &&
           fsp_is_among(function->name->text, "printf fprintf puts fputs putchar fflush perror "
                                              "abort exit upc_global_exit __assert_fail");
}

bool fsp_has_simple_statements(struct range definition)
{
    for (const struct token *token = definition.begin; token < definition.end; token++)
        if (fsp_token_is(token, "for while upc_forall goto asm upc_barrier upc_notify upc_wait "
                                "upc_fence") ||
            token->openmp ||
            (token->kind == TOKEN_IDENTIFIER &&
             fsp_is_among(token->text, "weak __weak__ cleanup __cleanup__")))
            return false;
    return true;
}

bool fsp_is_simple_function(struct range definition, const struct expression *oldest)
{
    if (!fsp_has_simple_statements(definition))
        return false;
    for (const struct expression *each = fsp_newest_expression(); each != oldest;
         each = each->older)
        if (each->kind == EXPRESSION_CALL && !fsp_is_simple_call(each))
            return false;
    for (const struct use *use = fsp_uses_since(oldest); use; use = use->next) {
        const struct symbol *object = fsp_object_of(use->lvalue);
        if (!object || is_shared(object->type) || fsp_is_ordered(use->lvalue) ||
            (use->update && object->function != fsp_context.body.begin))
            return false;
    }
    return true;
}
