/* What the parser keeps of the statements in a function, for the loops around them. */
#pragma once

#include "upcc/sema/expression.h"

/* The newest expression and statement at some time. Those that are newer were parsed since. */
struct moment {
    struct expression *expression;
    const struct statement *statement;
};

/* A loop that has been parsed. Only its start and its body have been lowered. */
struct loop {
    struct token *keyword;
    struct range start; /* the first clause, with its `;`; empty for `while` and `do` */
    bool start_is_split;
    const struct expression *first, *condition, *step, *affinity; /* any may be null */
    struct token *after_step;                                     /* the `)` or `;`, or the `do` */
    struct range body;
    struct token *end;
    struct moment beginning;
    const struct statement *guard; /* see fsp_guard_of */
    bool tests_last;               /* it is a `do` */
    bool is_nested;                /* in the text of a upc_forall with an affinity */
    bool is_for_directive;         /* OpenMP or the like decides how it runs */
};

/* A loop, or the part of an `if` or a `switch` that may not run. */
struct statement {
    const struct token *keyword;
    struct range governed;
    const struct loop *loop;            /* or null */
    const struct expression *condition; /* of an `if` without an `else`, or null */
    const struct statement *older;
};

void fsp_note_statement(struct statement statement);

/* The `if` that keeps a loop to its thread's iterations, as an affinity would, or null. The body is
 * `if (owner == MYTHREAD) ...`, or starts with `if (owner != MYTHREAD) continue;`. */
const struct statement *fsp_guard_of(const struct loop *loop);

/* What `a == b` or `a != b` compares with MYTHREAD, or null. */
const struct expression *fsp_compared_with_my_thread(const struct expression *comparison);

/* An operand of the `&&`s at the top of a condition. */
struct conjunct {
    const struct expression *expression;
    const struct conjunct *next;
};

/* A null condition has none. */
const struct conjunct *fsp_conjuncts_of(const struct expression *condition);

/* Whether a body can be translated twice. */
bool fsp_can_be_repeated(struct range body);

/* Whether the tokens declare the name. */
bool fsp_declares(struct range range, const struct name *name);

struct moment fsp_this_moment(void);

/* Forgets what has been parsed since. */
void fsp_return_to(struct moment moment);

/* Whether it is a upc_forall that shares out its iterations, unless it is called from another. */
static inline bool has_affinity(const struct loop *loop)
{
    return loop->affinity && !loop->is_nested;
}

static inline struct range without_braces(struct range statement)
{
    return fsp_token_is(statement.begin, "{")
               ? (struct range){statement.begin + 1, statement.end - 1}
               : statement;
}

static inline bool range_holds(struct range range, const struct token *token)
{
    return token >= range.begin && token < range.end;
}
