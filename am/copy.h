/* Copying into memory that another thread or rank may be watching. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

enum {
    FSP_LONGEST_SHORT_COPY = 64
};

/* An unoptimised gcc would warn of the branches that the caller's length rules out. */
#ifdef __OPTIMIZE__
#define FSP_INLINE_IF_OPTIMIZED FSP_INLINE
#else
#define FSP_INLINE_IF_OPTIMIZED static inline
#endif

typedef char fsp_copied_piece __attribute__((vector_size(16)));

/* Copies the first and the last `part` bytes, which cover all. Both are read before either is
 * written, since the ranges may overlap. */
FSP_INLINE void fsp_copy_ends(char *to, const char *from, size_t length, size_t part)
{
    fsp_copied_piece first, last;
    memcpy(&first, from, part);
    memcpy(&last, from + length - part, part);
    memcpy(to, &first, part);
    memcpy(to + length - part, &last, part);
}

/* For one to four pieces' worth. A store too many costs less than a branch that is taken. */
FSP_INLINE void fsp_copy_pieces(char *to, const char *from, size_t length)
{
    const size_t size = sizeof(fsp_copied_piece), step = length > 2 * size ? size : 0;
    fsp_copied_piece second, third;
    memcpy(&second, from + step, size);
    memcpy(&third, from + length - size - step, size);
    fsp_copy_ends(to, from, length, size);
    memcpy(to + step, &second, size);
    memcpy(to + length - size - step, &third, size);
}

/* A memmove of 1 to FSP_LONGEST_SHORT_COPY bytes, with no call. It stores a lone word only once. */
FSP_INLINE_IF_OPTIMIZED void fsp_copy_short(void *to, const void *from, size_t length)
{
    if (FSP_LIKELY(length > 16))
        fsp_copy_pieces(to, from, length);
    else if (FSP_LIKELY(length > 8))
        fsp_copy_ends(to, from, length, 8);
    else if (length == 8)
        memmove(to, from, 8);
    else if (FSP_LIKELY(length == 4))
        memmove(to, from, 4);
    else if (length > 4)
        fsp_copy_ends(to, from, length, 4);
    else if (length == 3)
        fsp_copy_ends(to, from, length, 2);
    else if (length == 2)
        memmove(to, from, 2);
    else
        memmove(to, from, 1);
}

#define FSP_COPY_WORD(bits)                                             \
    case sizeof(uint##bits##_t): {                                      \
        uint##bits##_t word;                                            \
        memcpy(&word, from, sizeof word);                               \
        __atomic_store_n((uint##bits##_t *)to, word, __ATOMIC_RELEASE); \
        return;                                                         \
    }

/* An aligned word is stored once and whole. memcpy stores it twice, and the second store could undo
 * what a waiter wrote on seeing the first. */
FSP_INLINE void fsp_copy(void *to, const void *from, size_t length)
{
    if (((uintptr_t)to & (length - 1)) == 0)
        switch (length) {
            FSP_COPY_WORD(8)
            FSP_COPY_WORD(16)
            FSP_COPY_WORD(32)
            FSP_COPY_WORD(64)
        default:
            break;
        }
    memmove(to, from, length);
}
