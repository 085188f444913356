/* The iwarp conduit's operations, and its event loop. */
#include "conduit/iwarp/iwarp.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/arch/processor.h"
#include "base/clock.h"
#include "base/memory.h"
#include "conduit/common/mark.h"
#include "conduit/iwarp/endpoint.h"
#include "conduit/iwarp/health.h"

enum {
    EVENTS_PER_POLL = 64,
    POLLS_PER_LOOK_AROUND = 16, /* while the busy connection always has more */
    OTHER_DESCRIPTORS = 128,
    LONG_STREAK = 256,
    MOST_QUEUED = 4 * FSP_CONNECTION_WINDOW,
    MOST_HELD = 120000,      /* bytes of messages that wait for more */
    MOST_ASKED = 256 * 1024, /* bytes that Read Requests ask for while they wait */
};

static struct fsp_iwarp *iwarp_of(struct fsp_conduit *conduit)
{
    return FSP_CONTAINER_OF(conduit, struct fsp_iwarp, conduit);
}

/* Opening and closing */

static enum fsp_status probe(void)
{
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fsp_fail(FSP_UNSUPPORTED, "cannot open a TCP socket: %m");
    close(fd);
    return FSP_OK;
}

static void deliver(struct fsp_rdmap *rdmap, const void *packet, size_t length)
{
    struct fsp_iwarp *iwarp = FSP_CONTAINER_OF(rdmap->user, struct fsp_iwarp, user);
    const struct fsp_connection *connection =
        FSP_CONTAINER_OF(rdmap, struct fsp_connection, stream.rdmap);
    if (FSP_LIKELY(length > 0))
        iwarp->host->deliver(&iwarp->conduit, connection->peer->rank, packet, length);
}

/* Software pins nothing, so each segment is one region. Its STag is new in each epoch. */
static void name_regions(struct fsp_iwarp *iwarp)
{
    const struct fsp_proof alias = fsp_proof_alias(iwarp->host, iwarp->host->rank);
    for (uint32_t id = 0; id < FSP_SEGMENT_COUNT; id++) {
        const struct fsp_segment *segment = &iwarp->host->segments[id];
        iwarp->regions[id] = (struct fsp_rdmap_region){
            .base = segment->base,
            .length = segment->size,
            .stag = (id + 1) << 8 | alias.bytes[id],
            .writable = segment->writable,
        };
    }
}

static void close_conduit(struct fsp_conduit *conduit)
{
    struct fsp_iwarp *iwarp = iwarp_of(conduit);
    for (uint32_t rank = 0; rank < iwarp->host->size; rank++) {
        struct fsp_iwarp_peer *peer = iwarp->peers[rank];
        if (!peer)
            continue;
        if (peer->connection)
            fsp_connection_close(iwarp, peer->connection);
        fsp_dial_end(peer, NULL);
        free(peer);
    }
    while (fsp_strangers_drop_oldest(iwarp))
        continue;
    fsp_connections_free_closed(iwarp);
    for (void *cookie; fsp_rdmap_reap(&iwarp->user, &cookie);)
        continue;
    if (iwarp->listener >= 0)
        shutdown(iwarp->listener, SHUT_RDWR); /* a forked child may hold it too */
    const int fds[] = {iwarp->listener, iwarp->timer, conduit->fd};
    for (size_t i = 0; i < FSP_COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    free(iwarp->peers);
    free(iwarp->buffers);
    free(iwarp);
}

/* Two ranks that call each other at once briefly have two sockets. The call bypasses libc, since a
 * restart would take a limit that is set there for the program's own. */
static void make_room_for_sockets(uint32_t ranks)
{
    struct rlimit limit;
    const rlim_t wanted = 2 * (rlim_t)ranks + OTHER_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted)
        return;
    limit.rlim_cur = FSP_MIN(wanted, limit.rlim_max);
    FSP_KERNEL(SYS_prlimit64, 0, RLIMIT_NOFILE, (long)&limit, 0);
}

static enum fsp_status open_descriptors(struct fsp_iwarp *iwarp)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = &iwarp->timer};
    iwarp->conduit.fd = epoll_create1(EPOLL_CLOEXEC);
    iwarp->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (iwarp->conduit.fd < 0 || iwarp->timer < 0 ||
        epoll_ctl(iwarp->conduit.fd, EPOLL_CTL_ADD, iwarp->timer, &event) != 0)
        return fsp_fail(FSP_FAILED, "cannot set up to wait for traffic: %m");
    return fsp_listener_open(iwarp);
}

static enum fsp_status open_conduit(const struct fsp_conduit_host *host,
                                    struct fsp_conduit **conduit, struct fsp_address *address)
{
    struct fsp_iwarp *iwarp = fsp_allocate(sizeof *iwarp);
    *iwarp = (struct fsp_iwarp){
        .conduit = {.ops = &fsp_iwarp_ops,
                    .packet_limit = FSP_CONNECTION_PACKET_LIMIT,
                    .window = FSP_CONNECTION_WINDOW,
                    .transfer_threshold = FSP_CONNECTION_PACKET_LIMIT,
                    .sends_by_system_call = true},
        .host = host,
        .user = {iwarp->regions, FSP_SEGMENT_COUNT, deliver,
                 STAILQ_HEAD_INITIALIZER(iwarp->user.finished)},
        .buffers = fsp_allocate(sizeof *iwarp->buffers),
        .peers = fsp_allocate_zeroed(host->size, sizeof(void *)),
        .strangers = TAILQ_HEAD_INITIALIZER(iwarp->strangers),
        .holding = TAILQ_HEAD_INITIALIZER(iwarp->holding),
        .closed = TAILQ_HEAD_INITIALIZER(iwarp->closed),
        .listener = -1,
        .timer_deadline = FSP_FOREVER,
    };
    fsp_iwarp_stream_buffers_init(iwarp->buffers);
    name_regions(iwarp);
    make_room_for_sockets(host->size);
    const enum fsp_status status = open_descriptors(iwarp);
    if (status != FSP_OK) {
        close_conduit(&iwarp->conduit);
        return status;
    }
    fsp_mark_as_conduits(iwarp->conduit.fd);
    fsp_mark_as_conduits(iwarp->timer);
    fsp_mark_as_conduits(iwarp->listener);
    fsp_ip_list_encode(&iwarp->here, address);
    *conduit = &iwarp->conduit;
    return FSP_OK;
}

static bool reaches(struct fsp_conduit *conduit, uint32_t rank, const struct fsp_address *address)
{
    struct fsp_ip_list there;
    if (!fsp_dial_candidates(iwarp_of(conduit), address, &there)) {
        fsp_fail(FSP_UNSUPPORTED, "it has no address that speaks iWARP");
        return false;
    }
    if (there.count == 0) {
        fsp_fail(FSP_UNSUPPORTED, "its host %s has no address that other hosts can use",
                 there.host.text);
        return false;
    }
    struct fsp_iwarp_peer *peer = fsp_iwarp_peer(iwarp_of(conduit), rank);
    peer->address = *address;
    peer->host = there.host;
    return true;
}

/* Sending */

/* The rank's connection, if it is open and has room for another message. */
FSP_INLINE struct fsp_connection *connection_to(struct fsp_iwarp *iwarp, uint32_t rank)
{
    struct fsp_iwarp_peer *peer = iwarp->peers[rank];
    if (FSP_LIKELY(peer->state == FSP_PEER_OPEN))
        return peer->connection->stream.rdmap.outbox_count < MOST_QUEUED ? peer->connection : NULL;
    if (peer->state == FSP_PEER_IDLE)
        fsp_dial_start(iwarp, peer);
    return NULL;
}

/* Being in the epoll set makes each arrival dearer, so a connection leaves it for as long as it has
 * all the traffic and is polled directly. */
FSP_INLINE void note_traffic(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    if (FSP_UNLIKELY(connection != iwarp->busy))
        fsp_connection_make_busy(iwarp, connection);
    const uint32_t events = ++iwarp->streak > LONG_STREAK ? 0 : fsp_connection_events(connection);
    if (FSP_UNLIKELY(events != connection->events))
        fsp_connection_watch(iwarp, connection, events);
}

static void write_queued(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    if (connection->held > 0)
        TAILQ_REMOVE(&iwarp->holding, connection, entry);
    connection->held = 0;
    fsp_iwarp_stream_flush(&connection->stream);
    note_traffic(iwarp, connection);
}

/* Before a message is queued. A short write costs nearly as much as a long one, so messages are
 * held until there are enough. Since one more follows, TCP need not send a short segment either. */
static void make_way(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    if (connection->held < MOST_HELD)
        return;
    connection->stream.more_follows = true;
    write_queued(iwarp, connection);
    connection->stream.more_follows = false;
}

/* After it has been queued. */
static void write_or_hold(struct fsp_iwarp *iwarp, struct fsp_connection *connection, size_t length,
                          bool more)
{
    if (!more || length == 0) {
        write_queued(iwarp, connection);
        return;
    }
    if (connection->held == 0)
        TAILQ_INSERT_TAIL(&iwarp->holding, connection, entry);
    connection->held += length;
    iwarp->held_lately = true;
}

static enum fsp_status send_packet(struct fsp_conduit *conduit, uint32_t rank,
                                   const struct fsp_packet *packet)
{
    struct fsp_connection *connection = connection_to(iwarp_of(conduit), rank);
    if (FSP_UNLIKELY(!connection)) {
        struct fsp_dial *dial = iwarp_of(conduit)->peers[rank]->dial;
        return dial ? fsp_dial_keep(dial, packet) : FSP_AGAIN;
    }
    if (packet->more || connection->held > 0) {
        make_way(iwarp_of(conduit), connection);
        fsp_rdmap_send(&connection->stream.rdmap, packet);
        write_or_hold(iwarp_of(conduit), connection, packet->head_length + packet->body_length,
                      packet->more);
    } else {
        fsp_iwarp_stream_send(&connection->stream, packet);
        note_traffic(iwarp_of(conduit), connection);
    }
    return FSP_OK;
}

static enum fsp_status expose(struct fsp_conduit *conduit, enum fsp_segment_id segment,
                              uint64_t offset, struct fsp_region *region)
{
    const struct fsp_rdmap_region *whole = &iwarp_of(conduit)->regions[segment];
    (void)offset;
    *region =
        (struct fsp_region){.length = whole->length, .key = whole->stag, .follows_packets = true};
    return FSP_OK;
}

static enum fsp_status start_transfer(struct fsp_iwarp *iwarp, struct fsp_connection *connection,
                                      const struct fsp_transfer *queued, bool more)
{
    write_or_hold(iwarp, connection, queued->length, more);
    iwarp->conduit.copied_bytes += queued->length; /* where it arrives, once it has been checked */
    return FSP_OK;
}

static enum fsp_status put(struct fsp_conduit *conduit, const struct fsp_transfer *transfer)
{
    struct fsp_connection *connection = connection_to(iwarp_of(conduit), transfer->rank);
    if (!connection)
        return FSP_AGAIN;
    make_way(iwarp_of(conduit), connection);
    fsp_rdmap_write(&connection->stream.rdmap, transfer);
    return start_transfer(iwarp_of(conduit), connection, transfer, transfer->more);
}

static enum fsp_status get(struct fsp_conduit *conduit, const struct fsp_transfer *transfer)
{
    struct fsp_connection *connection = connection_to(iwarp_of(conduit), transfer->rank);
    if (connection && connection->stream.rdmap.terms.reads_out == 0)
        return FSP_UNSUPPORTED;
    if (!connection || !fsp_rdmap_may_read(&connection->stream.rdmap))
        return FSP_AGAIN;
    fsp_rdmap_read(&connection->stream.rdmap, transfer);
    /* Requests are short, but the peer should start on the answers when there are enough of those.
     */
    return start_transfer(iwarp_of(conduit), connection, transfer,
                          transfer->more && connection->held + transfer->length < MOST_ASKED);
}

/* Polling */

static bool exchange(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    const enum fsp_status status = fsp_iwarp_stream_receive(&connection->stream);
    if (FSP_UNLIKELY(status != FSP_OK && status != FSP_AGAIN)) {
        fsp_iwarp_lose(iwarp, connection->peer, FSP_LOSS_BROKEN);
        return true;
    }
    if (connection->held > 0 && connection->stream.rdmap.reads_in > 0)
        write_queued(iwarp, connection); /* somebody waits for the responses behind it */
    const bool had_output = fsp_connection_is_blocked(connection);
    const bool wrote = had_output && fsp_iwarp_stream_flush(&connection->stream);
    if (status == FSP_OK || had_output)
        note_traffic(iwarp, connection);
    return status == FSP_OK || wrote;
}

static void check_health(struct fsp_iwarp *iwarp, struct fsp_iwarp_peer *peer)
{
    const struct fsp_iwarp_stream *stream = &peer->connection->stream;
    const bool awaits_rest = stream->rdmap.terms.crc && fsp_iwarp_stream_is_mid_frame(stream);
    int64_t delay;
    if (fsp_health_check(stream->fd, fsp_settings.peer_timeout, awaits_rest, &delay) == FSP_OK) {
        peer->deadline = fsp_after(delay);
        fsp_connection_knock(iwarp, peer->connection);
    } else {
        fsp_iwarp_lose(iwarp, peer, FSP_LOSS_SILENT);
    }
}

static void ring(struct fsp_iwarp *iwarp)
{
    const int64_t now = fsp_now();
    int64_t next = FSP_FOREVER;
    struct fsp_iwarp_peer *peer;
    timerfd_settime(iwarp->timer, 0, &(struct itimerspec){0}, NULL);
    iwarp->timer_deadline = FSP_FOREVER;
    fsp_listener_expire(iwarp, now);
    LIST_FOREACH(peer, &iwarp->peers_in_use, entry) {
        if (peer->deadline <= now && peer->state == FSP_PEER_OPEN)
            check_health(iwarp, peer);
        else if (peer->deadline <= now)
            fsp_dial_expire(iwarp, peer);
        next = FSP_MIN(next, peer->deadline);
    }
    fsp_iwarp_ring_by(iwarp, next);
}

static void serve(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    switch (connection->phase) {
    case FSP_CONNECTION_DIALLING:
    case FSP_CONNECTION_REQUESTING:
        fsp_dial_serve(iwarp, connection->peer);
        break;
    case FSP_CONNECTION_STRANGER:
        fsp_stranger_serve(iwarp, connection);
        break;
    case FSP_CONNECTION_OPEN:
        exchange(iwarp, connection);
        break;
    case FSP_CONNECTION_CLOSED:
        break;
    }
}

static bool look_around(struct fsp_iwarp *iwarp)
{
    struct epoll_event events[EVENTS_PER_POLL];
    const int count = epoll_wait(iwarp->conduit.fd, events, EVENTS_PER_POLL, 0);
    bool rang = false;
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr == &iwarp->timer)
            rang = true;
        else if (events[i].data.ptr == &iwarp->listener)
            fsp_listener_serve(iwarp);
        else
            serve(iwarp, events[i].data.ptr);
    }
    if (rang) /* last, so that an answer that has come in time counts */
        ring(iwarp);
    fsp_connections_free_closed(iwarp);
    return count > 0;
}

static bool report_finished(struct fsp_iwarp *iwarp)
{
    if (FSP_LIKELY(STAILQ_EMPTY(&iwarp->user.finished)))
        return false;
    for (void *cookie; fsp_rdmap_reap(&iwarp->user, &cookie);)
        iwarp->host->completed(&iwarp->conduit, cookie);
    return true;
}

/* The answer to a message comes on the connection that carried it, so reading that one directly
 * makes a round trip one send and one recv. With no connection, a poll makes no system call. */
static bool poll_conduit(struct fsp_conduit *conduit, bool thorough)
{
    struct fsp_iwarp *iwarp = iwarp_of(conduit);
    bool worked = !TAILQ_EMPTY(&iwarp->holding);
    while (!TAILQ_EMPTY(&iwarp->holding) && (thorough || !iwarp->held_lately))
        write_queued(iwarp, TAILQ_FIRST(&iwarp->holding));
    iwarp->held_lately = false;
    worked |= iwarp->busy && exchange(iwarp, iwarp->busy);
    const bool has_others = iwarp->connection_count > (iwarp->busy ? 1 : 0);
    if (thorough || (has_others && (!worked || ++iwarp->polls % POLLS_PER_LOOK_AROUND == 0)))
        worked |= look_around(iwarp);
    return report_finished(iwarp) || worked;
}

/* The timer is in the epoll set, so a deadline that is set later also wakes the sleeper. */
static int64_t arm(struct fsp_conduit *conduit, bool urgent_only)
{
    struct fsp_iwarp *iwarp = iwarp_of(conduit);
    fsp_connection_make_busy(iwarp, iwarp->busy);
    return urgent_only || STAILQ_EMPTY(&iwarp->user.finished) ? FSP_FOREVER : 0;
}

const struct fsp_conduit_ops fsp_iwarp_ops = {
    .name = "iwarp",
    .probe = probe,
    .open = open_conduit,
    .reaches = reaches,
    .send = send_packet,
    .poll = poll_conduit,
    .arm = arm,
    .close = close_conduit,
    .expose = expose,
    .put = put,
    .get = get,
};
