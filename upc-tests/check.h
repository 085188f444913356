/* For the programs in language/ and library/. Each runs on any number of threads, prints nothing
 * but "passed", and exits with status 0. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <upc.h>

#define CHECK(condition)                                                                  \
    ((condition) ? (void)0                                                                \
                 : (fprintf(stderr, "%s:%d: thread %d: failed: %s\n", __FILE__, __LINE__, \
                            (int)MYTHREAD, #condition),                                   \
                    upc_global_exit(99)))

#define HAS_TYPE(expression, type) __builtin_types_compatible_p(__typeof__(expression), type)

#define NEXT_THREAD ((MYTHREAD + 1) % THREADS)
#define PREVIOUS_THREAD ((MYTHREAD + THREADS - 1) % THREADS)
#define IS_LAST_THREAD (MYTHREAD == THREADS - 1)

/* Runs a case between barriers. */
#define RUN(function) \
    do {              \
        function();   \
        upc_barrier;  \
    } while (0)

static inline int passed(void)
{
    upc_barrier;
    if (MYTHREAD == 0)
        puts("passed");
    return 0;
}
