/* Turns checked UPC into C, by editing its tokens. An expression is lowered once, by the function
 * that fits its use. In the output, every pointer-to-shared is a farspan_upc_pointer. */
#pragma once

#include "upcc/parse/parser.h"

/* Expressions. */

/* For its value. A private lvalue stays an lvalue. */
void fsp_lower_value(const struct expression *expression);

/* For its value, converted as by assignment. */
void fsp_lower_as(const struct type *type, const struct expression *expression);

/* These two accept null. */
void fsp_lower_condition(const struct expression *expression);
void fsp_lower_discarded(const struct expression *expression);

/* For its type alone. */
void fsp_lower_unevaluated(const struct expression *expression);

/* A shared lvalue, to a pointer-to-shared. */
void fsp_lower_address(const struct expression *lvalue);

/* The C that `lower` would make of an expression, which stays as it is. */
const char *fsp_lowered_text(void (*lower)(const struct expression *),
                             const struct expression *expression);

/* The block size and the element size of a shared type, as arguments for farspan_upc_add. */
const char *fsp_layout_arguments(const struct type *type);

/* What turns a count of a shared type into a count of its ultimate elements: " * N", or "". */
const char *fsp_times_elements(const struct type *type);

/* Accesses. */

/* An expression in an index that the access itself must evaluate. It adds factor * (value - low).
 */
struct view_term {
    struct range range;
    const char *factor; /* null if only its effect counts */
    const char *low;
    const struct view_term *next;
};

/* In a strip, an access finds its element at pointer[index + terms]. */
struct view {
    const struct token *element; /* the operator that selects it, or a member of it by `->` */
    bool is_arrow;
    const char *pointer, *index;
    const struct view_term *terms;
    /* If the view may be missing: C that tells, and where the data is otherwise. */
    const char *is_open;
    const char *base, *first, *layout;
    long offset;
    /* If it may end early: C for its last index, and a variable for how far the loop goes. */
    const char *last, *reach;
    const char *spread; /* names a view that may have all threads' memory, or is null */
};

/* Whether a shared lvalue is accessed in plain C. */
bool fsp_is_plain_access(const struct expression *lvalue);

void fsp_lower_read(const struct expression *lvalue);

/* An assignment, ++ or --. */
void fsp_lower_update(const struct expression *update, bool is_discarded);

/* How many of a shared type make one block: 0 if it is indefinite or cuts through them. */
long fsp_units_per_block(const struct type *type);

/* Declarations. */

/* Returns whether the output is more than one declaration. */
bool fsp_lower_declaration(const struct specifiers *specifiers, struct declarator *declarators);

/* Prepares the declarator of a static object, or of any shared array, for fsp_lower_declaration.
 * `initializer` is all zero if there is none. */
void fsp_lower_static(const struct specifiers *specifiers, struct declarator *declarator,
                      const struct initializer *initializer);

/* Declarations that evaluate a declarator's variable lengths once, for its type to use from now. */
const char *fsp_capture_lengths(const struct declarator *declarator);

/* The first follows each function's declarator, and the second the whole file. */
void fsp_note_function(const struct specifiers *specifiers, const struct declarator *declarator,
                       const struct symbol *symbol);
void fsp_lower_inline_functions(void);
