/* The limits of TCP on loopback. Sockets are polled without sleeping, except to time a wake-up. */
#include "bench/bare/bare.h"

#include <arpa/inet.h>
#include <errno.h>
#include <isa-l/crc.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CHUNK = 1 << 20,
    BLOCKS = 64,
    SHORTEST_PIECE = 64 << 10,
    LONGEST_PIECE = 256 << 10,
    TRAILER = 64,
};

static long sequence;
static int connection;

bool move(enum direction direction, void *buffer, size_t bytes)
{
    const int flags = MSG_DONTWAIT | (direction == SEND_PART ? MSG_MORE : 0);
    for (char *next = buffer; bytes > 0;) {
        const ssize_t moved = direction == RECEIVE ? recv(connection, next, bytes, flags)
                                                   : send(connection, next, bytes, flags);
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

bool receive_if_begun(void *buffer, size_t bytes)
{
    const ssize_t moved = recv(connection, buffer, bytes, MSG_DONTWAIT);
    return moved > 0 && move(RECEIVE, (char *)buffer + moved, bytes - (size_t)moved);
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

/* Both ends send at once, as in a barrier. */
static void tcp_swap(void)
{
    long value = 0;
    move(SEND, &value, sizeof value);
    CHECK(move(RECEIVE, &value, sizeof value));
}

static void tcp_swap_back(void)
{
    long value = 0;
    do
        move(SEND, &value, sizeof value);
    while (move(RECEIVE, &value, sizeof value));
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

pid_t connect_to(void (*partner)(void))
{
    int ends[2];
    connect_pair(ends);
    connection = ends[1];
    const pid_t pid = spawn(partner);
    close(ends[1]);
    connection = ends[0];
    return pid;
}

void hang_up(pid_t partner)
{
    shutdown(connection, SHUT_WR);
    reap(partner);
    close(connection);
}

static double tcp_time(void (*operation)(void), void (*partner)(void), int batch)
{
    const pid_t pid = connect_to(partner);
    const double seconds = best_time(operation, batch);
    hang_up(pid);
    return seconds;
}

double measure_tcp_half_trip(void)
{
    return tcp_time(tcp_trip, tcp_echo, 10) * 1e6 / 2;
}

double measure_tcp_exchange(void)
{
    return tcp_time(tcp_swap, tcp_swap_back, 10) * 1e6;
}

double measure_tcp_stream(void)
{
    return CHUNK / tcp_time(tcp_pour, tcp_drain, 4) / 1e9;
}

/* A window of puts or gets with a checksum. The sender must copy each piece before it sums it,
 * since the original may change, and the receiver must check a piece before it places it. */

static size_t block_size, piece_size;
static _Alignas(64) unsigned char frame[LONGEST_PIECE + TRAILER]; /* a piece, and its CRC */

static unsigned crc_of_piece(void)
{
    return crc32_iscsi(frame, (int)piece_size, 0);
}

static void send_window(void)
{
    for (size_t left = BLOCKS * block_size; left > 0; left -= piece_size) {
        for (size_t at = 0; at < piece_size; at += block_size)
            memcpy(frame + at, source, block_size);
        const unsigned crc = crc_of_piece();
        memcpy(frame + piece_size, &crc, sizeof crc);
        move(left > piece_size ? SEND_PART : SEND, frame, piece_size + TRAILER);
    }
    CHECK(move(RECEIVE, &sequence, sizeof sequence));
}

static void receive_windows(void)
{
    for (size_t at = 0; move(RECEIVE, frame, piece_size + TRAILER);) {
        const unsigned crc = crc_of_piece();
        CHECK(memcmp(frame + piece_size, &crc, sizeof crc) == 0);
        memcpy(dest + at, frame, piece_size);
        at = (at + piece_size) % (BLOCKS * block_size);
        if (at == 0)
            move(SEND, &sequence, sizeof sequence);
    }
}

/* The best of several sizes of piece. */
static double window_gigabytes_per_second(size_t size)
{
    const size_t window = BLOCKS * size;
    double best = 1e9;
    block_size = size;
    for (piece_size = SHORTEST_PIECE; piece_size <= LONGEST_PIECE && piece_size <= window;
         piece_size *= 2) {
        const double seconds = tcp_time(send_window, receive_windows, 1);
        best = seconds < best ? seconds : best;
    }
    return (double)window / best / 1e9;
}

double measure_tcp_window_1k(void)
{
    return window_gigabytes_per_second(1 << 10);
}

double measure_tcp_window_8k(void)
{
    return window_gigabytes_per_second(8 << 10);
}

double measure_tcp_window_64k(void)
{
    return window_gigabytes_per_second(64 << 10);
}

/* A round trip to a thread that sleeps in `recv`, on a CPU where another computes */

static _Noreturn void *compute_for_ever(void *unused)
{
    (void)unused;
    for (;;)
        now();
}

/* With a short slice, Linux 6.12 and later let a thread preempt another when it wakes. */
static void echo_when_woken(void)
{
    const struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {.size = sizeof attributes, .nice = nice(0), .runtime = 100000};
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, compute_for_ever, NULL) == 0);
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    for (long value; recv(connection, &value, sizeof value, MSG_WAITALL) > 0;)
        move(SEND, &value, sizeof value);
}

/* One run gives both figures. */
static struct latencies wakeups(void)
{
    static struct latencies known;
    if (known.median == 0) {
        const pid_t partner = connect_to(echo_when_woken);
        known = time_at_random_moments(tcp_trip, effort);
        hang_up(partner);
    }
    return known;
}

double measure_tcp_wakeup(void)
{
    return wakeups().median * 1e6;
}

double measure_tcp_wakeup_tail(void)
{
    return wakeups().tail * 1e6;
}
