/* Strict and relaxed accesses, and the pragmas that choose between them (5.1.2.3, 6.7.1). */
#include <string.h>

#include "check.h"

enum { ROUNDS = 200, LARGE = 100000 };

shared int data[THREADS], flag[THREADS];
strict shared int strict_flag[THREADS];
shared [LARGE] char bulk[LARGE * THREADS];
shared [ROUNDS] int seen[ROUNDS * THREADS];

static void a_thread_sees_its_own_relaxed_writes(void)
{
    for (int i = 1; i <= ROUNDS; i++) {
        data[NEXT_THREAD] = -i;
        data[NEXT_THREAD] = i;
        CHECK(data[NEXT_THREAD] == i);
    }
}

static void small_and_large_accesses_keep_their_order(void)
{
    static char buffer[LARGE];
    shared [] char *there = (shared [] char *)&bulk[LARGE * NEXT_THREAD];
    for (char round = 1; round < 10; round++) {
        there[0] = there[LARGE - 1] = -1;
        memset(buffer, round, LARGE);
        upc_memput(there, buffer, LARGE);
        there[1] = 0;
        upc_memget(buffer, there, LARGE);
        CHECK(buffer[0] == round && buffer[1] == 0 && buffer[LARGE - 1] == round);
    }
}

/* The data and the flag lie on different threads, so only a strict write orders them. */
static void a_strict_write_publishes_earlier_ones(void)
{
    const int home = (MYTHREAD + 2) % THREADS;
    for (int i = 1; i <= ROUNDS; i++) {
        data[home] = i;
        strict_flag[NEXT_THREAD] = i;
        while (strict_flag[MYTHREAD] < i)
            continue;
        CHECK(data[NEXT_THREAD] >= i);
    }
}

static void the_pragma_lasts_to_the_end_of_its_block(void)
{
#pragma upc strict
    {
#pragma upc relaxed
        data[MYTHREAD] = 0;
    }
    flag[NEXT_THREAD] = 1;
    while (!flag[MYTHREAD]) /* relaxed, this could spin for ever */
        continue;
}

static void a_fence_orders_relaxed_accesses(void)
{
    data[(MYTHREAD + 2) % THREADS] = 77;
    upc_fence;
    flag[NEXT_THREAD] = 2;
    while (flag[MYTHREAD] != 2)
        upc_fence;
    upc_fence;
    CHECK(data[NEXT_THREAD] == 77);
}

/* Each writes, then reads what another writes. In one total order, not all can read too early. */
static void strict_accesses_have_one_order(void)
{
    static strict shared int turn[THREADS];
    for (int i = 0; i < ROUNDS; i++) {
        turn[NEXT_THREAD] = i + 1;
        seen[ROUNDS * MYTHREAD + i] = turn[MYTHREAD] > i;
        upc_barrier;
    }
    upc_forall (int i = 0; i < ROUNDS; i++; i) {
        int any = 0;
        for (int thread = 0; thread < THREADS; thread++)
            any |= seen[ROUNDS * thread + i];
        CHECK(any);
    }
}

int main(void)
{
    RUN(a_thread_sees_its_own_relaxed_writes);
    RUN(small_and_large_accesses_keep_their_order);
    data[MYTHREAD] = 0;
    upc_barrier;
    RUN(a_strict_write_publishes_earlier_ones);
    RUN(the_pragma_lasts_to_the_end_of_its_block);
    RUN(a_fence_orders_relaxed_accesses);
    RUN(strict_accesses_have_one_order);
    return passed();
}
