/* What puts, gets and atomics share: the way to a mapped peer, and the checks on the way to any
 * other. A typed routine inlines the first, and leaves all else to an untyped function. */
#pragma once

#include <string.h>

#include "am/atomic.h"
#include "frontend/shmem/context.h"
#include "frontend/shmem/routine.h"
#include "runtime/memory/symmetric.h"
#include "runtime/state.h"

/* Describes a typed routine in one argument, so that all of them fit in registers for a tail call.
 * It holds no pointer, which the loader would have to relocate. */
struct fsp_shmem_call {
    char name[48];
    uint8_t size; /* of an element */
    bool nonblocking;
    enum fsp_atomic_op op;
};

/* Marks an untyped function, of which the compiler must not make a copy for each caller. */
#if __has_attribute(noipa)
#define FSP_SHARED __attribute__((noipa))
#else
#define FSP_SHARED FSP_NOINLINE
#endif

/* The count that an array routine has a fast path for: one element, or one word of bytes. */
FSP_INLINE size_t fsp_shmem_usual_count(const struct fsp_shmem_call *call)
{
    return call->size == 1 ? sizeof(uint64_t) : 1;
}

#define FSP_SPREAD(...) __VA_ARGS__

/* Defines a routine from one statement, which sees `call`. `traits` are its members, in brackets.
 */
#define DESCRIBED(result, routine, traits, statement, ...)                       \
    ROUTINE(result, routine, __VA_ARGS__)                                        \
    {                                                                            \
        static const struct fsp_shmem_call call = {#routine, FSP_SPREAD traits}; \
        statement;                                                               \
    }

/* Defines shmem_ROUTINE and shmem_ctx_ROUTINE from one statement, which also sees `ctx`. */
#define WITH_CTX(result, routine, traits, statement, ...)                           \
    DESCRIBED(result, shmem_##routine, traits, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT; \
              statement, __VA_ARGS__)                                               \
    DESCRIBED(result, shmem_ctx_##routine, traits, statement, shmem_ctx_t ctx, __VA_ARGS__)

/* As fsp_symmetric_reach. It finds nothing if any argument is bad. */
FSP_INLINE struct fsp_reach fsp_shmem_reach(const void *address, size_t length, int pe,
                                            shmem_ctx_t ctx)
{
    return fsp_symmetric_reach(address, length, fsp_shmem_rank(ctx, pe));
}

/* For a context with which something has been reached. */
FSP_INLINE struct fsp_context *fsp_shmem_stream(shmem_ctx_t ctx)
{
    return fsp_shmem_contexts[(uintptr_t)ctx].stream;
}

struct fsp_shmem_target {
    struct fsp_context *stream;
    uint32_t rank;
};

/* Ends the job unless `ctx` is live and its team has `pe`. */
FSP_INLINE struct fsp_shmem_target fsp_shmem_target(const char *call, shmem_ctx_t ctx, int pe)
{
    const struct fsp_shmem_context *context = fsp_shmem_context(call, ctx);
    if (FSP_UNLIKELY((uint32_t)pe >= context->size))
        fsp_shmem_refuse_pe(call, context, pe);
    return (struct fsp_shmem_target){context->stream, context->ranks[pe]};
}

/* fsp_symmetric_require, for a rank that has been checked: no call unless the range is unusual. */
FSP_INLINE struct fsp_remote fsp_shmem_place(const char *call, const char *argument,
                                             const void *address, size_t length, uint32_t rank,
                                             enum fsp_access access)
{
    struct fsp_remote place;
    if (FSP_LIKELY(fsp_symmetric_find(address, length, rank, &place)))
        return place;
    return fsp_symmetric_require(call, argument, address, length, (int)rank, access);
}

/* The same for the word of an atomic operation, which must also be aligned. */
FSP_INLINE struct fsp_remote fsp_shmem_word(const char *call, const char *argument,
                                            const void *address, size_t width, uint32_t rank,
                                            enum fsp_access access)
{
    if (FSP_UNLIKELY((uintptr_t)address & (width - 1)))
        fsp_fatal("%s: %s %p is not aligned to %zu bytes, as an atomic operation needs", call,
                  argument, address, width);
    return fsp_shmem_place(call, argument, address, width, rank, access);
}

/* A value of up to 8 bytes, of any type, travels in the low bytes of a word. */
FSP_INLINE uint64_t fsp_shmem_bits(const void *value, size_t size)
{
    uint8_t one;
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    switch (size) {
    case 1:
        return memcpy(&one, value, 1), one;
    case 2:
        return memcpy(&two, value, 2), two;
    case 4:
        return memcpy(&four, value, 4), four;
    default:
        return memcpy(&eight, value, 8), eight;
    }
}

#define BITS_OF(value) fsp_shmem_bits(&(value), sizeof(value))
#define FROM_BITS(T, word) \
    ((union {              \
         uint64_t bits;    \
         T value;          \
     }){word}              \
         .value)
