/* Lowers reads and writes of shared data, and updates of pointers-to-shared. Each becomes a
 * statement expression, unless it has a view or is known to be this thread's: then it is plain C.
 */
#include <limits.h>

#include "upcc/arena.h"
#include "upcc/diagnostics.h"
#include "upcc/lower/edit.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/layout.h"
#include "upcc/sema/spell.h"

enum {
    LARGE_RECORD = 256 /* bytes; a larger one is copied without a stop on the stack */
};

/* The C that reaches an lvalue, given that `range` has been lowered to its address. */
struct access {
    struct range range;
    const char *before, *after; /* around `range`: declarations */
    const char *value;          /* a C lvalue that holds the value between reading and writing */
    const char *read, *write;
};

long fsp_units_per_block(const struct type *type)
{
    const struct extent count = fsp_element_count(type);
    const long block = qualifiers_of(type).block;
    if (count.kind != EXTENT_FIXED || count.length <= 0 || block % count.length != 0)
        return 0;
    return block / count.length;
}

/* a[MYTHREAD], where each block is one element or row. */
static bool is_own_element(const struct expression *lvalue)
{
    return lvalue->kind == EXPRESSION_SUBSCRIPT && bare(lvalue->left)->kind == EXPRESSION_NAME &&
           is_shared_array(lvalue->left->type) &&
           bare(lvalue->right)->kind == EXPRESSION_MYTHREAD &&
           fsp_units_per_block(lvalue->type) == 1;
}

/* The shared lvalue that this one is a member or an element of, or null. */
static const struct expression *enclosing(const struct expression *lvalue)
{
    const bool is_inside =
        lvalue->kind == EXPRESSION_PARENTHESES || lvalue->kind == EXPRESSION_PART ||
        (lvalue->kind == EXPRESSION_MEMBER && fsp_token_is(lvalue->at, ".")) ||
        (lvalue->kind == EXPRESSION_SUBSCRIPT && is_shared_array(lvalue->left->type));
    return is_inside ? lvalue->left : NULL;
}

static const struct view *view_of(const struct expression *lvalue)
{
    return bare(lvalue)->at->view;
}

bool fsp_is_plain_access(const struct expression *lvalue)
{
    if (view_of(lvalue))
        return !view_of(lvalue)->is_open;
    if (is_strict(lvalue))
        return false;
    for (; lvalue; lvalue = enclosing(lvalue))
        if (is_own_element(lvalue))
            return true;
    return false;
}

static const struct expression *part_at(const struct expression *whole, struct range range)
{
    while (whole->range.begin != range.begin || whole->range.end != range.end)
        whole =
            whole->right && whole->right->range.begin <= range.begin ? whole->right : whole->left;
    return whole;
}

static const char *index_in_view(const struct expression *lvalue)
{
    const char *index = view_of(lvalue)->index;
    for (const struct view_term *term = view_of(lvalue)->terms; term; term = term->next) {
        (term->factor ? fsp_lower_value : fsp_lower_discarded)(part_at(lvalue, term->range));
        const char *text = fsp_text_of(term->range);
        index = term->factor ? fsp_format("%s + (%s) * ((long)(%s) - %s)", index, term->factor,
                                          text, term->low)
                             : fsp_format("%s + ((void)(%s), 0)", index, text);
    }
    return index;
}

/* An element of this thread is volatile, since a loop may wait for another thread to change it. */
static void lower_plain(const struct expression *lvalue)
{
    const struct view *view = view_of(lvalue);
    const struct expression *part = lvalue;
    for (; view ? part->at != view->element : !is_own_element(part); part = enclosing(part))
        if (part->kind == EXPRESSION_SUBSCRIPT)
            fsp_lower_value(part->right);
    if (!view)
        fsp_rewrite(part->range, "(*(volatile %s *)%s)", fsp_spell(part->type),
                    bare(part->left)->at->text);
    else if (view->is_arrow)
        fsp_rewrite(part->left->range, "(%s + (%s))", view->pointer, index_in_view(lvalue));
    else
        fsp_rewrite(part->range, "%s[%s]", view->pointer, index_in_view(lvalue));
}

/* Lowers it to a C lvalue, if it is private or its access is plain. */
static bool lower_to_plain_lvalue(const struct expression *lvalue)
{
    if (!is_shared(lvalue->type))
        fsp_lower_value(lvalue);
    else if (fsp_is_plain_access(lvalue))
        lower_plain(lvalue);
    else
        return false;
    return true;
}

/* Through a view that the strip may not have. */
static struct access optional_access(const struct expression *lvalue)
{
    const struct view *view = view_of(lvalue);
    const char *index = fsp_fresh_name("index"), *copy = fsp_fresh_name("value");
    const char *here = fsp_format("(char *)(%s + %s) + %ld", view->pointer, index, view->offset);
    const char *there = fsp_format("farspan_upc_member(farspan_upc_add(%s, %s + %s, %s), %ld)",
                                   view->base, view->first, index, view->layout, view->offset);
    const char *has_it = view->is_open, *note = "", *load = "", *store = "";
    if (view->last) {
        has_it = fsp_format("%s && (unsigned long)%s <= %s", has_it, index, view->last);
        note = fsp_format("farspan_upc_note_reach(&%s, %s);", view->reach, index);
    }
    if (view->spread) {
        load = fsp_format("if (%s.bases) __builtin_memcpy((void *)&%s, "
                          "farspan_upc_spread(&%s, %s, sizeof %s, 0), sizeof %s); else",
                          view->spread, copy, view->spread, there, copy, copy);
        store = fsp_format("if (%s.bases) __builtin_memcpy("
                           "farspan_upc_spread(&%s, %s, sizeof %s, 1), &%s, sizeof %s); else",
                           view->spread, view->spread, there, copy, copy, copy);
    }
    fsp_rewrite(lvalue->range, "%s", index_in_view(lvalue));
    return (struct access){
        .range = lvalue->range,
        .before = fsp_format("const long %s = ", index),
        .after = fsp_format("; %s %s;", fsp_spell(fsp_unqualified(lvalue->type)), copy),
        .value = copy,
        .read = fsp_format("if (%s) __builtin_memcpy((void *)&%s, %s, sizeof %s); "
                           "else { %s %s farspan_upc_read((void *)&%s, %s, sizeof %s); }",
                           has_it, copy, here, copy, note, load, copy, there, copy),
        .write = fsp_format("if (%s) __builtin_memcpy(%s, &%s, sizeof %s); "
                            "else %s farspan_upc_write(%s, &%s, sizeof %s);",
                            has_it, here, copy, copy, store, there, copy, copy),
    };
}

/* To a pointer-to-shared, which may be a member of a packed structure. */
static struct access plain_access(const struct expression *lvalue)
{
    const char *pointer = fsp_fresh_name("pointer");
    const char *qualifier = lvalue->type->qualifiers.flags & VOLATILE ? "volatile" : "";
    return (struct access){.range = lvalue->range,
                           .before = fsp_format("%s farspan_upc_packed_pointer *%s = (%s void *)&(",
                                                qualifier, pointer, qualifier),
                           .after = ");",
                           .value = fsp_format("(*%s)", pointer),
                           .read = "",
                           .write = ""};
}

/* Only the bytes that hold a bit-field travel, to and from their place in a private record. */
static struct access shared_access(const struct expression *lvalue)
{
    if (view_of(lvalue))
        return optional_access(lvalue);
    const struct member *field = is_bit_field(lvalue) ? bare(lvalue)->member : NULL;
    const struct expression *whole = field ? bare(lvalue)->left : lvalue;
    const bool is_arrow = field && fsp_token_is(bare(lvalue)->at, "->");
    const struct type *type = is_arrow ? value_type(whole)->base : whole->type;
    if (!fsp_is_complete(type))
        fsp_error(lvalue->at, "cannot access an object of the incomplete type '%s'",
                  fsp_describe(type));
    if (field && fsp_size_of(type) < 0)
        fsp_error(lvalue->at, "upcc cannot work out where this bit-field lies");
    (is_arrow ? fsp_lower_value : fsp_lower_address)(whole);

    const char *pointer = fsp_fresh_name("pointer"), *copy = fsp_fresh_name("value");
    const char *there = pointer, *here = fsp_format("(void *)&%s", copy);
    const char *size = fsp_format("sizeof %s", copy);
    if (field) {
        const long first = field->bit_offset / CHAR_BIT;
        there = fsp_format("farspan_upc_member(%s, %ld)", pointer, first);
        here = fsp_format("(char *)&%s + %ld", copy, first);
        size = fsp_format("%ld", (field->bit_offset + field->width - 1) / CHAR_BIT + 1 - first);
    }
    const bool strict = is_strict(lvalue);
    struct access access = {
        .range = whole->range,
        .before = fsp_format("const " POINTER_TO_SHARED " %s = ", pointer),
        .after = fsp_format("; %s %s;", fsp_spell(fsp_unqualified(type)), copy),
        .value = field ? fsp_format("%s.%s", copy, field->name->text) : copy,
        .read = fsp_format("farspan_upc_%s(%s, %s, %s);", strict ? "get_strict" : "read", here,
                           there, size),
        .write = fsp_format("farspan_upc_%s(%s, %s, %s);", strict ? "put_strict" : "write", there,
                            here, size),
    };
    const long bytes = fsp_size_of(type);
    if (fsp_context.in_long_block && !strict && !field &&
        (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8)) {
        access.read = fsp_format("farspan_upc_read%ld(%s, %s);", bytes, here, there);
        access.write = fsp_format("farspan_upc_write%ld(%s, %s);", bytes, there, here);
    }
    return access;
}

/* A bit-field's value must leave the statement expression promoted. */
static const char *result_of(const struct expression *lvalue, const char *value)
{
    return is_bit_field(lvalue) ? fsp_format("+%s", value) : value;
}

/* As in `void f(double a[N][N])`, where C allows no statement expression. */
static void lower_read_outside_a_body(const struct expression *lvalue)
{
    const struct type *type = fsp_unqualified(lvalue->type);
    if (type->kind != TYPE_INTEGER || type->size > fsp_long.size || is_bit_field(lvalue))
        fsp_error(lvalue->at, "this shared object can be read only in a function's body");
    fsp_lower_address(lvalue);
    fsp_rewrite(lvalue->range, "((%s)farspan_upc_read_integer(@, sizeof(%s)))", fsp_spell(type),
                lvalue->range, fsp_spell(type));
}

void fsp_lower_read(const struct expression *lvalue)
{
    if (lvalue->type->kind == TYPE_VOID) {
        fsp_lower_address(lvalue);
        fsp_rewrite(lvalue->range, "((void)@)", lvalue->range);
    } else if (!fsp_context.body.begin) {
        lower_read_outside_a_body(lvalue);
    } else if (!lower_to_plain_lvalue(lvalue)) {
        const struct access access = shared_access(lvalue);
        fsp_rewrite(lvalue->range, "(__extension__({ %s@%s %s %s; }))", access.before, access.range,
                    access.after, access.read, result_of(lvalue, access.value));
    }
}

/* An assignment of a large record from an lvalue, whose value is not used. */
static bool lower_large_copy(const struct expression *target, const struct expression *source,
                             struct range range)
{
    const bool to_shared = is_shared(target->type) && !fsp_is_plain_access(target);
    const bool from_shared = is_shared(source->type) && !fsp_is_plain_access(source);
    if (!target->type->record || source->type->record != target->type->record ||
        !source->is_lvalue || fsp_size_of(target->type) <= LARGE_RECORD ||
        (!to_shared && !from_shared) || is_strict(target) || is_strict(source))
        return false;
    if (!lower_to_plain_lvalue(target))
        fsp_lower_address(target);
    if (!lower_to_plain_lvalue(source))
        fsp_lower_address(source);
    fsp_rewrite(range, "farspan_upc_%s(%s(@), %s(@), sizeof(%s))",
                !to_shared    ? "get"
                : from_shared ? "copy"
                              : "put",
                to_shared ? "" : "(void *)&", target->range, from_shared ? "" : "(void *)&",
                source->range, fsp_spell(target->type));
    return true;
}

static bool may_hold_compound_literal(struct range range)
{
    for (const struct token *token = range.begin + 1; token < range.end; token++)
        if (fsp_token_is(token, "{") && fsp_token_is(token - 1, ")"))
            return true;
    return false;
}

/* An assignment whose value may point into a compound literal. That literal would not outlive a
 * statement expression. */
static bool lower_lasting_store(const struct expression *assignment, bool is_discarded)
{
    const struct expression *target = assignment->left, *source = assignment->right;
    const struct type *type = assignment->type;
    if (!is_shared(target->type) || fsp_is_plain_access(target) ||
        !may_hold_compound_literal(source->range) ||
        (type->kind != TYPE_POINTER && (!type->record || source->type->record != type->record)))
        return false;
    const char *name = fsp_spell(type);
    fsp_lower_address(target);
    fsp_lower_as(type, source);
    fsp_rewrite(assignment->range, "(%sfarspan_upc_store(@, (%s[1]){@}, sizeof(%s), %s))",
                is_discarded ? "(void)" : fsp_format("*(%s *)", name), target->range, name,
                source->range, name, is_strict(target) ? "1" : "0");
    return true;
}

/* The statement that changes `value` by `operand`, as the update's operator says. */
static const char *change(const struct expression *update, const char *value, const char *operand)
{
    const char *sign = update->at->text;
    if (!is_pointer_to_shared(update->type) || fsp_token_is(update->at, "="))
        return fsp_format("%s %s %s;", value, sign, update->right ? operand : "");
    const struct type *referent = update->type->base;
    return fsp_format("%s = farspan_upc_add(%s, %c(long)%s%s, %s);", value, value, *sign, operand,
                      fsp_times_elements(referent), fsp_layout_arguments(referent));
}

/* These two take the C for the new value, or null if nobody uses a value. */

static void lower_step(const struct expression *step, struct access access, const char *result)
{
    const char *declare = "", *keep = "";
    if (result && step->at != step->range.begin) {
        const char *old = fsp_fresh_name("old");
        declare = fsp_format("__typeof__(%s) %s;", result, old);
        keep = fsp_format("%s = %s;", old, result);
        result = old;
    }
    fsp_rewrite(step->range, "(__extension__({ %s@%s %s %s %s %s %s %s; }))", access.before,
                access.range, access.after, declare, access.read, keep,
                change(step, access.value, "1"), access.write, result ? result : "(void)0");
}

static void lower_assignment(const struct expression *assignment, struct access access,
                             const char *result)
{
    const struct expression *target = assignment->left, *source = assignment->right;
    result = result ? result : "(void)0";
    if (fsp_token_is(assignment->at, "=") && !is_bit_field(target)) {
        fsp_rewrite(assignment->range, "(__extension__({ %s@%s %s = @; %s %s; }))", access.before,
                    access.range, access.after, access.value, source->range, access.write, result);
        return;
    }
    const char *operand = fsp_fresh_name("operand");
    fsp_rewrite(assignment->range, "(__extension__({ %s@%s __auto_type %s = +(@); %s %s %s %s; }))",
                access.before, access.range, access.after, operand, source->range, access.read,
                change(assignment, access.value, operand), access.write, result);
}

void fsp_lower_update(const struct expression *update, bool is_discarded)
{
    const struct expression *target = update->left, *source = update->right;
    const bool is_simple = fsp_token_is(update->at, "=");
    if (is_simple && is_discarded && lower_large_copy(target, source, update->range))
        return;
    if (is_simple && lower_lasting_store(update, is_discarded))
        return;
    if (source)
        fsp_lower_as(is_simple ? update->type : &fsp_unknown, source);
    const bool is_plain = lower_to_plain_lvalue(target);
    if (is_plain && (is_simple || !is_pointer_to_shared(update->type)))
        return;
    const struct access access = is_plain ? plain_access(target) : shared_access(target);
    (source ? lower_assignment : lower_step)(update, access,
                                             is_discarded ? NULL : result_of(target, access.value));
}
