/* Jobs that say "ready" in some state, and stay in it until a file named `go` exists. */
#include <unistd.h>
#include <upc_io.h>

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

/* On one host these accesses never call the library. */
SCENARIO(amid_accesses)
{
    static shared long counts[THREADS];
    const int next = (MYTHREAD + 1) % THREADS;
    long count = 0;
    if (MYTHREAD == 0)
        puts("ready");
    while (count % 256 != 0 || access("go", F_OK) != 0)
        CHECK(counts[next]++ == count++);
    CHECK(counts[next] == count);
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

SCENARIO(with_a_file_open)
{
    const size_t half = 7 * THREADS * 10, size = half * sizeof(int);
    shared [7] int *copy = upc_all_alloc(2 * half / 7, 7 * sizeof(int));
    upc_file_t *file = upc_all_fopen("data", UPC_RDWR | UPC_CREATE | UPC_COMMON_FP, 0, NULL);
    CHECK(upc_all_fwrite_shared(file, heap, 7, sizeof(int), half, 0) == (upc_off_t)size);
    if (MYTHREAD == 0)
        await_go();
    CHECK(upc_all_fwrite_shared(file, heap + half, 7, sizeof(int), half, 0) == (upc_off_t)size);
    CHECK(upc_all_fsync(file) == 0 && upc_all_fseek(file, 0, UPC_SEEK_SET) == 0);
    CHECK(upc_all_fread_shared(file, copy, 7, sizeof(int), 2 * half, 0) == (upc_off_t)(2 * size));
    upc_forall (size_t i = 0; i < 2 * half; i++; &copy[i])
        CHECK(copy[i] == (int)i);
    CHECK(upc_all_fclose(file) == 0);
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
