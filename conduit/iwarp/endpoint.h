/* The iwarp conduit's state, and what its files ask of each other. */
#pragma once

#include <sys/epoll.h>

#include "conduit/common/ip.h"
#include "conduit/iwarp/stream.h"

enum fsp_connection_phase {
    FSP_CONNECTION_DIALLING,   /* TCP is connecting */
    FSP_CONNECTION_REQUESTING, /* our MPA request awaits its reply */
    FSP_CONNECTION_STRANGER,   /* accepted and yet to prove the secret, or given up */
    FSP_CONNECTION_OPEN,
    FSP_CONNECTION_CLOSED, /* freed once no event can name it */
};

struct fsp_connection {
    int fd;
    enum fsp_connection_phase phase;
    uint32_t events; /* that epoll watches for */
    struct fsp_iwarp_peer *peer;
    struct fsp_ip remote;
    int64_t deadline;                  /* a stranger's */
    int64_t knock_delay;               /* zero, unless an adapter may not have heard us yet */
    struct fsp_mpa_frame *offer;       /* the other side's, until the connection opens */
    struct fsp_iwarp_stream stream;    /* from then on */
    size_t held;                       /* the bytes of the messages that wait for more */
    TAILQ_ENTRY(fsp_connection) entry; /* among the strangers, the holding or the closed */
};

TAILQ_HEAD(fsp_connections, fsp_connection);

/* A packet that waits for the connection. Keeping it spares the host a timer to retry by. */
struct fsp_early_packet {
    STAILQ_ENTRY(fsp_early_packet) entry;
    size_t length;
    char bytes[];
};

/* How far the search for an address that reaches a peer has come. */
struct fsp_dial {
    int64_t gives_up;
    uint32_t attempts;
    uint32_t ruled_out; /* a bit for each address */
    uint32_t current;
    char failure[120]; /* the latest */
    STAILQ_HEAD(, fsp_early_packet) packets;
    uint32_t packet_count;
};

struct fsp_iwarp_peer {
    uint32_t rank;
    enum fsp_peer_state state;
    struct fsp_connection *connection;
    int64_t deadline; /* for the dial's next step, or the next look at the connection's health */
    struct fsp_host_name host;
    struct fsp_address address;
    struct fsp_dial *dial;
    LIST_ENTRY(fsp_iwarp_peer) entry; /* among those in use */
};

struct fsp_iwarp {
    struct fsp_conduit conduit; /* its descriptor is the epoll set */
    const struct fsp_conduit_host *host;
    struct fsp_connection *busy; /* the latest to carry traffic: polled without epoll */
    uint64_t streak;             /* how often in a row, and with no `arm` between */
    uint32_t connection_count;
    uint32_t polls;
    struct fsp_rdmap_user user;
    struct fsp_rdmap_region regions[FSP_SEGMENT_COUNT];
    struct fsp_iwarp_stream_buffers *buffers;

    struct fsp_iwarp_peer **peers; /* by rank; null until first named */
    LIST_HEAD(, fsp_iwarp_peer) peers_in_use;
    struct fsp_connections strangers; /* oldest first */
    uint32_t stranger_count;
    struct fsp_connections holding;
    bool held_lately; /* a message, since the last poll */
    struct fsp_connections closed;

    struct fsp_ip_list here;
    int listener;
    bool listener_rests; /* until the timer next rings: there was no descriptor to accept with */
    bool warned_of_descriptors;
    int timer;
    int64_t timer_deadline;
};

/* What follows the greeting in our private data. An adapter's is shorter. */
struct fsp_iwarp_greeting {
    struct fsp_greeting common;
    uint8_t takes_long_frames; /* longer than a TCP segment, which costs software nothing */
};

static inline bool fsp_iwarp_is_from_adapter(const struct fsp_mpa_offer *offer)
{
    const struct fsp_iwarp_greeting *greeting = offer->private_data;
    return offer->private_length < sizeof *greeting || !greeting->takes_long_frames;
}

/* connection.c */

struct fsp_iwarp_peer *fsp_iwarp_peer(struct fsp_iwarp *iwarp, uint32_t rank);
void fsp_iwarp_set_state(struct fsp_iwarp *iwarp, struct fsp_iwarp_peer *peer,
                         enum fsp_peer_state state);

/* Closes the peer's connection and tells the host, with fsp_reason(). Only from within `poll`. */
void fsp_iwarp_lose(struct fsp_iwarp *iwarp, struct fsp_iwarp_peer *peer, enum fsp_loss loss);

/* Makes the timer ring by `deadline`, and returns that. */
int64_t fsp_iwarp_ring_by(struct fsp_iwarp *iwarp, int64_t deadline);

struct fsp_connection *fsp_connection_create(struct fsp_iwarp *iwarp, int fd,
                                             enum fsp_connection_phase phase,
                                             const struct fsp_ip *remote);
void fsp_connection_watch(struct fsp_iwarp *iwarp, struct fsp_connection *connection,
                          uint32_t events);

/* Whether it has output that waits for nothing but room in the socket. */
static inline bool fsp_connection_is_blocked(const struct fsp_connection *connection)
{
    return fsp_iwarp_stream_has_output(&connection->stream) && connection->held == 0;
}

/* What an open connection waits for. */
static inline uint32_t fsp_connection_events(const struct fsp_connection *connection)
{
    return EPOLLIN | (fsp_connection_is_blocked(connection) ? EPOLLOUT : 0);
}

/* Begins a streak, and sees that epoll watches the connection that was busy so far. */
void fsp_connection_make_busy(struct fsp_iwarp *iwarp, struct fsp_connection *connection);

void fsp_connection_open(struct fsp_iwarp *iwarp, struct fsp_connection *connection,
                         const struct fsp_mpa_offer *ours, const struct fsp_mpa_offer *theirs);
void fsp_connection_knock(struct fsp_iwarp *iwarp, struct fsp_connection *connection);
void fsp_connection_close(struct fsp_iwarp *iwarp, struct fsp_connection *connection);
void fsp_connections_free_closed(struct fsp_iwarp *iwarp);

/* Whether this side asks for a CRC. */
bool fsp_connection_wants_crc(const struct fsp_connection *connection);

struct fsp_ip fsp_local_ip(int fd);

/* dial.c */

void fsp_dial_start(struct fsp_iwarp *iwarp, struct fsp_iwarp_peer *peer);
void fsp_dial_serve(struct fsp_iwarp *iwarp, struct fsp_iwarp_peer *peer);
void fsp_dial_expire(struct fsp_iwarp *iwarp, struct fsp_iwarp_peer *peer);

/* Keeps a packet until the connection opens, or returns FSP_AGAIN if it has too many. */
enum fsp_status fsp_dial_keep(struct fsp_dial *dial, const struct fsp_packet *packet);

/* Forgets the peer's dial, if any. Its packets go to `stream`, or nowhere if that is null. */
void fsp_dial_end(struct fsp_iwarp_peer *peer, struct fsp_iwarp_stream *stream);

/* The peer's addresses that are worth trying, in order. False if the address is not iWARP's. */
bool fsp_dial_candidates(const struct fsp_iwarp *iwarp, const struct fsp_address *address,
                         struct fsp_ip_list *there);

/* listener.c */

enum fsp_status fsp_listener_open(struct fsp_iwarp *iwarp);
void fsp_listener_serve(struct fsp_iwarp *iwarp);
void fsp_listener_expire(struct fsp_iwarp *iwarp, int64_t now);
void fsp_stranger_serve(struct fsp_iwarp *iwarp, struct fsp_connection *stranger);

/* Frees a descriptor, if a stranger holds one. */
bool fsp_strangers_drop_oldest(struct fsp_iwarp *iwarp);
