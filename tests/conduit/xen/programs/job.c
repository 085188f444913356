/* Jobs for the Xen lab. */
#include <errno.h>
#include <farspan.h>
#include <fcntl.h>
#include <shmem.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/support/scenario.h"

enum {
    BLOCK = 3000,
    BURST = 20,
};

/* Each rank first runs the shell command, if there is one. The first then prints how it reaches
 * everyone, or after a command the second, and all exchange a word. */
SCENARIO(routes)
{
    static long sum;
    CHECK(!arguments[0] || system(arguments[0]) == 0);
    for (int rank = 0; rank < shmem_n_pes(); rank++) {
        shmem_long_atomic_inc(&sum, rank);
        if (shmem_my_pe() == (arguments[0] ? 1 : 0))
            printf("%s%c", farspan_transport(rank), rank + 1 < shmem_n_pes() ? ' ' : '\n');
    }
    shmem_barrier_all();
    CHECK(sum == shmem_n_pes());
}

/* A lost, doubled or reordered operation fails a check. */
static void exchange(long round)
{
    static long block[BLOCK], copy[BLOCK], counter, seen[BURST];
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    for (long i = 0; i < BLOCK; i++)
        copy[i] = round * i;
    shmem_long_put_nbi(block, copy, BLOCK, next);
    for (int i = 0; i < BURST; i++) {
        shmem_long_atomic_add(&counter, 2, next);
        shmem_fence();
        shmem_long_atomic_fetch_inc_nbi(&seen[i], &counter, next);
        shmem_fence();
    }
    shmem_barrier_all();
    CHECK(memcmp(block, copy, sizeof block) == 0);
    for (int i = 0; i < BURST; i++)
        CHECK(seen[i] == 3 * (round * BURST + i) + 2);
}

/* Runs until the first rank finds the file, and prints each transport that reaches the last rank
 * through a whole round. */
SCENARIO(traffic)
{
    static int stop, all_stop;
    const char *shown = "";
    for (long round = 0; !all_stop; round++) {
        const char *transport = farspan_transport(shmem_n_pes() - 1);
        exchange(round);
        if (shmem_my_pe() == 0 && strcmp(transport, shown) != 0)
            printf("over %s\n", shown = transport);
        stop = shmem_my_pe() == 0 && access(arguments[0], F_OK) == 0;
        shmem_int_max_reduce(SHMEM_TEAM_WORLD, &all_stop, &stop, 1);
    }
    if (shmem_my_pe() == 0)
        puts("verified");
}

/* They come back when the process ends. The request is IOCTL_EVTCHN_BIND_UNBOUND_PORT. */
static void use_up_event_channels(void)
{
    const unsigned domain = 0;
    const int fd = open("/dev/xen/evtchn", O_RDWR);
    while (ioctl(fd, _IOC(_IOC_NONE, 'E', 2, sizeof domain), &domain) >= 0)
        continue;
    CHECK(errno == ENOSPC);
}

int main(int argc, char **argv)
{
    if (getenv("WITHOUT_EVENT_CHANNELS"))
        use_up_event_channels();
    shmem_init();
    run_scenario(argc, argv);
    shmem_finalize();
}
