/* The lock functions (7.2.4). */
#include "check.h"

enum { ROUNDS = 100 };

shared int counters[THREADS];
upc_lock_t *shared posted[THREADS];

static void a_lock_excludes_and_publishes(void)
{
    upc_lock_t *lock = upc_all_lock_alloc();
    for (int i = 0; i < ROUNDS; i++) {
        if (i % 2)
            upc_lock(lock);
        else
            while (!upc_lock_attempt(lock))
                upc_poll();
        counters[THREADS - 1]++;
        upc_unlock(lock);
    }
    upc_barrier;
    CHECK(counters[THREADS - 1] == ROUNDS * THREADS);
    upc_all_lock_free(lock);
}

static void each_global_lock_is_its_own(void)
{
    upc_lock_t *mine = posted[MYTHREAD] = upc_global_lock_alloc();
    CHECK(upc_lock_attempt(mine) == 1);
    upc_barrier;
    CHECK(THREADS == 1 || (posted[NEXT_THREAD] != mine && !upc_lock_attempt(posted[NEXT_THREAD])));
    upc_barrier;
    upc_unlock(mine);
    upc_barrier;
    CHECK(upc_lock_attempt(posted[NEXT_THREAD]));
}

static void a_held_lock_can_be_freed_and_its_place_used_again(void)
{
    upc_lock_free(posted[MYTHREAD]);
    upc_lock_free(NULL);
    upc_all_lock_free(NULL);
    upc_barrier;
    posted[MYTHREAD] = upc_global_lock_alloc();
    upc_barrier;
    upc_lock(posted[NEXT_THREAD]);
    upc_unlock(posted[NEXT_THREAD]);
}

static void a_thread_may_hold_many(void)
{
    upc_lock_t *locks[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        locks[i] = upc_all_lock_alloc();
    for (int i = 0; i < ROUNDS; i++)
        upc_lock(locks[i]);
    counters[THREADS - 1]--;
    for (int i = 0; i < ROUNDS; i++)
        upc_unlock(locks[i]);
    upc_barrier;
    CHECK(counters[THREADS - 1] == (ROUNDS - 1) * THREADS);
}

int main(void)
{
    RUN(a_lock_excludes_and_publishes);
    RUN(each_global_lock_is_its_own);
    RUN(a_held_lock_can_be_freed_and_its_place_used_again);
    RUN(a_thread_may_hold_many);
    return passed();
}
