/* What names mean. A name points at its innermost symbol, so a look-up is one load. */
#pragma once

#include "upcc/sema/type.h"

enum symbol_kind {
    SYMBOL_OBJECT, /* or a function */
    SYMBOL_TYPEDEF,
    SYMBOL_ENUMERATOR,
    SYMBOL_TAG,
};

enum exposure {
    EXPOSURE_UNKNOWN,
    EXPOSED,
    HIDDEN,
};

struct symbol {
    enum symbol_kind kind;
    struct name *name;
    const struct type *type;
    const struct token *token;    /* that declared it; null if it is built in */
    const struct token *function; /* the start of the body that it is automatic in, or null */
    bool is_captured;             /* a nested function uses it */
    bool is_register;
    bool is_simple;                       /* a function; see fsp_is_simple_call */
    const struct accessor *accessor;      /* a function that loops may inline, or null */
    enum exposure exposure;               /* see fsp_is_exposed */
    const struct expression *initializer; /* of an automatic scalar, or null */
    bool has_linkage;
    bool is_initialized;
    bool has_value; /* an enumerator's is known */
    long value;
    struct scope *scope;
    struct symbol *shadowed, *next;
};

/* Opens the file's scope, with the compiler's own names in it. */
void fsp_scope_start(void);

void fsp_scope_enter(void);
struct scope *fsp_scope_leave(void);

/* Brings a function's parameters back for its body. */
void fsp_scope_reenter(struct scope *scope);

const struct scope *fsp_current_scope(void);
bool fsp_at_file_scope(void);
bool fsp_is_in_this_scope(const struct symbol *symbol);

struct symbol *fsp_declare(enum symbol_kind kind, const struct token *name,
                           const struct type *type);

/* The newest symbol of the current scope. `next` leads to the others. */
struct symbol *fsp_scope_symbols(void);
