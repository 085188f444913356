/* Lowers expressions: pointer-to-shared arithmetic, conversions, addresses and sizes. */
#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/lower/edit.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/layout.h"
#include "upcc/sema/spell.h"

const char *fsp_layout_arguments(const struct type *type)
{
    return fsp_format("%ld, (long)sizeof(%s)", qualifiers_of(type).block,
                      fsp_spell(ultimate_element(type)));
}

const char *fsp_times_elements(const struct type *type)
{
    return type->kind == TYPE_ARRAY ? fsp_format(" * %s", fsp_spell_element_count(type)) : "";
}

/* With the indefinite block size, a sum is shorter than a call. */
static const char *adder(const struct expression *sum)
{
    const struct expression *pointer = points_to_shared(sum->left) ? sum->left : sum->right;
    const long block = qualifiers_of(value_type(pointer)->base).block;
    return fsp_context.in_long_block && block != BLOCK_INDEFINITE ? "farspan_upc_add_apart"
                                                                  : "farspan_upc_add";
}

/* p + i, i + p, p - i, p[i] or i[p], to a pointer-to-shared. */
static void lower_advance(const struct expression *sum)
{
    const struct expression *left = sum->left, *right = sum->right;
    const struct type *referent = value_type(points_to_shared(left) ? left : right)->base;
    const char *layout = fsp_layout_arguments(referent), *scale = fsp_times_elements(referent);
    fsp_lower_value(left);
    fsp_lower_value(right);
    if (points_to_shared(left)) {
        fsp_rewrite(sum->range, "%s(@, %s(long)(@)%s, %s)", adder(sum), left->range,
                    fsp_token_is(sum->at, "-") ? "-" : "", right->range, scale, layout);
        return;
    }
    const char *count = fsp_fresh_name("count");
    fsp_rewrite(sum->range,
                "(__extension__({ const long %s = (long)(@)%s; farspan_upc_add((@), %s, %s); }))",
                count, left->range, scale, right->range, count, layout);
}

static void lower_member_address(const struct expression *member)
{
    const struct expression *whole = member->left;
    const bool is_arrow = fsp_token_is(member->at, "->");
    const struct type *record = fsp_unqualified(is_arrow ? value_type(whole)->base : whole->type);
    (is_arrow ? fsp_lower_value : fsp_lower_address)(whole);
    fsp_rewrite(member->range, "farspan_upc_member(@, __builtin_offsetof(%s, %s))", whole->range,
                fsp_spell(record), member->member->name->text);
}

void fsp_lower_address(const struct expression *lvalue)
{
    const struct expression *operand = lvalue->left;
    switch (lvalue->kind) {
    case EXPRESSION_NAME:
        fsp_rewrite(lvalue->range, "farspan_upc_static((unsigned long)&@)", lvalue->range);
        break;
    case EXPRESSION_SUBSCRIPT:
        lower_advance(lvalue);
        break;
    case EXPRESSION_MEMBER:
        lower_member_address(lvalue);
        break;
    case EXPRESSION_DEREFERENCE:
        fsp_lower_value(operand);
        fsp_rewrite(lvalue->range, "(@)", operand->range);
        break;
    case EXPRESSION_PART:
        fsp_lower_address(operand);
        fsp_rewrite(lvalue->range, "farspan_upc_member(@, %s)", operand->range,
                    fsp_format("%ld", fsp_token_is(lvalue->at, "imag") ? lvalue->type->size : 0));
        break;
    default: /* parentheses, or a choice */
        fsp_lower_address(operand);
        fsp_rewrite(lvalue->range, "(@)", operand->range);
    }
}

void fsp_lower_as(const struct type *type, const struct expression *expression)
{
    const struct range range = expression->range;
    if (is_bool(type)) {
        fsp_lower_condition(expression);
    } else if (is_pointer_to_shared(type) && expression->is_constant) {
        fsp_rewrite(range, "farspan_upc_at(0, 0)");
    } else {
        fsp_lower_value(expression);
        if (is_pointer_to_shared(type) && points_to_shared(expression) &&
            fsp_conversion_resets_phase(type, value_type(expression)))
            fsp_rewrite(range, "farspan_upc_member((@), 0)", range);
    }
}

void fsp_lower_condition(const struct expression *expression)
{
    if (!expression)
        return;
    fsp_lower_value(expression);
    if (points_to_shared(expression))
        fsp_rewrite(expression->range, "((@).address != 0)", expression->range);
}

void fsp_lower_discarded(const struct expression *expression)
{
    if (!expression || !expression->has_upc)
        return;
    const struct expression *inner = bare(expression);
    if (inner->kind == EXPRESSION_ASSIGNMENT || inner->kind == EXPRESSION_STEP) {
        fsp_lower_update(inner, true);
    } else if (inner->kind == EXPRESSION_COMMA) {
        fsp_lower_discarded(inner->left);
        fsp_lower_discarded(inner->right);
    } else {
        fsp_lower_value(expression);
    }
}

void fsp_lower_unevaluated(const struct expression *expression)
{
    const struct type *type = expression->type;
    if (type->kind == TYPE_UNKNOWN || (fsp_is_variably_modified(type) && !is_shared(type)))
        fsp_lower_value(expression);
    else if (expression->has_upc)
        fsp_rewrite(expression->range, "(*(%s *)0)", fsp_spell(type));
}

/* Keeps the variables that an operand names from looking unused when it is gone. */
static const char *mention_variables(const struct expression *operand)
{
    while (operand && operand->kind != EXPRESSION_NAME)
        operand = operand->left;
    if (!operand || !operand->is_lvalue)
        return "";
    return fsp_format(" + 0 * sizeof(__typeof__(%s) *)", operand->at->text);
}

static void lower_size(const struct expression *size)
{
    const struct type *type = size->measured;
    if (!is_shared(type) && (type->kind == TYPE_UNKNOWN || fsp_is_variably_modified(type))) {
        if (size->left)
            fsp_lower_value(size->left);
        return;
    }
    const char *element = fsp_spell(ultimate_element(type)), *result;
    if (fsp_token_is(size->at, "_Alignof"))
        result = fsp_format("__alignof__(%s)", element);
    else if (fsp_token_is(size->at, "upc_blocksizeof"))
        result = fsp_format("%ldUL", size->value);
    else if (fsp_token_is(size->at, "upc_localsizeof"))
        result = fsp_format("%ldUL * sizeof(%s)", fsp_elements_per_thread(type), element);
    else if (fsp_token_is(size->at, "upc_elemsizeof"))
        result = fsp_format("sizeof(%s)", element);
    else if (is_shared_array(type))
        result =
            fsp_format("(unsigned long)%s * sizeof(%s)", fsp_spell_element_count(type), element);
    else
        result = fsp_format("sizeof(%s)", fsp_spell(type));
    fsp_rewrite(size->range, "(%s%s)", result, mention_variables(size->left));
}

static void lower_cast(const struct expression *cast)
{
    const struct expression *operand = cast->left;
    const struct type *type = cast->type;
    if (is_pointer_to_shared(type)) {
        fsp_lower_as(type, operand);
        fsp_rewrite(cast->range, "(@)", operand->range);
    } else if (type->kind == TYPE_VOID) {
        fsp_lower_discarded(operand);
    } else {
        fsp_lower_as(type, operand);
        if (points_to_shared(operand) && type->kind == TYPE_POINTER)
            fsp_rewrite(operand->range, "farspan_upc_local(@)", operand->range);
        else if (points_to_shared(operand) && may_be_integer(type) && !is_bool(type))
            fsp_rewrite(operand->range, "(@).address", operand->range);
    }
}

/* ==, !=, <, >, <=, >= or - between pointers-to-shared, one of which may be a null constant. */
static void lower_pointer_pair(const struct expression *pair)
{
    const struct expression *left = pair->left, *right = pair->right;
    const struct type *pointer = value_type(points_to_shared(left) ? left : right);
    fsp_lower_as(left->is_constant ? pointer : &fsp_unknown, left);
    fsp_lower_as(right->is_constant ? pointer : &fsp_unknown, right);
    if (fsp_token_is(pair->at, "== !=")) {
        fsp_rewrite(pair->range, "(%sfarspan_upc_equal(@, @))",
                    fsp_token_is(pair->at, "!=") ? "!" : "", left->range, right->range);
        return;
    }
    const char *rest = fsp_token_is(pair->at, "-")
                           ? fsp_format("/ %s", fsp_spell_element_count(pointer->base))
                           : fsp_format("%s 0", pair->at->text);
    fsp_rewrite(pair->range, "(farspan_upc_subtract(@, @, %s) %s)", left->range, right->range,
                fsp_layout_arguments(pointer->base), rest);
}

static void lower_conditional(const struct expression *choice)
{
    fsp_lower_as(choice->type, choice->right);
    if (choice->left) {
        fsp_lower_condition(choice->condition);
        fsp_lower_as(choice->type, choice->left);
        return;
    }
    fsp_lower_as(choice->type, choice->condition);
    if (!is_pointer_to_shared(choice->type))
        return;
    const char *first = fsp_fresh_name("pointer");
    fsp_rewrite(choice->range,
                "(__extension__({ " POINTER_TO_SHARED " %s = @; %s.address ? %s : (@); }))", first,
                choice->condition->range, first, first, choice->right->range);
}

static void lower_call(const struct expression *call)
{
    const struct type *callee = value_type(call->left);
    const struct parameter *parameter = callee->base ? callee->base->parameters : NULL;
    fsp_lower_value(call->left);
    for (const struct expression *each = call->arguments; each; each = each->next) {
        fsp_lower_as(parameter ? parameter->type : &fsp_unknown, each);
        parameter = parameter ? parameter->next : NULL;
    }
}

static void lower_operands(const struct expression *expression,
                           void (*lower)(const struct expression *))
{
    if (expression->left)
        lower(expression->left);
    if (expression->right)
        lower(expression->right);
    for (const struct expression *each = expression->arguments; each; each = each->next)
        lower(each);
}

static void lower_binary(const struct expression *binary)
{
    if (is_pointer_to_shared(binary->type))
        lower_advance(binary);
    else if (points_to_shared(binary->left) || points_to_shared(binary->right))
        lower_pointer_pair(binary);
    else
        lower_operands(binary, fsp_lower_value);
}

/* Its own type is not shared. */
static void lower_operator(const struct expression *expression)
{
    const struct expression *left = expression->left;
    switch (expression->kind) {
    case EXPRESSION_THREADS:
        fsp_rewrite(expression->range, "(+" THREADS_IN_C ")");
        break;
    case EXPRESSION_MYTHREAD:
        fsp_rewrite(expression->range, "(+" MYTHREAD_IN_C ")");
        break;
    case EXPRESSION_CHOICE:
        fsp_lower_value(left);
        fsp_rewrite(expression->range, "(@)", left->range);
        break;
    case EXPRESSION_QUESTION:
        fsp_rewrite(expression->range, expression->value ? "1" : "0");
        break;
    case EXPRESSION_CALL:
        lower_call(expression);
        break;
    case EXPRESSION_ADDRESS:
        (is_shared(left->type) ? fsp_lower_address : fsp_lower_value)(left);
        if (is_shared(left->type))
            fsp_rewrite(expression->range, "@", left->range);
        break;
    case EXPRESSION_UNARY:
    case EXPRESSION_LOGICAL:
        lower_operands(expression, fsp_lower_condition);
        break;
    case EXPRESSION_SIZE:
        lower_size(expression);
        break;
    case EXPRESSION_CAST:
        lower_cast(expression);
        break;
    case EXPRESSION_BINARY:
        lower_binary(expression);
        break;
    case EXPRESSION_CONDITIONAL:
        lower_conditional(expression);
        break;
    case EXPRESSION_STEP:
    case EXPRESSION_ASSIGNMENT:
        fsp_lower_update(expression, false);
        break;
    case EXPRESSION_COMMA:
        fsp_lower_discarded(left);
        fsp_lower_value(expression->right);
        break;
    default:
        lower_operands(expression, fsp_lower_value);
    }
}

void fsp_lower_value(const struct expression *expression)
{
    if (!expression->has_upc)
        return;
    if (expression->kind == EXPRESSION_BINARY && expression->at->shortcut)
        fsp_rewrite(expression->range, "%s", expression->at->shortcut);
    else if (is_shared_array(expression->type))
        fsp_lower_address(expression);
    else if (is_shared(expression->type))
        fsp_lower_read(expression);
    else
        lower_operator(expression);
}

const char *fsp_lowered_text(void (*lower)(const struct expression *),
                             const struct expression *expression)
{
    const struct edit *edits = fsp_set_edits_aside(expression->range);
    lower(expression);
    const char *text = fsp_format("(%s)", fsp_text_of(expression->range));
    fsp_restore_edits(expression->range, edits);
    return text;
}
