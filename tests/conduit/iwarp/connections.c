/* The conduit as seen from a plain socket on the loopback interface: by a stranger, or by a peer
 * that knows the secret and misbehaves. */
#include <criterion/criterion.h>
#include <errno.h>
#include <linux/sockios.h>
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "conduit/iwarp/endpoint.h"
#include "conduit/iwarp/iwarp.h"
#include "tests/conduit/iwarp/frames.h"
#include "tests/support/command.h"
#include "tests/support/port.h"

#define SEND_NUMBER "41 43 00000000 00000000 %08x 00000000"

static struct node {
    struct fsp_conduit_host host;
    struct fsp_conduit *conduit;
    struct fsp_address address;
    struct fsp_ip_list listens_at;
    char heap[64];
    struct fsp_segment segments[FSP_SEGMENT_COUNT];
    unsigned packets;
    char loss[FSP_REASON_SIZE];
} nodes[2];

static uint32_t job_size = 3;

static struct node *node_of(const struct fsp_conduit *conduit)
{
    return &nodes[conduit == nodes[1].conduit];
}

static void deliver(struct fsp_conduit *conduit, uint32_t source, const void *packet, size_t length)
{
    (void)source, (void)packet, (void)length;
    node_of(conduit)->packets++;
}

static void lost(struct fsp_conduit *conduit, uint32_t rank, enum fsp_loss loss, const char *cause)
{
    cr_assert((loss == FSP_LOSS_SILENT) == (strstr(cause, "FARSPAN_PEER_TIMEOUT") != NULL), "%s",
              cause);
    snprintf(node_of(conduit)->loss, sizeof nodes->loss, "rank %u: %s", rank, cause);
}

static struct fsp_conduit_host host_of(uint32_t rank, uint8_t epoch)
{
    return (struct fsp_conduit_host){.rank = rank,
                                     .size = job_size,
                                     .one_host = true,
                                     .secret = {epoch},
                                     .deliver = deliver,
                                     .lost = lost};
}

static enum fsp_status try_open(uint32_t rank, uint8_t epoch)
{
    struct node *node = &nodes[rank];
    *node = (struct node){.host = host_of(rank, epoch),
                          .segments = {{node->heap, sizeof node->heap, -1, true}}};
    node->host.segments = node->segments;
    FSP_TRY(fsp_iwarp_ops.open(&node->host, &node->conduit, &node->address));
    cr_assert(fsp_ip_list_decode(&node->address, &node->listens_at));
    return FSP_OK;
}

static void open_node(uint32_t rank)
{
    cr_assert_eq(try_open(rank, 1), FSP_OK, "%s", fsp_reason());
}

static void close_node(uint32_t rank)
{
    if (nodes[rank].conduit)
        fsp_iwarp_ops.close(nodes[rank].conduit);
    nodes[rank].conduit = NULL;
}

static void load_defaults(void)
{
    cr_assert_eq(fsp_settings_load((char *[]){NULL}), FSP_OK);
}

static void close_nodes(void)
{
    close_node(0);
    close_node(1);
}

TestSuite(connections, .init = load_defaults, .fini = close_nodes, .timeout = 300);

static void serve(void)
{
    bool worked = false;
    for (size_t rank = 0; rank < FSP_COUNT_OF(nodes); rank++)
        worked |= nodes[rank].conduit && fsp_iwarp_ops.poll(nodes[rank].conduit, true);
    if (!worked)
        usleep(200);
}

#define SERVE_UNTIL(condition) \
    while (!(condition))       \
    serve()

static bool try_packet(uint32_t from, uint32_t to)
{
    return fsp_iwarp_ops.send(nodes[from].conduit, to, &(struct fsp_packet){.head = "hello", 5}) ==
           FSP_OK;
}

static void assert_ranks_can_talk(void)
{
    open_node(1);
    cr_assert(fsp_iwarp_ops.reaches(nodes[1].conduit, 0, &nodes[0].address));
    SERVE_UNTIL(try_packet(1, 0));
    SERVE_UNTIL(nodes[0].packets > 0);
    cr_assert(nodes[0].packets == 1 && !*nodes[0].loss && !*nodes[1].loss);
}

static int call_rank(uint32_t rank)
{
    const struct fsp_ip loopback = fsp_ip_loopback();
    const union fsp_socket_address address =
        fsp_ip_with_port(&loopback, nodes[rank].listens_at.port);
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, &address.any, sizeof address.v4) != 0)
        cr_assert_fail("cannot connect: %s", strerror(errno));
    return fd;
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0;
}

static void say(int fd, struct bytes bytes)
{
    cr_assert_eq(send(fd, bytes.data, bytes.length, MSG_NOSIGNAL), (ssize_t)bytes.length);
}

/* All that the node says until it hangs up. */
static struct bytes hear_out(int fd)
{
    struct bytes heard = {0};
    for (ssize_t count = 1; count > 0; heard.length += FSP_MAX(count, 0)) {
        SERVE_UNTIL(is_readable(fd));
        count = recv(fd, heard.data + heard.length, sizeof heard.data - heard.length, 0);
    }
    close(fd);
    return heard;
}

/* As an adapter would send it: with nothing after the greeting. */
static struct bytes request_from(uint32_t rank, uint32_t to, uint8_t epoch, bool crc)
{
    const struct fsp_conduit_host host = host_of(rank, epoch);
    const struct fsp_greeting greeting = fsp_greeting_make(&host, to);
    struct bytes request = hex("4d504120494420526571204672616d65 %02x 02 %04zx 0010 0010",
                               crc ? 0x50 : 0x10, 4 + sizeof greeting);
    memcpy(request.data + request.length, &greeting, sizeof greeting);
    request.length += sizeof greeting;
    return request;
}

/* Connects as rank 2, and returns whether frames have a CRC. */
static bool join(int *fd, bool asks_for_crc)
{
    uint8_t reply[512];
    say(*fd = call_rank(0), request_from(2, 0, 1, asks_for_crc));
    SERVE_UNTIL(is_readable(*fd));
    cr_assert(recv(*fd, reply, sizeof reply, 0) > 20 && !(reply[16] & MPA_REJECT));
    return reply[16] & MPA_CRC;
}

static uint32_t heap_stag(void)
{
    struct fsp_region region;
    cr_assert_eq(fsp_iwarp_ops.expose(nodes[0].conduit, FSP_SEGMENT_HEAP, 0, &region), FSP_OK);
    return region.key;
}

Test(connections, the_crc_is_off_within_a_host_unless_a_side_asks)
{
    for (enum fsp_switch ours = FSP_SWITCH_AUTO; ours <= FSP_SWITCH_ON; ours++)
        for (int theirs = 0; theirs < 2; theirs++) {
            int fd;
            fsp_settings.iwarp_crc = ours;
            open_node(0);
            const bool crc = join(&fd, theirs);
            cr_assert_eq(crc, theirs || ours == FSP_SWITCH_ON);
            say(fd, frame_of(hex(SEND_NUMBER "ff", 1), crc));
            SERVE_UNTIL(nodes[0].packets == 1);
            cr_assert(try_packet(0, 2));
            close_node(0);
            const struct bytes heard = hear_out(fd);
            const struct bytes expected = frame_of(hex(SEND_NUMBER "68656c6c6f", 1), crc);
            assert_same_bytes(&heard, &expected);
        }
}

static void assert_ends_in_terminate(int fd, unsigned error, const char *loss)
{
    const struct bytes heard = hear_out(fd);
    cr_assert(heard.length >= 28 && heard.data[3] == 0x47);
    cr_assert_eq((unsigned)(heard.data[20] << 8 | heard.data[21]), error);
    cr_assert(matches(nodes[0].loss, loss), "%s", nodes[0].loss);
    cr_assert_arr_eq(nodes[0].heap, (char[sizeof nodes->heap]){0}, sizeof nodes->heap);
    cr_assert_not(try_packet(0, 2));
}

Test(connections, a_write_past_the_segment_is_terminated)
{
    int fd;
    open_node(0);
    join(&fd, false);
    say(fd, frame_of(hex("c1 40 %08x 000000000000003f ffff", heap_stag()), false));
    assert_ends_in_terminate(fd, 0x1101, "^rank 2: host .+ \\(127.0.0.1\\): received a range");
}

Test(connections, a_damaged_write_is_terminated)
{
    int fd;
    open_node(0);
    join(&fd, true);
    struct bytes frame = frame_of(hex("c1 40 %08x 0000000000000000 ffffffff", heap_stag()), true);
    frame.data[17] ^= 0x10;
    say(fd, frame);
    assert_ends_in_terminate(fd, 0x2002, "wrong CRC");
}

Test(connections, a_damaged_length_does_not_hang_the_job)
{
    int fd;
    fsp_settings.peer_timeout = 300 * FSP_MILLISECOND;
    open_node(0);
    join(&fd, true);
    struct bytes frame = frame_of(hex(SEND_NUMBER "ff", 1), true);
    frame.data[0] ^= 0x10;
    say(fd, frame);
    hear_out(fd);
    cr_assert(matches(nodes[0].loss, "a frame has stayed unfinished for 0.3 s"), "%s", nodes->loss);
}

Test(connections, what_a_peer_sent_before_it_died_is_delivered)
{
    int fd;
    open_node(0);
    join(&fd, false);
    say(fd, frame_of(hex(SEND_NUMBER "ff", 1), false));
    SERVE_UNTIL(nodes[0].packets == 1);
    say(fd, frame_of(hex(SEND_NUMBER "ff", 2), false));
    close(fd);
    cr_assert(try_packet(0, 2) && try_packet(0, 2) && try_packet(0, 2));
    SERVE_UNTIL(*nodes[0].loss);
    cr_assert_eq(nodes[0].packets, 2);
}

Test(connections, a_peer_that_reads_nothing_is_not_lost_and_costs_bounded_memory)
{
    static const char bytes[FSP_CONNECTION_PACKET_LIMIT];
    const struct fsp_packet packet = {.head = bytes, sizeof bytes};
    size_t taken = 0;
    int fd;
    fsp_settings.peer_timeout = 200 * FSP_MILLISECOND;
    open_node(0);
    join(&fd, false);
    say(fd, frame_of(hex(SEND_NUMBER "ff", 1), false));
    const size_t before = mallinfo2().uordblks;
    for (const int64_t end = fsp_now() + 2 * FSP_SECOND; fsp_now() < end; serve())
        while (taken < 100000 && fsp_iwarp_ops.send(nodes[0].conduit, 2, &packet) == FSP_OK)
            taken++;
    cr_assert(taken < 100000 && mallinfo2().uordblks < before + 2 * FSP_MIB);
    cr_assert_str_empty(nodes[0].loss);
}

Test(connections, without_the_secret_nothing_is_placed_or_delivered)
{
    const struct bytes requests[] = {
        request_from(1, 0, 0, false), /* an older epoch */
        request_from(1, 2, 1, false), /* meant for another rank */
        request_from(0, 0, 1, false),
        request_from(3, 0, 1, false), /* no peer's rank */
        hex("4d504120494420526571204672616d65 00 01 0000"),
    };
    open_node(0);
    for (size_t i = 0; i < FSP_COUNT_OF(requests); i++) {
        const int fd = call_rank(0);
        say(fd, requests[i]);
        say(fd, frame_of(hex("c1 40 %08x 0000000000000000 ff", heap_stag()), false));
        say(fd, frame_of(hex(SEND_NUMBER "ff", 1), false));
        const struct bytes heard = hear_out(fd);
        cr_assert(heard.length >= 20 && heard.length <= 24 && heard.data[16] & MPA_REJECT);
    }
    cr_assert(nodes[0].heap[0] == 0 && nodes[0].packets == 0);
    assert_ranks_can_talk();
}

Test(connections, a_repeated_request_does_not_replace_the_connection)
{
    open_node(0);
    assert_ranks_can_talk();
    const int fd = call_rank(0);
    say(fd, request_from(1, 0, 1, false));
    cr_assert(hear_out(fd).data[16] & MPA_REJECT);
    cr_assert(try_packet(0, 1));
    SERVE_UNTIL(nodes[1].packets == 1);
}

Test(connections, random_bytes_are_dropped_unanswered)
{
    open_node(0);
    for (int round = 0; round < 200; round++) {
        struct bytes noise = request_from(1, 0, 1, false);
        noise.length = 18 + rand() % 4000;
        for (size_t i = rand() % 16; i < noise.length; i++)
            noise.data[i] = 0x80 | rand();
        const int fd = call_rank(0);
        say(fd, noise);
        cr_assert_eq(hear_out(fd).length, 0);
    }
    assert_ranks_can_talk();
}

Test(connections, a_request_may_come_a_byte_at_a_time)
{
    const struct bytes request = request_from(2, 0, 1, false);
    open_node(0);
    const int fd = call_rank(0);
    for (size_t i = 0; i < request.length; i++, serve())
        say(fd, (struct bytes){1, {request.data[i]}});
    say(fd, frame_of(hex(SEND_NUMBER "ff", 1), false));
    SERVE_UNTIL(nodes[0].packets == 1);
}

Test(connections, an_idle_connection_is_dropped)
{
    fsp_settings.peer_timeout = 100 * FSP_MILLISECOND;
    open_node(0);
    cr_assert_eq(hear_out(call_rank(0)).length, 0);
    cr_assert_str_empty(nodes[0].loss);
}

Test(connections, a_crowd_of_idle_connections_is_bounded_and_keeps_no_rank_out)
{
    int fds[500];
    size_t kept = 0;
    open_node(0);
    const size_t before = mallinfo2().uordblks;
    for (size_t i = 0; i < FSP_COUNT_OF(fds); i++, serve())
        fds[i] = call_rank(0);
    cr_assert_lt(mallinfo2().uordblks, before + 128 * FSP_KIB);
    assert_ranks_can_talk();
    for (size_t i = 0; i < FSP_COUNT_OF(fds); i++)
        kept += !is_readable(fds[i]);
    cr_assert_leq(kept, 64);
}

/* The listener's next turn comes only after every busy connection has had one. */
Test(connections, all_ranks_that_wait_are_answered_in_one_turn)
{
    int fds[200];
    job_size = FSP_COUNT_OF(fds) + 1;
    open_node(0);
    for (uint32_t i = 0; i < FSP_COUNT_OF(fds); i++) {
        say(fds[i] = call_rank(0), request_from(i + 1, 0, 1, false));
        for (int unacknowledged = 1; unacknowledged > 0;)
            cr_assert_eq(ioctl(fds[i], SIOCOUTQ, &unacknowledged), 0);
    }
    serve();
    const struct fsp_iwarp *iwarp = FSP_CONTAINER_OF(nodes[0].conduit, struct fsp_iwarp, conduit);
    cr_assert_eq(iwarp->connection_count, FSP_COUNT_OF(fds));
    cr_assert_eq(iwarp->stranger_count, 0);
}

static struct rlimit use_up_descriptors(void)
{
    struct rlimit usual;
    const int lowest_free = dup(0);
    close(lowest_free);
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free, usual.rlim_max});
    return usual;
}

Test(connections, a_caller_waits_while_descriptors_are_short)
{
    open_node(0);
    const int fd = call_rank(0);
    say(fd, request_from(2, 0, 1, false));
    say(fd, frame_of(hex(SEND_NUMBER "ff", 1), false));
    const struct rlimit usual = use_up_descriptors();
    SERVE_UNTIL(FSP_CONTAINER_OF(nodes[0].conduit, struct fsp_iwarp, conduit)->listener_rests);
    setrlimit(RLIMIT_NOFILE, &usual);
    SERVE_UNTIL(nodes[0].packets == 1);
}

static void assert_dial_fails(const struct fsp_address *address, const char *loss)
{
    cr_assert(fsp_iwarp_ops.reaches(nodes[1].conduit, 0, address));
    try_packet(1, 0);
    SERVE_UNTIL(*nodes[1].loss);
    cr_assert(matches(nodes[1].loss, loss), "%s", nodes[1].loss);
}

Test(connections, a_dial_without_a_descriptor_names_the_limit)
{
    open_node(0);
    open_node(1);
    cr_assert(fsp_iwarp_ops.reaches(nodes[1].conduit, 0, &nodes[0].address));
    const struct rlimit usual = use_up_descriptors();
    try_packet(1, 0);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_dial_fails(&nodes[0].address, "raise `ulimit -n`$");
}

Test(connections, a_dial_to_another_job_fails_at_once)
{
    cr_assert_eq(try_open(0, 2), FSP_OK);
    open_node(1);
    assert_dial_fails(&nodes[0].address, "127.0.0.1 port [0-9]+: what listens there is not this");
    cr_assert_str_empty(nodes[0].loss);
}

Test(connections, a_dial_that_gets_no_answer_times_out)
{
    fsp_settings.peer_timeout = 200 * FSP_MILLISECOND;
    open_node(0);
    open_node(1);
    struct fsp_conduit *unserved = nodes[0].conduit;
    nodes[0].conduit = NULL;
    assert_dial_fails(&nodes[0].address, "no connection within 0.2 s \\(FARSPAN_PEER_TIMEOUT\\)");
    nodes[0].conduit = unserved;
}

static struct bytes reply_from(uint32_t rank, uint32_t to)
{
    struct bytes reply = request_from(rank, to, 1, false);
    memcpy(reply.data, "MPA ID Rep", 10);
    return reply;
}

static struct bytes hear(int fd)
{
    struct bytes heard = {0};
    SERVE_UNTIL(is_readable(fd));
    heard.length = recv(fd, heard.data, sizeof heard.data, 0);
    return heard;
}

/* Opens rank 1, lets it dial this rank, and hears its request. */
static int be_dialled_as(uint32_t rank)
{
    open_node(1);
    struct fsp_ip_list list = nodes[1].listens_at;
    union fsp_socket_address here = fsp_ip_with_port(list.ips, list.port = reserve_port());
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    cr_assert(bind(listener, &here.any, sizeof here.v4) == 0 && listen(listener, 1) == 0);
    struct fsp_address address;
    fsp_ip_list_encode(&list, &address);
    cr_assert(fsp_iwarp_ops.reaches(nodes[1].conduit, rank, &address) && try_packet(1, rank));
    SERVE_UNTIL(is_readable(listener));
    const int fd = accept(listener, NULL, NULL);
    hear(fd);
    return fd;
}

Test(connections, an_adapter_that_says_nothing_is_knocked_at)
{
    fsp_settings.peer_timeout = 0;
    const int fd = be_dialled_as(2);
    say(fd, reply_from(2, 1));

    const struct bytes knock = frame_of(hex("c1 40 00000001 0000000000000000"), false);
    cr_assert_arr_eq(hear(fd).data, knock.data, knock.length);
    const struct bytes again = hear(fd);
    cr_assert_arr_eq(again.data, knock.data, knock.length);
    cr_assert_str_empty(nodes[1].loss);
}

Test(connections, a_dial_that_crosses_an_adapters_waits_for_its_answer)
{
    const int loser = be_dialled_as(0), winner = call_rank(1);
    say(winner, request_from(0, 1, 1, false));
    cr_assert_not(hear(winner).data[16] & MPA_REJECT);
    cr_assert_not(is_readable(loser), "it has hung up");

    struct bytes refusal = reply_from(0, 1);
    refusal.data[16] |= MPA_REJECT;
    say(loser, refusal);
    cr_assert_eq(hear_out(loser).length, 0);
    say(winner, frame_of(hex(SEND_NUMBER "ff", 1), false));
    SERVE_UNTIL(nodes[1].packets == 1);
    cr_assert_str_empty(nodes[1].loss);
}

Test(connections, a_dial_moves_on_to_the_next_address)
{
    open_node(0);
    struct fsp_ip_list list = nodes[0].listens_at;
    list.ips[list.count++] = list.ips[0];
    list.ips[0].address.s6_addr[15] = 2; /* 127.0.0.2, where it does not listen */
    fsp_ip_list_encode(&list, &nodes[0].address);
    assert_ranks_can_talk();
}

Test(connections, ports_are_those_of_the_setting)
{
    char range[32];
    const int port = reserve_port();
    snprintf(range, sizeof range, " %d - %d\r", port, port);
    fsp_settings.ports = range;
    open_node(0);
    cr_assert_eq(nodes[0].listens_at.port, port);
    cr_assert_eq(try_open(1, 1), FSP_FAILED);
    cr_assert(matches(fsp_reason(), "^FARSPAN_PORTS: every port in .* is taken"));
}
