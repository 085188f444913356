/* Credits: a sender never has more packets in flight to a peer than the conduit's window. */
#include "am/wire/link.h"

#include <stdlib.h>

#include "am/stats/counters.h"
#include "am/stats/totals.h"
#include "base/log.h"

#define HEADER_SIZE sizeof(struct fsp_packet_header)

enum {
    MOST_QUEUED_BATCHES = 128,  /* on all links together, before answers are put off */
    LONGEST_COPIED_ANSWER = 64, /* which takes hardly more room than a note of it would */
};

/* An answer to a get, whose data is read only when it can be sent. */
struct fsp_owed_answer {
    STAILQ_ENTRY(fsp_owed_answer) next;
    const char *data;
    uint16_t length;
    uint16_t tag;
};

static struct fsp_batch *take_batch(struct fsp_wire *wire)
{
    wire->queued_batches++;
    return wire->spare_count > 0 ? fsp_batch_empty(wire->spare_batches[--wire->spare_count])
                                 : fsp_batch_create();
}

static void give_back(struct fsp_wire *wire, struct fsp_batch *batch)
{
    wire->queued_batches--;
    if (wire->spare_count < FSP_COUNT_OF(wire->spare_batches))
        wire->spare_batches[wire->spare_count++] = batch;
    else
        free(batch);
}

static struct fsp_link *take_pending_links(struct fsp_wire *wire)
{
    struct fsp_link *first = SLIST_FIRST(&wire->pending_links);
    SLIST_INIT(&wire->pending_links);
    atomic_store_explicit(&wire->has_pending_links, false, memory_order_relaxed);
    return first;
}

void fsp_links_open(struct fsp_wire *wire)
{
    wire->links = fsp_allocate_zeroed(fsp_size, sizeof *wire->links);
}

static void destroy(struct fsp_link *link)
{
    for (struct fsp_batch *batch; (batch = STAILQ_FIRST(&link->backlog));) {
        STAILQ_REMOVE_HEAD(&link->backlog, next);
        free(batch);
    }
    for (struct fsp_owed_answer *owed; (owed = STAILQ_FIRST(&link->owed_answers));) {
        STAILQ_REMOVE_HEAD(&link->owed_answers, next);
        free(owed);
    }
    fsp_remote_keys_forget(&link->keys);
    free(link->addresses);
    free(link->assembly.payload);
    free(link);
}

void fsp_links_close(struct fsp_wire *wire)
{
    for (uint32_t rank = 0; rank < fsp_size; rank++)
        if (wire->links[rank])
            destroy(wire->links[rank]);
    while (wire->spare_count > 0)
        free(wire->spare_batches[--wire->spare_count]);
    free((void *)wire->links);
    wire->links = NULL;
    wire->queued_batches = 0;
    wire->lowest_link = NULL;
    take_pending_links(wire);
}

static void find_a_way_for_notices(struct fsp_wire *wire)
{
    if (!wire->notices.unsent || !wire->lowest_link)
        return;
    wire->lowest_link->owes_notices = true;
    fsp_link_mark_pending(wire->lowest_link);
}

void fsp_links_pass_notice(struct fsp_wire *wire, enum fsp_slowdown kind, uint32_t rank,
                           const char *text, size_t length)
{
    fsp_notices_add(&wire->notices, kind, rank, text, length);
    find_a_way_for_notices(wire);
}

struct fsp_link *fsp_link_create(struct fsp_wire *wire, uint32_t rank, struct fsp_conduit *conduit)
{
    FSP_ASSERT(fsp_held.wire);
    struct fsp_link *link = fsp_allocate_zeroed(1, sizeof *link);
    link->wire = wire;
    link->conduit = conduit;
    link->rank = rank;
    link->packet_limit = (uint32_t)fsp_align_down(conduit->packet_limit, FSP_RECORD_ALIGNMENT);
    STAILQ_INIT(&link->backlog);
    STAILQ_INIT(&link->owed_answers);
    if (fsp_counters)
        fsp_counters_note_transport(rank, fsp_totals_name_of(conduit));
    wire->links[rank] = link;
    if (rank < (wire->lowest_link ? wire->lowest_link->rank : fsp_rank))
        wire->lowest_link = link;
    find_a_way_for_notices(wire);
    return link;
}

void fsp_link_mark_pending(struct fsp_link *link)
{
    FSP_ASSERT(fsp_held.wire);
    if (link->has_pending_work)
        return;
    link->has_pending_work = true;
    SLIST_INSERT_HEAD(&link->wire->pending_links, link, next_pending);
    atomic_store_explicit(&link->wire->has_pending_links, true, memory_order_relaxed);
}

/* The packet starts with room for the header. */
static bool transmit(struct fsp_link *link, struct fsp_packet_header *header,
                     const struct fsp_packet *packet)
{
    struct fsp_conduit *conduit = link->conduit;
    header->consumed = link->consumed;
    fsp_wire_prepare_to_send(link->wire, conduit);
    const enum fsp_status status = conduit->ops->send(conduit, link->rank, packet);
    if (FSP_UNLIKELY(status != FSP_OK)) {
        if (status != FSP_AGAIN)
            fsp_fatal("%s: cannot send to rank %u: %s", conduit->ops->name, link->rank,
                      fsp_reason());
        return false;
    }
    link->reported = link->consumed;
    link->owes_ack = false;
    conduit->messages++;
    conduit->bytes += packet->head_length + packet->body_length;
    conduit->copied_bytes += packet->head_length + packet->body_length;
    return true;
}

FSP_INLINE bool transmit_on_credit(struct fsp_link *link, void *head, struct fsp_packet *packet,
                                   unsigned traits)
{
    const uint64_t in_flight =
        link->sent - atomic_load_explicit(&link->acknowledged, memory_order_relaxed);
    if (in_flight >= link->conduit->window)
        return false;
    if (in_flight + 1 == link->conduit->window)
        /* The last credit: nothing can follow, and the peer must not sleep on it. */
        traits = FSP_WANTS_ACK;

    struct fsp_packet_header *header = head;
    header->flags = traits & FSP_WANTS_ACK ? FSP_PACKET_WANTS_ACK : 0;
    packet->head = head;
    packet->urgent = traits & FSP_ASKS_OF_RECEIVER;
    packet->more = traits & FSP_MAY_WAIT;
    if (!transmit(link, header, packet))
        return false;
    link->sent++;
    return true;
}

static bool transmit_batch(struct fsp_link *link, struct fsp_batch *batch)
{
    return transmit_on_credit(link, batch->bytes,
                              &(struct fsp_packet){.head_length = batch->length}, batch->traits);
}

static bool transmit_record(struct fsp_link *link, const struct fsp_outgoing *out)
{
    _Alignas(FSP_RECORD_ALIGNMENT) char
        head[HEADER_SIZE + sizeof out->record + FSP_MOST_ARGUMENTS * sizeof(uint32_t)];
    struct fsp_packet packet = {
        .head_length = (size_t)(fsp_outgoing_write_head(head + HEADER_SIZE, out) - head),
        .body = out->payload,
        .body_length = out->length,
    };
    return transmit_on_credit(link, head, &packet, out->traits);
}

/* The batch at the end of the backlog, with room for `size` more bytes. */
static struct fsp_batch *backlog_tail(struct fsp_link *link, size_t size)
{
    struct fsp_batch *batch = link->last_queued;
    if (batch && batch->length + size <= link->packet_limit)
        return batch;
    batch = take_batch(link->wire);
    STAILQ_INSERT_TAIL(&link->backlog, batch, next);
    link->last_queued = batch;
    link->issued++;
    fsp_link_mark_pending(link);
    return batch;
}

/* Only the holder of the wire lock writes the count. */
static void count_own_bytes(struct fsp_link *link, size_t change)
{
    const size_t count = atomic_load_explicit(&link->own_bytes, memory_order_relaxed);
    atomic_store_explicit(&link->own_bytes, count + change, memory_order_relaxed);
}

static struct fsp_batch *claim_backlog_tail(struct fsp_link *link, size_t size)
{
    struct fsp_batch *batch = backlog_tail(link, size);
    batch->own_bytes += size;
    count_own_bytes(link, size);
    return batch;
}

static uint64_t note_traits(struct fsp_link *link, unsigned traits)
{
    if (traits & FSP_WANTS_ACK)
        atomic_store_explicit(&link->asked, link->issued, memory_order_relaxed);
    return link->issued;
}

/* Takes from `rest` as much as one packet holds, and leaves a record that continues it. */
static struct fsp_outgoing take_piece(const struct fsp_link *link, struct fsp_outgoing *rest)
{
    struct fsp_outgoing piece = *rest;
    piece.length = fsp_link_payload_limit(link) - fsp_padded(rest->argument_bytes);
    piece.traits = (rest->traits & ~(unsigned)FSP_WANTS_ACK) | FSP_MAY_WAIT;
    if (rest->record.kind != FSP_RECORD_DATA)
        rest->record = (struct fsp_am_record){.kind = FSP_RECORD_MORE};
    rest->argument_bytes = 0;
    rest->payload = (const char *)rest->payload + piece.length;
    rest->length -= piece.length;
    return piece;
}

static void send_piece(struct fsp_link *link, const struct fsp_outgoing *piece)
{
    if (FSP_LIKELY(!link->last_queued && transmit_record(link, piece)))
        link->issued++;
    else
        fsp_batch_add(claim_backlog_tail(link, fsp_outgoing_size(piece)), piece);
}

static void queue_piece(struct fsp_link *link, const struct fsp_outgoing *piece)
{
    fsp_batch_add(backlog_tail(link, fsp_outgoing_size(piece)), piece);
}

static FSP_NOINLINE void split(struct fsp_link *link, struct fsp_outgoing rest,
                               void (*emit)(struct fsp_link *, const struct fsp_outgoing *))
{
    while (!fsp_link_fits_a_packet(link, &rest)) {
        const struct fsp_outgoing piece = take_piece(link, &rest);
        emit(link, &piece);
    }
    emit(link, &rest);
}

uint64_t fsp_link_send(struct fsp_link *link, const struct fsp_outgoing *out)
{
    FSP_ASSERT(fsp_held.wire);
    if (FSP_LIKELY(fsp_link_fits_a_packet(link, out)))
        send_piece(link, out);
    else
        split(link, *out, send_piece);
    return note_traits(link, out->traits);
}

void fsp_link_answer(struct fsp_link *link, const struct fsp_outgoing *out)
{
    FSP_ASSERT(fsp_held.wire);
    if (FSP_LIKELY(fsp_link_fits_a_packet(link, out)))
        queue_piece(link, out);
    else
        split(link, *out, queue_piece);
}

static struct fsp_outgoing data_record(uint16_t tag, const void *data, size_t length)
{
    return (struct fsp_outgoing){
        .record = {.kind = FSP_RECORD_DATA, .tag = tag}, .payload = data, .length = length};
}

void fsp_link_answer_get(struct fsp_link *link, uint16_t tag, const void *data, size_t length)
{
    if (FSP_LIKELY(length <= LONGEST_COPIED_ANSWER ||
                   link->wire->queued_batches < MOST_QUEUED_BATCHES)) {
        const struct fsp_outgoing out = data_record(tag, data, length);
        fsp_link_answer(link, &out);
        return;
    }
    struct fsp_owed_answer *owed = fsp_allocate(sizeof *owed);
    *owed = (struct fsp_owed_answer){.data = data, .length = (uint16_t)length, .tag = tag};
    STAILQ_INSERT_TAIL(&link->owed_answers, owed, next);
    fsp_link_mark_pending(link);
}

static FSP_NOINLINE bool send_owed_answers(struct fsp_link *link)
{
    const uint64_t sent_before = link->sent;
    for (struct fsp_owed_answer *owed; (owed = STAILQ_FIRST(&link->owed_answers));) {
        const size_t length = FSP_MIN(owed->length, fsp_link_payload_limit(link));
        const struct fsp_outgoing piece = data_record(owed->tag, owed->data, length);
        if (!transmit_record(link, &piece))
            break;
        link->issued++;
        owed->data += length;
        owed->length = (uint16_t)(owed->length - length);
        if (owed->length == 0) {
            STAILQ_REMOVE_HEAD(&link->owed_answers, next);
            free(owed);
        }
    }
    return link->sent != sent_before;
}

uint64_t fsp_link_send_batch(struct fsp_link *link, struct fsp_batch *batch)
{
    FSP_ASSERT(fsp_held.wire);
    if (!link->last_queued && transmit_batch(link, batch)) {
        link->issued++;
    } else {
        const size_t size = batch->length - HEADER_SIZE;
        struct fsp_batch *tail = claim_backlog_tail(link, size);
        memcpy(tail->bytes + tail->length, batch->bytes + HEADER_SIZE, size);
        tail->length += size;
        tail->traits |= batch->traits;
    }
    return note_traits(link, batch->traits);
}

static bool transmit_queued(struct fsp_link *link, struct fsp_batch *batch)
{
    batch->traits &= ~(unsigned)FSP_MAY_WAIT;
    if (batch != link->last_queued)
        batch->traits |= FSP_MAY_WAIT;
    return transmit_batch(link, batch);
}

static bool send_backlog(struct fsp_link *link)
{
    const uint64_t sent_before = link->sent;
    for (struct fsp_batch *batch;
         (batch = STAILQ_FIRST(&link->backlog)) && transmit_queued(link, batch);) {
        STAILQ_REMOVE_HEAD(&link->backlog, next);
        count_own_bytes(link, -batch->own_bytes);
        if (batch == link->last_queued)
            link->last_queued = NULL;
        give_back(link->wire, batch);
    }
    return link->sent != sent_before;
}

void fsp_link_ask_for_ack(struct fsp_link *link, uint64_t packet)
{
    FSP_ASSERT(fsp_held.wire);
    if (link->asked >= packet || fsp_link_has_acknowledged(link, packet))
        return;
    backlog_tail(link, 0)->traits |= FSP_WANTS_ACK;
    note_traits(link, FSP_WANTS_ACK);
    send_backlog(link);
}

/* Credits ride on outgoing packets. A peer that only listens would starve its sender, so half a
 * window is worth a packet of its own. */
static bool must_return_credits(const struct fsp_link *link)
{
    return link->consumed - link->reported >= (link->conduit->window + 1) / 2;
}

bool fsp_link_receive(struct fsp_link *link, struct fsp_packet_header header, size_t length)
{
    FSP_ASSERT(fsp_held.wire);
    const uint64_t before = atomic_load_explicit(&link->acknowledged, memory_order_relaxed);
    const uint32_t returned = header.consumed - (uint32_t)before;
    if (returned > link->sent - before || header.flags & ~(uint32_t)FSP_PACKET_WANTS_ACK)
        return false;
    atomic_store_explicit(&link->acknowledged, before + returned, memory_order_release);
    if (length == HEADER_SIZE && !header.flags)
        return true;
    link->consumed++;
    link->owes_ack |= header.flags != 0;
    if (link->owes_ack || must_return_credits(link))
        fsp_link_mark_pending(link);
    return true;
}

static bool send_ack(struct fsp_link *link)
{
    struct fsp_packet_header header = {0};
    return transmit(link, &header,
                    &(struct fsp_packet){.head = &header, .head_length = HEADER_SIZE});
}

void fsp_link_probe_writes(struct fsp_link *link, uint64_t write)
{
    FSP_ASSERT(fsp_held.wire);
    struct fsp_link_writes *writes = &link->writes;
    struct fsp_conduit *conduit = link->conduit;
    const struct fsp_transfer probe = {.rank = link->rank,
                                       .address = writes->address,
                                       .key = writes->key,
                                       .local = &writes->probed_byte,
                                       .length = 1,
                                       .cookie = &writes->probe};
    atomic_store_explicit(&writes->landed, writes->probed, memory_order_release);
    if (write <= writes->probed || conduit->ops->get(conduit, &probe) != FSP_OK)
        return;
    writes->probed = writes->issued;
    atomic_store_explicit(&writes->probe.pending, 1, memory_order_relaxed);
    link->wire->transfers_under_way++;
}

void fsp_link_ask_for_key(struct fsp_link *link, struct fsp_remote place, uint64_t length)
{
    if (link->keys.asking)
        return;
    const struct fsp_am_record question = {
        .kind = FSP_RECORD_KEY_REQUEST, .segment = (uint8_t)place.segment, .offset = place.offset};
    fsp_link_send(link, &(struct fsp_outgoing){.record = question,
                                               .payload = &length,
                                               .length = sizeof length,
                                               .traits = FSP_URGENT});
    link->keys.asking = true;
}

static FSP_NOINLINE void queue_keys(struct fsp_link *link)
{
    struct fsp_key_answer answers[FSP_MOST_KEYS_IN_AN_ANSWER];
    const size_t count = fsp_remote_keys_answer(&link->keys, answers);
    for (const struct fsp_key_answer *each = answers; each < answers + count; each++)
        fsp_link_answer(link, &(struct fsp_outgoing){.record = each->record,
                                                     .payload = &each->body,
                                                     .length = sizeof each->body});
}

static FSP_COLD void queue_notices(struct fsp_link *link)
{
    struct fsp_notices *notices = &link->wire->notices;
    for (uint32_t kind = 0; kind < FSP_SLOWDOWN_COUNT; kind++) {
        const struct fsp_notice *notice = &notices->of[kind];
        const struct fsp_outgoing out = {
            .record = {.kind = FSP_RECORD_NOTICE, .detail = (uint8_t)kind, .offset = notice->rank},
            .payload = notice->text,
            .length = FSP_MIN(strlen(notice->text), fsp_link_payload_limit(link)),
            .traits = FSP_URGENT};
        if (notices->unsent & 1U << kind)
            fsp_link_answer(link, &out);
    }
    notices->unsent = 0;
    link->owes_notices = false;
}

static bool make_progress(struct fsp_link *link, bool with_acks)
{
    while (FSP_UNLIKELY(fsp_remote_keys_are_owed(&link->keys)))
        queue_keys(link);
    if (FSP_UNLIKELY(link->owes_notices))
        queue_notices(link);
    bool sent = send_backlog(link);
    if (FSP_UNLIKELY(!STAILQ_EMPTY(&link->owed_answers)) && !link->last_queued)
        sent |= send_owed_answers(link);
    const bool due = must_return_credits(link) || (with_acks && link->owes_ack);
    return (due && send_ack(link)) || sent;
}

bool fsp_links_progress(struct fsp_wire *wire, bool with_acks)
{
    FSP_ASSERT(fsp_held.wire);
    bool sent = false;
    struct fsp_link *next = take_pending_links(wire);
    while (next) {
        struct fsp_link *link = next;
        next = SLIST_NEXT(link, next_pending);
        sent |= make_progress(link, with_acks);
        link->has_pending_work = false;
        if (link->last_queued || link->owes_ack || link->owes_notices ||
            must_return_credits(link) || !STAILQ_EMPTY(&link->owed_answers))
            fsp_link_mark_pending(link);
    }
    return sent;
}

bool fsp_links_drain(struct fsp_wire *wire)
{
    FSP_ASSERT(fsp_held.wire);
    bool drained = true;
    for (uint32_t rank = 0; rank < fsp_size; rank++) {
        struct fsp_link *link = wire->links[rank];
        if (!link)
            continue;
        const uint64_t last = FSP_MAX(link->issued, link->covers_puts);
        fsp_link_ask_for_ack(link, last);
        drained &= fsp_link_has_acknowledged(link, last) && !link->keys.asking &&
                   !link->owes_notices && !fsp_remote_keys_are_owed(&link->keys);
    }
    return drained;
}
