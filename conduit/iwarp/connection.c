/* The life of a peer and of its connection. */
#include "conduit/iwarp/endpoint.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "conduit/common/mark.h"
#include "conduit/iwarp/health.h"

#define FIRST_KNOCK_DELAY (250 * FSP_MILLISECOND)
#define LONGEST_KNOCK_DELAY (16 * FSP_SECOND)

/* An offer must suit an adapter, but software serves a Read for the price of a list entry. */
enum {
    READS_BETWEEN_STACKS = 64
};

struct fsp_iwarp_peer *fsp_iwarp_peer(struct fsp_iwarp *iwarp, uint32_t rank)
{
    struct fsp_iwarp_peer **entry = &iwarp->peers[rank];
    if (!*entry) {
        *entry = fsp_allocate(sizeof **entry);
        **entry = (struct fsp_iwarp_peer){.rank = rank, .deadline = FSP_FOREVER};
    }
    return *entry;
}

void fsp_iwarp_set_state(struct fsp_iwarp *iwarp, struct fsp_iwarp_peer *peer,
                         enum fsp_peer_state state)
{
    if (peer->state == FSP_PEER_IDLE)
        LIST_INSERT_HEAD(&iwarp->peers_in_use, peer, entry);
    peer->state = state;
}

void fsp_iwarp_lose(struct fsp_iwarp *iwarp, struct fsp_iwarp_peer *peer, enum fsp_loss loss)
{
    char cause[FSP_REASON_SIZE];
    if (peer->state == FSP_PEER_OPEN)
        snprintf(cause, sizeof cause, "host %s (%s): %s", peer->host.text,
                 fsp_ip_text(&peer->connection->remote).text, fsp_reason());
    else
        snprintf(cause, sizeof cause, "host %s: %s", peer->host.text, fsp_reason());
    if (peer->connection)
        fsp_connection_close(iwarp, peer->connection);
    fsp_dial_end(peer, NULL);
    peer->deadline = FSP_FOREVER;
    fsp_iwarp_set_state(iwarp, peer, FSP_PEER_LOST);
    iwarp->host->lost(&iwarp->conduit, peer->rank, loss, cause);
}

int64_t fsp_iwarp_ring_by(struct fsp_iwarp *iwarp, int64_t deadline)
{
    if (deadline < iwarp->timer_deadline) {
        /* Relative, because after a restart fsp_now() is not the kernel's clock. */
        const int64_t delay = deadline - fsp_now();
        const struct itimerspec when = {.it_value = fsp_timespec(FSP_MAX(delay, 1))};
        timerfd_settime(iwarp->timer, 0, &when, NULL);
        iwarp->timer_deadline = deadline;
    }
    return deadline;
}

struct fsp_ip fsp_local_ip(int fd)
{
    union fsp_socket_address address = {0};
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return fsp_ip_of(&address.any);
}

static bool is_within_host(const struct fsp_connection *connection)
{
    const struct fsp_ip local = fsp_local_ip(connection->fd);
    return IN6_ARE_ADDR_EQUAL(&local.address, &connection->remote.address);
}

bool fsp_connection_wants_crc(const struct fsp_connection *connection)
{
    const enum fsp_switch choice = fsp_settings.iwarp_crc;
    return choice == FSP_SWITCH_AUTO ? !is_within_host(connection) : choice == FSP_SWITCH_ON;
}

struct fsp_connection *fsp_connection_create(struct fsp_iwarp *iwarp, int fd,
                                             enum fsp_connection_phase phase,
                                             const struct fsp_ip *remote)
{
    struct fsp_connection *connection = fsp_allocate(sizeof *connection);
    *connection = (struct fsp_connection){.fd = fd, .phase = phase, .remote = *remote};
    fsp_mark_as_conduits(fd);
    connection->offer = fsp_allocate_zeroed(1, sizeof *connection->offer);
    iwarp->connection_count++;
    return connection;
}

void fsp_connection_watch(struct fsp_iwarp *iwarp, struct fsp_connection *connection,
                          uint32_t events)
{
    if (events == connection->events)
        return;
    struct epoll_event event = {.events = events, .data.ptr = connection};
    const int change = !connection->events ? EPOLL_CTL_ADD : events ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;
    if (epoll_ctl(iwarp->conduit.fd, change, connection->fd, &event) != 0 &&
        connection->phase != FSP_CONNECTION_CLOSED) /* a restart leaves only dead descriptors */
        fsp_fatal("iwarp: cannot watch a connection: %m");
    connection->events = events;
}

void fsp_connection_make_busy(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    if (iwarp->busy)
        fsp_connection_watch(iwarp, iwarp->busy, fsp_connection_events(iwarp->busy));
    iwarp->busy = connection;
    iwarp->streak = 0;
}

static void leave_phase(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    if (connection->phase == FSP_CONNECTION_STRANGER) {
        TAILQ_REMOVE(&iwarp->strangers, connection, entry);
        iwarp->stranger_count--;
    } else if (connection->phase == FSP_CONNECTION_OPEN) {
        if (connection->held > 0)
            TAILQ_REMOVE(&iwarp->holding, connection, entry);
        fsp_iwarp_stream_release(&connection->stream);
    }
    free(connection->offer);
    connection->offer = NULL;
}

static struct fsp_mpa_terms settle_terms(int fd, const struct fsp_mpa_offer *ours,
                                         const struct fsp_mpa_offer *theirs)
{
    struct fsp_mpa_terms terms = fsp_mpa_settle(ours, theirs);
    if (!fsp_iwarp_is_from_adapter(theirs)) {
        terms.reads_in = terms.reads_out = READS_BETWEEN_STACKS;
        return terms;
    }
    int tcp_segment = 0;
    getsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &tcp_segment, &(socklen_t){sizeof tcp_segment});
    fsp_mpa_suit_adapter(&terms, (size_t)tcp_segment);
    return terms;
}

/* Within a host nothing is congested, and an algorithm that paces, as BBR does, only makes the end
 * of a message wait for a timer. Between hosts the administrator's choice stands. */
static void tune(const struct fsp_connection *connection)
{
    static const char unpaced[] = "reno";
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (is_within_host(connection))
        setsockopt(connection->fd, IPPROTO_TCP, TCP_CONGESTION, unpaced, sizeof unpaced);
}

static void knock_after(struct fsp_iwarp *iwarp, struct fsp_connection *connection, int64_t delay)
{
    struct fsp_iwarp_peer *peer = connection->peer;
    connection->knock_delay = delay;
    peer->deadline = fsp_iwarp_ring_by(iwarp, FSP_MIN(peer->deadline, fsp_after(delay)));
}

/* Linux's siw sends its MPA reply before it listens, and overlooks frames that come in between
 * until another follows. */
void fsp_connection_knock(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    struct fsp_iwarp_stream *stream = &connection->stream;
    const int64_t waited = connection->knock_delay;
    connection->knock_delay = 0;
    if (waited == 0 || stream->rdmap.received[DDP_SENDS] > 0)
        return;
    fsp_rdmap_knock(&stream->rdmap);
    fsp_iwarp_stream_flush(stream);
    fsp_connection_watch(iwarp, connection, fsp_connection_events(connection));
    if (waited < LONGEST_KNOCK_DELAY)
        knock_after(iwarp, connection, 2 * waited);
}

void fsp_connection_open(struct fsp_iwarp *iwarp, struct fsp_connection *connection,
                         const struct fsp_mpa_offer *ours, const struct fsp_mpa_offer *theirs)
{
    const int64_t timeout = fsp_settings.peer_timeout;
    const struct fsp_mpa_terms terms = settle_terms(connection->fd, ours, theirs);
    const bool knocks = terms.speaks_first && fsp_iwarp_is_from_adapter(theirs);
    leave_phase(iwarp, connection);
    connection->phase = FSP_CONNECTION_OPEN;
    tune(connection);
    fsp_health_watch(connection->fd, timeout);
    fsp_iwarp_stream_start(&connection->stream, connection->fd, iwarp->buffers, &iwarp->user,
                           &terms);
    if (terms.speaks_first) /* an adapter does not tell its host of the empty Write before this */
        fsp_rdmap_send(&connection->stream.rdmap, &(struct fsp_packet){0});
    fsp_dial_end(connection->peer, &connection->stream);
    fsp_iwarp_stream_flush(&connection->stream);
    fsp_connection_watch(iwarp, connection, fsp_connection_events(connection));
    fsp_iwarp_set_state(iwarp, connection->peer, FSP_PEER_OPEN);
    if (timeout > 0)
        connection->peer->deadline = fsp_iwarp_ring_by(iwarp, fsp_after(timeout));
    if (knocks)
        knock_after(iwarp, connection, FIRST_KNOCK_DELAY);
    fsp_connection_make_busy(iwarp, connection);
}

/* Closing is not enough where a forked child still holds the socket. */
void fsp_connection_close(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    leave_phase(iwarp, connection);
    connection->phase = FSP_CONNECTION_CLOSED;
    fsp_connection_watch(iwarp, connection, 0);
    shutdown(connection->fd, SHUT_RDWR);
    close(connection->fd);
    if (connection->peer)
        connection->peer->connection = NULL;
    if (iwarp->busy == connection)
        iwarp->busy = NULL;
    iwarp->connection_count--;
    TAILQ_INSERT_TAIL(&iwarp->closed, connection, entry);
}

void fsp_connections_free_closed(struct fsp_iwarp *iwarp)
{
    for (struct fsp_connection *each = TAILQ_FIRST(&iwarp->closed), *next; each; each = next) {
        next = TAILQ_NEXT(each, entry);
        free(each);
    }
    TAILQ_INIT(&iwarp->closed);
}
