/* The loops of access.upc in OpenSHMEM. Usage: oshrun -np 2 counterparts [element] [write_rate] */
#include <shmem.h>

#include "bench/bench.h"

enum {
    WINDOW = 1024
};

static long window[WINDOW];
static struct effort effort;
static volatile long sink;

static void read_window(void)
{
    long sum = 0;
    for (int i = 0; i < WINDOW; i++)
        sum += shmem_long_g(&window[i], 1);
    sink = sum;
}

static void write_window(void)
{
    for (int i = 0; i < WINDOW; i++)
        shmem_long_p(&window[i], i, 1);
}

static void put_and_quiet(void)
{
    static long values[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        shmem_long_put_nbi(&window[i], &values[i], 1, 1);
    shmem_quiet();
}

static double seconds_for(void (*kernel)(void))
{
    double best = 1e9;
    for (int run = 0; run < effort.repetitions; run++) {
        const double start = now();
        long calls = 0;
        while (now() - start < effort.seconds)
            for (const long end = calls + 16; calls < end; calls++)
                kernel();
        const double each = (now() - start) / (double)calls;
        best = each < best ? each : best;
    }
    return best;
}

int main(int argc, char **argv)
{
    effort = effort_from_environment();
    shmem_init();
    if (shmem_my_pe() == 0 && is_wanted("element", argc, argv)) {
        print_figure("shmem_long_g", 1e9 / WINDOW * seconds_for(read_window), "ns");
        print_figure("shmem_long_p", 1e9 / WINDOW * seconds_for(write_window), "ns");
    }
    if (shmem_my_pe() == 0 && is_wanted("write_rate", argc, argv))
        print_figure("shmem_put_nbi_rate", 1e-6 * WINDOW / seconds_for(put_and_quiet), "M/s");
    shmem_finalize();
    return 0;
}
