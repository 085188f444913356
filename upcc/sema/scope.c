/* The stack of scopes. */
#include "upcc/sema/scope.h"

#include <string.h>

#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/sema/target.h"

struct scope {
    struct symbol *symbols;
    struct scope *outer;
};

static struct scope *current;

static struct symbol **binding_of(const struct symbol *symbol)
{
    return symbol->kind == SYMBOL_TAG ? &symbol->name->tag : &symbol->name->symbol;
}

static struct symbol *add_to_scope(struct symbol *symbol)
{
    symbol->scope = current;
    symbol->next = current->symbols;
    symbol->shadowed = *binding_of(symbol);
    return *binding_of(symbol) = current->symbols = symbol;
}

struct symbol *fsp_declare(enum symbol_kind kind, const struct token *name, const struct type *type)
{
    ((struct token *)name)->is_declared = true;
    return add_to_scope(
        NEW(struct symbol, .kind = kind, .name = name->name, .type = type, .token = name));
}

void fsp_scope_enter(void)
{
    current = NEW(struct scope, .outer = current);
}

struct scope *fsp_scope_leave(void)
{
    struct scope *left = current;
    for (const struct symbol *symbol = left->symbols; symbol; symbol = symbol->next)
        *binding_of(symbol) = symbol->shadowed;
    current = left->outer;
    return left;
}

void fsp_scope_reenter(struct scope *scope)
{
    struct symbol *oldest = NULL;
    for (struct symbol *symbol = scope->symbols, *next; symbol; symbol = next) {
        next = symbol->next;
        symbol->next = oldest;
        oldest = symbol;
    }
    *scope = (struct scope){.outer = current};
    current = scope;
    for (struct symbol *next; oldest; oldest = next) {
        next = oldest->next;
        add_to_scope(oldest);
    }
}

const struct scope *fsp_current_scope(void)
{
    return current;
}

bool fsp_at_file_scope(void)
{
    return !current->outer;
}

bool fsp_is_in_this_scope(const struct symbol *symbol)
{
    return symbol && symbol->scope == current;
}

struct symbol *fsp_scope_symbols(void)
{
    return current->symbols;
}

static void predefine(const char *name, const struct type *type)
{
    add_to_scope(NEW(struct symbol, .kind = SYMBOL_TYPEDEF, .name = fsp_intern(name, strlen(name)),
                     .type = type));
}

static void predefine_constant(const char *name, const struct type *type, long value)
{
    add_to_scope(NEW(struct symbol, .kind = SYMBOL_ENUMERATOR,
                     .name = fsp_intern(name, strlen(name)), .type = type, .has_value = true,
                     .value = value));
}

void fsp_scope_start(void)
{
    fsp_scope_enter();
    fsp_each_builtin_type(predefine);
    struct record *domain = NEW(struct record, .tag = "upc_atomicdomain");
    predefine("upc_atomicdomain_t",
              fsp_with_qualifiers(NEW(struct type, .kind = TYPE_RECORD, .record = domain),
                                  (struct qualifiers){SHARED, 1}));
    /* They are names and not keywords, since older compilers' C2x lets a program define them. */
    if (fsp_dialect.is_c23) {
        predefine("bool", &fsp_bool);
        predefine_constant("false", &fsp_bool, 0);
        predefine_constant("true", &fsp_bool, 1);
        predefine_constant("nullptr", fsp_pointer_to(&fsp_void), 0);
    }
}
