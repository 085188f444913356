/* Declarations and function definitions, with the constraints on shared objects (UPC 1.3, 6.5.2).
 */
#include <string.h>

#include "upcc/arena.h"
#include "upcc/diagnostics.h"
#include "upcc/dialect.h"
#include "upcc/loops/accessor.h"
#include "upcc/loops/effects.h"
#include "upcc/lower/edit.h"
#include "upcc/lower/lower.h"
#include "upcc/parse/parser.h"
#include "upcc/sema/layout.h"
#include "upcc/sema/spell.h"

static bool has_storage(const struct specifiers *specifiers, const char *classes)
{
    return specifiers->storage && fsp_token_is(specifiers->storage, classes);
}

static bool is_static(const struct specifiers *specifiers)
{
    return fsp_at_file_scope() || has_storage(specifiers, "static extern");
}

static void check_shared_object(const struct specifiers *specifiers,
                                const struct declarator *declarator)
{
    const struct token *name = declarator->name;
    const struct type *type = declarator->type;
    const struct extent count = fsp_element_count(type);
    if (!is_static(specifiers) || specifiers->is_thread_local)
        fsp_error(name, "'%s' cannot be shared, because its storage is %s", name->text,
                  specifiers->is_thread_local ? "thread-local" : "automatic; make it static");
    if (count.kind == EXTENT_VARIABLE)
        fsp_error(name, "the shared array '%s' cannot have a variable length", name->text);
    if (type->kind == TYPE_ARRAY && count.kind == EXTENT_FIXED && !fsp_dialect.static_threads &&
        qualifiers_of(type).block != BLOCK_INDEFINITE)
        fsp_error(name,
                  "the shared array '%s' needs THREADS in one dimension, or the block size [], or "
                  "a fixed number of threads (-T)",
                  name->text);
    if (type->kind == TYPE_VOID && !has_storage(specifiers, "extern"))
        fsp_error(name, "'%s' cannot have the type '%s'", name->text, fsp_describe(type));
}

/* Takes from an earlier declaration what this one leaves out. */
static const struct type *composite(const struct type *type, const struct type *earlier)
{
    if (type->kind == TYPE_ARRAY && type->extent->kind == EXTENT_MISSING)
        return earlier->kind == TYPE_ARRAY ? earlier : type;
    if (type->kind == TYPE_FUNCTION && !type->has_prototype)
        return earlier->kind == TYPE_FUNCTION ? earlier : type;
    return type;
}

static const struct symbol *earlier_declaration(const struct specifiers *specifiers,
                                                const struct declarator *declarator)
{
    const struct symbol *symbol = declarator->name->name->symbol;
    if (fsp_is_in_this_scope(symbol))
        return symbol;
    if (!has_storage(specifiers, "extern") && declarator->type->kind != TYPE_FUNCTION)
        return NULL;
    while (symbol && symbol->shadowed)
        symbol = symbol->shadowed;
    return symbol && symbol->kind == SYMBOL_OBJECT && symbol->has_linkage ? symbol : NULL;
}

static struct symbol *declare(const struct specifiers *specifiers, struct declarator *declarator)
{
    const struct token *name = declarator->name;
    const struct symbol *earlier = earlier_declaration(specifiers, declarator);
    const struct type *type = declarator->type;
    const bool is_typedef = has_storage(specifiers, "typedef");
    if (earlier && (type->has_upc || earlier->type->has_upc) &&
        !fsp_compatible(type, earlier->type))
        fsp_error(name, "'%s' is declared as '%s' here, but as '%s' before", name->text,
                  fsp_describe(type), fsp_describe(earlier->type));
    if (earlier)
        type = declarator->type = composite(type, earlier->type);
    if (is_typedef && declarator->attributes.alignment) {
        struct type *aligned = memcpy(fsp_arena_allocate(sizeof *type), type, sizeof *type);
        aligned->alignment = declarator->attributes.alignment;
        type = aligned;
    }
    struct symbol *symbol = fsp_declare(is_typedef ? SYMBOL_TYPEDEF : SYMBOL_OBJECT, name, type);
    symbol->has_linkage = fsp_at_file_scope() || has_storage(specifiers, "extern");
    symbol->function = is_static(specifiers) ? NULL : fsp_context.body.begin;
    symbol->is_register = has_storage(specifiers, "register");
    symbol->is_initialized = fsp_is_in_this_scope(earlier) && earlier->is_initialized;
    if (!is_typedef && type->kind == TYPE_FUNCTION)
        fsp_note_function(specifiers, declarator, symbol);
    return symbol;
}

/* One that gives the object its type, or makes it an integer constant. */
static void parse_lone_initializer(const struct specifiers *specifiers, struct symbol *symbol)
{
    const struct expression *value = fsp_parse_assignment();
    fsp_lower_value(value);
    if (specifiers->is_inferred)
        symbol->type = value_type(value);
    symbol->has_value = specifiers->is_constexpr && is_integer_constant(value);
    symbol->value = value->value;
}

/* init-declarator: declarator [= initializer] */
static void finish_declarator(const struct specifiers *specifiers, struct declarator *declarator)
{
    /* Macros such as max(a, b) keep an operand's value in `typeof(a) copy`. */
    if (specifiers->copies_sharing && declarator->type == specifiers->type &&
        declarator->type->kind != TYPE_ARRAY && !is_static(specifiers) &&
        !has_storage(specifiers, "typedef"))
        declarator->type = fsp_without(declarator->type, SHARED);
    struct symbol *symbol = declare(specifiers, declarator);
    const bool is_object = symbol->kind == SYMBOL_OBJECT;
    struct initializer initializer = {0};
    if (is_object && is_shared(symbol->type))
        check_shared_object(specifiers, declarator);
    if (is_object && fsp_accept("=")) {
        if (symbol->is_initialized)
            fsp_error(declarator->name, "'%s' is defined twice", declarator->name->text);
        symbol->is_initialized = true;
        const struct token *first = fsp_next;
        if (specifiers->is_inferred || (specifiers->is_constexpr && !is_shared(symbol->type) &&
                                        symbol->type->kind == TYPE_INTEGER && !fsp_sees("{"))) {
            parse_lone_initializer(specifiers, symbol);
        } else {
            initializer = fsp_parse_initializer(symbol->type, is_static(specifiers));
            symbol->type = declarator->type = fsp_resolve_star(declarator->name, initializer.type);
        }
        const struct expression *value = fsp_newest_expression();
        if (value && value->range.begin == first && value->range.end == fsp_next)
            symbol->initializer = value;
        if (is_shared(symbol->type)) /* the initializer may have given it a length */
            check_shared_object(specifiers, declarator);
    }
    declarator->end = fsp_next;
    if (is_shared_array(declarator->type) || (is_object && is_static(specifiers)))
        fsp_lower_static(specifiers, declarator, &initializer);
}

/* specifiers declarator {, declarator} ; between an old-style parameter list and the body */
static void parse_parameter_declaration(void)
{
    const struct specifiers specifiers = fsp_parse_specifiers();
    struct declarator *first, **last = &first;
    do {
        *last = fsp_parse_declarator(&specifiers, DECLARES_OBJECT);
        fsp_adjust_parameter(*last);
        fsp_declare(SYMBOL_OBJECT, (*last)->name, (*last)->type)->is_register =
            has_storage(&specifiers, "register");
        last = &(*last)->next;
    } while (fsp_accept(","));
    fsp_expect(";");
    fsp_lower_declaration(&specifiers, first);
}

/* function-definition: specifiers declarator {parameter-declaration} compound-statement */
static void parse_function_definition(const struct specifiers *specifiers,
                                      struct declarator *declarator)
{
    const struct context outer = fsp_context;
    const struct expression *oldest = fsp_newest_expression();
    struct symbol *function = declare(specifiers, declarator);
    fsp_lower_declaration(specifiers, declarator);
    fsp_scope_reenter(declarator->parameters);
    while (fsp_starts_specifiers(fsp_next))
        parse_parameter_declaration();
    if (!fsp_sees("{"))
        fsp_expected("'{'");
    fsp_context = (struct context){.body = {fsp_next, fsp_closer_of(fsp_next)},
                                   .result = declarator->type->base};
    for (struct symbol *symbol = fsp_scope_symbols(); symbol; symbol = symbol->next)
        symbol->function = fsp_next;
    fsp_insert_after(fsp_next, fsp_capture_lengths(declarator));
    fsp_parse_block(false);
    function->is_simple =
        !outer.body.begin && fsp_is_simple_function(since(specifiers->range.begin), oldest);
    if (!outer.body.begin && !fsp_has_errors())
        function->accessor = fsp_accessor_for(function, since(specifiers->range.begin), oldest);
    fsp_scope_leave();
    fsp_context = outer;
}

static bool starts_function_body(const struct declarator *declarator)
{
    return declarator->parameters &&
           (fsp_sees("{") || (!declarator->type->has_prototype && fsp_starts_specifiers(fsp_next)));
}

/* _Static_assert ( constant-expression [, string] ) ; */
void fsp_parse_static_assertion(void)
{
    fsp_next++;
    fsp_expect("(");
    fsp_parse_constant();
    if (fsp_accept(","))
        fsp_parse_primary();
    fsp_expect(")");
    fsp_expect(";");
}

bool fsp_starts_declaration(void)
{
    const struct token *token = fsp_next;
    while (fsp_token_is(token, "__extension__"))
        token++;
    if (token->kind == TOKEN_IDENTIFIER && token[1].kind == TOKEN_IDENTIFIER)
        return true; /* if the first is no type, the error will say so */
    if (token->kind == TOKEN_IDENTIFIER && fsp_token_is(token + 1, ":"))
        return false;
    return fsp_starts_specifiers(token) || fsp_token_is(token, "_Static_assert");
}

/* declaration: specifiers [init-declarator {, init-declarator}] ; | function-definition
 *     | static-assertion */
bool fsp_parse_declaration(void)
{
    NESTED_RULE;
    while (fsp_accept("__extension__"))
        continue;
    if (fsp_sees("_Static_assert")) {
        fsp_parse_static_assertion();
        return false;
    }
    const struct specifiers specifiers = fsp_parse_specifiers();
    if (fsp_accept(";"))
        return false;
    struct declarator *first = fsp_parse_declarator(&specifiers, DECLARES_OBJECT), *last = first;
    if (starts_function_body(first)) {
        parse_function_definition(&specifiers, first);
        return false;
    }
    const char *lengths = "";
    for (;; last = last->next = fsp_parse_declarator(&specifiers, DECLARES_OBJECT)) {
        if (last->variable_lengths && !last->parameters && fsp_at_file_scope())
            fsp_error(last->name, "outside a function, a shared array's length must be constant");
        if (last->variable_lengths && !last->parameters)
            lengths = fsp_format("%s%s", lengths, fsp_capture_lengths(last));
        finish_declarator(&specifiers, last);
        if (!fsp_accept(","))
            break;
    }
    fsp_expect(";");
    const bool is_split = fsp_lower_declaration(&specifiers, first);
    fsp_insert_before(specifiers.range.begin, lengths);
    return is_split || *lengths;
}

/* external-declaration: declaration | asm ( string ) ; */
static void parse_external_declaration(void)
{
    if (fsp_sees("asm") && fsp_token_is(++fsp_next, "("))
        fsp_skip_brackets();
    else if (fsp_starts_declaration() || fsp_next->kind == TOKEN_IDENTIFIER ||
             fsp_sees("* ( [ ; __extension__"))
        fsp_parse_declaration();
    else
        fsp_expected("a declaration");
}

/* translation-unit: {external-declaration} */
void fsp_parse_translation_unit(struct range tokens)
{
    fsp_scope_start();
    for (fsp_next = tokens.begin; fsp_next < tokens.end;)
        fsp_parse_item(parse_external_declaration);
    fsp_lower_inline_functions();
}
