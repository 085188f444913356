/* What this machine can do with no runtime in the way. Usage: limits [TEST...]
 *
 * A figure is the best of BENCH_REPS runs of about BENCH_SECS seconds. Build with -D_GNU_SOURCE. */
#include "bench.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

enum {
    PAGE = 4096,
    BIG = 4 << 20,
    CHUNK = 1 << 20,
    STOP = -1
};

static struct effort effort;
static cpu_set_t allowed_cpus;
static long sequence;
static char *source, *dest;

static _Noreturn void fail(int line, const char *condition)
{
    fprintf(stderr, "limits:%d: failed: %s\n", line, condition);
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

/* Seconds for each call. The clock is read once for each `batch` calls. */
static double best_time(void (*operation)(void), int batch)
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

static pid_t spawn(void (*partner)(void))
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

static void reap(pid_t pid)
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

static double half_trip_microseconds(size_t words_apart)
{
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    ping = page;
    pong = ping + words_apart;
    const pid_t partner = spawn(line_echo);
    const double seconds = best_time(line_trip, 100);
    *ping = STOP;
    reap(partner);
    munmap(page, PAGE);
    return seconds * 1e6 / 2;
}

static double measure_one_line(void)
{
    return half_trip_microseconds(1);
}

static double measure_two_lines(void)
{
    return half_trip_microseconds(32);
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

/* TCP on loopback, polled without sleeping */

static int connection;

enum direction {
    RECEIVE,
    SEND
};

/* False at the end of the stream. */
static bool move(enum direction direction, void *buffer, size_t bytes)
{
    for (char *next = buffer; bytes > 0;) {
        const ssize_t moved = direction == SEND ? send(connection, next, bytes, MSG_DONTWAIT)
                                                : recv(connection, next, bytes, MSG_DONTWAIT);
        if (moved == 0)
            return false;
        if (moved < 0) {
            CHECK(errno == EAGAIN || errno == EINTR);
            continue;
        }
        next += moved;
        bytes -= (size_t)moved;
    }
    return true;
}

static void tcp_trip(void)
{
    long value = ++sequence;
    move(SEND, &value, sizeof value);
    CHECK(move(RECEIVE, &value, sizeof value) && value == sequence);
}

static void tcp_echo(void)
{
    for (long value; move(RECEIVE, &value, sizeof value);)
        move(SEND, &value, sizeof value);
}

static void tcp_pour(void)
{
    move(SEND, source, CHUNK);
}

static void tcp_drain(void)
{
    memset(dest, 0, CHUNK);
    while (move(RECEIVE, dest, CHUNK))
        continue;
    CHECK(memcmp(dest, source, CHUNK) == 0);
}

static void connect_pair(int ends[2])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *generic = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    const int on = 1;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);

    CHECK(bind(listener, generic, size) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, generic, &size) == 0);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(ends[0], generic, size) == 0);
    ends[1] = accept(listener, NULL, NULL);
    for (int end = 0; end < 2; end++) {
        CHECK(setsockopt(ends[end], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
        /* As Farspan does within a host: an algorithm that paces would make this floor too easy. */
        CHECK(setsockopt(ends[end], IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno") == 0);
    }
    close(listener);
}

static double tcp_time(void (*operation)(void), void (*partner)(void), int batch)
{
    int ends[2];
    connect_pair(ends);
    connection = ends[1];
    const pid_t pid = spawn(partner);
    close(ends[1]);

    connection = ends[0];
    const double seconds = best_time(operation, batch);
    shutdown(connection, SHUT_WR);
    reap(pid);
    close(connection);
    return seconds;
}

static double measure_tcp_half_trip(void)
{
    return tcp_time(tcp_trip, tcp_echo, 10) * 1e6 / 2;
}

static double measure_tcp_stream(void)
{
    return CHUNK / tcp_time(tcp_pour, tcp_drain, 4) / 1e9;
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
    {"memcpy_64k", measure_small_copy, "GB/s"},
    {"memcpy_4m", measure_big_copy, "GB/s"},
    {"tcp_pingpong", measure_tcp_half_trip, "us"},
    {"tcp_stream", measure_tcp_stream, "GB/s"},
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
