/* Atomic operations as a CPU executes them: the caller's on a mapped peer, else the target's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

enum fsp_atomic_op {
    FSP_ATOMIC_LOAD,
    FSP_ATOMIC_STORE, /* its result is 0 */
    FSP_ATOMIC_SWAP,
    FSP_ATOMIC_COMPARE_SWAP,
    FSP_ATOMIC_ADD,
    FSP_ATOMIC_AND,
    FSP_ATOMIC_OR,
    FSP_ATOMIC_XOR,
    /* No instruction does the rest. A real is a float or a double, by the width. */
    FSP_ATOMIC_MULTIPLY,
    FSP_ATOMIC_MINIMUM,
    FSP_ATOMIC_MAXIMUM,
    FSP_ATOMIC_UNSIGNED_MINIMUM,
    FSP_ATOMIC_UNSIGNED_MAXIMUM,
    FSP_ATOMIC_REAL_ADD,
    FSP_ATOMIC_REAL_MULTIPLY,
    FSP_ATOMIC_REAL_MINIMUM,
    FSP_ATOMIC_REAL_MAXIMUM,
    FSP_ATOMIC_OP_COUNT,
};

struct fsp_atomic {
    enum fsp_atomic_op op;
    uint32_t width; /* 4 or 8 bytes, to which the word is aligned */
    uint64_t operand;
    uint64_t expected; /* for FSP_ATOMIC_COMPARE_SWAP */
};

#define FSP_DEFINE_ATOMIC_APPLY(bits)                                                             \
    FSP_INLINE uint##bits##_t fsp_atomic_apply##bits(uint##bits##_t *word, enum fsp_atomic_op op, \
                                                     uint##bits##_t operand,                      \
                                                     uint##bits##_t expected)                     \
    {                                                                                             \
        switch (op) {                                                                             \
        case FSP_ATOMIC_STORE:                                                                    \
            __atomic_store_n(word, operand, __ATOMIC_RELEASE);                                    \
            return 0;                                                                             \
        case FSP_ATOMIC_SWAP:                                                                     \
            return __atomic_exchange_n(word, operand, __ATOMIC_ACQ_REL);                          \
        case FSP_ATOMIC_COMPARE_SWAP:                                                             \
            __atomic_compare_exchange_n(word, &expected, operand, false, __ATOMIC_ACQ_REL,        \
                                        __ATOMIC_ACQUIRE);                                        \
            return expected;                                                                      \
        case FSP_ATOMIC_ADD:                                                                      \
            return __atomic_fetch_add(word, operand, __ATOMIC_ACQ_REL);                           \
        case FSP_ATOMIC_AND:                                                                      \
            return __atomic_fetch_and(word, operand, __ATOMIC_ACQ_REL);                           \
        case FSP_ATOMIC_OR:                                                                       \
            return __atomic_fetch_or(word, operand, __ATOMIC_ACQ_REL);                            \
        case FSP_ATOMIC_XOR:                                                                      \
            return __atomic_fetch_xor(word, operand, __ATOMIC_ACQ_REL);                           \
        default:                                                                                  \
            return __atomic_load_n(word, __ATOMIC_ACQUIRE);                                       \
        }                                                                                         \
    }
FSP_DEFINE_ATOMIC_APPLY(32)
FSP_DEFINE_ATOMIC_APPLY(64)

uint64_t fsp_atomic_apply_in_loop(void *word, enum fsp_atomic_op op, uint32_t width,
                                  uint64_t operand);

/* Returns the old value. With a constant operation and width, this is one instruction. */
FSP_INLINE uint64_t fsp_atomic_apply(void *word, struct fsp_atomic atomic)
{
    if (FSP_UNLIKELY(atomic.op >= FSP_ATOMIC_MULTIPLY))
        return fsp_atomic_apply_in_loop(word, atomic.op, atomic.width, atomic.operand);
    if (atomic.width == sizeof(uint32_t))
        return fsp_atomic_apply32(word, atomic.op, (uint32_t)atomic.operand,
                                  (uint32_t)atomic.expected);
    return fsp_atomic_apply64(word, atomic.op, atomic.operand, atomic.expected);
}
