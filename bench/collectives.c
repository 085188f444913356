/* Collectives by size, in portable OpenSHMEM 1.4, for choosing between algorithms.
 * Usage: collectives [TEST...]
 *
 * A figure is the best of BENCH_REPS runs of about BENCH_SECS seconds. */
#include "bench.h"

#include <shmem.h>

enum {
    LONGEST = 2 << 20,
    LOCKS = 16,
};

static int pes;
static long *source, *dests[2], *works[2], *syncs[2], *locks;

/* Back-to-back collectives alternate between two of each array, as 1.4 requires. */
static void barrier(long turn, size_t words)
{
    (void)turn;
    (void)words;
    shmem_barrier_all();
}

/* Without the barrier, a root would be timed running ahead. */
static void broadcast(long turn, size_t words)
{
    shmem_broadcast64(dests[turn % 2], source, words, 0, 0, 0, pes, syncs[turn % 2]);
    shmem_barrier_all();
}

static void sum(long turn, size_t words)
{
    shmem_long_sum_to_all(dests[turn % 2], source, (int)words, 0, 0, pes, works[turn % 2],
                          syncs[turn % 2]);
}

static void fcollect(long turn, size_t words)
{
    shmem_fcollect64(dests[turn % 2], source, words, 0, 0, pes, syncs[turn % 2]);
}

static void alltoall(long turn, size_t words)
{
    shmem_alltoall64(dests[turn % 2], source, words, 0, 0, pes, syncs[turn % 2]);
}

static void one_lock(long turn, size_t words)
{
    (void)turn;
    (void)words;
    shmem_set_lock(locks);
    shmem_clear_lock(locks);
}

/* PE 0 takes many locks, wherever each may be kept, and nobody else wants them. */
static void free_locks(long turn, size_t words)
{
    (void)words;
    if (shmem_my_pe() != 0)
        return;
    shmem_set_lock(&locks[turn % LOCKS]);
    shmem_clear_lock(&locks[turn % LOCKS]);
}

static const struct test {
    const char *name;
    void (*step)(long turn, size_t words);
    enum {
        NO_DATA,
        ONE_BLOCK,
        BLOCK_FOR_EACH_PE
    } data;
} tests[] = {
    {"barrier", barrier, NO_DATA},
    {"broadcast", broadcast, ONE_BLOCK},
    {"sum", sum, ONE_BLOCK},
    {"fcollect", fcollect, BLOCK_FOR_EACH_PE},
    {"alltoall", alltoall, BLOCK_FOR_EACH_PE},
    {"one_lock", one_lock, NO_DATA},
    {"free_locks", free_locks, NO_DATA},
};

static bool test_exists(const char *name)
{
    for (size_t i = 0; i < COUNT(tests); i++)
        if (strcmp(tests[i].name, name) == 0)
            return true;
    return false;
}

/* Every PE returns PE 0's time, so that all choose the same length for the next run. */
static double run(const struct test *test, long turns, size_t words)
{
    static double seconds;
    shmem_barrier_all();
    const double start = now();
    for (long turn = 0; turn < turns; turn++)
        test->step(turn, words);
    shmem_barrier_all();
    seconds = now() - start;
    shmem_barrier_all();
    return shmem_double_g(&seconds, 0);
}

static void measure(const struct test *test, size_t bytes, struct effort effort)
{
    const size_t words = bytes / sizeof(long);
    long turns = LOCKS;
    while (run(test, turns, words) < effort.seconds / 2)
        turns *= 2;
    double best = run(test, turns, words);
    for (int i = 1; i < effort.repetitions; i++) {
        const double seconds = run(test, turns, words);
        best = seconds < best ? seconds : best;
    }
    char name[40];
    snprintf(name, sizeof name, bytes ? "%s_%zu" : "%s", test->name, bytes);
    if (shmem_my_pe() == 0)
        print_figure(name, best / (double)turns * 1e6, "us");
}

static void measure_each_length(const struct test *test, struct effort effort)
{
    if (test->data == NO_DATA) {
        measure(test, 0, effort);
        return;
    }
    const size_t longest = LONGEST / (test->data == BLOCK_FOR_EACH_PE ? (size_t)pes : 1);
    for (size_t bytes = 8; bytes <= longest; bytes *= 4)
        measure(test, bytes, effort);
}

static long *allocate(size_t words, long value)
{
    long *array = shmem_malloc(words * sizeof *array);
    if (!array)
        shmem_global_exit(1);
    for (size_t i = 0; i < words; i++)
        array[i] = value;
    return array;
}

int main(int argc, char **argv)
{
    const char *unknown = unknown_test(test_exists, argc, argv);
    if (unknown) {
        fprintf(stderr, "collectives: there is no test named %s\n", unknown);
        return 2;
    }
    const struct effort effort = effort_from_environment();
    shmem_init();
    pes = shmem_n_pes();
    source = allocate(LONGEST / sizeof(long), 1);
    locks = allocate(LOCKS, 0);
    for (int i = 0; i < 2; i++) {
        dests[i] = allocate(LONGEST / sizeof(long), 0);
        works[i] = allocate(LONGEST / sizeof(long), 0);
        syncs[i] = allocate(SHMEM_SYNC_SIZE, SHMEM_SYNC_VALUE);
    }
    for (size_t i = 0; i < COUNT(tests); i++)
        if (is_wanted(tests[i].name, argc, argv))
            measure_each_length(&tests[i], effort);
    shmem_finalize();
    return 0;
}
