/* Says which system call libc is about to make. A handler that interrupts the call needs its
 * number, which the kernel has overwritten and which glibc's code, since 2.41, no longer shows. */
#pragma once

#include <limits.h>

#include "base/compiler.h"

#define FSP_ANY_ARGUMENT LONG_MIN

struct fsp_expected_call {
    long number;       /* or -1 */
    long arguments[3]; /* the first ones, which tell it from a call that a handler makes */
};

extern FSP_HIDDEN FSP_THREAD_LOCAL struct fsp_expected_call fsp_expected_call;

static inline struct fsp_expected_call fsp_expect_call(struct fsp_expected_call call)
{
    const struct fsp_expected_call outer = fsp_expected_call;
    fsp_expected_call = call;
    return outer;
}

static inline void fsp_expect_outer_call(const struct fsp_expected_call *outer)
{
    fsp_expected_call = *outer;
}

/* It holds until the end of the block. */
#define FSP_EXPECT_CALL(number, first, second, third)            \
    __attribute__((cleanup(fsp_expect_outer_call), unused))      \
    const struct fsp_expected_call outer_call = fsp_expect_call( \
        (struct fsp_expected_call){number, {(long)(first), (long)(second), (long)(third)}})

/* The number of the expected call if these are its arguments, and otherwise -1. */
long fsp_expected_number(const long *arguments);
