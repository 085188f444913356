/* The tokens of a preprocessed file. They lie in one array, so pointers to them have an order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum token_kind {
    TOKEN_END,
    TOKEN_IDENTIFIER,
    TOKEN_KEYWORD,
    TOKEN_PUNCTUATOR,
    TOKEN_NUMBER,
    TOKEN_CHARACTER,
    TOKEN_STRING,
};

/* A word. There is one of these for each spelling. */
struct name {
    const char *text;
    const char *keyword; /* its standard spelling, if it is one */
    bool is_upc_keyword;
    struct symbol *symbol; /* what it means in the current scope */
    struct symbol *tag;
    bool has_inline_body, keeps_linkage; /* of a function; see lower/inline.c */
    struct source_file *file;
    const struct token *doubted_at; /* in a declaration or statement that had an error */
    struct name *next;
};

struct source_file {
    const char *quoted; /* its name as a string literal */
    bool is_system;
    bool uses_upc;
};

/* What the output has around a token, and whether it still has the token. */
struct edit {
    struct piece *before, *after, *last_after;
    bool is_dropped;
};

struct token {
    enum token_kind kind;
    int line;
    const char *text; /* in its standard spelling */
    struct name *name;
    const char *start; /* in the source */
    size_t length;
    struct source_file *file;
    bool is_label, is_declared;
    bool is_strict;     /* by #pragma upc */
    uint8_t pack;       /* by #pragma pack, or 0 */
    const char *openmp; /* the directive just before it, or null */
    struct edit edit;
    /* On the operator of a shared access in a loop. */
    const struct view *view; /* while the body is translated for a strip */
    bool has_own_strips;     /* that loop's strips move a view for it */
    const char *shortcut;    /* on a binary operator, likewise: C for its value */
};

/* `end` is the token after the last. */
struct range {
    struct token *begin, *end;
};

static inline struct range range_of(struct token *token)
{
    return (struct range){token, token + 1};
}

struct name *fsp_intern(const char *text, size_t length);

/* If it is a keyword of UPC 1.0 and nothing else, today's keyword; or else null. */
const char *fsp_modern_spelling(const struct token *token);

/* The result's `end` is a TOKEN_END, and an empty token lies before its `begin`. */
struct range fsp_tokenize(char *source, size_t length);

/* Whether it is this keyword or punctuator, or one of these, which spaces separate. */
bool fsp_token_is(const struct token *token, const char *texts);
bool fsp_range_has(struct range range, const char *texts);

/* The `)`, `]` or `}` that closes `open`, or the TOKEN_END. */
struct token *fsp_closer_of(struct token *open);
