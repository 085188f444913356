/* Ways for a job to end, well or badly. The runner checks the status and the message. */
#include <unistd.h>
#include <upc_atomic.h>
#include <upc_collective.h>

#include "tests/support/scenario.h"

shared int scalar;
strict shared int never_set;

SCENARIO(different_values) { upc_barrier MYTHREAD; }
SCENARIO(wait_differs) { upc_notify 1; upc_wait MYTHREAD == 0 ? 2 : 1; }
SCENARIO(two_notifies) { upc_notify; upc_barrier; upc_wait; }
SCENARIO(wait_alone) { upc_wait; }
SCENARIO(exit_after_notify) { upc_notify; }
SCENARIO(collective_after_notify) { upc_notify; upc_all_lock_alloc(); }
SCENARIO(missing_barrier) { if (MYTHREAD == 0) upc_barrier; }
SCENARIO(different_sizes) { upc_all_alloc(2, 8 + MYTHREAD); }
SCENARIO(free_of_a_static) { upc_free(&scalar); }
SCENARIO(free_of_a_part) { upc_free((shared [] char *)upc_global_alloc(1, 256) + 64); }
SCENARIO(unlock_of_a_free_lock) { upc_unlock(upc_all_lock_alloc()); }
SCENARIO(null_lock) { upc_lock(NULL); }
SCENARIO(copy_past_the_end) { upc_memset(&scalar, 0, 1UL << 40); }
SCENARIO(two_in_flags) { upc_all_broadcast(&scalar, &scalar, 1, UPC_IN_MYSYNC | UPC_IN_NOSYNC); }
SCENARIO(area_off_thread_zero) { upc_all_exchange(&scalar + 1, &scalar, 1, 0); }
SCENARIO(bitwise_reals) { upc_all_reduceF(&scalar, &scalar, UPC_XOR, 1, 1, NULL, 0); }

SCENARIO(operation_outside_the_domain)
{
    upc_atomic_relaxed(upc_all_atomicdomain_alloc(UPC_INT, UPC_INC, 0), NULL, UPC_DEC, &scalar, 0, 0);
}

SCENARIO(double_free)
{
    shared void *block = upc_alloc(8);
    upc_free(block);
    upc_free(block);
}

SCENARIO(second_lock)
{
    upc_lock_t *lock = upc_global_lock_alloc();
    upc_lock(lock);
    upc_lock(lock);
}

SCENARIO(null_read)
{
    shared int *volatile null = NULL;
    if (MYTHREAD == 1)
        scalar = *null;
}

SCENARIO(global_exit)
{
    printf("unfinished line");
    upc_barrier;
    if (MYTHREAD == 1)
        upc_global_exit(atoi(arguments[0]));
    while (!never_set)
        continue;
}

/* Thread 0 reads the heap of thread 1 once that is well on its way out. */
SCENARIO(one_thread_fails)
{
    static shared [] int *strict shared posted;
    if (MYTHREAD == 1) {
        shared [] int *block = upc_alloc(sizeof(int));
        *block = 42;
        posted = block;
        exit(3);
    }
    while (!posted)
        continue;
    usleep(300000);
    printf("read %d\n", *posted);
}

SCENARIO(failure_before_a_barrier)
{
    if (MYTHREAD == 1)
        exit(3);
    upc_barrier;
}

SCENARIO(failure_while_others_spin)
{
    if (MYTHREAD == 1)
        exit(3);
    while (!never_set)
        usleep(1000);
}

/* In a heap of 64 MiB. */
SCENARIO(either_kind_fills_the_heap)
{
    shared void *global = upc_all_alloc(THREADS, 60 << 20);
    CHECK(global && !upc_alloc(8 << 20));
    upc_all_free(global);
    upc_barrier;
    CHECK(upc_alloc(60 << 20) && !upc_global_alloc(1, 8 << 20));
}

int main(int argc, char **argv)
{
    run_scenario(argc, argv);
}
