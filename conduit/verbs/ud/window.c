/* Selective acknowledgement, with loss told from the order of arrivals or, failing that, a timeout
 * computed as in RFC 6298. */
#include "conduit/verbs/ud/window.h"

enum {
    SMALLEST_LIMIT = 4,
    REORDERING = 3, /* a datagram is lost once one sent this many turns later has arrived */
};

/* The peer's first answer waits for an address handle, and so perhaps for ARP. */
#define FIRST_TIMEOUT (100 * FSP_MILLISECOND)

static int32_t distance(uint32_t from, uint32_t to)
{
    return (int32_t)(to - from);
}

static struct fsp_ud_flight *flight_of(struct fsp_ud_sender *sender, uint32_t sequence)
{
    return &sender->flights[sequence % FSP_UD_WINDOW];
}

static uint32_t bit_of(uint32_t sequence)
{
    return 1U << sequence % FSP_UD_WINDOW;
}

void fsp_ud_sender_init(struct fsp_ud_sender *sender)
{
    *sender = (struct fsp_ud_sender){
        .oldest = FSP_UD_FIRST_SEQUENCE,
        .next = FSP_UD_FIRST_SEQUENCE,
        .limit = FSP_UD_WINDOW,
        .timeout = FIRST_TIMEOUT,
        .deadline = FSP_FOREVER,
    };
}

static void measure(struct fsp_ud_sender *sender, int64_t sample)
{
    if (sender->round_trip == 0) {
        sender->round_trip = sample;
        sender->deviation = sample / 2;
    } else {
        const int64_t error = sample - sender->round_trip;
        sender->round_trip += error / 8;
        sender->deviation += (FSP_MAX(error, -error) - sender->deviation) / 4;
    }
    const int64_t timeout = sender->round_trip + 4 * sender->deviation;
    sender->timeout = FSP_MIN(FSP_MAX(timeout, FSP_UD_SHORTEST_TIMEOUT), FSP_UD_LONGEST_TIMEOUT);
}

static bool covers(struct fsp_ud_receipt receipt, uint32_t sequence)
{
    const int32_t ahead = distance(receipt.expected, sequence);
    return ahead < 0 || (ahead < FSP_UD_WINDOW && (receipt.held >> ahead & 1));
}

static void find_losses(struct fsp_ud_sender *sender, uint32_t arrived_turn)
{
    for (uint32_t sequence = sender->oldest; sequence != sender->next; sequence++) {
        const struct fsp_ud_flight *flight = flight_of(sender, sequence);
        if (!flight->arrived && distance(flight->turn, arrived_turn) >= REORDERING)
            sender->lost |= bit_of(sequence);
    }
}

uint32_t fsp_ud_sender_note(struct fsp_ud_sender *sender, struct fsp_ud_receipt receipt,
                            int64_t now, uint16_t freed[FSP_UD_WINDOW])
{
    if (distance(receipt.expected, sender->next) < 0)
        return 0;
    const uint32_t end = receipt.held ? sender->next : receipt.expected;
    const struct fsp_ud_flight *latest = NULL;
    uint32_t count = 0;
    for (uint32_t sequence = sender->oldest; distance(sequence, end) > 0; sequence++) {
        struct fsp_ud_flight *flight = flight_of(sender, sequence);
        if (flight->arrived || !covers(receipt, sequence))
            continue;
        flight->arrived = true;
        sender->lost &= ~bit_of(sequence);
        freed[count++] = flight->buffer;
        if (!latest || distance(latest->turn, flight->turn) > 0)
            latest = flight;
    }
    if (!latest)
        return 0;

    while (sender->oldest != sender->next && flight_of(sender, sender->oldest)->arrived)
        sender->oldest++;
    if (!latest->resent) /* else nobody knows which copy arrived */
        measure(sender, now - latest->sent_at);
    if (receipt.held || latest->resent)
        find_losses(sender, latest->turn);
    sender->limit = FSP_MIN(sender->limit + 1, FSP_UD_WINDOW);
    sender->deadline = sender->oldest == sender->next ? FSP_FOREVER : now + sender->timeout;
    return count;
}

void fsp_ud_sender_expire(struct fsp_ud_sender *sender, int64_t now)
{
    if (now < sender->deadline)
        return;
    sender->lost |= bit_of(sender->oldest);
    sender->turn += REORDERING; /* its arrival will show all that are still missing to be lost */
    sender->limit = FSP_MAX(sender->limit / 2, SMALLEST_LIMIT);
    sender->timeout = FSP_MIN(2 * sender->timeout, FSP_UD_LONGEST_TIMEOUT);
    sender->deadline = now + sender->timeout;
}

uint16_t fsp_ud_sender_repeat(struct fsp_ud_sender *sender)
{
    uint32_t sequence = sender->oldest;
    while (!(sender->lost & bit_of(sequence)))
        sequence++;
    sender->lost &= ~bit_of(sequence);
    struct fsp_ud_flight *flight = flight_of(sender, sequence);
    flight->resent = true;
    flight->turn = ++sender->turn;
    return flight->buffer;
}

void fsp_ud_receiver_init(struct fsp_ud_receiver *receiver)
{
    *receiver = (struct fsp_ud_receiver){.receipt.expected = FSP_UD_FIRST_SEQUENCE};
}

static void advance(struct fsp_ud_receipt *receipt)
{
    receipt->expected++;
    receipt->held >>= 1;
}

enum fsp_ud_arrival fsp_ud_receiver_add(struct fsp_ud_receiver *receiver, uint32_t sequence,
                                        uint16_t buffer, bool may_keep)
{
    struct fsp_ud_receipt *receipt = &receiver->receipt;
    const uint32_t ahead = sequence - receipt->expected;
    if (ahead == 0) {
        advance(receipt);
        return FSP_UD_IN_ORDER;
    }
    if (ahead >= FSP_UD_WINDOW || covers(*receipt, sequence) || !may_keep)
        return FSP_UD_UNWANTED;
    receipt->held |= 1U << ahead;
    receiver->buffers[sequence % FSP_UD_WINDOW] = buffer;
    return FSP_UD_EARLY;
}

bool fsp_ud_receiver_take(struct fsp_ud_receiver *receiver, uint16_t *buffer)
{
    if (!(receiver->receipt.held & 1))
        return false;
    *buffer = receiver->buffers[receiver->receipt.expected % FSP_UD_WINDOW];
    advance(&receiver->receipt);
    return true;
}
