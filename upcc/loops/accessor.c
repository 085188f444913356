/* Accepts a function only if its text can mean the same in another's body. */
#include "upcc/loops/accessor.h"

#include "upcc/arena.h"
#include "upcc/lex/openmp.h"
#include "upcc/loops/effects.h"
#include "upcc/parse/parser.h"

enum {
    LONGEST_ACCESSOR = 300 /* tokens */
};

bool fsp_passes_for(const struct type *type, const struct expression *value)
{
    const struct type *own = fsp_unqualified(value_type(value));
    if (own->kind != type->kind || is_bit_field(value))
        return false;
    return own->kind == TYPE_POINTER
               ? own->base->kind == type->base->kind &&
                     !(qualifiers_of(own->base).flags & ~qualifiers_of(type->base).flags) &&
                     fsp_compatible(fsp_without(own->base, CONST), fsp_without(type->base, CONST))
               : fsp_compatible(own, fsp_unqualified(type));
}

static bool is_plain_type(const struct type *type)
{
    return !fsp_is_variably_modified(type) &&
           (is_arithmetic(type) || type->kind == TYPE_POINTER || type->kind == TYPE_RECORD);
}

static bool has_movable_tokens(struct range definition, struct range statements)
{
    for (const struct token *token = definition.begin; token < definition.end; token++) {
        if (token->kind == TOKEN_IDENTIFIER &&
            fsp_is_among(token->text, "noinline __noinline__ noipa __noipa__ optimize __optimize__ "
                                      "target __target__"))
            return false;
        if (range_holds(statements, token) &&
            (token->is_label || fsp_follows_directive(token) ||
             fsp_token_is(token, "switch static extern typedef struct union enum attribute typeof "
                                 "typeof_unqual sizeof _Alignof _Generic upc_localsizeof "
                                 "upc_blocksizeof upc_elemsizeof __label__") ||
             (fsp_token_is(token, "{") && fsp_token_is(token - 1, "("))))
            return false;
        /* Its own names are replaced wherever they stand. */
        if (token->is_declared && token->name->symbol &&
            (token->name->symbol->kind == SYMBOL_TYPEDEF ||
             (token->name->symbol->shadowed &&
              token->name->symbol->shadowed->kind == SYMBOL_TYPEDEF)))
            return false;
    }
    return true;
}

static bool is_own(const struct symbol *symbol)
{
    return symbol && symbol->function == fsp_context.body.begin;
}

static bool is_movable(const struct expression *expression, struct range definition)
{
    const struct symbol *callee;
    switch (expression->kind) {
    case EXPRESSION_NAME:
        if (!expression->symbol)
            return expression->parent && expression->parent->kind == EXPRESSION_CALL &&
                   expression->parent->left == expression;
        return is_own(expression->symbol) || !fsp_declares(definition, expression->at->name);
    case EXPRESSION_CALL:
        callee = bare(expression->left)->symbol;
        return fsp_is_simple_call(expression) || (callee && callee->accessor);
    case EXPRESSION_ADDRESS:
        return !is_own(fsp_object_of(expression->left));
    case EXPRESSION_OPAQUE:
    case EXPRESSION_CHOICE:
    case EXPRESSION_QUESTION:
        return false;
    default:
        return true;
    }
}

static bool study_expressions(struct accessor *accessor, const struct expression *oldest)
{
    for (const struct expression *each = fsp_newest_expression(); each != oldest;
         each = each->older) {
        if (!range_holds(accessor->statements, each->at))
            continue;
        if (!is_movable(each, accessor->definition))
            return false;
        const struct symbol *callee =
            each->kind == EXPRESSION_CALL ? bare(each->left)->symbol : NULL;
        accessor->stores |= callee && callee->accessor && callee->accessor->stores;
        if (each->range.begin == accessor->last + 1 && !each->parent)
            accessor->converts_value = each->is_lvalue || each->type->kind == TYPE_ARRAY ||
                                       !fsp_passes_for(accessor->result, each);
    }
    for (const struct use *use = fsp_uses_since(oldest); use; use = use->next) {
        const struct symbol *object = fsp_object_of(use->lvalue);
        if (fsp_is_ordered(use->lvalue) || use->lvalue->type->kind == TYPE_UNKNOWN ||
            (use->update && object && !is_own(object) && !is_shared(object->type)))
            return false;
        accessor->stores |= use->update && !is_own(object);
    }
    return true;
}

static bool study_returns(struct accessor *accessor)
{
    const struct range statements = accessor->statements;
    const bool has_value = accessor->result->kind != TYPE_VOID;
    accessor->last = statements.end;
    for (struct token *token = statements.begin; token < statements.end; token++) {
        if (!fsp_token_is(token, "return"))
            continue;
        if (fsp_token_is(token + 1, ";") == has_value)
            return false;
        struct token *end = token;
        while (!fsp_token_is(end, ";"))
            end++;
        if (end + 1 == statements.end && fsp_token_is(token - 1, "; { }"))
            accessor->last = token;
        else
            accessor->returns_early = true;
    }
    return accessor->returns_early ? accessor->result->kind != TYPE_RECORD
                                   : accessor->last < statements.end || !has_value;
}

/* The scope lists them from the last to the first. */
static bool study_formals(struct accessor *accessor, const struct type *function,
                          const struct expression *oldest)
{
    int missing = 0;
    for (const struct parameter *each = function->parameters; each; each = each->next)
        missing++;
    for (const struct symbol *each = fsp_scope_symbols(); each; each = each->next, missing--) {
        if (each->kind != SYMBOL_OBJECT || !is_plain_type(each->type) ||
            fsp_declares(accessor->statements, each->name))
            return false;
        struct formal *formal = NEW(struct formal, .symbol = each, .next = accessor->formals);
        for (const struct use *use = fsp_uses_since(oldest); use; use = use->next)
            if (fsp_object_of(use->lvalue) == each) {
                formal->mentions++;
                formal->is_changed |= use->update != NULL;
            }
        accessor->formals = formal;
    }
    return missing == 0;
}

const struct accessor *fsp_accessor_for(const struct symbol *function, struct range definition,
                                        const struct expression *oldest)
{
    const struct type *type = function->type, *result = fsp_unqualified(type->base);
    struct accessor *accessor =
        NEW(struct accessor, .definition = {definition.begin, definition.end},
            .statements = {fsp_context.body.begin + 1, definition.end - 1}, .result = result);
    const bool may_index = is_word(result) || result->kind == TYPE_POINTER;
    return definition.end - definition.begin <= LONGEST_ACCESSOR &&
                   !function->token->file->is_system && (may_index || !function->is_simple) &&
                   type->has_prototype && !type->is_variadic &&
                   (result->kind == TYPE_VOID || is_plain_type(result)) &&
                   fsp_has_simple_statements(definition) &&
                   has_movable_tokens(definition, accessor->statements) &&
                   study_returns(accessor) && study_expressions(accessor, oldest) &&
                   study_formals(accessor, type, oldest)
               ? accessor
               : NULL;
}
