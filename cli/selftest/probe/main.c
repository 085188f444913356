/* The probe: an ordinary OpenSHMEM program, which `farspan selftest` runs with one of these tasks.
 *
 *   within      measures between two ranks of each host
 *   between     measures between the first ranks of the hosts, pair by pair
 *   checkpoint  takes one, and checks its memory after that and after a restart */
#include <farspan.h>
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "cli/selftest/link.h"
#include "cli/selftest/probe/data.h"
#include "cli/selftest/probe/wire.h"

#define LATENCY_TIME (50 * FSP_MILLISECOND)
#define BANDWIDTH_TIME (150 * FSP_MILLISECOND)
#define LOSS_TIME (3 * FSP_SECOND)

#define SHORTEST_PUT (64 * FSP_KIB)
#define LONGEST_PUT (4 * FSP_MIB)
#define MOST_SAVED_BY_A_RANK (32 * FSP_MIB)
#define MOST_SAVED FSP_GIB

enum {
    MOST_ROUNDS = 8, /* so up to 8 hosts all pairs meet, and beyond that each host meets 8 others */
    MOST_SAMPLES = 501,
    GETS_IN_A_SAMPLE = 4,  /* the clock is slower than one over shared memory */
    FEWEST_PACKETS = 1000, /* that say anything about loss */
    NOBODY = -1,
};

/* Names do not tell hosts apart: some sites call them all alike. */
struct resident {
    struct fsp_link_end end;
    char boot[40];
    uint64_t network;
};

static struct resident *residents;
static char *buffer;
static struct fsp_link_figures links[MOST_ROUNDS];
static size_t link_count;

static void *allocate_symmetric(size_t size)
{
    void *block = shmem_malloc(size);
    if (!block) {
        shmem_barrier_all(); /* rank 0 has said why */
        _Exit(EXIT_FAILURE);
    }
    return block;
}

static void meet_everyone(void)
{
    struct stat network = {0};
    stat("/proc/self/ns/net", &network);
    struct resident own = {.end.rank = (uint32_t)shmem_my_pe(), .network = network.st_ino};
    FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!boot || !fgets(own.boot, sizeof own.boot, boot)) {
        perror("cannot read /proc/sys/kernel/random/boot_id");
        _Exit(EXIT_FAILURE);
    }
    fclose(boot);
    gethostname(own.end.host, sizeof own.end.host - 1);
    residents = allocate_symmetric((size_t)shmem_n_pes() * sizeof own);
    shmem_fcollectmem(SHMEM_TEAM_WORLD, residents, &own, sizeof own);
}

static bool share_a_host(int one, int other)
{
    return residents[one].network == residents[other].network &&
           strcmp(residents[one].boot, residents[other].boot) == 0;
}

/* Returns how many there are. */
static int list_first_ranks(int *firsts)
{
    int count = 0;
    for (int rank = 0; rank < shmem_n_pes(); rank++) {
        int host = count - 1;
        while (host >= 0 && !share_a_host(firsts[host], rank))
            host--;
        if (host < 0)
            firsts[count++] = rank;
    }
    return count;
}

static int by_value(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t measure_latency(int peer)
{
    int64_t samples[MOST_SAMPLES];
    size_t count = 0;
    const int64_t deadline = fsp_now() + LATENCY_TIME;
    for (int64_t began; count < MOST_SAMPLES && ((began = fsp_now()) < deadline || count < 5);) {
        for (size_t i = 0; i < GETS_IN_A_SAMPLE; i++)
            shmem_long_g((long *)buffer + count * GETS_IN_A_SAMPLE + i, peer);
        samples[count++] = (fsp_now() - began) / GETS_IN_A_SAMPLE;
    }
    qsort(samples, count, sizeof *samples, by_value);
    return (uint64_t)samples[count / 2];
}

/* Puts start short, so that a slow link does not use up the minute. Returns the best rate of the
 * longest. */
static uint64_t stream_to(int peer, int64_t duration)
{
    uint64_t best = 0;
    const int64_t deadline = fsp_now() + duration;
    for (size_t length = SHORTEST_PUT;; length = FSP_MIN(2 * length, LONGEST_PUT)) {
        const int64_t began = fsp_now();
        shmem_putmem(buffer, buffer, length, peer);
        shmem_quiet();
        const int64_t ended = fsp_now();
        const uint64_t rate = length * FSP_SECOND / (uint64_t)FSP_MAX(ended - began, 1);
        if (length == LONGEST_PUT)
            best = FSP_MAX(best, rate);
        if (ended >= deadline)
            return best > 0 ? best : rate;
    }
}

static void measure(int peer)
{
    struct fsp_link_figures *link = &links[link_count++];
    *link =
        (struct fsp_link_figures){.from = residents[shmem_my_pe()].end, .to = residents[peer].end};
    snprintf(link->transport, sizeof link->transport, "%s", farspan_transport(peer));
    const struct wire_counts before = wire_count(link->transport);
    data_check_with(peer);
    link->latency = measure_latency(peer);
    const int64_t deadline = fsp_now() + LOSS_TIME;
    struct wire_counts after;
    do {
        const uint64_t bandwidth = stream_to(peer, BANDWIDTH_TIME);
        link->bandwidth = FSP_MAX(link->bandwidth, bandwidth);
        after = wire_count(link->transport);
        link->packets = after.packets - before.packets;
    } while (link->packets > 0 && link->packets < FEWEST_PACKETS && fsp_now() < deadline);
    link->lost_packets = after.lost_packets - FSP_MIN(before.lost_packets, after.lost_packets);
    link->port_rate = after.port_rate;
}

/* Collective. Measures from this rank to `peer`, if there is one. */
static void take_turn(int peer)
{
    if (peer != NOBODY)
        measure(peer);
    shmem_barrier_all();
}

static void measure_within_hosts(void)
{
    const int me = shmem_my_pe();
    int peer = NOBODY;
    for (int rank = shmem_n_pes() - 1; rank >= 0; rank--)
        if (rank != me && share_a_host(rank, me))
            peer = rank;
    take_turn(peer > me ? peer : NOBODY);
}

/* In round r, the hosts whose numbers add up to r are partners, and they take turns to send. */
static void measure_between_hosts(void)
{
    int *firsts = calloc((size_t)shmem_n_pes(), sizeof *firsts);
    if (!firsts)
        abort();
    const int hosts = list_first_ranks(firsts);
    const int rounds = FSP_MIN(hosts, (int)MOST_ROUNDS);
    int own = hosts - 1;
    while (own >= 0 && firsts[own] != shmem_my_pe())
        own--;
    for (int round = 0; round < rounds; round++) {
        const int partner = own < 0 ? own : (round + hosts - own) % hosts;
        take_turn(own < partner ? firsts[partner] : NOBODY);
        take_turn(own > partner ? firsts[partner] : NOBODY);
    }
    free(firsts);
}

static void test_transport(void (*measure_all)(void))
{
    meet_everyone();
    buffer = memset(allocate_symmetric(LONGEST_PUT), 1, LONGEST_PUT);
    data_check_everyone();
    shmem_barrier_all();
    measure_all();

    static long total;
    const long own = (long)link_count;
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, &own, 1);
    if (total == 0)
        return;
    struct fsp_link_figures *all = allocate_symmetric((size_t)total * sizeof *all);
    shmem_collectmem(SHMEM_TEAM_WORLD, all, links, link_count * sizeof *links);
    if (shmem_my_pe() == 0) {
        fputs(FSP_PROBE_MARK, stdout);
        fwrite(all, sizeof *all, (size_t)total, stdout);
    }
}

static void test_checkpoint(void)
{
    const int me = shmem_my_pe(), ranks = shmem_n_pes();
    const size_t count =
        FSP_MIN(MOST_SAVED_BY_A_RANK, MOST_SAVED / (size_t)ranks) / sizeof(uint64_t);
    uint64_t *words = allocate_symmetric(count * sizeof *words);
    data_fill(words, count, (uint64_t)me);
    data_check_everyone();
    shmem_barrier_all();
    const int64_t began = fsp_now();
    if (farspan_checkpoint() < 0) {
        shmem_barrier_all(); /* rank 0 has said why */
        _Exit(EXIT_FAILURE);
    }
    const int64_t time = fsp_now() - began;
    data_require(words, count, (uint64_t)me, "saved memory", me);
    data_check_everyone();
    if (me == 0)
        printf(FSP_PROBE_MARK "%s %lld\n", farspan_transport(ranks - 1), (long long)time);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("farspan: this program is a helper of `farspan selftest`\n", stderr);
        return EXIT_FAILURE;
    }
    shmem_init();
    if (strcmp(argv[1], "checkpoint") == 0)
        test_checkpoint();
    else
        test_transport(strcmp(argv[1], "within") == 0 ? measure_within_hosts
                                                      : measure_between_hosts);
    shmem_finalize();
    return EXIT_SUCCESS;
}
