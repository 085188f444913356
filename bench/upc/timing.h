/* Times a kernel in the same way for UPC and OpenSHMEM. */
#pragma once

#include "bench/bench.h"

enum {
    WINDOW = 1024 /* accesses in one call of a kernel */
};

#define KERNEL __attribute__((noinline)) static void

/* The best time for one call. The clock is read after each `batch` of them. */
static inline double seconds_for(void (*kernel)(void), long batch)
{
    const struct effort effort = effort_from_environment();
    double best = 1e9;
    for (int run = 0; run < effort.repetitions; run++) {
        const double start = now();
        long calls = 0;
        while (now() - start < effort.seconds)
            for (const long end = calls + batch; calls < end; calls++)
                kernel();
        const double each = (now() - start) / (double)calls;
        best = each < best ? each : best;
    }
    return best;
}

static inline void print_cost(const char *name, void (*kernel)(void))
{
    print_figure(name, 1e9 / WINDOW * seconds_for(kernel, 16), "ns");
}

static inline void print_rate(const char *name, void (*kernel)(void))
{
    print_figure(name, 1e-6 * WINDOW / seconds_for(kernel, 16), "M/s");
}
