/* Memory that lasts as long as the process, which translates one file or drives one command. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/compiler.h"

/* Zeroed. */
__attribute__((returns_nonnull)) void *fsp_arena_allocate(size_t size);

/* A new object of `type`, with the members given. */
#define NEW(type, ...) \
    ((type *)__builtin_memcpy(fsp_arena_allocate(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type)))

FSP_PRINTF(1, 2) __attribute__((returns_nonnull)) char *fsp_format(const char *format, ...);
__attribute__((returns_nonnull)) char *fsp_copy_text(const char *text, size_t length);

/* Whether `word` is in a list of words with single spaces between them. */
bool fsp_is_among(const char *word, const char *list);
