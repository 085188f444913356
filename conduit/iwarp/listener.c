/* Accepts connections. Until one proves the job's secret it is a stranger: it gets a small buffer
 * and a little time, and no byte of it is read as a frame. */
#include "conduit/iwarp/endpoint.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    MOST_STRANGERS = 64,
    STRANGERS_PER_SERVE = 32,
};

#define STRANGER_PATIENCE (10 * FSP_SECOND)
#define LISTENER_REST (100 * FSP_MILLISECOND)

static bool has_chosen_interface(void)
{
    const char *choice = fsp_settings.interface;
    return choice && *choice;
}

/* Binds to the only address, or to all of both families, or to all of IPv4 where that is all. */
static int open_socket(const struct fsp_ip_list *here, uint16_t port,
                       union fsp_socket_address *address)
{
    const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    *address = fsp_ip_with_port(here->count == 1 ? &here->ips[0] : &(struct fsp_ip){0}, port);
    const int fd = socket(address->any.sa_family, type, 0);
    if (fd >= 0 && address->any.sa_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (fd >= 0 || errno != EAFNOSUPPORT)
        return fd;
    address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    return socket(AF_INET, type, 0);
}

static enum fsp_status listen_on(void *context, uint16_t port)
{
    struct fsp_iwarp *iwarp = context;
    union fsp_socket_address address;
    const int fd = open_socket(&iwarp->here, port, &address);
    if (fd < 0)
        return fsp_fail(FSP_FAILED, "cannot open a socket: %m");
    if (port != 0) /* or an earlier job's last connections would hold it for a minute */
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    socklen_t size = fsp_socket_address_size(&address);
    if (bind(fd, &address.any, size) != 0 || listen(fd, INT32_MAX) != 0 ||
        getsockname(fd, &address.any, &size) != 0) {
        const enum fsp_status status = fsp_fail(errno == EADDRINUSE ? FSP_AGAIN : FSP_FAILED,
                                                "cannot listen on port %u: %m", port);
        close(fd);
        return status;
    }
    iwarp->listener = fd;
    iwarp->here.port =
        ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
    return FSP_OK;
}

static int watch_listener(struct fsp_iwarp *iwarp, int change, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = &iwarp->listener};
    iwarp->listener_rests = events == 0;
    return epoll_ctl(iwarp->conduit.fd, change, iwarp->listener, &event);
}

enum fsp_status fsp_listener_open(struct fsp_iwarp *iwarp)
{
    struct fsp_ip_list *here = &iwarp->here;
    FSP_TRY(fsp_ip_list_find(&fsp_settings, here));
    if (here->count == 0 || (iwarp->host->one_host && !has_chosen_interface())) {
        here->ips[0] = fsp_ip_loopback();
        here->count = 1;
    }
    for (size_t i = 0; i < here->count; i++)
        here->ips[i].iwarp = true;
    FSP_TRY(fsp_ports_try(iwarp->host, listen_on, iwarp));
    if (watch_listener(iwarp, EPOLL_CTL_ADD, EPOLLIN) != 0)
        return fsp_fail(FSP_FAILED, "cannot watch a socket: %m");
    return FSP_OK;
}

static void add_stranger(struct fsp_iwarp *iwarp, struct fsp_connection *connection)
{
    const int64_t timeout = fsp_settings.peer_timeout;
    const int64_t patience = timeout > 0 ? FSP_MIN(timeout, STRANGER_PATIENCE) : STRANGER_PATIENCE;
    connection->phase = FSP_CONNECTION_STRANGER;
    connection->peer = NULL;
    connection->deadline = fsp_iwarp_ring_by(iwarp, fsp_after(patience));
    TAILQ_INSERT_TAIL(&iwarp->strangers, connection, entry);
    iwarp->stranger_count++;
}

/* If a caller hangs up before Linux's siw has accepted it, that driver frees its listener, and the
 * kernel later faults. As a stranger, the dial ends once the adapter has answered. */
static void give_up_dial(struct fsp_iwarp *iwarp, struct fsp_connection *dial,
                         const struct fsp_mpa_offer *winner)
{
    if (fsp_iwarp_is_from_adapter(winner)) {
        add_stranger(iwarp, dial);
        fsp_connection_watch(iwarp, dial, EPOLLIN);
    } else {
        fsp_connection_close(iwarp, dial);
    }
}

static void answer(struct fsp_iwarp *iwarp, struct fsp_connection *connection,
                   const struct fsp_mpa_offer *request)
{
    const bool crc = fsp_connection_wants_crc(connection);
    struct fsp_mpa_offer reply = fsp_mpa_reply(request, crc, FSP_CONNECTION_READS);
    struct fsp_iwarp_greeting greeting;
    struct fsp_iwarp_peer *peer = NULL;
    struct fsp_host_name name;
    uint32_t rank;
    if (!reply.rejects && fsp_greeting_read(iwarp->host, request->private_data,
                                            request->private_length, &rank, &name)) {
        peer = fsp_iwarp_peer(iwarp, rank);
        greeting = (struct fsp_iwarp_greeting){fsp_greeting_make(iwarp->host, rank), true};
        reply.private_data = &greeting;
        reply.private_length = sizeof greeting;
    }
    const bool accepts = peer && fsp_greeting_accepts(iwarp->host, peer->rank, peer->state);
    reply.rejects = !accepts;
    if (fsp_iwarp_stream_send_offer(connection->fd, &reply) != FSP_OK || !accepts) {
        fsp_connection_close(iwarp, connection);
        return;
    }
    if (peer->connection)
        give_up_dial(iwarp, peer->connection, request);
    peer->host = name;
    peer->connection = connection;
    connection->peer = peer;
    fsp_connection_open(iwarp, connection, &reply, request);
}

void fsp_stranger_serve(struct fsp_iwarp *iwarp, struct fsp_connection *stranger)
{
    struct fsp_mpa_offer request;
    const enum fsp_status status =
        fsp_iwarp_stream_receive_offer(stranger->fd, stranger->offer, false, &request);
    if (status == FSP_OK)
        answer(iwarp, stranger, &request);
    else if (status == FSP_AGAIN)
        fsp_connection_watch(iwarp, stranger, EPOLLIN);
    else
        fsp_connection_close(iwarp, stranger);
}

bool fsp_strangers_drop_oldest(struct fsp_iwarp *iwarp)
{
    if (iwarp->stranger_count == 0)
        return false;
    fsp_connection_close(iwarp, TAILQ_FIRST(&iwarp->strangers));
    return true;
}

/* A listener on all addresses also hears those that the user did not choose. */
static bool came_by_our_address(const struct fsp_iwarp *iwarp, int fd)
{
    if (iwarp->here.count == 1 || !has_chosen_interface())
        return true;
    const struct fsp_ip local = fsp_local_ip(fd);
    for (size_t i = 0; i < iwarp->here.count; i++)
        if (IN6_ARE_ADDR_EQUAL(&local.address, &iwarp->here.ips[i].address))
            return true;
    return false;
}

/* Returns whether the caller has proved at once to be a rank. */
static bool admit(struct fsp_iwarp *iwarp, int fd, const struct fsp_ip *remote)
{
    struct fsp_connection *stranger =
        fsp_connection_create(iwarp, fd, FSP_CONNECTION_STRANGER, remote);
    add_stranger(iwarp, stranger);
    fsp_stranger_serve(iwarp, stranger);
    if (iwarp->stranger_count > MOST_STRANGERS)
        fsp_strangers_drop_oldest(iwarp);
    return stranger->phase == FSP_CONNECTION_OPEN;
}

/* The caller may be a stranger, so this is not fatal; a rank that waits in vain ends the job. */
static void rest(struct fsp_iwarp *iwarp)
{
    if (!iwarp->warned_of_descriptors)
        fsp_log("iwarp: cannot accept a connection for now: %m; raise `ulimit -n`");
    iwarp->warned_of_descriptors = true;
    watch_listener(iwarp, EPOLL_CTL_MOD, 0);
    fsp_iwarp_ring_by(iwarp, fsp_after(LISTENER_REST));
}

/* The next turn comes only after every busy connection has had one, so no rank is left for it. */
void fsp_listener_serve(struct fsp_iwarp *iwarp)
{
    for (int count = 0, ranks = 0; count - ranks < STRANGERS_PER_SERVE; count++) {
        union fsp_socket_address address;
        const int fd = accept4(iwarp->listener, &address.any, &(socklen_t){sizeof address},
                               SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            /* This error comes even if nobody is waiting, which only the first round rules out. */
            if (count == 0 && (errno == EMFILE || errno == ENFILE) &&
                !fsp_strangers_drop_oldest(iwarp))
                rest(iwarp);
            return;
        }
        const struct fsp_ip remote = fsp_ip_of(&address.any);
        if (came_by_our_address(iwarp, fd))
            ranks += admit(iwarp, fd, &remote);
        else
            close(fd);
    }
}

void fsp_listener_expire(struct fsp_iwarp *iwarp, int64_t now)
{
    while (iwarp->stranger_count > 0 && TAILQ_FIRST(&iwarp->strangers)->deadline <= now)
        fsp_strangers_drop_oldest(iwarp);
    if (iwarp->stranger_count > 0)
        fsp_iwarp_ring_by(iwarp, TAILQ_FIRST(&iwarp->strangers)->deadline);
    if (iwarp->listener_rests)
        watch_listener(iwarp, EPOLL_CTL_MOD, EPOLLIN);
}
