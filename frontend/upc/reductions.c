/* upc_all_reduce and upc_all_prefix_reduce (UPC 1.3, 7.4.3). Each thread folds its own blocks, and
 * the runtime combines the results of each round of blocks, in the threads' order. */
#include "frontend/upc/access.h"

#include <stdlib.h>
#include <string.h>
#include <upc_collective.h>

#include "base/memory.h"
#include "frontend/upc/barrier.h"
#include "runtime/collectives/collectives.h"

#define BITWISE (UPC_AND | UPC_OR | UPC_XOR)
#define FUNCTIONS (UPC_FUNC | UPC_NONCOMM_FUNC)
#define OTHERS (UPC_ADD | UPC_MULT | UPC_LOGAND | UPC_LOGOR | UPC_MIN | UPC_MAX)

enum {
    ROUNDS_AT_ONCE = 4096
};

/* Where the result goes. */
enum delivery {
    TO_ONE,
    TO_ALL, /* at the same address on every thread */
    AS_PREFIXES,
};

/* The reduction of some elements, or, if it is all zero, of none. */
struct partial {
    char value[sizeof(long double)];
    bool exists;
};

struct array_reduction {
    const char *call;
    upc_op_t op, allowed;
    void (*function)(void);
    size_t size;
    /* Adds elements on the right of `sum`. Unless `prefixes` is null, it gets each new value. */
    void (*fold)(const struct array_reduction *, struct partial *sum, const void *elements,
                 size_t count, void *prefixes);

    /* A position counts elements from the start of the first block on thread 0. */
    size_t block, first, end;
    const char *source; /* this thread's block in the first round */
    char *prefixes;     /* likewise, or null */
};

/* How many of this thread's elements lie before the position. */
static size_t own_before(const struct array_reduction *reduction, size_t position)
{
    const size_t block = reduction->block, round = block * fsp_size;
    const size_t rest = position % round, start = block * fsp_rank;
    return position / round * block + (rest < start ? 0 : FSP_MIN(rest - start, block));
}

/* Folds this thread's elements in `count` rounds. */
static void fold_rounds(const struct array_reduction *reduction, struct partial *sum, size_t round,
                        size_t count, bool stores)
{
    const size_t begin = FSP_MAX(round * reduction->block, own_before(reduction, reduction->first));
    const size_t end =
        FSP_MIN((round + count) * reduction->block, own_before(reduction, reduction->end));
    const size_t offset = begin * reduction->size;
    if (begin < end)
        reduction->fold(reduction, sum, reduction->source + offset, end - begin,
                        stores ? reduction->prefixes + offset : NULL);
}

static struct partial joined(const struct array_reduction *reduction, struct partial left,
                             const struct partial *right)
{
    reduction->fold(reduction, &left, right->value, right->exists, NULL);
    return left;
}

static void join_each(void *result, const void *left, const void *right, size_t count, void *data)
{
    for (size_t i = 0; i < count; i++)
        ((struct partial *)result)[i] =
            joined(data, ((const struct partial *)left)[i], (const struct partial *)right + i);
}

/* Returns the reduction of all elements, and stores the prefixes if they are wanted. */
static struct partial reduce_rounds(struct array_reduction *reduction)
{
    const bool is_integer = reduction->allowed & BITWISE;
    const struct fsp_operator join = {.combine = join_each,
                                      .element_size = sizeof(struct partial),
                                      .data = reduction,
                                      .is_exact = is_integer && !(reduction->op & FUNCTIONS)};
    const size_t rounds = (reduction->end - 1) / (reduction->block * fsp_size) + 1;
    struct partial total = {0};
    if (!reduction->prefixes && reduction->op != UPC_NONCOMM_FUNC) {
        fold_rounds(reduction, &total, 0, rounds, false);
        fsp_reduce(reduction->call, &fsp_world, &total, &total, 1, &join);
        return total;
    }
    const size_t most = FSP_MIN(rounds, (size_t)ROUNDS_AT_ONCE);
    struct partial *sums = fsp_allocate(2 * most * sizeof *sums), *before = sums + most;
    for (size_t round = 0; round < rounds; round += most) {
        const size_t count = FSP_MIN(most, rounds - round);
        memset(sums, 0, count * sizeof *sums);
        for (size_t i = 0; i < count; i++)
            fold_rounds(reduction, &sums[i], round + i, 1, false);
        if (reduction->prefixes)
            fsp_scan_exclusive(reduction->call, &fsp_world, before, sums, count, &join);
        fsp_reduce(reduction->call, &fsp_world, sums, sums, count, &join);
        for (size_t i = 0; i < count; i++) {
            if (reduction->prefixes) {
                struct partial start = joined(reduction, total, &before[i]);
                fold_rounds(reduction, &start, round + i, 1, true);
            }
            total = joined(reduction, total, &sums[i]);
        }
    }
    free(sums);
    return total;
}

static char *own_first_block(const struct array_reduction *reduction, const char *argument,
                             farspan_upc_pointer pointer, size_t phase)
{
    fsp_upc_require(reduction->call, argument, pointer, 0);
    pointer.address -= phase * reduction->size;
    return fsp_upc_require_own(reduction->call, argument, pointer,
                               own_before(reduction, reduction->end) * reduction->size);
}

static void check_operation(const struct array_reduction *reduction)
{
    const upc_op_t op = reduction->op;
    if (!(op & reduction->allowed) || (op & (op - 1)))
        fsp_fatal("%s: op is %#lx, which is not one operation of this type", reduction->call, op);
    if ((op & FUNCTIONS) && !reduction->function)
        fsp_fatal("%s: func is null, but op asks for it", reduction->call);
}

static void reduce(struct array_reduction reduction, farspan_upc_pointer dst,
                   farspan_upc_pointer src, size_t nelems, size_t blk_size, upc_flag_t flags,
                   enum delivery delivery)
{
    const bool is_prefix = delivery == AS_PREFIXES;
    const char *call = reduction.call;
    const size_t phase = blk_size > 1 ? src.phase : 0;
    fsp_upc_enter(call, flags, FSP_UPC_OWN_DATA);
    check_operation(&reduction);
    if ((nelems | blk_size) > UINT64_MAX / sizeof(struct partial) / fsp_size)
        fsp_fatal("%s: nelems or blk_size is more than any memory holds", call);
    if (blk_size > 1 && phase >= blk_size)
        fsp_fatal("%s: src has phase %zu, but blk_size is %zu", call, phase, blk_size);
    if (is_prefix && (dst.thread != src.thread || (blk_size > 1 && dst.phase != phase)))
        fsp_fatal("%s: dst and src must have the same affinity and phase", call);
    if (nelems > 0) {
        reduction.block = blk_size ? blk_size : nelems;
        reduction.first = src.thread * reduction.block + phase;
        reduction.end = reduction.first + nelems;
        reduction.source = own_first_block(&reduction, "src", src, phase);
        reduction.prefixes = is_prefix ? own_first_block(&reduction, "dst", dst, phase) : NULL;
        const struct partial total = reduce_rounds(&reduction);
        void *result = fsp_upc_require_own(call, "dst", dst, reduction.size);
        if (delivery == TO_ALL || (delivery == TO_ONE && dst.thread == fsp_rank))
            memcpy(result, total.value, reduction.size);
    }
    fsp_upc_leave(call, flags, FSP_UPC_OWN_DATA);
}

#define INTEGER_BITS(op, a, b) \
    ((op) == UPC_AND ? (a) & (b) : (op) == UPC_OR ? (a) | (b) : (a) ^ (b))
#define NO_BITS(op, a, b) 0

/* Sums and products are made in the type `wide`, where an integer's wrap round. */
#define DEFINE_FOLD(T, type, wide, bits)                                               \
    FSP_INLINE type apply_##T(const struct array_reduction *reduction, type a, type b) \
    {                                                                                  \
        const upc_op_t op = reduction->op;                                             \
        if (op & (UPC_ADD | UPC_MULT))                                                 \
            return (type)(op == UPC_ADD ? (wide)a + (wide)b : (wide)a * (wide)b);      \
        if (op & (UPC_MIN | UPC_MAX))                                                  \
            return (op == UPC_MIN ? a < b : a > b) ? a : b;                            \
        if (op & FUNCTIONS)                                                            \
            return ((type(*)(type, type))reduction->function)(a, b);                   \
        return (type)(op == UPC_LOGAND  ? a != 0 && b != 0                             \
                      : op == UPC_LOGOR ? a != 0 || b != 0                             \
                                        : bits(op, a, b));                             \
    }                                                                                  \
    static void fold_##T(const struct array_reduction *reduction, struct partial *sum, \
                         const void *elements, size_t count, void *prefixes)           \
    {                                                                                  \
        type value, next;                                                              \
        memcpy(&value, sum->value, sizeof value);                                      \
        for (size_t i = 0; i < count; i++) {                                           \
            memcpy(&next, (const char *)elements + i * sizeof next, sizeof next);      \
            value = i > 0 || sum->exists ? apply_##T(reduction, value, next) : next;   \
            if (prefixes)                                                              \
                ((type *)prefixes)[i] = value;                                         \
        }                                                                              \
        memcpy(sum->value, &value, sizeof value);                                      \
        sum->exists |= count > 0;                                                      \
    }

#define DEFINE_ENTRY(name, T, type, operations, delivery)                                   \
    void name(farspan_upc_pointer dst, farspan_upc_pointer src, upc_op_t op, size_t nelems, \
              size_t blk_size, type (*func)(type, type), upc_flag_t flags)                  \
    {                                                                                       \
        reduce((struct array_reduction){.call = __func__,                                   \
                                        .op = op,                                           \
                                        .allowed = (operations),                            \
                                        .function = (void (*)(void))func,                   \
                                        .size = sizeof(type),                               \
                                        .fold = fold_##T},                                  \
               dst, src, nelems, blk_size, flags, delivery);                                \
    }

#define DEFINE_REDUCTIONS(T, type, wide, bits, operations)            \
    DEFINE_FOLD(T, type, wide, bits)                                  \
    DEFINE_ENTRY(upc_all_reduce##T, T, type, operations, TO_ONE)      \
    DEFINE_ENTRY(bupc_all_reduce_all##T, T, type, operations, TO_ALL) \
    DEFINE_ENTRY(upc_all_prefix_reduce##T, T, type, operations, AS_PREFIXES)

#define DEFINE_FOR_INTEGER(T, type) \
    DEFINE_REDUCTIONS(T, type, unsigned long, INTEGER_BITS, OTHERS | FUNCTIONS | BITWISE)
#define DEFINE_FOR_REAL(T, type) DEFINE_REDUCTIONS(T, type, type, NO_BITS, OTHERS | FUNCTIONS)

DEFINE_FOR_INTEGER(C, signed char)
DEFINE_FOR_INTEGER(UC, unsigned char)
DEFINE_FOR_INTEGER(S, short)
DEFINE_FOR_INTEGER(US, unsigned short)
DEFINE_FOR_INTEGER(I, int)
DEFINE_FOR_INTEGER(UI, unsigned)
DEFINE_FOR_INTEGER(L, long)
DEFINE_FOR_INTEGER(UL, unsigned long)
DEFINE_FOR_REAL(F, float)
DEFINE_FOR_REAL(D, double)
DEFINE_FOR_REAL(LD, long double)
