/* Jobs that say "ready" in some state, and stay in it until a file named `go` exists. */
#include <unistd.h>
#include <upc.h>

#include "tests/support/scenario.h"

enum { LENGTH = 1000 };

shared [7] int statics[LENGTH * THREADS];
static shared [7] int *heap;

static void await_go(void)
{
    puts("ready");
    while (access("go", F_OK) != 0)
        usleep(1000);
}

SCENARIO(in_a_barrier)
{
    if (MYTHREAD == 0)
        await_go();
    upc_barrier 5;
}

SCENARIO(between_notify_and_wait)
{
    upc_notify 5;
    if (MYTHREAD == 1)
        await_go();
    upc_wait 5;
}

SCENARIO(holding_a_lock)
{
    static shared int turns;
    upc_lock_t *lock = upc_all_lock_alloc();
    if (MYTHREAD == 1)
        upc_lock(lock);
    upc_barrier;
    if (MYTHREAD == 1)
        await_go();
    else
        upc_lock(lock);
    CHECK((turns++ == 0) == (MYTHREAD == 1));
    upc_unlock(lock);
    upc_barrier;
    CHECK(turns == THREADS);
}

int main(int argc, char **argv)
{
    heap = upc_all_alloc(LENGTH * THREADS / 7 + 1, 7 * sizeof(int));
    shared [] int *early = upc_alloc(sizeof(int));
    upc_forall (int i = 0; i < LENGTH * THREADS; i++; &heap[i])
        heap[i] = statics[i] = i;
    upc_barrier;
    run_scenario(argc, argv);
    for (int i = MYTHREAD; i < LENGTH * THREADS; i += 13)
        CHECK(heap[i] == i && statics[i] == i);
    CHECK(upc_alloc(sizeof(int)) != early && upc_global_alloc(1, 1) != heap);
    upc_free(early);
    upc_all_free(heap);
    if (MYTHREAD == 0)
        puts("passed");
}
