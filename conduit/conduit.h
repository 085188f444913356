/* A conduit: one wire between ranks, and all that am/ knows of it.
 *
 * It carries packets reliably and, for each pair of ranks, in order. Its calls never block and are
 * never concurrent: am/ makes them under one lock, from any thread. It calls its host back only
 * from within `poll`, and the host does not call it from there. It keeps nothing after `close`.
 *
 * Old checkpoints rely on the layout of all this: see module/module.h before changing any. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/settings.h"
#include "base/status.h"

enum {
    FSP_ADDRESS_CAPACITY = 120,
    FSP_SECRET_SIZE = 32,
    FSP_SMALLEST_PACKET_LIMIT = 512,
    FSP_LARGEST_PACKET_LIMIT = 16384,
};

enum fsp_segment_id {
    FSP_SEGMENT_HEAP,
    FSP_SEGMENT_STATICS,   /* the executable's .data and .bss */
    FSP_SEGMENT_CONSTANTS, /* its read-only data: peers may only get */
    FSP_SEGMENT_COUNT,
};

/* Memory of this rank that peers may reach. */
struct fsp_segment {
    char *base;
    size_t size;
    int fd; /* a memfd that holds exactly the segment, or -1 */
    bool writable;
};

/* How to reach one rank's conduit. Only conduits read the bytes. */
struct fsp_address {
    uint8_t length;
    uint8_t bytes[FSP_ADDRESS_CAPACITY];
};

/* A part of a segment that its owner has opened to RDMA. */
struct fsp_region {
    uint64_t offset; /* in the segment */
    uint64_t length;
    uint64_t address; /* what the wire calls the first byte */
    uint32_t key;
    bool reorders;        /* puts into it may be placed in any order */
    bool follows_packets; /* a transfer takes effect after the packets before it are delivered */
};

/* A put or get that the conduit carries by itself. It lies within one region. */
struct fsp_transfer {
    uint32_t rank;
    enum fsp_segment_id segment;
    uint64_t offset;
    uint64_t address; /* with `key`: the same place in the peer's region, given `expose` */
    uint32_t key;
    void *local;
    size_t length; /* at most 1 GiB */
    void *cookie;  /* for `completed` */
    bool more;     /* as for a packet */
};

enum fsp_loss {
    FSP_LOSS_BROKEN, /* the peer has hung up, or something has failed */
    FSP_LOSS_SILENT, /* the peer timeout has run out */
};

/* Why a conduit cannot get through to a peer. */
enum fsp_obstacle {
    FSP_OBSTACLE_NETWORK,
    FSP_OBSTACLE_SHORTAGE, /* of queue pairs, locked memory or backlog, at either end */
};

/* The ways in which a job can be slower than its adapters. The user hears of each once. */
enum fsp_slowdown {
    FSP_SLOWED_FROM_THE_START,
    FSP_SLOWED_BY_A_DETOUR,
    FSP_SLOWED_BY_SHORTAGE,
    FSP_SLOWED_BY_COPYING,
    FSP_SLOWDOWN_COUNT,
};

struct fsp_conduit;

/* The job, as a conduit sees it. It stays valid until `close`. */
struct fsp_conduit_host {
    uint32_t rank;
    uint32_t size;
    uint32_t ranks_on_host; /* 0 if the launcher does not say */
    bool one_host;          /* every rank is known to run here, so listen on loopback only */
    uint8_t secret[FSP_SECRET_SIZE]; /* new each time the job opens its conduits */
    const struct fsp_segment *segments;
    const void *unused; /* keeps the members below in their places */

    /* A packet has arrived. It may be unaligned, and is valid during the call only. */
    void (*deliver)(struct fsp_conduit *conduit, uint32_t source, const void *packet,
                    size_t length);
    /* A put's source may be reused, or a get's data is in place. */
    void (*completed)(struct fsp_conduit *conduit, void *cookie);
    /* Nothing more will reach `rank`. Called once a peer; the conduit goes on serving the others.
     */
    void (*lost)(struct fsp_conduit *conduit, uint32_t rank, enum fsp_loss loss, const char *cause);
};

/* A packet in two pieces, so that a header need not be copied in front of a payload. */
struct fsp_packet {
    const void *head;
    size_t head_length;
    const void *body;
    size_t body_length;
    bool urgent; /* must be served even if no thread of the peer waits for traffic */
    /* More follows soon, so the conduit may hold the packet: until one comes without this mark, or
     * a `poll` is thorough, or two polls have had nothing between them. */
    bool more;
};

struct fsp_conduit_ops {
    const char *name;
    const char *wire; /* conduits that read each other's addresses share it; null means `name` */

    /* Whether this host can use the conduit; if not, fsp_reason() says why. */
    enum fsp_status (*probe)(void);

    enum fsp_status (*open)(const struct fsp_conduit_host *host, struct fsp_conduit **conduit,
                            struct fsp_address *address);

    /* Whether the conduit reaches the rank with this address; if not, fsp_reason() says why. It
     * remembers the address and connects on first use. A rank that it has delivered a packet from
     * needs no introduction. */
    bool (*reaches)(struct fsp_conduit *conduit, uint32_t rank, const struct fsp_address *address);

    /* Takes the whole packet, whose memory is then the caller's again, or returns FSP_AGAIN. */
    enum fsp_status (*send)(struct fsp_conduit *conduit, uint32_t rank,
                            const struct fsp_packet *packet);

    /* Does a bounded amount of work and returns whether there was any, a finished connection and
     * room to send included. Waiters call it in a tight loop. `thorough` is set after `fd` was
     * readable, and now and then besides: only then need it look for rare events. */
    bool (*poll)(struct fsp_conduit *conduit, bool thorough);

    /* Prepares to sleep: `fd` will become readable when there is work for `poll`, though perhaps
     * not for a completion or a packet that is not urgent if `urgent_only`. Returns the nanoseconds
     * for which the caller may sleep: 0 if there is work already, FSP_FOREVER if no timer runs. A
     * `send` or `map` that returned FSP_AGAIN is the caller's to repeat, and need not wake it.
     * After any other call, the host arms again before it sleeps on. */
    int64_t (*arm)(struct fsp_conduit *conduit, bool urgent_only);

    /* am/ drains first, so whatever is still in flight may be dropped. In a restored process, the
     * marked descriptors (common/mark.h) are dead, and shared memory is not what it was. */
    void (*close)(struct fsp_conduit *conduit);

    /* The rest is optional: am/ builds what is missing from packets. */

    /* Maps a peer's segment until `close`. FSP_AGAIN while connecting, FSP_UNSUPPORTED if never. */
    enum fsp_status (*map)(struct fsp_conduit *conduit, uint32_t rank, enum fsp_segment_id segment,
                           char **base);

    /* Opens a region around `offset` of a local segment to every peer's `put` and `get`. */
    enum fsp_status (*expose)(struct fsp_conduit *conduit, enum fsp_segment_id segment,
                              uint64_t offset, struct fsp_region *region);

    /* Start a transfer, or return FSP_AGAIN, or FSP_UNSUPPORTED to have it sent as packets. A put
     * is in place before any later packet to that rank is delivered or any later get reads, and
     * unless its region `reorders`, before any later put is placed. It may overtake an earlier
     * packet. */
    enum fsp_status (*put)(struct fsp_conduit *conduit, const struct fsp_transfer *transfer);
    enum fsp_status (*get)(struct fsp_conduit *conduit, const struct fsp_transfer *transfer);

    /* Like `expose`, but the region may take in up to `length` bytes from `offset` on. With a
     * length of 0, it only finds one that is open already. If it returns FSP_UNSUPPORTED, the
     * region's offset and length say what is not open. */
    enum fsp_status (*expose_range)(struct fsp_conduit *conduit, enum fsp_segment_id segment,
                                    uint64_t offset, uint64_t length, struct fsp_region *region);

    /* A put below `transfer_threshold` that leaves at once and has no completion: its source is
     * free on return. Returns false to have it sent as a packet. It needs `adapter_serves_gets`,
     * since a get is how the host learns that it is in place. The host need not `arm` again after
     * it. */
    bool (*store)(struct fsp_conduit *conduit, uint32_t rank, uint64_t address, uint32_t key,
                  const void *from, size_t length);
};

/* While `*word` equals `value`, a `poll` that is not thorough would find nothing. Any thread may
 * compare the two without the lock. */
struct fsp_tripwire {
    const _Atomic uint64_t *_Atomic word;
    _Atomic uint64_t value;
};

/* The first member of each conduit's state. `open` fills it in. */
struct fsp_conduit {
    const struct fsp_conduit_ops *ops;
    int fd;                /* see `arm`; the same until `close` */
    uint32_t packet_limit; /* bytes, between the smallest and largest limits above */
    /* am/ never has more than this many packets undelivered to one peer, and as many again of
     * 8 bytes that only return credits. Both ends of a wire use the same number. */
    uint32_t window;
    size_t transfer_threshold; /* `put` and `get` beat packets from this length up */
    bool shared_memory;        /* a send costs no system call, and `arm` honours `urgent_only` */
    bool adapter_serves_gets;  /* without the target's CPU, so `get` is quickest at any length */
    bool pins_memory;          /* an adapter may hold on to a segment's pages until `close` */
    bool may_run_short;        /* of connections, if all ranks talk to all */

    /* For FARSPAN_STATS. am/ counts each packet and transfer, and a packet's bytes as copied. */
    uint64_t messages;
    uint64_t bytes;
    uint64_t copied_bytes; /* the conduit adds those of transfers that it had to copy */
    uint64_t retransmissions;

    /* The host may set this after `open`. The conduit calls it from `poll` if it cannot get through
     * to a rank for which it has taken nothing yet. True means that the host will use another
     * conduit for that rank; this one then stops trying, and reports no loss. */
    bool (*divert)(struct fsp_conduit *conduit, uint32_t rank, enum fsp_obstacle obstacle,
                   const char *cause);

    bool
        sends_by_system_call; /* which takes longer than to tell the progress thread not to watch */

    struct fsp_tripwire tripwire; /* optional, with `shared_memory`; `poll` keeps it up to date */
};
