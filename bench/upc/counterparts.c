/* The loops of access.upc in OpenSHMEM. Usage: oshrun -np 2 counterparts [element] [write_rate] */
#include <shmem.h>

#include "bench/upc/timing.h"

static long window[WINDOW];
static volatile long sink;

KERNEL read_window(void)
{
    long sum = 0;
    for (int i = 0; i < WINDOW; i++)
        sum += shmem_long_g(&window[i], 1);
    sink = sum;
}

KERNEL write_window(void)
{
    for (int i = 0; i < WINDOW; i++)
        shmem_long_p(&window[i], i, 1);
}

KERNEL put_and_quiet(void)
{
    static long values[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        shmem_long_put_nbi(&window[i], &values[i], 1, 1);
    shmem_quiet();
}

int main(int argc, char **argv)
{
    shmem_init();
    if (shmem_my_pe() == 0 && is_wanted("element", argc, argv)) {
        print_cost("shmem_long_g", read_window);
        print_cost("shmem_long_p", write_window);
    }
    if (shmem_my_pe() == 0 && is_wanted("write_rate", argc, argv))
        print_rate("shmem_put_nbi_rate", put_and_quiet);
    shmem_finalize();
    return 0;
}
