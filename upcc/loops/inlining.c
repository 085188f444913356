/* Writes a loop's tokens anew, with the calls expanded as macros would be. In general:
 *
 *     ({ int own_i = argument; double result;
 *        switch (0) default: { ... { result = (value); break; } ... } result; })
 *
 * All that a call does not need is left out, so that an index stays an expression. The innermost
 * calls go first, and the copy is parsed again for the next. */
#include "upcc/loops/inlining.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/loops/accessor.h"
#include "upcc/loops/effects.h"
#include "upcc/lower/edit.h"
#include "upcc/parse/parser.h"
#include "upcc/sema/spell.h"

enum {
    MOST_ROUNDS = 5,
    LONGEST_COPY = 4000, /* tokens */
};

/* What stands for one of an accessor's own names. */
struct binding {
    const struct name *name;
    struct name *replacement;          /* or null */
    const struct expression *argument; /* otherwise */
    const struct type *type;
    const struct binding *next;
};

struct site {
    const struct expression *call;
    const struct site *next;
};

struct writer {
    FSP_ARRAY(struct token) tokens;
    const struct token *model; /* whose line new tokens are on */
};

static void add(struct writer *writer, struct token token)
{
    token.edit = (struct edit){0};
    token.has_own_strips = token.is_declared = false;
    FSP_APPEND(writer->tokens, token);
}

static void add_range(struct writer *writer, struct range range)
{
    for (const struct token *token = range.begin; token < range.end; token++)
        add(writer, *(writer->model = token));
}

static void add_word(struct writer *writer, enum token_kind kind, const char *text,
                     struct name *name)
{
    const struct token *model = writer->model;
    add(writer, (struct token){.kind = kind,
                               .line = model->line,
                               .text = text,
                               .name = name,
                               .start = text,
                               .length = strlen(text),
                               .file = model->file});
}

/* Keywords, punctuators and 0, with spaces between. */
static void add_text(struct writer *writer, const char *words)
{
    for (char *rest = fsp_format("%s", words), *word; (word = strsep(&rest, " "));)
        if (*word >= 'a' && *word <= 'z')
            add_word(writer, TOKEN_KEYWORD, word, fsp_intern(word, strlen(word)));
        else
            add_word(writer, *word == '0' ? TOKEN_NUMBER : TOKEN_PUNCTUATOR, word, NULL);
}

static void add_name(struct writer *writer, struct name *name)
{
    add_word(writer, TOKEN_IDENTIFIER, name->text, name);
}

/* A typedef that only the parser knows. The output has the type's spelling in its place. */
static void add_type(struct writer *writer, const struct type *type)
{
    struct name *name = NEW(struct name, .text = fsp_spell(type));
    name->symbol = NEW(struct symbol, .kind = SYMBOL_TYPEDEF, .name = name, .type = type);
    add_name(writer, name);
}

static void add_value(struct writer *writer, const struct type *type, bool converts)
{
    add_text(writer, "(");
    if (converts && type->kind != TYPE_RECORD) {
        add_text(writer, "(");
        add_type(writer, type);
        add_text(writer, ")");
    }
    add_text(writer, "(");
}

static void add_bound(struct writer *writer, struct range range, const struct binding *bindings)
{
    for (const struct token *token = range.begin; token < range.end; token++) {
        const struct binding *binding = is_ordinary_name(token) ? bindings : NULL;
        while (binding && binding->name != token->name)
            binding = binding->next;
        writer->model = token;
        if (!binding) {
            add(writer, *token);
        } else if (binding->replacement) {
            add_name(writer, binding->replacement);
        } else {
            add_value(writer, binding->type, !fsp_passes_for(binding->type, binding->argument));
            add_range(writer, binding->argument->range);
            add_text(writer, ") )");
        }
    }
}

static struct name *fresh_name(const char *purpose)
{
    return NEW(struct name, .text = fsp_fresh_name(purpose));
}

/* Whether the argument gives the same value, at no more cost, wherever the parameter stands. */
static bool can_stand_in(const struct accessor *accessor, const struct formal *formal,
                         const struct expression *argument, const struct use *uses)
{
    if (formal->is_changed || formal->symbol->type->kind == TYPE_RECORD || !fsp_is_idle(argument))
        return false;
    for (const struct use *use = uses; use; use = use->next) {
        struct symbol *object = fsp_object_of(use->lvalue);
        if (range_holds(argument->range, use->lvalue->at) &&
            (accessor->stores ? !object || fsp_is_exposed(object)
                              : is_shared(use->lvalue->type) && formal->mentions > 1))
            return false;
    }
    return true;
}

static const struct binding *bindings_for(const struct expression *call, const struct use *uses)
{
    const struct accessor *accessor = bare(call->left)->symbol->accessor;
    const struct expression *argument = call->arguments;
    const struct binding *bindings = NULL;
    for (const struct token *token = accessor->statements.begin; token < accessor->statements.end;
         token++)
        if (token->is_declared)
            bindings = NEW(struct binding, token->name, fresh_name("local"), NULL, NULL, bindings);
    for (const struct formal *each = accessor->formals; each; each = each->next) {
        struct name *name =
            can_stand_in(accessor, each, argument, uses) ? NULL : fresh_name("given");
        bindings = NEW(struct binding, each->symbol->name, name, argument,
                       fsp_unqualified(each->symbol->type), bindings);
        argument = argument->next;
    }
    return bindings;
}

static void add_early_returns(struct writer *writer, const struct accessor *accessor,
                              const struct binding *bindings)
{
    struct name *result = accessor->result->kind == TYPE_VOID ? NULL : fresh_name("result");
    struct token *rest = accessor->statements.begin;
    if (result) {
        add_type(writer, accessor->result);
        add_name(writer, result);
        add_text(writer, ";");
    }
    add_text(writer, "switch ( 0 ) default : {");
    for (struct token *token = rest; token < accessor->statements.end; token++) {
        if (!fsp_token_is(token, "return"))
            continue;
        add_bound(writer, (struct range){rest, token}, bindings);
        for (rest = token + 1; !fsp_token_is(rest - 1, ";");)
            rest++;
        add_text(writer, "{");
        if (result) {
            add_name(writer, result);
            add_text(writer, "= (");
            add_bound(writer, (struct range){token + 1, rest - 1}, bindings);
            add_text(writer, ") ;");
        }
        add_text(writer, "break ; }");
    }
    add_bound(writer, (struct range){rest, accessor->statements.end}, bindings);
    add_text(writer, "}");
    if (result)
        add_name(writer, result);
    add_text(writer, ";");
}

static void add_expansion(struct writer *writer, const struct expression *call,
                          const struct use *uses)
{
    const struct accessor *accessor = bare(call->left)->symbol->accessor;
    const struct range statements = accessor->statements;
    const struct binding *bindings = bindings_for(call, uses);
    const bool has_value = accessor->result->kind != TYPE_VOID;
    bool is_block = accessor->last != statements.begin || accessor->stores || !has_value;
    for (const struct binding *each = bindings; each; each = each->next)
        is_block |= each->replacement != NULL;
    writer->model = call->at;
    if (is_block)
        add_text(writer, "( {");
    for (const struct binding *each = bindings; each; each = each->next)
        if (each->replacement && each->argument) {
            add_type(writer, each->type);
            add_name(writer, each->replacement);
            add_text(writer, "=");
            add_range(writer, each->argument->range);
            add_text(writer, ";");
        }
    if (accessor->returns_early) {
        add_early_returns(writer, accessor, bindings);
    } else {
        add_bound(writer, (struct range){statements.begin, accessor->last}, bindings);
        if (has_value) {
            add_value(writer, accessor->result, accessor->converts_value);
            add_bound(writer, (struct range){accessor->last + 1, statements.end - 1}, bindings);
            add_text(writer, ") )");
        }
        if (is_block)
            add_text(writer, ";");
    }
    if (is_block)
        add_text(writer, "} )");
}

/* Whether the names in a definition mean here what they meant there. */
static bool keeps_its_meaning(const struct accessor *accessor, const struct loop *loop)
{
    const struct range definition = accessor->definition;
    for (const struct token *token = definition.begin; token < definition.end; token++) {
        if (token->kind != TOKEN_IDENTIFIER || fsp_token_is(token - 1, ". ->") ||
            (is_ordinary_name(token) && fsp_declares(definition, token->name)))
            continue;
        const struct symbol *symbol =
            is_ordinary_name(token) ? token->name->symbol : token->name->tag;
        if ((symbol && symbol->shadowed && !symbol->has_linkage) ||
            fsp_declares((struct range){loop->start.end, loop->end}, token->name))
            return false;
    }
    return true;
}

static bool can_expand(const struct expression *call, const struct loop *loop)
{
    const struct symbol *callee = call->kind == EXPRESSION_CALL ? bare(call->left)->symbol : NULL;
    if (!callee || !callee->accessor || call->at < loop->start.end)
        return false;
    const struct expression *argument = call->arguments;
    const struct formal *formal = callee->accessor->formals;
    for (; argument && formal; argument = argument->next, formal = formal->next)
        if (argument->type->kind == TYPE_UNKNOWN ||
            ((formal->symbol->type->record || argument->type->record) &&
             !fsp_passes_for(formal->symbol->type, argument)))
            return false;
    return !argument && !formal && keeps_its_meaning(callee->accessor, loop);
}

/* The innermost calls, in the order of the source. A call is newer than those in its arguments. */
static const struct site *sites_in(const struct loop *loop)
{
    const struct site *sites = NULL;
    for (const struct expression *each = fsp_newest_expression();
         each != loop->beginning.expression; each = each->older) {
        if (!can_expand(each, loop))
            continue;
        if (sites && range_holds(sites->call->range, each->at))
            sites = sites->next;
        sites = NEW(struct site, each, sites);
    }
    return sites;
}

/* Gives the tokens a source of their own, with marks that keep each on its line. */
static struct token *finish(struct writer *writer)
{
    add_word(writer, TOKEN_END, "", NULL);
    const size_t count = writer->tokens.count;
    struct token *tokens = memcpy(fsp_arena_allocate(count * sizeof *tokens), writer->tokens.items,
                                  count * sizeof *tokens);
    const char **gaps = fsp_arena_allocate(count * sizeof *gaps);
    size_t size = 1;
    free(writer->tokens.items);
    for (size_t i = 0; i < count; i++) {
        const bool moves =
            i > 0 && (tokens[i].line != tokens[i - 1].line || tokens[i].file != tokens[i - 1].file);
        gaps[i] = moves ? fsp_format("\n# %d %s 3\n", tokens[i].line, tokens[i].file->quoted) : " ";
        size += strlen(gaps[i]) + tokens[i].length;
    }
    char *end = fsp_arena_allocate(size);
    for (size_t i = 0; i < count; i++) {
        end = stpcpy(end, gaps[i]);
        tokens[i].start = memcpy(end, tokens[i].start, tokens[i].length);
        end += tokens[i].length;
    }
    return tokens;
}

/* Returns null if it would be too long. */
static const struct loop *expanded(const struct loop *loop, const struct site *sites)
{
    const struct use *uses = fsp_uses_since(loop->beginning.expression);
    struct writer writer = {.model = loop->keyword};
    struct token *rest = loop->start.end;
    add_text(&writer, ";"); /* something must lie before the first token */
    add_range(&writer, (struct range){loop->keyword, loop->start.begin});
    if (fsp_token_is(loop->keyword, "for upc_forall"))
        add_text(&writer, ";");
    for (; sites && writer.tokens.count < LONGEST_COPY; sites = sites->next) {
        add_range(&writer, (struct range){rest, sites->call->range.begin});
        add_expansion(&writer, sites->call, uses);
        rest = sites->call->range.end;
    }
    add_range(&writer, (struct range){rest, loop->end});
    fsp_next = finish(&writer) + 1;
    if (sites)
        return NULL;
    struct loop *copy = NEW(struct loop, .is_nested = loop->is_nested);
    const bool hid_warnings = fsp_dialect.hides_warnings;
    fsp_dialect.hides_warnings = fsp_context.in_expansion = true;
    fsp_read_loop(copy);
    fsp_dialect.hides_warnings = hid_warnings;
    return copy;
}

static bool can_be_copied(const struct loop *loop)
{
    if (fsp_dialect.has_no_strips || fsp_dialect.is_for_debugger || fsp_context.in_expansion ||
        loop->is_for_directive || loop->end - loop->keyword > LONGEST_COPY)
        return false;
    for (const struct token *token = loop->start.end; token < loop->end; token++)
        if (token->view || token->shortcut || fsp_token_is(token, "upc_barrier upc_wait"))
            return false;
    return fsp_can_be_repeated((struct range){loop->start.end, loop->end});
}

const struct loop *fsp_inline_accessors(const struct loop *loop)
{
    const int rounds = can_be_copied(loop) ? MOST_ROUNDS : 0;
    const struct site *sites;
    const struct loop *copy;
    for (int i = 0; i < rounds && (sites = sites_in(loop)) && (copy = expanded(loop, sites)); i++)
        loop = copy;
    return loop;
}
