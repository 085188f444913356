/* What this machine can do with no runtime in the way. Usage: limits [TEST...]
 *
 * A figure is the best of BENCH_REPS runs of about BENCH_SECS seconds. */
#include "bench/bare/bare.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    UPDATES = 1024,
    STOP = -1
};

struct effort effort;
char *source, *dest;

static cpu_set_t allowed_cpus;
static long sequence;

void fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "limits: %s:%d: failed: %s\n", file, line, condition);
    exit(1);
}

/* Binds this process to the first CPU that it was allowed, or the second. */
static void pin(int which)
{
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed_cpus) && which-- == 0) {
            cpu_set_t one;
            CPU_ZERO(&one);
            CPU_SET(cpu, &one);
            CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
        }
    }
}

double best_time(void (*operation)(void), int batch)
{
    double best = 1e9;
    for (int i = 0; i < effort.repetitions; i++) {
        const double start = now();
        double took;
        long calls = 0;
        do {
            for (int k = 0; k < batch; k++)
                operation();
            calls += batch;
        } while ((took = now() - start) < effort.seconds);
        if (took / (double)calls < best)
            best = took / (double)calls;
    }
    return best;
}

pid_t spawn(void (*partner)(void))
{
    if (CPU_COUNT(&allowed_cpus) < 2) {
        fputs("limits: this test needs two CPUs\n", stderr);
        exit(2);
    }
    const pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid > 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pin(1);
    partner();
    _exit(0);
}

void reap(pid_t pid)
{
    int status;
    CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

/* The one instruction that a small operation needs, behind a function call */

static _Atomic long word;

static void bare_put(void)
{
    atomic_store_explicit(&word, 1, memory_order_relaxed);
#ifndef __SANITIZE_THREAD__ /* which has no fences */
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

static void bare_get(void)
{
    (void)atomic_load_explicit(&word, memory_order_relaxed);
}

static void bare_fetch_add(void)
{
    atomic_fetch_add(&word, 1);
}

/* Being volatile keeps the call from being inlined. */
static double call_microseconds(void (*volatile operation)(void))
{
    return best_time(operation, 1000) * 1e6;
}

static double measure_bare_put(void)
{
    return call_microseconds(bare_put);
}

static double measure_bare_get(void)
{
    return call_microseconds(bare_get);
}

static double measure_bare_fetch_add(void)
{
    return call_microseconds(bare_fetch_add);
}

/* Cache lines between two cores */

static _Atomic long *ping, *pong;

static void line_trip(void)
{
    atomic_store_explicit(ping, ++sequence, memory_order_release);
    while (atomic_load_explicit(pong, memory_order_acquire) != sequence)
        continue;
}

static void line_echo(void)
{
    for (long last = 0, value; last != STOP; last = value) {
        while ((value = atomic_load_explicit(ping, memory_order_acquire)) == last)
            continue;
        atomic_store_explicit(pong, value, memory_order_release);
    }
}

static double line_microseconds(void (*operation)(void), void (*answer)(void), size_t words_apart)
{
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    ping = page;
    pong = ping + words_apart;
    const pid_t partner = spawn(answer);
    const double seconds = best_time(operation, 100);
    *ping = STOP;
    reap(partner);
    munmap(page, PAGE);
    return seconds * 1e6;
}

static double measure_one_line(void)
{
    return line_microseconds(line_trip, line_echo, 1) / 2;
}

static double measure_two_lines(void)
{
    return line_microseconds(line_trip, line_echo, 32) / 2;
}

/* A barrier of two: each side writes the other's flag, and waits for its own. */
static long exchange_flags(_Atomic long *mine, _Atomic long *theirs)
{
    long seen;
    atomic_store_explicit(theirs, ++sequence, memory_order_release);
    while ((seen = atomic_load_explicit(mine, memory_order_acquire)) < sequence && seen != STOP)
        continue;
    return seen;
}

static void meet(void)
{
    exchange_flags(pong, ping);
}

static void keep_meeting(void)
{
    while (exchange_flags(ping, pong) != STOP)
        continue;
}

static double measure_flag_exchange(void)
{
    sequence = 0;
    return line_microseconds(meet, keep_meeting, 32);
}

/* Random updates of private memory, on huge pages if the kernel gives them */

static _Atomic long *table;

static void update_table(void)
{
    for (int i = 0; i < UPDATES; i++)
        atomic_fetch_add_explicit(&table[scramble((uint64_t)sequence++) % LARGE_TABLE], 1,
                                  memory_order_relaxed);
}

/* The least that a library's routine does: it checks its arguments, and looks up the peer's copy.
 */
static struct {
    _Atomic long *own;
    size_t words;
    unsigned pes;
    _Atomic long *copies[2];
} symmetric;

static void add_remotely(_Atomic long *place, long value, int pe)
{
    const size_t index = (size_t)(place - symmetric.own);
    CHECK(index < symmetric.words && (unsigned)pe < symmetric.pes);
    atomic_fetch_add_explicit(symmetric.copies[pe] + index, value, memory_order_relaxed);
}

static void (*volatile routine)(_Atomic long *place, long value, int pe) = add_remotely;

static void update_table_by_calls(void)
{
    _Atomic long *const words = table;
    for (uint64_t i = (uint64_t)sequence, end = i + UPDATES; i < end; i++)
        routine(words + scramble(i) % LARGE_TABLE, 1, 1);
    sequence += UPDATES;
}

static double table_rate(void (*update)(void))
{
    const size_t size = LARGE_TABLE * sizeof *table;
    void *memory = aligned_alloc(size, size);
    CHECK(memory);
    madvise(memory, size, MADV_HUGEPAGE);
    table = memset(memory, 1, size);
    symmetric.own = symmetric.copies[1] = table;
    symmetric.words = LARGE_TABLE;
    symmetric.pes = COUNT(symmetric.copies);
    const double seconds = best_time(update, 1);
    free(memory);
    return UPDATES / seconds / 1e6;
}

static double measure_table_updates(void)
{
    return table_rate(update_table);
}

static double measure_table_calls(void)
{
    return table_rate(update_table_by_calls);
}

/* memcpy */

static size_t copy_bytes;

static void copy(void)
{
    memcpy(dest, source, copy_bytes);
    __asm__ volatile("" ::: "memory");
}

static double copy_gigabytes_per_second(size_t bytes)
{
    copy_bytes = bytes;
    memset(dest, 0, BIG);
    const double seconds = best_time(copy, 8);
    CHECK(memcmp(dest, source, bytes) == 0);
    return (double)bytes / seconds / 1e9;
}

static double measure_small_copy(void)
{
    return copy_gigabytes_per_second(64 << 10);
}

static double measure_big_copy(void)
{
    return copy_gigabytes_per_second(BIG);
}

static const struct test {
    const char *name;
    double (*measure)(void);
    const char *unit;
} tests[] = {
    {"bare_put8_quiet", measure_bare_put, "us"},
    {"bare_get8", measure_bare_get, "us"},
    {"bare_fetch_add", measure_bare_fetch_add, "us"},
    {"cacheline_pingpong", measure_one_line, "us"},
    {"cacheline_pingpong_2lines", measure_two_lines, "us"},
    {"flag_exchange", measure_flag_exchange, "us"},
    {"bare_table_updates", measure_table_updates, "Mop/s"},
    {"bare_table_calls", measure_table_calls, "Mop/s"},
    {"memcpy_64k", measure_small_copy, "GB/s"},
    {"memcpy_4m", measure_big_copy, "GB/s"},
    {"tcp_pingpong", measure_tcp_half_trip, "us"},
    {"tcp_exchange", measure_tcp_exchange, "us"},
    {"tcp_stream", measure_tcp_stream, "GB/s"},
    {"tcp_window_1k", measure_tcp_window_1k, "GB/s"},
    {"tcp_window_8k", measure_tcp_window_8k, "GB/s"},
    {"tcp_window_64k", measure_tcp_window_64k, "GB/s"},
    {"tcp_wakeup", measure_tcp_wakeup, "us"},
    {"tcp_wakeup_p90", measure_tcp_wakeup_tail, "us"},
    {"tcp_work_stealing", measure_tcp_work_stealing, "Mop/s"},
};

static bool test_exists(const char *name)
{
    for (size_t i = 0; i < COUNT(tests); i++)
        if (strcmp(tests[i].name, name) == 0)
            return true;
    return false;
}

int main(int argc, char **argv)
{
    const char *unknown = unknown_test(test_exists, argc, argv);
    if (unknown) {
        fprintf(stderr, "limits: there is no test '%s'\n", unknown);
        return 2;
    }
    effort = effort_from_environment();
    CHECK(sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus) == 0);
    pin(0);

    source = aligned_alloc(PAGE, BIG);
    dest = aligned_alloc(PAGE, BIG);
    CHECK(source && dest);
    for (size_t i = 0; i < BIG; i++)
        source[i] = (char)(i % 251);

    for (const struct test *test = tests; test < tests + COUNT(tests); test++)
        if (is_wanted(test->name, argc, argv))
            print_figure(test->name, test->measure(), test->unit);
    return 0;
}
