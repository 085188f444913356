/* upc_collective.h (7.4), under every pair of synchronization flags. */
#include <upc_collective.h>

#include "check.h"

enum { N = 3, LONG_RUN = 5000 };

shared [N] int one_each[THREADS][N], result[THREADS][N];
shared int permutation[THREADS];
static shared int *wide_source, *wide_result;
static upc_flag_t flags;

#define ROW(area, thread) ((shared [] int *)&(area)[thread])

/* Threads write and read only their own data, so only NOSYNC needs a barrier of ours. */
#define CALL(function, ...)             \
    do {                                \
        if (flags & UPC_IN_NOSYNC)      \
            upc_barrier;                \
        function(__VA_ARGS__, flags);   \
        if (flags & UPC_OUT_NOSYNC)     \
            upc_barrier;                \
    } while (0)

static void data_moves_as_specified(void)
{
    const int root = THREADS - 1, salt = 1000000 * flags;
    const size_t bytes = N * sizeof(int);
    for (int i = 0; i < N * THREADS; i++)
        ROW(wide_source, MYTHREAD)[i] = salt + 1000 * MYTHREAD + i;
    upc_memcpy(one_each[MYTHREAD], &wide_source[MYTHREAD], bytes);
    permutation[MYTHREAD] = NEXT_THREAD;
    shared [] int *mine = ROW(wide_result, MYTHREAD);

    CALL(upc_all_broadcast, result, one_each[root], bytes);
    CHECK(result[MYTHREAD][N - 1] == salt + 1000 * root + N - 1);
    CALL(upc_all_scatter, result, &wide_source[root], bytes);
    CHECK(result[MYTHREAD][1] == salt + 1000 * root + N * MYTHREAD + 1);
    CALL(upc_all_permute, result, one_each, permutation, bytes);
    CHECK(result[MYTHREAD][2] == salt + 1000 * PREVIOUS_THREAD + 2);
    CALL(upc_all_gather, &wide_result[root], one_each, bytes);
    for (int i = 0; MYTHREAD == root && i < N * THREADS; i++)
        CHECK(mine[i] == salt + 1000 * (i / N) + i % N);
    CALL(upc_all_exchange, wide_result, wide_source, bytes);
    for (int i = 0; i < N * THREADS; i++)
        CHECK(mine[i] == salt + 1000 * (i / N) + N * MYTHREAD + i % N);
    CALL(upc_all_gather_all, wide_result, one_each, bytes);
    for (int i = 0; i < N * THREADS; i++)
        CHECK(mine[i] == salt + 1000 * (i / N) + i % N);
}

/* Composes maps x -> ax + b, held as two halves. It is associative, and does not commute. */
static unsigned long compose(unsigned long f, unsigned long g)
{
    const unsigned a = f >> 32, b = (unsigned)f, c = g >> 32, d = (unsigned)g;
    return (unsigned long)(a * c) << 32 | (b * c + d);
}

#define DEFINE_ORDER_CASE(name, block, start, count)                                           \
    static void name(void)                                                                     \
    {                                                                                          \
        const int length = start + count;                                                      \
        const size_t size = (block ? block : length) * sizeof(long);                           \
        shared [block] unsigned long *in = upc_all_alloc(block ? length : 1, size),            \
                                     *out = upc_all_alloc(block ? length : 1, size);           \
        static shared unsigned long total[THREADS];                                            \
        upc_forall (int i = 0; i < length; i++; &in[i])                                        \
            in[i] = (2UL * i + 3) << 32 | i;                                                   \
        upc_all_reduceUL(&total[THREADS - 1], in + start, UPC_NONCOMM_FUNC, count, block,      \
                         compose, 0);                                                          \
        upc_all_prefix_reduceUL(out + start, in + start, UPC_NONCOMM_FUNC, count, block,       \
                                compose, 0);                                                   \
        unsigned long expected = 1UL << 32;                                                    \
        for (int i = start; i < length; i++) {                                                 \
            expected = compose(expected, (2UL * i + 3) << 32 | i);                             \
            CHECK(upc_threadof(&out[i]) != (size_t)MYTHREAD || out[i] == expected);            \
        }                                                                                      \
        CHECK(total[THREADS - 1] == expected);                                                 \
    }
DEFINE_ORDER_CASE(order_holds_from_inside_a_block, 4, 6, 41)
DEFINE_ORDER_CASE(order_holds_for_one_element, 4, 5, 1)
DEFINE_ORDER_CASE(order_holds_over_many_rounds, 1, 1, LONG_RUN * THREADS)
DEFINE_ORDER_CASE(order_holds_on_one_thread, 0, 2, 10)

#define GIVES(T, op, expected) \
    (meet(), upc_all_reduce##T(&answer, values + 1, op, 4, 2, NULL, 0), answer == (expected))

static void meet(void)
{
    upc_barrier;
}

#define DEFINE_TYPE_CASE(T, type, is_integer)                                                    \
    static void on_##T(void)                                                                     \
    {                                                                                            \
        static shared [2] type values[5 * THREADS] = {9, 3, 7, 1, 5}, sums[5 * THREADS];         \
        static shared type answer;                                                               \
        CHECK(GIVES(T, UPC_ADD, 16) && GIVES(T, UPC_MULT, 105) && GIVES(T, UPC_MIN, 1));         \
        CHECK(GIVES(T, UPC_MAX, 7) && GIVES(T, UPC_LOGAND, 1) && GIVES(T, UPC_LOGOR, 1));        \
        CHECK(!is_integer || (GIVES(T, UPC_AND, 1) && GIVES(T, UPC_OR, 7) && GIVES(T, UPC_XOR, 0))); \
        upc_all_prefix_reduce##T(sums, values, UPC_ADD, 5, 2, NULL, 0);                          \
        CHECK(sums[0] == 9 && sums[2] == 19 && sums[4] == 25);                                   \
    }
#define FOR_EACH_TYPE(X)                                                                      \
    X(C, signed char, 1) X(UC, unsigned char, 1) X(S, short, 1) X(US, unsigned short, 1)      \
    X(I, int, 1) X(UI, unsigned, 1) X(L, long, 1) X(UL, unsigned long, 1) X(F, float, 0)      \
    X(D, double, 0) X(LD, long double, 0)
FOR_EACH_TYPE(DEFINE_TYPE_CASE)
#define RUN_TYPE_CASE(T, type, is_integer) RUN(on_##T);

int main(void)
{
    static const upc_flag_t ins[] = {0, UPC_IN_MYSYNC, UPC_IN_NOSYNC};
    static const upc_flag_t outs[] = {UPC_OUT_ALLSYNC, UPC_OUT_MYSYNC, UPC_OUT_NOSYNC};
    CHECK(__UPC_COLLECTIVE__ == 1);
    wide_source = upc_all_alloc(THREADS, N * THREADS * sizeof(int));
    wide_result = upc_all_alloc(THREADS, N * THREADS * sizeof(int));
    for (int i = 0; i < 9; i++) {
        flags = ins[i / 3] | outs[i % 3];
        RUN(data_moves_as_specified);
    }
    RUN(order_holds_from_inside_a_block);
    RUN(order_holds_for_one_element);
    RUN(order_holds_over_many_rounds);
    RUN(order_holds_on_one_thread);
    FOR_EACH_TYPE(RUN_TYPE_CASE)
    return passed();
}
