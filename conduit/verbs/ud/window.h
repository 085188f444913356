/* The arithmetic of reliable delivery in one direction: which datagrams have arrived, which are
 * lost, and when to stop waiting. It moves no bytes and reads no clock; a datagram is just the
 * number of the buffer that holds it. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "conduit/verbs/ud/wire.h"

enum {
    FSP_UD_WINDOW = 32, /* one for each bit of a receipt */
};

/* Just short of wrapping around, so that every job does. */
#define FSP_UD_FIRST_SEQUENCE (UINT32_MAX - 100)

/* How long a receipt may wait for a datagram to ride on. */
#define FSP_UD_RECEIPT_DELAY FSP_MILLISECOND
#define FSP_UD_SHORTEST_TIMEOUT (5 * FSP_UD_RECEIPT_DELAY)
#define FSP_UD_LONGEST_TIMEOUT FSP_SECOND

struct fsp_ud_flight {
    int64_t sent_at;
    uint32_t turn; /* orders transmissions, repeated ones too */
    uint16_t buffer;
    bool resent;
    bool arrived;
};

struct fsp_ud_sender {
    uint32_t oldest; /* not yet known to have arrived */
    uint32_t next;
    uint32_t limit; /* of datagrams in flight: timeouts shrink it, to relieve a flooded peer */
    uint32_t lost;  /* a bit for each place in `flights` */
    uint32_t turn;
    int64_t round_trip; /* smoothed; zero until measured */
    int64_t deviation;
    int64_t timeout;
    int64_t deadline; /* for fsp_ud_sender_expire */
    struct fsp_ud_flight flights[FSP_UD_WINDOW];
};

void fsp_ud_sender_init(struct fsp_ud_sender *sender);

static inline bool fsp_ud_sender_has_room(const struct fsp_ud_sender *sender)
{
    return sender->next - sender->oldest < sender->limit;
}

/* Returns the datagram's sequence number. */
static inline uint32_t fsp_ud_sender_add(struct fsp_ud_sender *sender, uint16_t buffer, int64_t now)
{
    if (sender->oldest == sender->next)
        sender->deadline = now + sender->timeout;
    sender->flights[sender->next % FSP_UD_WINDOW] =
        (struct fsp_ud_flight){.sent_at = now, .turn = ++sender->turn, .buffer = buffer};
    return sender->next++;
}

/* Takes in a receipt, however old. Lists the buffers that it frees, and returns their number. */
uint32_t fsp_ud_sender_note(struct fsp_ud_sender *sender, struct fsp_ud_receipt receipt,
                            int64_t now, uint16_t freed[FSP_UD_WINDOW]);

/* If the deadline has passed, takes the oldest datagram for lost. */
void fsp_ud_sender_expire(struct fsp_ud_sender *sender, int64_t now);

/* Returns the buffer of the oldest lost datagram, for the caller to send again. There is one. */
uint16_t fsp_ud_sender_repeat(struct fsp_ud_sender *sender);

struct fsp_ud_receiver {
    struct fsp_ud_receipt receipt;
    uint16_t buffers[FSP_UD_WINDOW];
};

enum fsp_ud_arrival {
    FSP_UD_IN_ORDER,
    FSP_UD_EARLY,    /* the receiver keeps its buffer */
    FSP_UD_UNWANTED, /* a duplicate, or early with no room to keep it */
};

void fsp_ud_receiver_init(struct fsp_ud_receiver *receiver);

enum fsp_ud_arrival fsp_ud_receiver_add(struct fsp_ud_receiver *receiver, uint32_t sequence,
                                        uint16_t buffer, bool may_keep);

/* Gives up a datagram that came early, if its turn has come. */
bool fsp_ud_receiver_take(struct fsp_ud_receiver *receiver, uint16_t *buffer);
