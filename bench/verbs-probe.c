/* The measurements that bench/verbs takes: `verbs-probe bandwidth|puts COUNT`. */
#include <shmem.h>

#include "bench.h"

#define MIB (1 << 20)

static long word;

/* From rank 0 to the last, as perftest does it: many under way, and one wait at the end. */
static void measure_bandwidth(int count)
{
    char *source = shmem_calloc(1, MIB), *destination = shmem_calloc(1, MIB);
    const int last = shmem_n_pes() - 1;
    if (shmem_my_pe() != 0)
        return;
    shmem_putmem(destination, source, MIB, last);
    shmem_quiet();
    const double start = now();
    for (int i = 0; i < count; i++)
        shmem_putmem_nbi(destination, source, MIB, last);
    shmem_quiet();
    print_figure("bandwidth", count / (now() - start), "MiB/s");
}

/* For callgrind to count in. Each put goes to the wire by itself. */
__attribute__((noinline)) static void counted_put(long value)
{
    shmem_long_p(&word, value, 1);
    __asm__ volatile("");
}

static void put_words(int count)
{
    if (shmem_my_pe() != 0)
        return;
    shmem_long_p(&word, 0, 1);
    for (int i = 0; i < count; i++) {
        shmem_quiet();
        counted_put(i);
    }
}

int main(int argc, char **argv)
{
    const char *what = argc == 3 ? argv[1] : "";
    void (*measure)(int) = strcmp(what, "bandwidth") == 0 ? measure_bandwidth
                           : strcmp(what, "puts") == 0    ? put_words
                                                          : NULL;
    if (!measure || atoi(argv[2]) < 1) {
        fputs("Usage: verbs-probe bandwidth|puts COUNT\n", stderr);
        return 2;
    }
    shmem_init();
    measure(atoi(argv[2]));
    shmem_finalize();
    return 0;
}
