/* The words of a command. */
#pragma once

#include <stddef.h>

struct words {
    const char **list; /* ends with a null pointer */
    size_t count, capacity;
};

void fsp_words_add(struct words *words, const char *word);

/* `more` ends with a null pointer, or is one. */
void fsp_words_add_list(struct words *words, const char *const *more);

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ADD(command, ...) fsp_words_add_list(command, LIST(__VA_ARGS__))

/* Adds the word, or for `@FILE` the words in that file, which are quoted as for the C compiler. */
void fsp_words_add_expanded(struct words *words, const char *word);
