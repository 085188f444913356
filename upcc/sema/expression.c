/* The types of names, calls, subscripts, members and unary operators. */
#include "upcc/sema/expression.h"

#include <string.h>

#include "upcc/arena.h"
#include "upcc/diagnostics.h"
#include "upcc/sema/layout.h"
#include "upcc/sema/spell.h"

enum {
    HEIGHT_LIMIT = 20000 /* trees are walked by recursion */
};

static struct expression *newest;

struct expression *fsp_newest_expression(void)
{
    return newest;
}

void fsp_forget_expressions_after(struct expression *expression)
{
    newest = expression;
}

static void adopt(struct expression *parent, struct expression *child)
{
    if (child) {
        child->parent = parent;
        parent->has_upc |= child->has_upc;
        parent->height = FSP_MAX(parent->height, child->height + 1);
    }
}

struct expression *fsp_make(struct expression parts)
{
    struct expression *made = memcpy(fsp_arena_allocate(sizeof parts), &parts, sizeof parts);
    made->has_upc |= made->type->has_upc || (made->kind == EXPRESSION_BINARY && made->at->shortcut);
    adopt(made, made->condition);
    adopt(made, made->left);
    adopt(made, made->right);
    for (struct expression *each = made->arguments; each; each = each->next)
        adopt(made, each);
    if (made->height > HEIGHT_LIMIT)
        fsp_error(made->at, "the expression has a chain of more than %d operators", HEIGHT_LIMIT);
    fsp_fold(made);
    made->older = newest;
    return newest = made;
}

static const struct type *type_of_undeclared(const struct token *token)
{
    if (fsp_is_among(token->text, "__func__ __FUNCTION__ __PRETTY_FUNCTION__"))
        return fsp_array_of(&fsp_char, (struct extent){.kind = EXTENT_VARIABLE, .variable = ""});
    const struct token *next = token + 1;
    while (fsp_token_is(next, ")") && strncmp(token->text, "__", 2) == 0)
        next++;
    if (!fsp_token_is(next, "("))
        fsp_error(token, "'%s' is not declared", token->text);
    return &fsp_unknown; /* a built-in function, or one declared implicitly */
}

struct expression *fsp_make_name(struct token *token)
{
    struct symbol *symbol = token->name->symbol;
    if (symbol && symbol->kind == SYMBOL_TYPEDEF)
        fsp_error(token, "expected an expression, but '%s' is a type", token->text);
    const struct type *type = symbol ? symbol->type : type_of_undeclared(token);
    token->name->keeps_linkage |=
        !symbol || (type->kind == TYPE_FUNCTION && !fsp_token_is(token + 1, "("));
    if (is_shared(type) && qualifiers_of(type).block == BLOCK_STAR)
        fsp_error(token, "the block size of '%s' is unknown: it has [*] but no size", token->text);
    return fsp_make((struct expression){
        .kind = EXPRESSION_NAME,
        .range = range_of(token),
        .at = token,
        .type = type,
        .symbol = symbol,
        .is_lvalue = symbol && symbol->kind == SYMBOL_OBJECT,
        .is_constant = symbol && symbol->has_value,
        .value = symbol ? symbol->value : 0,
    });
}

struct expression *fsp_make_transparent(struct expression parts)
{
    parts.type = parts.left->type;
    parts.is_lvalue = parts.left->is_lvalue;
    return fsp_make(parts);
}

static void refuse_implicit_declaration(const struct expression *call)
{
    const struct token *name = call->left->at;
    if (call->left->kind == EXPRESSION_NAME && !call->left->symbol &&
        strncmp(name->text, "upc_", 4) == 0 && strstr(name->text, "_alloc"))
        fsp_error(name, "'%s' is not declared; include <upc.h>", name->text);
}

/* scanf("%d", &shared_int), say. */
static void check_untyped_argument(const struct expression *callee,
                                   const struct expression *argument)
{
    const struct symbol *symbol = bare(callee)->symbol;
    if (points_to_shared(argument) && symbol && symbol->token->file->is_system &&
        !symbol->token->file->uses_upc)
        fsp_warning(argument->range.begin,
                    "'%s' is a C function, and cannot use a pointer-to-shared", symbol->name->text);
}

struct expression *fsp_make_call(struct expression parts)
{
    const struct type *callee = value_type(parts.left);
    const bool is_function = callee->kind == TYPE_POINTER && callee->base->kind == TYPE_FUNCTION;
    if (!is_function && callee->kind != TYPE_UNKNOWN)
        fsp_error(parts.at, "a value of type '%s' cannot be called", fsp_describe(callee));
    refuse_implicit_declaration(&parts);
    parts.type = is_function ? callee->base->base : &fsp_unknown;
    const struct parameter *parameter = is_function ? callee->base->parameters : NULL;
    for (const struct expression *each = parts.arguments; each; each = each->next) {
        if (parameter)
            fsp_check_conversion(parameter->type, each);
        else
            check_untyped_argument(parts.left, each);
        parameter = parameter ? parameter->next : NULL;
    }
    return fsp_make(parts);
}

struct expression *fsp_make_subscript(struct expression parts)
{
    const struct type *left = value_type(parts.left), *right = value_type(parts.right);
    const struct type *pointer = right->kind == TYPE_POINTER ? right : left;
    const struct type *index = right->kind == TYPE_POINTER ? left : right;
    if ((is_pointer_to_shared(left) || is_pointer_to_shared(right)) && !may_be_integer(index))
        fsp_error(parts.at, "a subscript must be an integer, not '%s'", fsp_describe(index));
    if (is_pointer_to_shared(pointer) && !fsp_is_complete(pointer->base))
        fsp_error(parts.at, "subscript of a pointer to the incomplete type '%s'",
                  fsp_describe(pointer->base));
    if (pointer->kind == TYPE_VECTOR && is_shared(parts.left->type))
        fsp_error(parts.at, "a shared vector has no subscripts; copy it to a private one first");
    if (pointer->kind != TYPE_POINTER && pointer->kind != TYPE_VECTOR &&
        pointer->kind != TYPE_UNKNOWN && index->kind != TYPE_UNKNOWN)
        fsp_error(parts.at, "a value of type '%s' has no subscripts", fsp_describe(pointer));
    parts.type = pointer->base ? pointer->base : &fsp_unknown;
    parts.is_lvalue = true;
    return fsp_make(parts);
}

/* A part of a shared object lies on the object's thread, so its block size is indefinite. */
static const struct type *type_of_part(const struct type *part, const struct type *whole)
{
    struct qualifiers qualifiers = qualifiers_of(part);
    qualifiers.flags |= whole->qualifiers.flags & ~(unsigned)ATOMIC;
    if (is_shared(whole))
        qualifiers = (struct qualifiers){qualifiers.flags | LAYOUT, BLOCK_INDEFINITE};
    return fsp_with_qualifiers(part, qualifiers);
}

struct expression *fsp_make_member(struct expression parts)
{
    const struct token *name = parts.at + 1;
    const bool is_arrow = fsp_token_is(parts.at, "->");
    const struct type *whole = is_arrow ? value_type(parts.left) : parts.left->type;
    if (is_arrow && whole->kind != TYPE_POINTER && whole->kind != TYPE_UNKNOWN)
        fsp_error(parts.at, "'->' needs a pointer, not '%s'", fsp_describe(whole));
    if (is_arrow && whole->kind == TYPE_POINTER)
        whole = whole->base;
    parts.is_lvalue = is_arrow || parts.left->is_lvalue;
    parts.type = &fsp_unknown;
    if (whole->kind == TYPE_UNKNOWN)
        return fsp_make(parts);
    if (whole->kind == TYPE_RECORD && !whole->record->is_complete)
        fsp_error(name, "'%s' is an incomplete type", fsp_describe(whole));
    struct member *member = fsp_arena_allocate(sizeof *member);
    if (whole->kind == TYPE_RECORD)
        *member = fsp_find_member(whole->record, name->name);
    if (!member->type)
        fsp_error(name, "'%s' has no member named '%s'", fsp_describe(whole), name->text);
    parts.member = member;
    parts.type = type_of_part(member->type, whole);
    return fsp_make(parts);
}

static const struct type *type_of_address(const struct expression *address)
{
    const struct expression *operand = address->left;
    if (is_shared(operand->type) && is_bit_field(operand))
        fsp_error(address->at, "a bit-field has no address");
    if (operand->has_upc && !operand->is_lvalue && operand->type->kind != TYPE_UNKNOWN)
        fsp_error(address->at, "the operand of '&' is not an lvalue");
    return fsp_pointer_to(operand->type);
}

struct expression *fsp_make_unary(struct expression parts)
{
    const struct type *operand = value_type(parts.left);
    parts.kind = EXPRESSION_UNARY;
    if (fsp_token_is(parts.at, "&")) {
        parts.kind = EXPRESSION_ADDRESS;
        parts.type = type_of_address(&parts);
    } else if (fsp_token_is(parts.at, "*")) {
        if (operand->kind != TYPE_POINTER && operand->kind != TYPE_UNKNOWN)
            fsp_error(parts.at, "'*' needs a pointer, not '%s'", fsp_describe(operand));
        parts.kind = EXPRESSION_DEREFERENCE;
        parts.type = operand->kind == TYPE_POINTER ? operand->base : operand;
        parts.is_lvalue = true;
    } else if (fsp_token_is(parts.at, "!")) {
        parts.type = &fsp_int;
    } else if (is_pointer_to_shared(operand)) {
        fsp_error(parts.at, "unary '%s' does not apply to a pointer-to-shared", parts.at->text);
    } else if (fsp_token_is(parts.at, "real imag")) {
        const bool is_complex = operand->kind == TYPE_COMPLEX;
        parts.kind = EXPRESSION_PART;
        parts.type = is_complex ? type_of_part(operand->base, parts.left->type) : operand;
        parts.is_lvalue = parts.left->is_lvalue && is_complex;
    } else {
        parts.type = fsp_promoted(operand);
    }
    return fsp_make(parts);
}

static long measure(const struct token *keyword, const struct type *type)
{
    const long element = fsp_size_of(ultimate_element(type));
    long local;
    if (fsp_token_is(keyword, "sizeof"))
        return fsp_size_of(type);
    if (fsp_token_is(keyword, "_Alignof"))
        return element < 0 ? SIZE_NOT_CONSTANT : fsp_alignment_of(type);
    if (fsp_token_is(keyword, "upc_blocksizeof"))
        return qualifiers_of(type).block;
    if (fsp_token_is(keyword, "upc_elemsizeof"))
        return element;
    if (fsp_element_count(type).kind == EXTENT_VARIABLE)
        fsp_error(keyword, "upc_localsizeof needs a type whose size is not variable");
    if (element < 0 || __builtin_mul_overflow(fsp_elements_per_thread(type), element, &local))
        return SIZE_NOT_CONSTANT;
    return local;
}

struct expression *fsp_make_size(struct expression parts)
{
    const struct type *type = parts.measured;
    const bool is_upc = parts.at->name->is_upc_keyword;
    if (is_upc && !is_shared(type))
        fsp_error(parts.at, "%s needs a shared type, not '%s'", parts.at->text, fsp_describe(type));
    const bool names_void = type->kind == TYPE_VOID && !parts.left && !parts.at->file->is_system;
    if ((is_shared(type) && !fsp_is_complete(type)) || names_void)
        fsp_error(parts.at, "%s of the incomplete type '%s'", parts.at->text, fsp_describe(type));
    if (parts.left && parts.left->has_upc && is_bit_field(parts.left))
        fsp_error(parts.at, "%s does not apply to a bit-field", parts.at->text);
    parts.type = &fsp_size_t;
    parts.has_upc = type->has_upc;
    parts.value = measure(parts.at, type);
    parts.is_constant = parts.value >= 0;
    return fsp_make(parts);
}
