/* One RDMAP stream: messages into frames (outbound.c), and frames into memory (inbound.c).
 * No system call is made here; stream.h moves the bytes. */
#pragma once

#include <sys/queue.h>
#include <sys/uio.h>

#include "conduit/common/greeting.h"
#include "conduit/iwarp/mpa.h"

enum {
    FSP_RDMAP_LONGEST_SEND = FSP_CONNECTION_PACKET_LIMIT,
    FSP_FRAMES_LENGTH = 1024 * 1024, /* roughly; it bounds the time that a call takes */
    FSP_FRAMES_PIECES = 128,
    FSP_FRAMES_COPIES = 320 * 1024, /* so that 256 KiB with their headers take one write */
};

/* Memory that the peer may name. */
struct fsp_rdmap_region {
    char *base;
    uint64_t address; /* what the wire calls `base` */
    uint64_t length;
    uint32_t stag;
    bool writable;
};

struct fsp_rdmap_message {
    STAILQ_ENTRY(fsp_rdmap_message) entry;
    enum rdmap_opcode opcode;
    uint32_t stag;     /* if tagged */
    uint64_t address;  /* if tagged */
    uint32_t sequence; /* if not */
    const char *payload;
    size_t length;
    size_t done; /* bytes of it framed; then, for a Read Request, bytes of the response placed */
    char *sink;  /* of a Read Request */
    bool reported;
    void *cookie;
    char copy[]; /* the payload, if untagged */
};

STAILQ_HEAD(fsp_rdmap_messages, fsp_rdmap_message);

struct fsp_rdmap;

/* What all the streams of one user share. */
struct fsp_rdmap_user {
    const struct fsp_rdmap_region *regions;
    size_t region_count;
    void (*deliver)(struct fsp_rdmap *rdmap, const void *bytes, size_t length);
    struct fsp_rdmap_messages finished; /* Writes and Reads, until fsp_rdmap_reap */
};

struct fsp_rdmap {
    struct fsp_rdmap_user *user;
    struct fsp_mpa_terms terms;
    bool may_speak;
    bool ended; /* by a Terminate, in either direction */

    struct fsp_rdmap_messages outbox;
    struct fsp_rdmap_messages reads; /* requested, and not yet answered in full */
    uint32_t outbox_count;
    uint32_t reads_out;
    uint32_t reads_in;
    uint32_t sent[DDP_QUEUE_COUNT]; /* the latest sequence numbers */
    uint32_t received[DDP_QUEUE_COUNT];

    char *assembly; /* for a Send in several segments */
    size_t assembled;
};

/* Frames for one write to a socket. Headers and short payloads lie in `copies`. */
struct fsp_rdmap_frames {
    struct iovec pieces[FSP_FRAMES_PIECES];
    size_t piece_count;
    size_t length;
    size_t copied;
    bool is_full; /* so the queue has more */
    char copies[FSP_FRAMES_COPIES];
};

void fsp_rdmap_start(struct fsp_rdmap *rdmap, struct fsp_rdmap_user *user,
                     const struct fsp_mpa_terms *terms);
void fsp_rdmap_release(struct fsp_rdmap *rdmap);

/* Queue a message. A transfer's memory is in use until its cookie is reaped. */
void fsp_rdmap_send(struct fsp_rdmap *rdmap, const struct fsp_packet *packet);
void fsp_rdmap_write(struct fsp_rdmap *rdmap, const struct fsp_transfer *transfer);
void fsp_rdmap_read(struct fsp_rdmap *rdmap, const struct fsp_transfer *transfer);

/* Queues an empty Write. The first lets the other side speak. */
void fsp_rdmap_knock(struct fsp_rdmap *rdmap);

static inline bool fsp_rdmap_may_read(const struct fsp_rdmap *rdmap)
{
    return rdmap->reads_out < rdmap->terms.reads_out;
}

static inline bool fsp_rdmap_has_output(const struct fsp_rdmap *rdmap)
{
    return rdmap->outbox_count > 0 && rdmap->may_speak;
}

/* Takes the cookie of the oldest finished transfer. */
bool fsp_rdmap_reap(struct fsp_rdmap_user *user, void **cookie);

/* Frames a Send at once, if nothing is queued and one frame holds it. Returns its size, or 0. */
size_t fsp_rdmap_frame_send(struct fsp_rdmap *rdmap, const struct fsp_packet *packet, char *frame);

/* Frames the start of the queue, without taking anything from it. */
void fsp_rdmap_gather(const struct fsp_rdmap *rdmap, struct fsp_rdmap_frames *frames);

/* Takes the frames that hold the first `length` bytes gathered, and returns their size. */
size_t fsp_rdmap_commit(struct fsp_rdmap *rdmap, size_t length);

/* Acts on the whole frames among the bytes, and counts them in `*used`. A failure ends the stream,
 * leaving only a Terminate in the queue if one is due. */
enum fsp_status fsp_rdmap_receive(struct fsp_rdmap *rdmap, const char *bytes, size_t length,
                                  size_t *used);

/* For inbound.c. */
void fsp_rdmap_respond(struct fsp_rdmap *rdmap, const struct rdmap_read_request *request,
                       const char *source);
void fsp_rdmap_end(struct fsp_rdmap *rdmap, const struct fsp_packet *terminate);
