/* Copying into memory that another thread or rank may be watching. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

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
