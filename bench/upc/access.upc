/* What shared accesses cost. counterparts.c has the OpenSHMEM figures to set beside them.
 * Usage: upcrun -n 2 access [triad] [element] [write_rate] */
#include <upc_nb.h>

#include "bench/bench.h"

enum {
    TRIAD_LENGTH = 1 << 22, /* for each thread */
    BLOCK = 512,
    WINDOW = 1024,
};

shared double a[TRIAD_LENGTH * THREADS], b[TRIAD_LENGTH * THREADS], c[TRIAD_LENGTH * THREADS];
shared [BLOCK] double *heap_a, *heap_b, *heap_c;
shared long cyclic[WINDOW * THREADS];
shared [WINDOW] long windows[THREADS][WINDOW];

static struct effort effort;
static volatile long sink;

#define KERNEL __attribute__((noinline)) static void

KERNEL triad_c(void)
{
    double *restrict x = (double *)&a[MYTHREAD];
    const double *restrict y = (double *)&b[MYTHREAD], *restrict z = (double *)&c[MYTHREAD];
    for (long i = 0; i < TRIAD_LENGTH; i++)
        x[i] = y[i] + 3 * z[i];
}

KERNEL triad_static(void)
{
    upc_forall (long i = 0; i < (long)TRIAD_LENGTH * THREADS; i++; &a[i])
        a[i] = b[i] + 3 * c[i];
}

KERNEL triad_heap(void)
{
    upc_forall (long i = 0; i < (long)TRIAD_LENGTH * THREADS; i++; &heap_a[i])
        heap_a[i] = heap_b[i] + 3 * heap_c[i];
}

KERNEL read_window(void)
{
    long sum = 0;
    for (int i = 0; i < WINDOW; i++)
        sum += windows[1][i];
    sink = sum;
}

KERNEL write_window(void)
{
    for (int i = 0; i < WINDOW; i++)
        windows[1][i] = i;
}

KERNEL read_cyclic(void)
{
    long sum = 0;
    for (int i = 1; i < WINDOW * THREADS; i += THREADS)
        sum += cyclic[i];
    sink = sum;
}

KERNEL write_cyclic(void)
{
    for (int i = 1; i < WINDOW * THREADS; i += THREADS)
        cyclic[i] = i;
}

KERNEL write_and_fence(void)
{
    write_window();
    upc_fence;
}

KERNEL put_and_fence(void)
{
    static long values[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        upc_memput_nbi(&windows[1][i], &values[i], sizeof(long));
    upc_synci();
    upc_fence;
}

/* The best time for one call on thread 0. The others run the kernel too, or wait. */
static double seconds_for(void (*kernel)(void), bool on_all)
{
    double best = 1e9;
    for (int run = 0; run < effort.repetitions; run++) {
        upc_barrier;
        const double start = now();
        long calls = 0;
        while ((on_all || MYTHREAD == 0) && now() - start < effort.seconds)
            for (const long end = calls + (on_all ? 1 : 16); calls < end; calls++)
                kernel();
        const double each = (now() - start) / (double)calls;
        best = each < best ? each : best;
    }
    return best;
}

static void report(const char *name, double value, const char *unit)
{
    if (MYTHREAD == 0)
        print_figure(name, value, unit);
}

static void triad(void)
{
    const double gigabytes = 3e-9 * sizeof(double) * TRIAD_LENGTH * THREADS;
    const size_t blocks = (size_t)TRIAD_LENGTH / BLOCK * THREADS;
    heap_a = upc_all_alloc(blocks, BLOCK * sizeof(double));
    heap_b = upc_all_alloc(blocks, BLOCK * sizeof(double));
    heap_c = upc_all_alloc(blocks, BLOCK * sizeof(double));
    upc_forall (long i = 0; i < (long)TRIAD_LENGTH * THREADS; i++; i)
        b[i] = c[i] = 1;
    upc_forall (long i = 0; i < (long)TRIAD_LENGTH * THREADS; i++; &heap_b[i])
        heap_b[i] = heap_c[i] = 1;
    report("upc_triad_static", gigabytes / seconds_for(triad_static, true), "GB/s");
    report("upc_triad_heap", gigabytes / seconds_for(triad_heap, true), "GB/s");
    if (a[MYTHREAD] != 4 || heap_a[BLOCK * MYTHREAD] != 4) {
        fputs("the triad is wrong\n", stderr);
        upc_global_exit(1);
    }
    report("c_triad", gigabytes / seconds_for(triad_c, true), "GB/s");
}

static void element(void)
{
    report("upc_read8", 1e9 / WINDOW * seconds_for(read_window, false), "ns");
    report("upc_write8", 1e9 / WINDOW * seconds_for(write_window, false), "ns");
    report("upc_read8_cyclic", 1e9 / WINDOW * seconds_for(read_cyclic, false), "ns");
    report("upc_write8_cyclic", 1e9 / WINDOW * seconds_for(write_cyclic, false), "ns");
}

static void write_rate(void)
{
    report("upc_write8_rate", 1e-6 * WINDOW / seconds_for(write_and_fence, false), "M/s");
    report("upc_memput_nbi_rate", 1e-6 * WINDOW / seconds_for(put_and_fence, false), "M/s");
}

static bool is_test(const char *name)
{
    return !strcmp(name, "triad") || !strcmp(name, "element") || !strcmp(name, "write_rate");
}

int main(int argc, char **argv)
{
    if (THREADS < 2 || unknown_test(is_test, argc, argv)) {
        if (MYTHREAD == 0)
            fputs("Usage: upcrun -n 2 access [triad] [element] [write_rate]\n", stderr);
        return 2;
    }
    effort = effort_from_environment();
    if (is_wanted("triad", argc, argv))
        triad();
    if (is_wanted("element", argc, argv))
        element();
    if (is_wanted("write_rate", argc, argv))
        write_rate();
}
