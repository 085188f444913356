/* Accessors: short functions without loops that reach shared data or work out an index, such as
 * `double get(int i) { return a[i]; }`. */
#pragma once

#include "upcc/loops/loop.h"

struct formal {
    const struct symbol *symbol;
    int mentions;
    bool is_changed;
    const struct formal *next;
};

struct accessor {
    struct range definition, statements;
    const struct type *result;
    const struct formal *formals;
    bool stores;         /* to anything but its own variables */
    bool returns_early;  /* other than in its last statement */
    struct token *last;  /* where that statement starts, if it is a `return`; or their end */
    bool converts_value; /* that `return` has an lvalue, or a value of another type */
};

/* For a definition that has just been parsed, while its parameters are in scope. Returns null if it
 * is no accessor. */
const struct accessor *fsp_accessor_for(const struct symbol *function, struct range definition,
                                        const struct expression *oldest);

/* Whether the token names a variable, a function or a type, as opposed to a member. */
static inline bool is_ordinary_name(const struct token *token)
{
    return token->kind == TOKEN_IDENTIFIER && !fsp_token_is(token - 1, ". -> struct union enum");
}

/* Whether a value needs no cast to pass for one of the type. */
bool fsp_passes_for(const struct type *type, const struct expression *value);
