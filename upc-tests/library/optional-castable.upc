/* upc_castable.h. Other threads' memory is castable exactly where the transport is shm. */
#include <farspan.h>
#include <string.h>
#include <upc_castable.h>

#include "check.h"

shared int statics[THREADS];

int main(void)
{
    shared int *heap = upc_all_alloc(THREADS, sizeof(int));
    const int is_mapped = THREADS == 1 || strcmp(farspan_transport(NEXT_THREAD), "shm") == 0;
    CHECK(__UPC_CASTABLE__ == 1 && upc_cast(NULL) == NULL);
    CHECK(upc_cast(&heap[MYTHREAD]) == (int *)&heap[MYTHREAD]);
    CHECK(upc_thread_info(MYTHREAD).guaranteedCastable == UPC_CASTABLE_ALL);
    CHECK(upc_thread_info(NEXT_THREAD).guaranteedCastable == (is_mapped ? UPC_CASTABLE_ALL : 0));
    int *in_heap = upc_cast(&heap[NEXT_THREAD]), *in_statics = upc_cast(&statics[NEXT_THREAD]);
    CHECK(!in_heap == !is_mapped && !in_statics == !is_mapped);
    if (is_mapped)
        *in_heap = *in_statics = MYTHREAD + 1;
    upc_barrier;
    CHECK(!is_mapped || (heap[NEXT_THREAD] == MYTHREAD + 1 && statics[NEXT_THREAD] == MYTHREAD + 1));
    return passed();
}
