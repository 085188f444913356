/* Atomic memory operations, under their present and their deprecated names, and signal updates. */
#include "am/copy.h"
#include "am/rma.h"
#include "am/wait.h"
#include "frontend/shmem/access.h"

FSP_INLINE struct fsp_atomic atomic_of(const struct fsp_shmem_call *call, uint64_t operand,
                                       uint64_t expected)
{
    return (struct fsp_atomic){call->op, call->size, operand, expected};
}

FSP_INLINE struct fsp_remote word_of(const struct fsp_shmem_call *call, const void *address,
                                     uint32_t rank)
{
    const bool reads = call->op == FSP_ATOMIC_LOAD;
    return fsp_shmem_word(call->name, reads ? "source" : "dest", address, call->size, rank,
                          reads ? FSP_READ : FSP_WRITE);
}

static FSP_SHARED void post_slowly(void *dest, uint64_t operand, int pe, shmem_ctx_t ctx,
                                   const struct fsp_shmem_call *call)
{
    const struct fsp_shmem_target target = fsp_shmem_target(call->name, ctx, pe);
    const struct fsp_atomic atomic = atomic_of(call, operand, 0);
    fsp_atomic_post(target.stream, word_of(call, dest, target.rank), &atomic);
}

static FSP_SHARED uint64_t fetch_slowly(const void *dest, uint64_t operand, int pe, shmem_ctx_t ctx,
                                        const struct fsp_shmem_call *call, uint64_t expected)
{
    const struct fsp_shmem_target target = fsp_shmem_target(call->name, ctx, pe);
    const struct fsp_atomic atomic = atomic_of(call, operand, expected);
    return fsp_atomic_fetch(target.stream, word_of(call, dest, target.rank), &atomic);
}

/* The ends of the heap and the statics are aligned too, so a word's first byte stands for all. */
FSP_INLINE void *direct_word(const void *address, int pe, shmem_ctx_t ctx,
                             const struct fsp_shmem_call *call)
{
    if (FSP_UNLIKELY((uintptr_t)address & (call->size - 1U)))
        return NULL;
    return fsp_shmem_reach(address, 1, pe, ctx).pointer;
}

FSP_INLINE void post(void *dest, uint64_t operand, int pe, shmem_ctx_t ctx,
                     const struct fsp_shmem_call *call)
{
    void *word = direct_word(dest, pe, ctx, call);
    if (FSP_UNLIKELY(!word)) {
        post_slowly(dest, operand, pe, ctx, call);
        return;
    }
    fsp_atomic_apply(word, atomic_of(call, operand, 0));
    fsp_direct_end();
}

FSP_INLINE uint64_t fetch_now(const void *dest, uint64_t operand, uint64_t expected, int pe,
                              shmem_ctx_t ctx, const struct fsp_shmem_call *call)
{
    void *word = direct_word(dest, pe, ctx, call);
    if (FSP_UNLIKELY(!word))
        return fetch_slowly(dest, operand, pe, ctx, call, expected);
    const uint64_t old = fsp_atomic_apply(word, atomic_of(call, operand, expected));
    fsp_direct_end();
    return fsp_note_fetch(word, old);
}

static FSP_SHARED void fetch_later(void *fetch, const void *dest, uint64_t operand, int pe,
                                   shmem_ctx_t ctx, const struct fsp_shmem_call *call,
                                   uint64_t expected)
{
    const struct fsp_shmem_target target = fsp_shmem_target(call->name, ctx, pe);
    const struct fsp_atomic atomic = atomic_of(call, operand, expected);
    const struct fsp_remote word = word_of(call, dest, target.rank);
    fsp_shmem_require_pointer(call->name, "fetch", fetch);
    void *there = fsp_direct_begin(word);
    if (!there) {
        fsp_atomic_fetch_start(target.stream, word, &atomic, fetch, NULL);
        return;
    }
    const uint64_t old = fsp_atomic_apply(there, atomic);
    fsp_direct_end();
    fsp_copy(fetch, &old, call->size);
    fsp_note_fetch(there, old);
}

/* The deprecated names have no form with a context. */
#define WITHOUT_CTX(result, routine, traits, statement, ...)                        \
    DESCRIBED(result, shmem_##routine, traits, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT; \
              statement, __VA_ARGS__)

/* The three kinds of routine. What follows the operands is the list of parameters, up to `pe`. */
#define POSTING(Form, routine, T, OP, operand, ...)                 \
    Form(void, routine, (.size = sizeof(T), .op = FSP_ATOMIC_##OP), \
         post(dest, operand, pe, ctx, &call), __VA_ARGS__, int pe)
#define FETCHING(Form, routine, T, OP, operand, expected, ...)                                 \
    Form(T, routine, (.size = sizeof(T), .op = FSP_ATOMIC_##OP),                               \
         return FROM_BITS(T, fetch_now(dest, operand, expected, pe, ctx, &call)), __VA_ARGS__, \
         int pe)
#define FETCHING_AND_NBI(routine, T, OP, operand, expected, ...)                                 \
    FETCHING(WITH_CTX, routine, T, OP, operand, expected, __VA_ARGS__)                           \
    WITH_CTX(void, routine##_nbi, (.size = sizeof(T), .op = FSP_ATOMIC_##OP),                    \
             fetch_later(fetch, dest, operand, pe, ctx, &call, expected), T *fetch, __VA_ARGS__, \
             int pe)

#define DEFINE_UPDATE(name, T, op, OP)                                             \
    POSTING(WITH_CTX, name##_atomic_##op, T, OP, BITS_OF(value), T *dest, T value) \
    FETCHING_AND_NBI(name##_atomic_fetch_##op, T, OP, BITS_OF(value), 0, T *dest, T value)

#define DEFINE_STANDARD(name, T, unused)                                                         \
    DEFINE_UPDATE(name, T, add, ADD)                                                             \
    POSTING(WITH_CTX, name##_atomic_inc, T, ADD, 1, T *dest)                                     \
    FETCHING_AND_NBI(name##_atomic_fetch_inc, T, ADD, 1, 0, T *dest)                             \
    FETCHING_AND_NBI(name##_atomic_compare_swap, T, COMPARE_SWAP, BITS_OF(value), BITS_OF(cond), \
                     T *dest, T cond, T value)
FSP_SHMEM_AMO_TYPES(DEFINE_STANDARD, ~)

#define DEFINE_EXTENDED(name, T, unused)                                             \
    POSTING(WITH_CTX, name##_atomic_set, T, STORE, BITS_OF(value), T *dest, T value) \
    FETCHING_AND_NBI(name##_atomic_fetch, T, LOAD, 0, 0, const T *dest)              \
    FETCHING_AND_NBI(name##_atomic_swap, T, SWAP, BITS_OF(value), 0, T *dest, T value)
FSP_SHMEM_EXTENDED_AMO_TYPES(DEFINE_EXTENDED, ~)

#define DEFINE_BITWISE(name, T, unused) \
    DEFINE_UPDATE(name, T, and, AND)    \
    DEFINE_UPDATE(name, T, or, OR)      \
    DEFINE_UPDATE(name, T, xor, XOR)
FSP_SHMEM_BITWISE_AMO_TYPES(DEFINE_BITWISE, ~)

POSTING(WITH_CTX, signal_add, uint64_t, ADD, signal, uint64_t *dest, uint64_t signal)
POSTING(WITH_CTX, signal_set, uint64_t, STORE, signal, uint64_t *dest, uint64_t signal)

#define DEFINE_OLD_STANDARD(name, T, unused)                                                     \
    POSTING(WITHOUT_CTX, name##_add, T, ADD, BITS_OF(value), T *dest, T value)                   \
    POSTING(WITHOUT_CTX, name##_inc, T, ADD, 1, T *dest)                                         \
    FETCHING(WITHOUT_CTX, name##_fadd, T, ADD, BITS_OF(value), 0, T *dest, T value)              \
    FETCHING(WITHOUT_CTX, name##_finc, T, ADD, 1, 0, T *dest)                                    \
    FETCHING(WITHOUT_CTX, name##_cswap, T, COMPARE_SWAP, BITS_OF(value), BITS_OF(cond), T *dest, \
             T cond, T value)
FSP_SHMEM_SIGNED_WORDS(DEFINE_OLD_STANDARD, ~)

#define DEFINE_OLD_EXTENDED(name, T, unused)                                     \
    POSTING(WITHOUT_CTX, name##_set, T, STORE, BITS_OF(value), T *dest, T value) \
    FETCHING(WITHOUT_CTX, name##_fetch, T, LOAD, 0, 0, const T *dest)            \
    FETCHING(WITHOUT_CTX, name##_swap, T, SWAP, BITS_OF(value), 0, T *dest, T value)
FSP_SHMEM_OLD_EXTENDED_AMO_TYPES(DEFINE_OLD_EXTENDED, ~)

FETCHING(WITHOUT_CTX, swap, long, SWAP, BITS_OF(value), 0, long *dest, long value)
