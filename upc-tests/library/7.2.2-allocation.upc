/* The allocation functions (7.2.2), and upc_affinitysize (7.2.3.5). */
#include <stdint.h>
#include <string.h>

#include "check.h"

shared void *shared posted[THREADS];

static void a_collective_allocation_is_one_array(void)
{
    const int blocks = 2 * THREADS + 1;
    shared [3] long *array = upc_all_alloc(blocks, 3 * sizeof(long));
    shared [3] long *next = upc_all_alloc(blocks, 3 * sizeof(long));
    CHECK(upc_threadof(array) == 0 && upc_phaseof(array) == 0);
    size_t mine = 0;
    upc_forall (int i = 0; i < 3 * blocks; i++; &array[i]) {
        array[i] = i;
        next[i] = -1;
        mine += sizeof(long);
    }
    upc_barrier;
    for (int i = 0; i < 3 * blocks; i++)
        CHECK(array[i] == i);
    CHECK(upc_affinitysize(3 * blocks * sizeof(long), 3 * sizeof(long), MYTHREAD) == mine);
    upc_all_free(array);
    upc_all_free(next);
}

static void sizes_by_affinity_add_up(void)
{
    for (size_t block = 0; block < 9; block++) {
        size_t sum = 0;
        for (int thread = 0; thread < THREADS; thread++)
            sum += upc_affinitysize(100, block, thread);
        CHECK(sum == 100 && upc_affinitysize(100, block, 0) >= 100 / (size_t)THREADS);
    }
}

static void allocations_made_at_once_do_not_overlap(void)
{
    enum { COUNT = 50 };
    shared int *global[COUNT];
    shared [] char *local[COUNT];
    for (int i = 0; i < COUNT; i++) {
        global[i] = upc_global_alloc(THREADS, sizeof(int));
        local[i] = upc_alloc(1 + 37 * i);
        CHECK(upc_threadof(local[i]) == (size_t)MYTHREAD);
        CHECK((uintptr_t)(char *)local[i] % _Alignof(long double) == 0);
        memset((char *)local[i], i, 1 + 37 * i);
        for (int thread = 0; thread < THREADS; thread++)
            global[i][thread] = COUNT * MYTHREAD + i;
    }
    upc_barrier;
    for (int i = 0; i < COUNT; i++) {
        CHECK(global[i][NEXT_THREAD] == COUNT * MYTHREAD + i && local[i][37 * i] == i);
        upc_free(global[i]);
        upc_free(local[i]);
    }
}

/* Each block is a fifth of the heap that the runner gives, so none can be lost. */
static void any_thread_may_free_any_block(void)
{
    const size_t size = 50 << 20;
    for (int round = 0; round < 10; round++) {
        posted[NEXT_THREAD] = upc_alloc(size);
        shared void *global = upc_all_alloc(THREADS, size);
        upc_barrier;
        CHECK(posted[MYTHREAD] && global);
        upc_all_free(posted[0]);
        if (MYTHREAD > 0)
            upc_free(posted[MYTHREAD]);
        if (IS_LAST_THREAD)
            upc_free(global);
        upc_barrier;
    }
}

static void one_thread_allocates_while_the_others_compute(void)
{
    static strict shared int is_done;
    if (IS_LAST_THREAD) {
        upc_free(upc_global_alloc(THREADS, 8));
        is_done = 1;
    }
    while (MYTHREAD == 0 && !*(volatile int *)&is_done)
        continue;
}

static void nothing_and_too_much_give_null(void)
{
    CHECK(!upc_alloc(0) && !upc_global_alloc(0, 8) && !upc_all_alloc(8, 0));
    CHECK(!upc_alloc(SIZE_MAX) && !upc_alloc(SIZE_MAX / 4) && !upc_global_alloc(1, SIZE_MAX));
    CHECK(!upc_all_alloc(SIZE_MAX / 2, 1024));
    upc_free(NULL);
    upc_all_free(NULL);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static void the_name_from_before_1_3_remains(void)
{
    shared [] int *old = upc_local_alloc(10, sizeof(int));
    CHECK(upc_threadof(old) == (size_t)MYTHREAD);
    upc_free(old);
}

static void a_write_just_before_a_block_harms_no_other(void)
{
    shared [] long *first = upc_alloc(64), *second = upc_alloc(64);
    second[7] = first[7] = 1;
    first[-1] = second[-1] = 0;
    CHECK(first[7] == 1 && second[7] == 1);
}

int main(void)
{
    RUN(a_collective_allocation_is_one_array);
    RUN(sizes_by_affinity_add_up);
    RUN(allocations_made_at_once_do_not_overlap);
    RUN(any_thread_may_free_any_block);
    RUN(one_thread_allocates_while_the_others_compute);
    RUN(nothing_and_too_much_give_null);
    RUN(the_name_from_before_1_3_remains);
    RUN(a_write_just_before_a_block_harms_no_other);
    return passed();
}
