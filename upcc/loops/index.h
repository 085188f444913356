/* Integer expressions and addresses in a loop, as sums. */
#pragma once

#include "upcc/loops/sum.h"

/* A variable that each iteration changes once, by the same amount. */
struct induction {
    const struct expression *name, *update;
    const struct sum *step; /* in its own units */
    const struct need *start;
    struct induction *next;
};

/* A simpler form of a binary operation, which a strip may use if the preamble has its needs. */
struct shortcut {
    struct token *at;
    const char *text;
    const struct need *needs;
    const struct shortcut *next;
};

struct analysis {
    struct preamble preamble;
    const struct survey *survey;
    struct variable trip;
    struct induction *inductions;
    const struct induction *counter; /* the one that the condition tests */
    const struct expression *row;    /* a subscript that is known to select a row of this thread */
    struct temporary *temporaries;
    const struct shortcut *shortcuts;
    bool is_counted,
        has_test;        /* the condition has a part that can be counted, or one that cannot */
    bool runs_header;    /* a strip evaluates the step and the tests, instead of only stepping */
    bool is_for_private; /* an access is followed that is not worth cutting strips for */
    bool has_pieces;     /* see pieces.h */
    int depth;
};

/* The ultimate element number `index` from the pointer that `base` declares. */
struct address {
    const struct need *base; /* null if the address has no such form */
    const struct sum *index;
};

void fsp_note_shortcut(struct analysis *analysis, const struct expression *operation,
                       const struct sum *value);

/* The exact value of an integer expression. */
const struct sum *fsp_value_of(struct analysis *analysis, const struct expression *value);

/* The same once it has been converted to an integer type. */
const struct sum *fsp_value_as(struct analysis *analysis, const struct type *type,
                               const struct expression *value);

/* An induction's value after the iterations so far. */
const struct sum *fsp_value_of_induction(struct analysis *analysis,
                                         const struct induction *induction, int more_steps);

/* How many more times than there have been iterations an induction has changed, once `use` has its
 * value. The header counts as the end of the iteration before, so it may be -1 there. */
int fsp_steps_before(const struct analysis *analysis, const struct induction *induction,
                     const struct expression *use);

struct address fsp_pointer_of(struct analysis *analysis, const struct expression *pointer);
struct address fsp_address_of(struct analysis *analysis, const struct expression *lvalue);

/* How many ultimate elements a type has. */
const struct sum *fsp_elements_in(struct analysis *analysis, const struct type *type);
