/* upc_atomic.h. */
#include <stdint.h>
#include <upc_atomic.h>

#include "check.h"

enum { ROUNDS = 50 };

#define ACCESSORS (UPC_GET | UPC_SET | UPC_CSWAP)
#define NUMERIC (UPC_ADD | UPC_SUB | UPC_MULT | UPC_INC | UPC_DEC | UPC_MIN | UPC_MAX)
#define BITWISE (UPC_AND | UPC_OR | UPC_XOR)

/* Applies an operation to the next thread's value, and gives what that was. */
#define FETCH(op, operand1, operand2) \
    (upc_atomic_relaxed(domain, &old, op, &values[NEXT_THREAD], operand1, operand2), old)
#define WITH(op, operand) FETCH(op, &(__typeof__(old)){operand}, NULL)

#define DEFINE_CASE(name, type, designator, bitwise)                                           \
    static void name(void)                                                                     \
    {                                                                                          \
        static shared type values[THREADS], total;                                             \
        upc_atomicdomain_t *domain =                                                           \
            upc_all_atomicdomain_alloc(designator, ACCESSORS | NUMERIC | bitwise, 0);          \
        const type minus_one = -1, three = 3, six = 6;                                         \
        type old;                                                                              \
        CHECK(WITH(UPC_SET, 5) == 0 && WITH(UPC_ADD, 4) == 5 && WITH(UPC_SUB, 2) == 9);        \
        CHECK(WITH(UPC_MULT, 3) == 7 && FETCH(UPC_INC, 0, 0) == 21 && FETCH(UPC_DEC, 0, 0) == 22); \
        CHECK(WITH(UPC_MAX, 2) == 21 && WITH(UPC_MIN, 3) == 21);                               \
        CHECK(FETCH(UPC_CSWAP, &six, &six) == 3 && FETCH(UPC_CSWAP, &three, &six) == 3);       \
        CHECK(!bitwise || (WITH(UPC_AND, 3) == 6 && WITH(UPC_OR, 1) == 2 && WITH(UPC_XOR, 5) == 3)); \
        CHECK(WITH(UPC_MIN, minus_one) == 6);                                                  \
        CHECK(FETCH(UPC_GET, 0, 0) == (minus_one < six ? minus_one : six));                    \
        for (int i = 0; i < ROUNDS; i++) {                                                     \
            upc_atomic_relaxed(domain, NULL, UPC_ADD, &total, &three, NULL);                   \
            upc_atomic_strict(domain, NULL, UPC_DEC, &total, NULL, NULL);                      \
        }                                                                                      \
        upc_barrier;                                                                           \
        CHECK(total == (type)(2 * ROUNDS * THREADS));                                          \
        upc_all_atomicdomain_free(domain);                                                     \
    }
DEFINE_CASE(on_int, int, UPC_INT, BITWISE)
DEFINE_CASE(on_uint32, uint32_t, UPC_UINT32, BITWISE)
DEFINE_CASE(on_int64, int64_t, UPC_INT64, BITWISE)
DEFINE_CASE(on_unsigned_long, unsigned long, UPC_ULONG, BITWISE)
DEFINE_CASE(on_float, float, UPC_FLOAT, 0)
DEFINE_CASE(on_double, double, UPC_DOUBLE, 0)

static void floating_zeros_compare_equal(void)
{
    static shared double values[THREADS];
    upc_atomicdomain_t *domain = upc_all_atomicdomain_alloc(UPC_DOUBLE, ACCESSORS, 0);
    double old;
    CHECK(FETCH(UPC_CSWAP, &(double){-0.0}, &(double){1}) == 0 && FETCH(UPC_GET, 0, 0) == 1);
}

/* All threads advance one pointer. They expect it without its phase, which must not matter. */
static void on_pointers_to_shared(void)
{
    static shared [4] char track[ROUNDS * THREADS];
    static shared [4] char *shared cursor = track;
    upc_atomicdomain_t *domain =
        upc_all_atomicdomain_alloc(UPC_PTS, ACCESSORS, UPC_ATOMIC_HINT_LATENCY);
    for (int steps = 0; steps < ROUNDS;) {
        shared [4] char *seen, *old;
        upc_atomic_strict(domain, &seen, UPC_GET, &cursor, NULL, NULL);
        shared void *expected = upc_resetphase(seen), *next = seen + 1;
        upc_atomic_strict(domain, &old, UPC_CSWAP, &cursor, &expected, &next);
        steps += old == seen;
    }
    upc_barrier;
    CHECK(cursor == track + ROUNDS * THREADS);
    CHECK(upc_atomic_isfast(UPC_LONG, UPC_ADD | UPC_CSWAP, &cursor));
    CHECK(!upc_atomic_isfast(UPC_PTS, UPC_GET, &cursor));
    upc_all_atomicdomain_free(domain);
    upc_all_atomicdomain_free(NULL);
}

int main(void)
{
    CHECK(__UPC_ATOMIC__ == 1);
    RUN(on_int);
    RUN(on_uint32);
    RUN(on_int64);
    RUN(on_unsigned_long);
    RUN(on_float);
    RUN(on_double);
    RUN(floating_zeros_compare_equal);
    RUN(on_pointers_to_shared);
    return passed();
}
