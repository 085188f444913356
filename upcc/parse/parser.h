/* A recursive-descent parser for GNU C and UPC. It keeps no tree of the program: each declaration,
 * statement and full expression is checked and translated as soon as it has been read. */
#pragma once

#include "upcc/sema/expression.h"

/* The cursor. */

extern struct token *fsp_next;

#define ASSIGNMENT_OPERATORS "= += -= *= /= %= &= |= ^= <<= >>="

/* `texts` are keywords or punctuators with spaces between. */
bool fsp_sees(const char *texts);
struct token *fsp_accept(const char *texts);
struct token *fsp_expect(const char *text);
struct token *fsp_expect_identifier(void);
_Noreturn void fsp_expected(const char *what);

/* Steps over a `(`, `[` or `{`, and all up to its closer. */
void fsp_skip_brackets(void);

static inline struct range since(struct token *begin)
{
    return (struct range){begin, fsp_next};
}

/* The parts of an expression that began at `begin` and has just ended. */
#define PARTS(begin, ...) ((struct expression){.range = since(begin), __VA_ARGS__})

/* Opens every rule that can contain itself, and refuses nesting that could overflow the stack. */
#define NESTED_RULE const int nesting __attribute__((cleanup(fsp_ascend), unused)) = fsp_descend()
int fsp_descend(void);
void fsp_ascend(const int *depth);

/* Runs a rule that reads one declaration or statement. After an error, it steps over the rest. */
void fsp_parse_item(void (*parse)(void));

/* Explains a keyword of UPC 1.0, if the token is one. */
void fsp_refuse_old_keyword(const struct token *token);

/* Where the parser is. */
struct context {
    struct range body; /* of the innermost function; empty outside */
    const struct type *result;
    bool in_forall;     /* in the body of one with an affinity */
    bool in_long_block; /* and in no loop within that; its accesses are then calls */
    bool in_fallback;   /* in a body that seldom runs, where that goes for loops too */
    bool in_directive;  /* in a nest of loops that OpenMP or the like takes over */
    bool in_expansion;  /* in a copy of a loop, whose accessors have been inlined */
};

extern struct context fsp_context;

/* Specifiers. */

struct attributes {
    long alignment;
    long vector_size;
    long mode_size;
    bool is_packed;
};

/* A run of tokens in a list of specifiers. */
struct specifier {
    enum {
        SPECIFIER_OF_TYPE,
        SPECIFIER_OF_NEW_TAG, /* it declares a tag or enumerators, so it must stay */
        SPECIFIER_OTHER,
    } role;
    struct range range;
    struct specifier *next;
};

struct specifiers {
    struct range range;
    struct specifier *list;
    const struct type *type;
    struct token *storage; /* typedef, extern, static, auto or register */
    struct attributes attributes;
    bool is_thread_local;
    bool is_constexpr;
    bool is_inferred;    /* __auto_type, or C23's auto */
    bool copies_sharing; /* `shared` comes only from the expression in a typeof */
};

bool fsp_starts_specifiers(const struct token *token);
struct specifiers fsp_parse_specifiers(void);
const struct type *fsp_parse_tagged_type(bool *declares);

/* Reads one type qualifier into `qualifiers`, if one comes next. */
bool fsp_parse_qualifier(struct qualifiers *qualifiers);
const struct type *fsp_qualify(const struct token *at, const struct type *type,
                               struct qualifiers qualifiers);

/* Reads any attributes that come next, and returns whether there were some. */
bool fsp_parse_attributes(struct attributes *attributes);
const struct type *fsp_apply_attributes(const struct type *type, struct attributes attributes);

/* Declarators. */

enum declared {
    DECLARES_OBJECT, /* or a function or typedef */
    DECLARES_MEMBER,
    DECLARES_PARAMETER,
    DECLARES_TYPE_NAME,
};

/* A length in a shared type that is known only at run time. */
struct variable_length {
    struct extent *extent;
    struct variable_length *next;
};

struct declarator {
    struct range range;
    struct token *name; /* or null */
    const struct type *type;
    struct attributes attributes;
    struct scope *parameters; /* if it declares a function */
    struct variable_length *variable_lengths;

    /* The output has `base` for the specifiers' type, and only the tokens `kept` around the name.
     * `shared int *(*f)(void)` has the base `shared int *`, and keeps `(*f)(void)`. */
    const struct type *base; /* null if nothing changes */
    struct range kept;
    const char *sequel; /* declarations that must follow this one, or null */

    struct token *end; /* of its initializer */
    struct declarator *next;
};

struct declarator *fsp_parse_declarator(const struct specifiers *specifiers, enum declared what);
const struct type *fsp_parse_type_name(void);

/* Turns a parameter's array or function type into a pointer. */
void fsp_adjust_parameter(struct declarator *declarator);

/* Gives [*] its value, if the type is complete. */
const struct type *fsp_resolve_star(const struct token *at, const struct type *type);

/* Declarations, statements and expressions. */

void fsp_parse_translation_unit(struct range tokens);
bool fsp_starts_declaration(void);
void fsp_parse_static_assertion(void);

/* Returns whether the output is more than one declaration. */
bool fsp_parse_declaration(void);

/* A pointer-to-shared in static storage whose initializer is the address of shared data. */
struct late_address {
    const char *path; /* from the object to the pointer: "", or such as "[2].next" */
    const struct expression *value;
    const struct type *type;
    struct late_address *next;
};

struct initializer {
    struct range range;
    const struct type *type; /* with a missing length filled in */
    long threads_length;     /* how far it reaches in a dimension with dynamic THREADS */
    struct late_address *addresses;
};

struct initializer fsp_parse_initializer(const struct type *type, bool is_static);

void fsp_parse_statement(void);

/* Fills in a loop without lowering its header. The caller restores the scope and the context. */
struct loop;
void fsp_read_loop(struct loop *loop);

/* The type is that of its last statement's value. `wants_value` is for a statement expression. */
const struct type *fsp_parse_block(bool wants_value);

/* These leave the result for the caller to translate. */
struct expression *fsp_parse_expression(void);
struct expression *fsp_parse_assignment(void);
struct expression *fsp_parse_conditional(void);
struct expression *fsp_parse_primary(void);

/* Translates it too. It need not be constant to the translator: the C compiler has the last word.
 */
struct expression *fsp_parse_constant(void);
