/* What an expression reads and writes, and what may be the same memory. When in doubt, these say
 * that it may. */
#pragma once

#include "upcc/loops/loop.h"

/* A read or a write of an object. */
struct use {
    const struct expression *lvalue;
    const struct expression *update; /* the assignment, ++ or -- that writes it, or null */
    bool reads;
    struct use *next;
};

/* Those in the expressions that are newer than `oldest`, in the order of the source. */
struct use *fsp_uses_since(const struct expression *oldest);

/* The lvalue that this one is a member, an element or a part of, or null. */
const struct expression *fsp_whole_of(const struct expression *lvalue);

/* The variable that an lvalue lies in, or null if it is reached through a pointer. */
struct symbol *fsp_object_of(const struct expression *lvalue);

/* Whether a pointer or a call can reach a private variable. */
bool fsp_is_exposed(struct symbol *variable);

bool fsp_may_alias(const struct expression *one, const struct expression *other);

/* Whether a store to `target` may change an lvalue that is an integer or a pointer. */
bool fsp_may_change(const struct expression *target, const struct expression *lvalue);

/* Whether evaluating it changes nothing. */
bool fsp_is_idle(const struct expression *expression);

/* Whether it is strict, volatile or atomic. */
bool fsp_is_ordered(const struct expression *lvalue);

/* Whether a call returns soon, and uses nothing that a pointer-to-shared can reach. */
bool fsp_is_simple_call(const struct expression *call);

/* Whether a call only prints or ends the program, as a failed `assert` does. */
bool fsp_is_report(const struct expression *call);

/* Like fsp_is_simple_call, for the definition of a function that has just been parsed. */
bool fsp_is_simple_function(struct range definition, const struct expression *oldest);

/* Whether a function's definition neither loops nor synchronizes, and is the one that calls get. */
bool fsp_has_simple_statements(struct range definition);

bool fsp_same_tokens(const struct expression *one, const struct expression *other);
