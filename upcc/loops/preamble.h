/* The statements that go ahead of a strip. They evaluate what the loop does not change, and lower
 * the strip's count of iterations to as many as the analysis holds for, which may be none. The
 * analysis makes more of them than it comes to use, so each result lists those that it needs. */
#pragma once

#include "upcc/loops/survey.h"

struct need {
    struct prerequisite *prerequisite;
    const struct need *next;
};

struct prerequisite {
    const char *statement;
    const char *name, *text; /* of the value that it declares, if any */
    const struct need *needs;
    const struct expression *source; /* of that value */
    bool is_address;
    /* In place of a statement: memory that the loop's stores through pointers must leave alone. */
    const struct expression *premise;
    bool premise_moves; /* its text alone does not say where it is */
    bool is_needed, is_checked;
    struct prerequisite *next;
};

struct preamble {
    const struct survey *survey;
    const char *count;
    bool takes_premises; /* or else memory that a store may change is not invariant */
    struct prerequisite *first, *last;
};

const struct need *fsp_join_needs(const struct need *one, const struct need *other);
const struct need *fsp_add_statement(struct preamble *preamble, const char *statement,
                                     const struct need *needs);

/* Declares a `long`, or a pointer-to-shared. The name is in the first need. */
const struct need *fsp_add_integer(struct preamble *preamble, const char *text,
                                   const struct need *needs);

/* An expression's value or an lvalue's address at the start of the strip, likewise. A private
 * pointer is put into a pointer-to-shared. They return null unless it is invariant. */
const struct need *fsp_invariant_value(struct preamble *preamble, const struct expression *value);
const struct need *fsp_invariant_address(struct preamble *preamble,
                                         const struct expression *lvalue);

/* The same for a variable that the loop changes, but only by name. */
const struct need *fsp_starting_value(struct preamble *preamble, const struct expression *name);

/* Likewise for a pointer-to-shared in memory, whose address stays the same for as long as `*needs`
 * hold. `text` reads it. This adds to `needs`. */
const struct need *fsp_steady_pointer(struct preamble *preamble, const struct expression *lvalue,
                                      const char *text, const struct need **needs);

/* Whether only stores that name it change a variable. It adds to `needs`. */
bool fsp_changes_only_by_name(struct preamble *preamble, const struct expression *name,
                              const struct need **needs);

void fsp_require(const struct need *needs);
bool fsp_is_required(const struct need *needs);

/* The statements that have been required. */
const char *fsp_preamble_text(const struct preamble *preamble);
