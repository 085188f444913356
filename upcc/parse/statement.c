/* Statements. */
#include <string.h>

#include "upcc/arena.h"
#include "upcc/diagnostics.h"
#include "upcc/dialect.h"
#include "upcc/lex/openmp.h"
#include "upcc/lower/edit.h"
#include "upcc/lower/forall.h"
#include "upcc/lower/lower.h"
#include "upcc/parse/parser.h"
#include "upcc/sema/spell.h"

enum {
    LONG_BLOCK = 1000 /* tokens */
};

/* ( expression ) */
static struct expression *parse_in_parentheses(void)
{
    fsp_expect("(");
    struct expression *expression = fsp_parse_expression();
    fsp_expect(")");
    return expression;
}

/* [expression] closer */
static struct expression *parse_optional(const char *closer)
{
    struct expression *expression = fsp_sees(closer) ? NULL : fsp_parse_expression();
    fsp_expect(closer);
    return expression;
}

/* if ( expression ) statement [else statement]. A chain of `else if` is not nesting. */
static void parse_if(const struct token *keyword)
{
    const struct expression *only = NULL;
    struct token *governed = NULL;
    bool has_else;
    do {
        const struct expression *condition = parse_in_parentheses();
        fsp_lower_condition(condition);
        only = governed ? NULL : condition;
        governed = governed ? governed : fsp_next;
        fsp_parse_statement();
    } while ((has_else = fsp_accept("else")) && fsp_accept("if"));
    if (has_else)
        fsp_parse_statement();
    fsp_note_statement((struct statement){
        .keyword = keyword, .governed = since(governed), .condition = has_else ? NULL : only});
}

/* switch ( expression ) statement */
static void parse_switch(const struct token *keyword)
{
    const struct expression *value = parse_in_parentheses();
    if (points_to_shared(value))
        fsp_error(value->range.begin, "'switch' needs an integer, not a pointer-to-shared");
    fsp_lower_value(value);
    struct token *governed = fsp_next;
    fsp_parse_statement();
    fsp_note_statement((struct statement){.keyword = keyword, .governed = since(governed)});
}

/* affinity: [expression | continue] ) */
static const struct expression *parse_affinity(void)
{
    if (fsp_accept("continue")) {
        fsp_expect(")");
        return NULL;
    }
    const struct expression *affinity = parse_optional(")");
    if (affinity && !points_to_shared(affinity) && !may_be_integer(affinity->type))
        fsp_error(affinity->range.begin,
                  "the affinity must be an integer or a pointer-to-shared, not '%s'",
                  fsp_describe(value_type(affinity)));
    return affinity;
}

/* for ( (declaration | [expression] ;) [expression] ; [expression] )
 * upc_forall ( (declaration | [expression] ;) [expression] ; [expression] ; affinity
 * while ( expression ) */
static void parse_loop_header(struct loop *loop)
{
    const bool is_forall = fsp_token_is(loop->keyword, "upc_forall");
    const bool is_while = fsp_token_is(loop->keyword, "while");
    struct token *begin = fsp_expect("(") + 1;
    if (!is_while && fsp_starts_declaration())
        loop->start_is_split = fsp_parse_declaration();
    else if (!is_while)
        fsp_lower_discarded(loop->first = parse_optional(";"));
    loop->start = since(begin);
    loop->condition = is_while ? fsp_parse_expression() : parse_optional(";");
    if (is_while)
        fsp_expect(")");
    else
        loop->step = parse_optional(is_forall ? ";" : ")");
    loop->after_step = fsp_next - 1;
    loop->affinity = is_forall ? parse_affinity() : NULL;
}

/* loop-header statement | do statement while ( expression ) ; */
void fsp_read_loop(struct loop *loop)
{
    loop->keyword = fsp_next++;
    loop->beginning = fsp_this_moment();
    loop->tests_last = fsp_token_is(loop->keyword, "do");
    if (loop->tests_last) {
        loop->start = since(fsp_next);
        loop->after_step = loop->keyword;
    } else {
        parse_loop_header(loop);
    }
    fsp_context.in_forall |= loop->affinity != NULL;
    fsp_context.in_directive |= fsp_follows_directive_for_nest(loop->keyword);
    struct token *begin = fsp_next;
    fsp_parse_statement();
    loop->body = since(begin);
    if (loop->tests_last) {
        fsp_expect("while");
        loop->condition = parse_in_parentheses();
        fsp_expect(";");
    }
    loop->end = fsp_next;
    loop->guard = fsp_guard_of(loop);
}

static void parse_loop(void)
{
    const struct context outer = fsp_context;
    struct loop *loop =
        NEW(struct loop, .is_nested = outer.in_forall,
            .is_for_directive = outer.in_directive || fsp_follows_directive(fsp_next));
    fsp_scope_enter();
    fsp_read_loop(loop);
    const bool runs_once = loop->tests_last && fsp_is_null_pointer_constant(loop->condition);
    if (runs_once)
        fsp_lower_condition(loop->condition);
    else if (!fsp_has_errors()) /* it may parse the body again */
        fsp_lower_loop(loop);
    fsp_next = loop->end;
    if (!runs_once || fsp_range_has(loop->body, "break continue"))
        fsp_note_statement((struct statement){
            .keyword = loop->keyword, .governed = since(loop->start.end), .loop = loop});
    fsp_context = outer;
    fsp_scope_leave();
}

/* return [expression] ; */
static void parse_return(void)
{
    const struct expression *value = parse_optional(";");
    const struct type *result = fsp_context.result ? fsp_context.result : &fsp_unknown;
    if (!value && result->kind > TYPE_VOID && !fsp_dialect.is_c90)
        fsp_error(fsp_next - 1, "'return' needs a value of type '%s'", fsp_describe(result));
    if (!value)
        return;
    if (result->kind != TYPE_VOID)
        fsp_check_conversion(result, value);
    fsp_lower_as(result, value);
}

/* (upc_notify | upc_wait | upc_barrier) [expression] ; */
static void parse_barrier(struct token *keyword)
{
    const struct expression *value = parse_optional(";");
    const char *call =
        fsp_format("farspan_%s(%s \":%d\"", keyword->text, keyword->file->quoted, keyword->line);
    if (!value) {
        fsp_rewrite(since(keyword), "%s, 0, 0);", call);
        return;
    }
    if (!is_arithmetic(value->type) && value->type->kind != TYPE_UNKNOWN)
        fsp_error(value->range.begin,
                  "the value of %s must be assignable to an int, and '%s' is not", keyword->text,
                  fsp_describe(value_type(value)));
    fsp_lower_value(value);
    fsp_rewrite(since(keyword), "%s, 1, (@));", call, value->range);
}

/* asm {volatile | inline | goto} ( string {: [operand {, operand}]} ) ;
 * operand: [[ name ]] string [( expression )] | label */
static void parse_asm(void)
{
    while (fsp_accept("volatile inline goto"))
        continue;
    fsp_expect("(");
    while (!fsp_accept(")")) {
        if (fsp_sees("("))
            fsp_lower_value(parse_in_parentheses());
        else if (fsp_next->kind == TOKEN_END || fsp_sees(";"))
            fsp_expected("')'");
        else
            fsp_next++;
    }
    fsp_expect(";");
}

/* label: (name | default | case constant-expression [... constant-expression]) : [attributes] */
static bool parse_label(void)
{
    if (fsp_accept("case")) {
        fsp_parse_constant();
        if (fsp_accept("..."))
            fsp_parse_constant();
    } else if (fsp_next->kind == TOKEN_IDENTIFIER && fsp_token_is(fsp_next + 1, ":")) {
        fsp_next++->is_label = true;
    } else if (!fsp_accept("default")) {
        return false;
    }
    fsp_expect(":");
    return true;
}

/* goto (name | * expression) ; */
static void parse_goto(void)
{
    if (fsp_accept("*"))
        fsp_lower_value(fsp_parse_expression());
    else
        fsp_expect_identifier();
    fsp_expect(";");
}

static bool parse_keyword_statement(void)
{
    struct token *keyword = fsp_next;
    const bool was_in_long_block = fsp_context.in_long_block;
    fsp_context.in_long_block &= fsp_context.in_fallback || !fsp_sees("while do for upc_forall");
    if (fsp_accept("if")) {
        parse_if(keyword);
    } else if (fsp_accept("switch")) {
        parse_switch(keyword);
    } else if (fsp_sees("while do for upc_forall")) {
        parse_loop();
    } else if (fsp_accept("goto")) {
        parse_goto();
    } else if (fsp_accept("break continue")) {
        fsp_expect(";");
    } else if (fsp_accept("return")) {
        parse_return();
    } else if (fsp_accept("upc_notify upc_wait upc_barrier")) {
        parse_barrier(keyword);
    } else if (fsp_accept("upc_fence")) {
        fsp_expect(";");
        fsp_rewrite(since(keyword), "farspan_upc_fence();");
    } else if (fsp_accept("asm")) {
        parse_asm();
    }
    fsp_context.in_long_block = was_in_long_block;
    return fsp_next > keyword;
}

/* The C compiler would take this thread's part of a shared object for the whole. */
static void check_openmp_clauses(const struct token *token)
{
    const char *at = token->openmp;
    for (const char *word; at && (word = fsp_next_openmp_word(&at));) {
        const struct symbol *symbol = fsp_intern(word, strlen(word))->symbol;
        if (strcmp(word, "shared") == 0)
            at += strcspn(at, ")\n");
        else if (symbol && symbol->kind == SYMBOL_OBJECT && is_shared(symbol->type))
            fsp_warning(token,
                        "OpenMP sees only this thread's part of the shared '%s'; use a private "
                        "copy in the clause",
                        word);
    }
}

/* statement: {label} (compound-statement | keyword-statement | [expression] ;) */
void fsp_parse_statement(void)
{
    NESTED_RULE;
    check_openmp_clauses(fsp_next);
    while (parse_label() || fsp_parse_attributes(&(struct attributes){0}))
        continue;
    if (fsp_sees("{"))
        fsp_parse_block(false);
    else if (!parse_keyword_statement())
        fsp_lower_discarded(parse_optional(";"));
}

/* The last statement of a statement expression gives its value, so it is read here. */
static const struct type *parse_valued_statement(void)
{
    if (fsp_sees("{ ;")) {
        fsp_parse_statement();
        return &fsp_void;
    }
    if (parse_keyword_statement())
        return &fsp_void;
    const struct expression *value = parse_optional(";");
    fsp_lower_value(value);
    return value_type(value);
}

/* label | __label__ names ; | declaration. Returns whether one came next. */
static bool parse_other_than_statement(void)
{
    if (fsp_accept("__label__")) {
        do
            fsp_expect_identifier();
        while (fsp_accept(","));
        fsp_expect(";");
        return true;
    }
    if (parse_label() || (fsp_sees("[") && fsp_parse_attributes(&(struct attributes){0})))
        return true;
    if (!fsp_starts_declaration())
        return false;
    fsp_parse_declaration();
    return true;
}

static void parse_block_item(void)
{
    if (!parse_other_than_statement())
        fsp_parse_statement();
}

static bool is_long_block(const struct token *open)
{
    long depth = 0;
    for (const struct token *token = open; token - open < LONG_BLOCK; token++) {
        depth += fsp_token_is(token, "{") - fsp_token_is(token, "}");
        if (depth == 0 || token->kind == TOKEN_END)
            return false;
    }
    return true;
}

/* compound-statement: { {label | __label__ names ; | declaration | statement} } */
const struct type *fsp_parse_block(bool wants_value)
{
    const struct type *type = &fsp_void;
    const struct token *open = fsp_expect("{");
    const bool was_in_long_block = fsp_context.in_long_block;
    fsp_context.in_long_block |= is_long_block(open);
    fsp_scope_enter();
    while (!fsp_accept("}")) {
        if (fsp_next->kind == TOKEN_END)
            fsp_error(open, "this '{' is never closed");
        if (wants_value) /* an error here is one of the statement around it */
            type = parse_other_than_statement() ? &fsp_void : parse_valued_statement();
        else
            fsp_parse_item(parse_block_item);
    }
    fsp_scope_leave();
    fsp_context.in_long_block = was_in_long_block;
    return type;
}
