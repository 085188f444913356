/* What shared accesses cost. counterparts.c has the OpenSHMEM figures to set beside them.
 * Usage: upcrun -n 2 access [triad] [element] [write_rate] */
#include <upc.h>

#include "bench/upc/timing.h"

enum {
    TRIAD_LENGTH = 1 << 22, /* for each thread */
    BLOCK = 512,
};

shared double a[TRIAD_LENGTH * THREADS], b[TRIAD_LENGTH * THREADS], c[TRIAD_LENGTH * THREADS];
shared [BLOCK] double *heap_a, *heap_b, *heap_c;
shared long cyclic[WINDOW * THREADS];
shared [WINDOW] long windows[THREADS][WINDOW];

static volatile long sink;

KERNEL triad_c(void)
{
    double *restrict x = (double *)&a[MYTHREAD];
    const double *restrict y = (double *)&b[MYTHREAD], *restrict z = (double *)&c[MYTHREAD];
    for (long i = 0; i < TRIAD_LENGTH; i++)
        x[i] = y[i] + 3 * z[i];
}

KERNEL triad_array(void)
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

/* All threads run the kernel at once, and thread 0 speaks for them. */
static void print_bandwidth(const char *name, void (*kernel)(void))
{
    upc_barrier;
    const double seconds = seconds_for(kernel, 1);
    if (MYTHREAD == 0)
        print_figure(name, 3e-9 * sizeof(double) * TRIAD_LENGTH * THREADS / seconds, "GB/s");
}

static void triad(void)
{
    const size_t blocks = (size_t)TRIAD_LENGTH / BLOCK * THREADS;
    heap_a = upc_all_alloc(blocks, BLOCK * sizeof(double));
    heap_b = upc_all_alloc(blocks, BLOCK * sizeof(double));
    heap_c = upc_all_alloc(blocks, BLOCK * sizeof(double));
    upc_forall (long i = 0; i < (long)TRIAD_LENGTH * THREADS; i++; i)
        b[i] = c[i] = 1;
    upc_forall (long i = 0; i < (long)TRIAD_LENGTH * THREADS; i++; &heap_b[i])
        heap_b[i] = heap_c[i] = 1;
    print_bandwidth("upc_triad_array", triad_array);
    print_bandwidth("upc_triad_heap", triad_heap);
    if (a[MYTHREAD] != 4 || heap_a[BLOCK * MYTHREAD] != 4) {
        fputs("the triad is wrong\n", stderr);
        upc_global_exit(1);
    }
    print_bandwidth("c_triad", triad_c);
}

static void element(void)
{
    print_cost("upc_read8", read_window);
    print_cost("upc_write8", write_window);
    print_cost("upc_read8_cyclic", read_cyclic);
    print_cost("upc_write8_cyclic", write_cyclic);
}

static void write_rate(void)
{
    print_rate("upc_write8_rate", write_and_fence);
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
    if (is_wanted("triad", argc, argv))
        triad();
    upc_barrier;
    if (MYTHREAD == 0 && is_wanted("element", argc, argv))
        element();
    if (MYTHREAD == 0 && is_wanted("write_rate", argc, argv))
        write_rate();
}
