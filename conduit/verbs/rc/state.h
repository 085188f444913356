/* The rc conduit's state. Only `peers` grows with the job, and only a peer in use has a
 * connection. */
#pragma once

#include <rdma/rdma_cma.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "conduit/common/greeting.h"
#include "conduit/common/ip.h"
#include "conduit/common/liveness.h"
#include "conduit/verbs/fabric.h"
#include "conduit/verbs/rc/ledger.h"
#include "conduit/verbs/registry.h"

enum {
    FSP_RC_BUFFER_SIZE = FSP_CONNECTION_PACKET_LIMIT,
    FSP_RC_SEND_BUFFERS = 128,
    FSP_RC_SLAB_RECEIVES = 256, /* the shared queue gets its buffers so many at a time */
    FSP_RC_MOST_SLABS = 8,
    FSP_RC_OWN_RECEIVES = FSP_CONNECTION_RECEIVES + 1, /* and the empty Send that opens */
    FSP_RC_BUCKETS = 1024,
};

/* A transfer whose pieces are being posted. */
struct fsp_rc_move {
    struct fsp_transfer transfer;
    enum fsp_rc_kind kind;
    size_t left;        /* bytes still to post, which nothing else may overtake */
    size_t longest;     /* of a piece */
    struct fsp_pin pin; /* empty if the pieces go through buffers */
};

/* All that this rank has to do with one peer. It outlasts any one queue pair. */
struct fsp_rc_connection {
    uint32_t rank;
    enum fsp_peer_state state; /* of the current attempt */
    bool may_send;
    bool was_heard;   /* the peer's opening Send has come on this queue pair */
    bool is_draining; /* it has broken, and its last completions may still come */
    bool has_asked;   /* this rank made the request, and so opens first */
    bool is_wanted;   /* the host has something to send, or the connection was open once */
    bool was_open;
    bool is_doubted;  /* the peer has asked for another */
    bool is_short;    /* the last attempt failed for lack of a queue pair or of locked memory */
    bool was_refused; /* as by a listener whose backlog is full */
    struct fsp_liveness liveness;
    struct rdma_cm_id *id;
    uint32_t inline_limit;
    uint32_t longest_read;
    uint32_t read_count, read_limit; /* in the ledger, and not complete */
    uint32_t buffer_count;           /* taken from the pool */
    struct fsp_rc_move move;

    struct fsp_rc_receipt receipt;
    uint32_t first_sequence; /* of the peer's frames on this queue pair */
    uint32_t mtu;
    uint32_t ping_key; /* with `ping_address`: on iWARP, memory of the peer's to read nothing of */
    uint64_t ping_address;

    uint32_t attempts; /* since it was last open */
    int64_t deadline;  /* of the attempt, the pause or the draining */
    int64_t wanted_since;
    struct ibv_path_data *path; /* to use in place of the fabric's, or null */
    char *trouble;              /* what went wrong last, or null */
    bool is_to_be_reported;
    enum fsp_loss loss;

    struct fsp_completions *completions;
    struct ibv_mr *receive_buffers; /* unless the receive queue is shared */
    SLIST_ENTRY(fsp_rc_connection) next, next_in_bucket;
    struct fsp_rc_ledger ledger;
};

SLIST_HEAD(fsp_rc_connections, fsp_rc_connection);

struct fsp_rc_peer {
    struct fsp_rc_connection *connection;
    struct fsp_ip ip;
    uint16_t port;
    struct fsp_host_name host;
};

struct fsp_rc {
    struct fsp_conduit conduit;
    const struct fsp_conduit_host *host;
    struct fsp_device device;
    struct fsp_registry registry;
    struct fsp_fabric fabric;
    struct rdma_event_channel *events;
    struct rdma_cm_id *listener;
    struct fsp_ip_list here; /* with the one address of the port */

    struct fsp_rc_peer *peers;
    struct fsp_rc_connections connections;
    struct fsp_rc_connections buckets[FSP_RC_BUCKETS]; /* by the queue pair's number */
    bool has_failures;
    int64_t ping_time;
    int64_t deadline; /* no later than any connection's */
    FSP_ARRAY(struct in6_addr) silent_hosts;

    struct ibv_srq *shared_queue; /* or null, and each connection has its own */
    struct ibv_mr *slabs[FSP_RC_MOST_SLABS];
    uint32_t slab_count, slab_limit;
    uint32_t served_count;    /* connections that have their place in a completion queue */
    uint32_t completion_room; /* and how many more the newest queue can take */

    struct ibv_mr *send_buffers;
    uint32_t spare_count;
    char *spare[FSP_RC_SEND_BUFFERS];
    uint32_t copied_count; /* puts whose source is free again, for the next poll to report */
    void *copied[FSP_RC_SEND_BUFFERS];
};

static inline struct fsp_rc *fsp_rc_of(struct fsp_conduit *conduit)
{
    return FSP_CONTAINER_OF(conduit, struct fsp_rc, conduit);
}

static inline void fsp_rc_set_class(const struct fsp_rc *rc, struct rdma_cm_id *id)
{
    uint8_t class = (uint8_t)rc->fabric.traffic_class;
    if (rc->fabric.traffic_class != FSP_FABRIC_DEFAULT)
        rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &class, sizeof class);
}

/* On iWARP, TCP rides out an outage, and a completion does not say that the peer has the data. So a
 * connection that breaks is lost, as the iwarp conduit's is. */
static inline bool fsp_rc_can_resume(const struct fsp_rc *rc)
{
    return !fsp_adapter_is_iwarp(&rc->device.adapter);
}
