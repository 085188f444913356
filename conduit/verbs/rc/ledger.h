/* The ledger: a connection's work requests, from their posting until they are known to be done.
 *
 * If the connection breaks, the sender cannot tell a lost request from a lost acknowledgement, and
 * to repeat a Write could undo what the target has stored since. So each new connection begins with
 * a receipt for the old ones: how many packets the peer was given, and how many frames its adapter
 * accepted. The ledger then strikes out exactly what has arrived. It calls no verb. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"
#include "conduit/verbs/pin.h"

enum {
    FSP_RC_SEND_DEPTH = 64,
    FSP_RC_MOST_INLINE = 96,
};

enum fsp_rc_kind {
    FSP_RC_SEND,
    FSP_RC_WRITE,
    FSP_RC_READ,
};

/* The local end of a request that is not inline, and what its completion sets free. */
struct fsp_rc_memory {
    char *start;
    uint32_t key;
    bool ends_transfer;
    char *buffer;  /* of the pool, or null */
    void *copy_to; /* from the buffer, or null */
    void *cookie;
    struct fsp_pin pin;
};

struct fsp_rc_request {
    uint64_t address; /* with `key`: the remote end of a Write or Read */
    uint32_t key;
    uint32_t length;
    uint8_t kind;
    bool is_inline;
    bool is_signalled; /* and its completion has not come */
    bool is_watched; /* of a Write: a short put, which its target may wait for and then overwrite */
    union {
        char bytes[FSP_RC_MOST_INLINE];
        struct fsp_rc_memory memory;
    };
};

/* What has come from one peer, over all connections. The counts wrap around. */
struct fsp_rc_receipt {
    uint32_t packets;
    uint32_t frames; /* of an MTU at most; each has a sequence number */
    bool frames_are_unknown;
};

struct fsp_rc_ledger {
    uint32_t posted;
    uint32_t signalled; /* `posted`, as of the last request that will yield a completion */
    uint32_t completed; /* likewise, as of the latest that has */
    uint32_t retired;
    uint32_t mtu;
    uint32_t packets, frames; /* that the peer's receipt has for all before `retired` */
    struct fsp_rc_request requests[FSP_RC_SEND_DEPTH];
};

static inline struct fsp_rc_request *fsp_rc_ledger_at(struct fsp_rc_ledger *ledger, uint32_t number)
{
    return &ledger->requests[number % FSP_RC_SEND_DEPTH];
}

static inline uint32_t fsp_rc_ledger_room(const struct fsp_rc_ledger *ledger)
{
    return FSP_RC_SEND_DEPTH - (ledger->posted - ledger->retired);
}

/* A Read counts the frames of its answer. */
static inline uint32_t fsp_rc_frames_of(const struct fsp_rc_request *request, uint32_t mtu)
{
    return request->length <= mtu ? 1 : (request->length - 1) / mtu + 1;
}

/* Returns the oldest request, which is done. */
static inline struct fsp_rc_request *fsp_rc_ledger_retire(struct fsp_rc_ledger *ledger)
{
    struct fsp_rc_request *request = fsp_rc_ledger_at(ledger, ledger->retired++);
    ledger->packets += request->kind == FSP_RC_SEND;
    ledger->frames += fsp_rc_frames_of(request, ledger->mtu);
    return request;
}

/* Takes the completion of the request that made `posted` this number, and retires what it can. siw
 * completes a Send before an earlier Read, so only a silent request is vouched for by a later one.
 * Returns the request, which stays valid until the next is posted. */
static inline struct fsp_rc_request *fsp_rc_ledger_complete(struct fsp_rc_ledger *ledger,
                                                            uint32_t number)
{
    struct fsp_rc_request *request = fsp_rc_ledger_at(ledger, number - 1);
    request->is_signalled = false;
    if ((int32_t)(number - ledger->completed) > 0)
        ledger->completed = number;
    while (ledger->retired != ledger->completed &&
           !fsp_rc_ledger_at(ledger, ledger->retired)->is_signalled)
        fsp_rc_ledger_retire(ledger);
    return request;
}

/* Prepares the requests to be posted again, on a connection with this MTU. One that has arrived
 * becomes an empty Write, so that it still completes in its turn. Returns null, or else why they
 * cannot be repeated safely. */
const char *fsp_rc_ledger_resume(struct fsp_rc_ledger *ledger, struct fsp_rc_receipt receipt,
                                 uint32_t mtu);

/* Adds a broken connection's frames to the receipt, given the sequence number that the adapter
 * expected first and the one that it says it expects now. `was_heard` if any Send came. */
void fsp_rc_receipt_add_frames(struct fsp_rc_receipt *receipt, uint32_t first, uint32_t next,
                               bool was_heard);

/* A receipt travels as the immediate data of the Send that opens a connection. */
uint32_t fsp_rc_receipt_encode(struct fsp_rc_receipt receipt);
struct fsp_rc_receipt fsp_rc_receipt_decode(uint32_t word);
