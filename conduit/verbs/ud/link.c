/* Puts window.c's decisions into effect: buffers, headers, receipts and the first hello. */
#include "conduit/verbs/ud/link.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    RECEIPT_BATCH = FSP_UD_WINDOW / 4, /* so many datagrams are worth a receipt of its own */
    MOST_EARLY = FSP_UD_RECEIVE_BUFFERS / 2,
};

void fsp_ud_links_init(struct fsp_ud *ud)
{
    ud->peers = fsp_allocate_zeroed(ud->host->size, sizeof *ud->peers);
    for (uint32_t buffer = 0; buffer < FSP_UD_SEND_BUFFERS; buffer++)
        ud->buffers.ring[ud->buffers.returned++] = (uint16_t)buffer;
}

void fsp_ud_links_destroy(struct fsp_ud *ud)
{
    while (!SLIST_EMPTY(&ud->links)) {
        struct fsp_ud_link *link = SLIST_FIRST(&ud->links);
        SLIST_REMOVE_HEAD(&ud->links, next);
        if (link->route.handle)
            fsp_ud_port_unroute(ud->port, &link->route);
        free(link);
    }
    free(ud->peers);
}

void fsp_ud_link_make_due(struct fsp_ud *ud, struct fsp_ud_link *link)
{
    if (!link->is_due)
        SLIST_INSERT_HEAD(&ud->due, link, next_due);
    link->is_due = true;
}

void fsp_ud_link_set_deadline(struct fsp_ud *ud, struct fsp_ud_link *link, int64_t deadline)
{
    if (!link->is_timed)
        SLIST_INSERT_HEAD(&ud->timed, link, next_timed);
    link->is_timed = true;
    ud->deadline = FSP_MIN(ud->deadline, deadline);
}

static void note_receipt(struct fsp_ud *ud, struct fsp_ud_link *link, struct fsp_ud_receipt receipt)
{
    uint16_t freed[FSP_UD_WINDOW];
    const uint32_t count = fsp_ud_sender_note(&link->sender, receipt, ud->now, freed);
    for (uint32_t i = 0; i < count; i++)
        ud->buffers.ring[ud->buffers.returned++ % FSP_UD_SEND_BUFFERS] = freed[i];
    ud->deadline = FSP_MIN(ud->deadline, link->sender.deadline);
    if (link->sender.lost)
        fsp_ud_link_make_due(ud, link);
}

void fsp_ud_link_fail(struct fsp_ud *ud, struct fsp_ud_link *link, enum fsp_loss loss,
                      const char *cause)
{
    if (link->is_lost)
        return;
    link->is_lost = true;
    link->loss = loss;
    link->failure = cause;
    fsp_ud_link_make_due(ud, link);
    fsp_ud_link_set_deadline(ud, link, ud->now);
    note_receipt(ud, link, (struct fsp_ud_receipt){.expected = link->sender.next});
}

struct fsp_ud_link *fsp_ud_link_create(struct fsp_ud *ud, uint32_t rank)
{
    struct fsp_ud_link *link = fsp_allocate_zeroed(1, sizeof *link);
    link->rank = rank;
    link->owes_ping = true;
    link->receipt_deadline = FSP_FOREVER;
    const struct fsp_proof proof = fsp_proof_make(ud->host, rank);
    memcpy(link->our_tag, proof.bytes, sizeof link->our_tag);
    fsp_ud_sender_init(&link->sender);
    fsp_ud_receiver_init(&link->receiver);
    for (int direction = 0; direction < FSP_UD_DIRECTIONS; direction++)
        STAILQ_INIT(&link->requests[direction]);
    SLIST_INSERT_HEAD(&ud->links, link, next);
    ud->peers[rank].link = link;

    if (fsp_ud_port_route(ud->port, &ud->peers[rank].address, &link->route) != FSP_OK)
        fsp_ud_link_fail(ud, link, FSP_LOSS_BROKEN, "the adapter has no route to it");
    ud->now = fsp_ud_port_now(ud->port);
    if (!link->is_lost && !fsp_ud_link_catch_up(ud, link))
        fsp_ud_link_make_due(ud, link);
    return link;
}

/* Sending */

static struct fsp_ud_header *next_datagram(const struct fsp_ud *ud, uint16_t *buffer)
{
    *buffer = ud->buffers.ring[ud->buffers.taken % FSP_UD_SEND_BUFFERS];
    return (void *)(ud->port->send_buffers + (size_t)*buffer * ud->mtu);
}

static void *reserve(struct fsp_ud *ud, const struct fsp_ud_link *link)
{
    uint16_t buffer;
    struct fsp_ud_header *header = next_datagram(ud, &buffer);
    const bool has_room = ud->buffers.taken != ud->buffers.returned &&
                          ud->buffers.free_after[buffer] <= ud->port->left &&
                          fsp_ud_sender_has_room(&link->sender) && fsp_ud_port_room(ud->port) > 0;
    return has_room ? header + 1 : NULL;
}

void *fsp_ud_link_reserve(struct fsp_ud *ud, struct fsp_ud_link *link)
{
    return link->owes_ping || link->is_lost ? NULL : reserve(ud, link);
}

static void write_header(const struct fsp_ud *ud, struct fsp_ud_link *link,
                         struct fsp_ud_header *header)
{
    memcpy(header->tag, link->our_tag, sizeof header->tag);
    header->source = ud->host->rank;
    header->receipt = link->receiver.receipt;
    link->unreceipted = 0;
    link->receipt_deadline = FSP_FOREVER;
}

void fsp_ud_link_send(struct fsp_ud *ud, struct fsp_ud_link *link, struct fsp_ud_message message)
{
    uint16_t buffer;
    struct fsp_ud_header *header = next_datagram(ud, &buffer);
    ud->buffers.taken++;
    ud->buffers.lengths[buffer] = (uint16_t)(sizeof *header + message.length);
    write_header(ud, link, header);
    header->sequence = fsp_ud_sender_add(&link->sender, buffer, ud->now);
    header->kind = (uint16_t)message.kind;
    header->direction = (uint16_t)message.direction;
    if (message.body)
        memcpy(header + 1, message.body, message.length);
    fsp_ud_port_send(ud->port, &link->route, buffer, ud->buffers.lengths[buffer], false);
    fsp_ud_link_set_deadline(ud, link, link->sender.deadline);
}

bool fsp_ud_link_try_send(struct fsp_ud *ud, struct fsp_ud_link *link,
                          struct fsp_ud_message message)
{
    if (!fsp_ud_link_reserve(ud, link))
        return false;
    fsp_ud_link_send(ud, link, message);
    return true;
}

/* The datagram goes unchanged, as the adapter may still be reading it for the first time. And a
 * receipt for that first copy will not show that this one has left, so the port must tell. */
static void repeat(struct fsp_ud *ud, struct fsp_ud_link *link)
{
    const uint16_t buffer = fsp_ud_sender_repeat(&link->sender);
    fsp_ud_port_send(ud->port, &link->route, buffer, ud->buffers.lengths[buffer], true);
    ud->buffers.free_after[buffer] = ud->port->posted;
    ud->conduit.retransmissions++;
}

static void ping(struct fsp_ud *ud, struct fsp_ud_link *link)
{
    struct fsp_ud_message message = {.kind = FSP_UD_PING};
    struct fsp_ud_hello hello;
    if (!link->said_hello) {
        hello = (struct fsp_ud_hello){fsp_proof_make(ud->host, link->rank), ud->port->address};
        message = (struct fsp_ud_message){FSP_UD_HELLO, .body = &hello, .length = sizeof hello};
    }
    fsp_ud_link_send(ud, link, message);
    link->said_hello = true;
    link->owes_ping = false;
}

bool fsp_ud_link_catch_up(struct fsp_ud *ud, struct fsp_ud_link *link)
{
    while (link->sender.lost && fsp_ud_port_room(ud->port) > 0)
        repeat(ud, link);
    if (link->owes_ping && reserve(ud, link))
        ping(ud, link);
    return !link->sender.lost && !link->owes_ping;
}

bool fsp_ud_link_send_receipt(struct fsp_ud *ud, struct fsp_ud_link *link)
{
    if (link->receipt_deadline > ud->now)
        return true;
    if (fsp_ud_port_room(ud->port) == 0)
        return false;
    struct fsp_ud_header header = {.kind = FSP_UD_ACKNOWLEDGEMENT};
    write_header(ud, link, &header);
    fsp_ud_port_send_header(ud->port, &link->route, &header);
    return true;
}

int64_t fsp_ud_link_expire(struct fsp_ud *ud, struct fsp_ud_link *link)
{
    fsp_ud_sender_expire(&link->sender, ud->now);
    if (link->sender.lost || link->receipt_deadline <= ud->now)
        fsp_ud_link_make_due(ud, link);
    return link->receipt_deadline > ud->now ? FSP_MIN(link->receipt_deadline, link->sender.deadline)
                                            : link->sender.deadline;
}

/* Receiving */

static const struct fsp_ud_header *received(const struct fsp_ud *ud, uint16_t buffer)
{
    return (const void *)(ud->port->receive_buffers + (size_t)buffer * ud->mtu);
}

/* Until a peer's hello has come, its other datagrams are dropped like a stranger's. */
static struct fsp_ud_link *identify(struct fsp_ud *ud, const struct fsp_ud_header *header,
                                    size_t length)
{
    if (length < sizeof *header || header->source >= ud->host->size ||
        header->direction >= FSP_UD_DIRECTIONS)
        return NULL;
    struct fsp_ud_peer *peer = &ud->peers[header->source];
    if (FSP_LIKELY(peer->link && peer->link->greeted))
        return memcmp(header->tag, peer->link->their_tag, sizeof header->tag) ? NULL : peer->link;

    const struct fsp_ud_hello *hello = (const void *)(header + 1);
    if (header->kind != FSP_UD_HELLO || length != sizeof *header + sizeof *hello ||
        !fsp_proof_holds(ud->host, header->source, &hello->proof) || hello->address.mtu != ud->mtu)
        return NULL;
    if (!peer->link) {
        peer->address = hello->address;
        fsp_ud_link_create(ud, header->source);
    }
    memcpy(peer->link->their_tag, hello->proof.bytes, sizeof peer->link->their_tag);
    peer->link->greeted = true;
    return peer->link;
}

/* Anything out of the ordinary is reported at once, so that the sender can repair it. */
static void owe_receipt(struct fsp_ud *ud, struct fsp_ud_link *link, bool is_ordinary)
{
    if (!is_ordinary || ++link->unreceipted >= RECEIPT_BATCH) {
        link->receipt_deadline = ud->now;
        fsp_ud_link_make_due(ud, link);
    } else if (link->receipt_deadline == FSP_FOREVER) {
        link->receipt_deadline = ud->now + FSP_UD_RECEIPT_DELAY;
        fsp_ud_link_set_deadline(ud, link, link->receipt_deadline);
    }
}

static void hand_over(struct fsp_ud *ud, struct fsp_ud_link *link, uint16_t buffer, size_t length,
                      fsp_ud_handler *handle)
{
    const struct fsp_ud_header *header = received(ud, buffer);
    const struct fsp_ud_message message = {header->kind, header->direction, header + 1,
                                           length - sizeof *header};
    if (!link->is_lost)
        handle(ud, link, &message);
    fsp_ud_port_recycle(ud->port, buffer);
}

/* Returns whether it has dealt with the buffer. */
static bool take_numbered(struct fsp_ud *ud, struct fsp_ud_link *link,
                          const struct fsp_ud_event *event, fsp_ud_handler *handle)
{
    const bool had_gap = link->receiver.receipt.held != 0;
    const enum fsp_ud_arrival arrival =
        fsp_ud_receiver_add(&link->receiver, received(ud, event->buffer)->sequence, event->buffer,
                            ud->early_count < MOST_EARLY);
    owe_receipt(ud, link, arrival == FSP_UD_IN_ORDER && !had_gap);
    if (arrival == FSP_UD_EARLY) {
        ud->early_lengths[event->buffer] = (uint16_t)event->length;
        ud->early_count++;
    } else if (arrival == FSP_UD_IN_ORDER) {
        hand_over(ud, link, event->buffer, event->length, handle);
        for (uint16_t buffer; fsp_ud_receiver_take(&link->receiver, &buffer); ud->early_count--)
            hand_over(ud, link, buffer, ud->early_lengths[buffer], handle);
    }
    return arrival != FSP_UD_UNWANTED;
}

void fsp_ud_receive(struct fsp_ud *ud, const struct fsp_ud_event *event, fsp_ud_handler *handle)
{
    const struct fsp_ud_header *header = received(ud, event->buffer);
    struct fsp_ud_link *link = identify(ud, header, event->length);
    if (link && !link->is_lost) {
        link->heard = true;
        note_receipt(ud, link, header->receipt);
        if (header->kind != FSP_UD_ACKNOWLEDGEMENT && take_numbered(ud, link, event, handle))
            return;
    }
    fsp_ud_port_recycle(ud->port, event->buffer);
}
