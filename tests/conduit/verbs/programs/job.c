/* OpenSHMEM scenarios for what only verbs can get wrong. The arguments name them. */
#include <farspan.h>
#include <shmem.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/repeat.h"
#include "tests/support/scenario.h"

#define ME shmem_my_pe()
#define PES shmem_n_pes()
#define LAST (PES - 1)
#define MIB ((size_t)1 << 20)

static void fill(void *memory, size_t length, uint32_t seed)
{
    uint32_t *words = memory;
    for (uint32_t i = 0; i < length / sizeof *words; i++)
        words[i] = seed * 0x9e3779b9U + i;
}

static bool is_filled(const void *memory, size_t length, uint32_t seed)
{
    const uint32_t *words = memory;
    for (uint32_t i = 0; i < length / sizeof *words; i++)
        if (words[i] != seed * 0x9e3779b9U + i)
            return false;
    return true;
}

/* Rank 0 puts from its memory, and gets into it, and both ends check with their own loads. */
static void go_both_ways(void *symmetric, void *local, size_t length, uint32_t seed)
{
    if (ME == 0) {
        fill(local, length, seed);
        shmem_putmem(symmetric, local, length, LAST);
    }
    shmem_barrier_all();
    if (ME == LAST) {
        CHECK(is_filled(symmetric, length, seed));
        fill(symmetric, length, ~seed);
    }
    shmem_barrier_all();
    if (ME == 0) {
        shmem_getmem(local, symmetric, length, LAST);
        CHECK(is_filled(local, length, ~seed));
    }
}

SCENARIO(show_transport)
{
    if (ME == 0)
        printf("on %s\n", farspan_transport(LAST));
}

SCENARIO(take_a_checkpoint)
{
    CHECK(farspan_checkpoint() >= 0);
}

SCENARIO(megabytes_go_both_ways)
{
    char *symmetric = shmem_malloc(2 * MIB), *private = malloc(MIB);
    for (uint32_t round = 0; round < 8; round++)
        go_both_ways(symmetric, round % 2 ? private : symmetric + MIB, MIB, round);
    free(private);
    shmem_free(symmetric);
}

/* A cache of registrations would go on using the old pages. */
SCENARIO(private_memory_may_be_replaced)
{
    char *symmetric = shmem_malloc(MIB / 2), *private = NULL;
    for (uint32_t round = 0; round < 2; round++) {
        private = mmap(private, MIB / 2, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | (private ? MAP_FIXED : 0), -1, 0);
        CHECK(private != MAP_FAILED);
        go_both_ways(symmetric, private, MIB / 2, round);
    }
    munmap(private, MIB / 2);
    shmem_free(symmetric);
}

/* The block is large enough that the heap would like to give its pages back. */
SCENARIO(a_freed_block_may_be_used_again)
{
    for (uint32_t round = 0; round < 2; round++) {
        char *block = shmem_malloc(32 * MIB);
        go_both_ways(block + MIB, block + 2 * MIB, MIB / 8, round);
        shmem_free(block);
    }
}

SCENARIO(transfers_go_on_after_a_fork)
{
    static char statics[2][MIB / 8];
    go_both_ways(statics[0], statics[1], sizeof statics[0], 1);
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    go_both_ways(statics[0], statics[1], sizeof statics[0], 2);
    CHECK(waitpid(child, NULL, 0) == child);
}

/* Memory is registered 4 MiB at a time. */
SCENARIO(transfers_cross_chunks)
{
    char *block = shmem_align(4 * MIB, 9 * MIB);
    go_both_ways(block + 4 * MIB - 70004, block + 8 * MIB - 30008, 200012, 1);
    shmem_free(block);
}

/* OpenSHMEM does not promise this, but UPC relies on the same fence. The lengths make each of the
 * two a packet, a copied transfer and an uncopied one. */
SCENARIO(a_fence_orders_a_get_after_a_put)
{
    static const size_t lengths[] = {8, MIB / 8, MIB / 4};
    char *symmetric = shmem_malloc(MIB / 4), *source = malloc(MIB / 4), *got = malloc(MIB / 4);
    for (uint32_t round = 0; ME == 0 && round < 9; round++) {
        const size_t put = lengths[round / 3], get = lengths[round % 3];
        const size_t common = put < get ? put : get;
        fill(source, put, round);
        shmem_putmem_nbi(symmetric, source, put, LAST);
        shmem_fence();
        shmem_getmem(got, symmetric + put - common, get, LAST);
        CHECK(memcmp(got, source + put - common, common) == 0);
        shmem_quiet();
    }
    free(source);
    free(got);
    shmem_free(symmetric);
}

/* Under loss, late acknowledgements of the puts fall among the packets that answer the gets. The
 * gets go to pinned memory and through buffers in turn. */
SCENARIO(long_gets_follow_short_puts)
{
    enum {
        LENGTH = 20004
    };
    static int word;
    static char offered[LENGTH], pinned[LENGTH];
    char copied[LENGTH];
    fill(offered, LENGTH, 1);
    shmem_barrier_all();
    for (int round = 0; round < 60; round++) {
        char *got = memset(round % 2 ? pinned : copied, 0, LENGTH);
        shmem_int_p(&word, round, LAST - ME);
        shmem_getmem(got, offered, LENGTH, LAST - ME);
        CHECK(is_filled(got, LENGTH, 1));
    }
}

/* Together, the senders' credits come to more than rank 0 has buffers. */
SCENARIO(all_flood_one)
{
    enum {
        PIECE = 2000,
        PIECES = 400
    };
    char(*blocks)[PIECES][PIECE] = shmem_malloc((size_t)PES * sizeof *blocks);
    fill(blocks[ME], sizeof *blocks, (uint32_t)ME);
    shmem_barrier_all();
    for (int i = 0; ME > 0 && i < PIECES; i++)
        shmem_putmem(blocks[ME][i], blocks[ME][i], PIECE, 0);
    shmem_barrier_all();
    for (int rank = 0; ME == 0 && rank < PES; rank++)
        CHECK(is_filled(blocks[rank], sizeof *blocks, (uint32_t)rank));
    shmem_free(blocks);
}

/* The command is given this process's id. */
static bool succeeds(const char *format)
{
    char command[256];
    snprintf(command, sizeof command, format, getpid());
    return system(command) == 0;
}

SCENARIO(all_flood_one_that_is_stopped)
{
    static char words[3000], inbox[sizeof words];
    shmem_putmem(inbox, words, 1, 0); /* which connects */
    shmem_barrier_all();
    if (ME == 0)
        CHECK(succeeds("p=%d; sleep 1; kill -STOP $p; sleep 8; kill -CONT $p"));
    else
        sleep(3);
    for (int i = 0; ME > 0 && i < 200; i++)
        shmem_putmem_nbi(inbox, words, sizeof words, 0);
    shmem_barrier_all();
}

/* Keeps large transfers in flight until a file `finish` exists. After each round, rank 0 makes a
 * file named for its transport. */
SCENARIO(stream)
{
    enum {
        LENGTH = 300004
    };
    static int finished;
    static char offered[LENGTH];
    char *inbox = shmem_malloc(LENGTH), *outbox = shmem_malloc(LENGTH), *got = malloc(LENGTH);
    const int right = (ME + 1) % PES;
    for (uint32_t round = 0; !finished; round++) {
        fill(outbox, LENGTH, round);
        fill(offered, LENGTH, ~round);
        shmem_barrier_all();
        shmem_putmem_nbi(inbox, outbox, LENGTH, right);
        shmem_getmem_nbi(got, offered, LENGTH, right);
        shmem_barrier_all();
        CHECK(is_filled(inbox, LENGTH, round) && is_filled(got, LENGTH, ~round));
        if (ME == 0)
            mknod(farspan_transport(LAST), S_IFREG | 0600, 0);
        if (ME == 0 && access("finish", F_OK) == 0)
            for (int rank = 0; rank < PES; rank++)
                shmem_int_p(&finished, 1, rank);
        shmem_barrier_all();
    }
    free(got);
}

/* Each rank in turn is the first to use each of the others. */
SCENARIO(all_reach_all)
{
    enum {
        LENGTH = 70000
    };
    static long sum;
    char(*blocks)[LENGTH] = shmem_malloc((size_t)PES * LENGTH);
    fill(blocks[ME], LENGTH, (uint32_t)ME);
    for (int step = 1; step < PES; step++) {
        shmem_putmem(blocks[ME], blocks[ME], LENGTH, (ME + step) % PES);
        shmem_long_atomic_inc(&sum, (ME + step) % PES);
    }
    shmem_barrier_all();
    CHECK(sum == LAST);
    for (int rank = 0; rank < PES; rank++)
        CHECK(is_filled(blocks[rank], LENGTH, (uint32_t)rank));
    shmem_free(blocks);
}

/* It touches more chunks than a low limit on locked memory allows. */
SCENARIO(registrations_use_up_the_limit)
{
    char *block = shmem_malloc(16 * MIB);
    for (size_t at = 0; ME == 0 && at < 16 * MIB; at += 4 * MIB)
        shmem_putmem(block + at, block + at, MIB / 8, 1);
    shmem_barrier_all();
}

SCENARIO(a_long_put_from_private_memory)
{
    char *block = shmem_malloc(36 * MIB), *private = calloc(32, MIB);
    fill(private + 31 * MIB, MIB, 1);
    if (ME == 0)
        shmem_putmem(block + 4 * MIB, private, 32 * MIB, LAST);
    shmem_barrier_all();
    CHECK(ME != LAST || is_filled(block + 35 * MIB, MIB, 1));
    free(private);
}

/* The target clears each flag as it sees it, so a put that was repeated would leave one set. */
static void pass_flags(void)
{
    enum {
        ROUNDS = 150
    };
    static long flags[ROUNDS], count;
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 2 == ME) {
            shmem_long_p(&flags[round], 1, LAST - ME);
        } else {
            shmem_long_wait_until(&flags[round], SHMEM_CMP_EQ, 1);
            flags[round] = 0;
        }
        if (round % 10 == 0)
            shmem_long_atomic_inc(&count, LAST - ME);
    }
    shmem_barrier_all();
    CHECK(count == ROUNDS / 10);
    for (int round = 0; round < ROUNDS; round++)
        CHECK(flags[round] == 0);
    count = 0;
}

/* It goes on for as long as the lab leaves the file `more`. */
SCENARIO(no_put_is_doubled)
{
    do
        pass_flags();
    while (is_asked_for_more());
}

static bool is_stopped(pid_t pid)
{
    char command[64];
    snprintf(command, sizeof command, "! ps -L -o stat= %d | grep -qv T", (int)pid);
    return system(command) == 0;
}

/* Both ranks are on one host. There are more puts than the target has buffers for packets. */
SCENARIO(puts_complete_while_the_target_is_stopped)
{
    enum {
        WORDS = 300
    };
    static long in_statics[WORDS];
    static int pid;
    long *in_heap = shmem_calloc(WORDS, sizeof *in_heap);
    pid = getpid();
    shmem_barrier_all();
    if (ME == 0) {
        const pid_t target = shmem_int_atomic_fetch(&pid, LAST);
        shmem_quiet();
        CHECK(kill(target, SIGSTOP) == 0);
        while (!is_stopped(target))
            continue;
        for (long i = 0; i < WORDS; i++) {
            shmem_long_p(&in_statics[i], i, LAST);
            shmem_quiet();
        }
        fill(in_heap, WORDS * sizeof *in_heap, 1);
        shmem_long_put(in_heap, in_heap, WORDS, LAST);
        shmem_quiet();
        CHECK(shmem_long_g(&in_statics[WORDS - 1], LAST) == WORDS - 1);
        CHECK(is_stopped(target) && kill(target, SIGCONT) == 0);
    }
    shmem_barrier_all();
    for (long i = 0; ME == LAST && i < WORDS; i++)
        CHECK(in_statics[i] == i);
    CHECK(is_filled(in_heap, WORDS * sizeof *in_heap, 1));
}

SCENARIO(a_burst_of_short_puts)
{
    enum {
        WORDS = 5000
    };
    static long words[WORDS];
    shmem_barrier_all();
    for (long i = 0; ME == 0 && i < WORDS; i++)
        shmem_long_p(&words[i], i, LAST);
    shmem_barrier_all();
    for (long i = 0; ME == LAST && i < WORDS; i++)
        CHECK(words[i] == i);
}

SCENARIO(wait_for_ever)
{
    shmem_barrier_all();
    mknod("connected", S_IFREG | 0600, 0);
    pause();
}

static int count_sockets_to_ibacm(void)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++) {
        struct sockaddr_un peer = {0};
        count += getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer - 1}) == 0 &&
                 peer.sun_family == AF_UNIX && strstr(peer.sun_path, "ibacm");
    }
    return count;
}

/* A rank that has only accepted connections has no such socket. */
SCENARIO(uses_ibacm)
{
    static int own, all;
    own = count_sockets_to_ibacm();
    shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &all, &own, 1);
    CHECK(all > 0);
}

SCENARIO(closing_leaves_ibacm)
{
    shmem_finalize();
    CHECK(count_sockets_to_ibacm() == 0);
    exit(0);
}

SCENARIO(closing_leaves_nothing)
{
    static const char *const searches[] = {
        "for kind in qp mr cq pd ctx srq cm_id; do rdma resource show $kind; done | grep 'pid %d '",
        "grep -m3 -Ee '-verbs.so|libibverbs|rdmacm|uverbs' /proc/%d/maps",
        "ls -l /proc/%d/fd | grep infiniband",
    };
    scenario_transfers_cross_chunks(arguments);
    for (size_t i = 0; i < sizeof searches / sizeof *searches; i++)
        CHECK(succeeds(searches[i]));
    shmem_finalize();
    for (size_t i = 0; i < sizeof searches / sizeof *searches; i++)
        CHECK(!succeeds(searches[i]));
    exit(0);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    shmem_init();
    for (int i = 1; i < argc; i++)
        run_scenario(2, (char *[]){NULL, argv[i], NULL});
    shmem_finalize();
}
