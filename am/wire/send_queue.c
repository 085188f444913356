/* When a record leaves at once, and when it waits for company. */
#include "am/wire/send_queue.h"

#include <stdlib.h>

#include "base/clock.h"

#define SHORTEST_GAP (2 * FSP_MICROSECOND)

enum {
    MOST_FULL_BATCHES = 8,
    RECORDS_OF_A_BURST = 8, /* at least, counted as of the first one's size */
    MOST_UNUSED_ACKS = 16,
    LONGEST_HANDOFF = 256, /* bytes of a batch */
};

FSP_THREAD_LOCAL struct fsp_batched fsp_batched;

struct fsp_send_queue *fsp_send_queue_create(struct fsp_context *context, struct fsp_link *link)
{
    if (!context->queues)
        context->queues = fsp_allocate_zeroed(fsp_size, sizeof(struct fsp_send_queue *));
    struct fsp_send_queue *queue = fsp_allocate_zeroed(1, sizeof *queue);
    queue->link = link;
    queue->context = context;
    queue->batch_limit = link->packet_limit;
    STAILQ_INIT(&queue->full);
    context->queues[link->rank] = queue;
    return queue;
}

/* The next quiet must see this packet acknowledged. */
static void await_packet(struct fsp_send_queue *queue, uint64_t packet)
{
    fsp_send_queue_unsettle(queue);
    queue->awaited = FSP_MAX(queue->awaited, packet);
}

void fsp_send_queue_await_all(struct fsp_send_queue *queue)
{
    if (!fsp_link_has_acknowledged(queue->link, queue->last_sent))
        await_packet(queue, queue->last_sent);
}

void fsp_send_queue_await_write(struct fsp_send_queue *queue, uint64_t address, uint32_t key)
{
    fsp_send_queue_note_write(queue, address, key);
    if (queue->link->conduit->adapter_serves_gets)
        fsp_send_queue_await_probe(queue);
    else
        await_packet(queue, queue->after_write);
}

/* Shared memory gains nothing from batches, and is spared the clock: for it, time stands still. */
static int64_t time_on(const struct fsp_send_queue *queue)
{
    return queue->link->conduit->shared_memory ? 0 : fsp_now();
}

/* An acknowledgement ends a burst: what follows it is an answer, or finds the wire idle. */
static bool is_in_burst(const struct fsp_send_queue *queue, int64_t now)
{
    return now < queue->burst_ends && !fsp_send_queue_is_idle(queue);
}

/* What the conduit holds leaves with the next poll, which may be the progress thread's. */
static void end_sending(struct fsp_send_queue *queue, int64_t began, bool may_be_held)
{
    struct fsp_wire *wire = queue->link->wire;
    if (may_be_held)
        fsp_wire_watch_batches(wire);
    const int64_t now = time_on(queue);
    if (now == 0)
        return;
    queue->burst_ends = fsp_end_of_burst(began, now, SHORTEST_GAP);
    queue->sent_in_burst = may_be_held ? now : 0;
    fsp_attendance_excuse(&wire->progress.attendance, began, now);
}

static void note_sent(struct fsp_send_queue *queue, uint64_t packet, unsigned traits)
{
    queue->last_sent = packet;
    if (traits & FSP_STORES) {
        queue->last_store = packet;
        await_packet(queue, packet);
    }
}

/* An acknowledgement can cost the peer a system call, and may wake this rank's progress thread. A
 * program that signals with flags never needs one, so after a while it is left to the next quiet to
 * ask. */
static unsigned choose_traits(struct fsp_send_queue *queue, unsigned traits, bool more)
{
    if (more)
        return (traits & ~(unsigned)FSP_WANTS_ACK) | FSP_MAY_WAIT;
    if (!(traits & FSP_WANTS_ACK) || !queue->link->conduit->sends_by_system_call ||
        atomic_load_explicit(&queue->context->quieting, memory_order_relaxed))
        return traits;
    if (queue->unused_acks == MOST_UNUSED_ACKS)
        return traits & ~(unsigned)FSP_WANTS_ACK;
    queue->unused_acks++;
    return traits;
}

/* The caller holds the wire lock. If more follows, a later packet asks for the acknowledgement. */
static void send_and_free(struct fsp_send_queue *queue, struct fsp_batch *batch, bool more)
{
    batch->traits = choose_traits(queue, batch->traits, more);
    note_sent(queue, fsp_link_send_batch(queue->link, batch), batch->traits);
    free(batch);
}

static void send_batches(struct fsp_send_queue *queue, bool more)
{
    queue->expects_burst |= more || queue->batch->length >= RECORDS_OF_A_BURST * queue->first_size;
    for (; queue->full_count > 0; queue->full_count--) {
        struct fsp_batch *batch = STAILQ_FIRST(&queue->full);
        STAILQ_REMOVE_HEAD(&queue->full, next);
        send_and_free(queue, batch, true);
    }
    send_and_free(queue, queue->batch, more);
    LIST_REMOVE(queue, batching);
    queue->batch = NULL;
}

void fsp_send_queue_flush(struct fsp_send_queue *queue)
{
    FSP_ASSERT(fsp_held.context == queue->context);
    if (!queue->batch)
        return;
    const int64_t began = time_on(queue);
    fsp_wire_lock(queue->link->wire);
    send_batches(queue, false);
    fsp_wire_unlock(queue->link->wire);
    end_sending(queue, began, false);
}

bool fsp_send_queue_try_flush(struct fsp_send_queue *queue)
{
    FSP_ASSERT(fsp_held.context == queue->context && queue->batch);
    const int64_t began = time_on(queue);
    if (!fsp_wire_lock_unless_busy(queue->link->wire))
        return false;
    if (queue->handoff == FSP_NO_HANDOFF && queue->full_count == 0 &&
        queue->batch->length <= LONGEST_HANDOFF)
        queue->batch_limit = (uint32_t)queue->batch->length - 1;
    if (queue->handoff == FSP_HANDOFF_CUT_SHORT)
        queue->handoff = FSP_NO_HANDOFF;
    send_batches(queue, false);
    fsp_wire_unlock(queue->link->wire);
    end_sending(queue, began, false);
    return true;
}

static void add_to_new_batch(struct fsp_send_queue *queue, const struct fsp_outgoing *out)
{
    if (queue->batch) {
        STAILQ_INSERT_TAIL(&queue->full, queue->batch, next);
        queue->full_count++;
    } else {
        LIST_INSERT_HEAD(&queue->context->batching, queue, batching);
    }
    queue->batch = fsp_batch_create();
    fsp_send_queue_add_to_batch(queue, out);
    fsp_context_unsettle(queue->context);
    if (queue->link->wire->biases_contexts)
        fsp_context_favour_caller(queue->context);
    atomic_store_explicit(&queue->context->has_batches, true, memory_order_relaxed);
    fsp_wire_watch_batches(queue->link->wire);
}

/* A thread does not wait for another's system call while its record can wait instead. */
static bool lock_wire_for(struct fsp_send_queue *queue, const struct fsp_outgoing *out)
{
    const struct fsp_link *link = queue->link;
    if (!link->conduit->shared_memory && queue->full_count < MOST_FULL_BATCHES &&
        fsp_link_fits_a_packet(link, out))
        return fsp_wire_lock_unless_busy(link->wire);
    fsp_wire_lock(link->wire);
    return true;
}

static void send_alone(struct fsp_send_queue *queue, const struct fsp_outgoing *out, bool more)
{
    struct fsp_outgoing chosen = *out;
    chosen.traits = choose_traits(queue, out->traits, more);
    note_sent(queue, fsp_link_send(queue->link, &chosen), chosen.traits);
}

/* For a record that follows no other. If the last such began a burst, this one probably does too,
 * and a send of its own would only delay the rest. */
static bool may_begin_burst(struct fsp_send_queue *queue, const struct fsp_outgoing *out)
{
    const bool expected = queue->expects_burst;
    queue->expects_burst = false;
    queue->first_size = fsp_outgoing_size(out);
    return expected && out->traits & FSP_NONBLOCKING;
}

/* Programs send data, then a flag, and go on computing. A short batch that was left to the progress
 * thread was probably such a hand-off, so the next leaves as soon as it is as long. If more records
 * follow at once, that guess is given up. */
static bool ends_a_handoff(struct fsp_send_queue *queue, size_t size, bool in_burst)
{
    const uint32_t packet_limit = queue->link->packet_limit;
    const size_t length =
        size + (queue->batch ? queue->batch->length : sizeof(struct fsp_packet_header));
    if (!in_burst) {
        queue->handoff = FSP_NO_HANDOFF;
    } else if (queue->handoff == FSP_HANDOFF_SENT) {
        queue->handoff = FSP_HANDOFF_CUT_SHORT;
        queue->batch_limit = packet_limit;
    } else if (length > queue->batch_limit && length <= packet_limit) {
        queue->handoff = FSP_HANDOFF_SENT;
    }
    return queue->handoff == FSP_HANDOFF_SENT;
}

void fsp_send_queue_add(struct fsp_send_queue *queue, const struct fsp_outgoing *out)
{
    FSP_ASSERT(fsp_held.context == queue->context);
    if (fsp_send_queue_batch_has_room(queue, fsp_outgoing_size(out))) {
        fsp_send_queue_add_to_batch(queue, out);
        return;
    }
    const int64_t began = time_on(queue);
    bool in_burst = queue->batch || is_in_burst(queue, began) || may_begin_burst(queue, out);
    if (ends_a_handoff(queue, fsp_outgoing_size(out), in_burst)) {
        in_burst = false;
        if (queue->batch) {
            fsp_send_queue_add_to_batch(queue, out);
            fsp_send_queue_try_flush(queue);
            return;
        }
    }
    const bool batched = in_burst && fsp_outgoing_size(out) <= queue->link->packet_limit / 2;
    if ((batched && !queue->batch) || !lock_wire_for(queue, out)) {
        add_to_new_batch(queue, out);
        return;
    }
    if (queue->batch)
        send_batches(queue, true);
    if (!batched)
        send_alone(queue, out, in_burst);
    fsp_wire_unlock(queue->link->wire);
    end_sending(queue, began, in_burst);
    if (batched)
        add_to_new_batch(queue, out);
}

struct fsp_transfer_timing fsp_send_queue_time_transfer(const struct fsp_send_queue *queue,
                                                        bool awaited)
{
    const int64_t began = time_on(queue);
    const bool follows = began < queue->transfers_end;
    return (struct fsp_transfer_timing){began, !awaited && (follows || queue->expects_transfers),
                                        !awaited && follows};
}

void fsp_send_queue_note_transfer(struct fsp_send_queue *queue, struct fsp_transfer_timing timing)
{
    end_sending(queue, timing.began, timing.in_burst);
    queue->transfers_end = queue->burst_ends;
    queue->handoff = FSP_NO_HANDOFF;
    queue->expects_transfers = timing.follows_another;
}

bool fsp_send_queue_add_pair(struct fsp_send_queue *queue, const struct fsp_outgoing *first,
                             const struct fsp_outgoing *second)
{
    FSP_ASSERT(fsp_held.context == queue->context);
    if (fsp_outgoing_size(first) + fsp_outgoing_size(second) > fsp_link_payload_limit(queue->link))
        return false;
    const int64_t began = time_on(queue);
    if (queue->batch || is_in_burst(queue, began)) {
        fsp_send_queue_add(queue, first);
        fsp_send_queue_add(queue, second);
        return true;
    }
    struct fsp_batch *batch = fsp_batch_create();
    fsp_batch_add(batch, first);
    fsp_batch_add(batch, second);
    fsp_wire_lock(queue->link->wire);
    send_and_free(queue, batch, false);
    fsp_wire_unlock(queue->link->wire);
    end_sending(queue, began, false);
    return true;
}

static bool has_landed(struct fsp_link *link, uint64_t packet)
{
    if (fsp_link_has_acknowledged(link, packet))
        return true;
    if (atomic_load_explicit(&link->asked, memory_order_relaxed) < packet) {
        fsp_wire_lock(link->wire);
        fsp_link_ask_for_ack(link, packet);
        fsp_wire_unlock(link->wire);
    }
    return false;
}

static bool write_has_landed(const struct fsp_send_queue *queue, uint64_t write)
{
    struct fsp_link *link = queue->link;
    if (!fsp_send_queue_is_write_in_place(queue, write) && fsp_counter_done(&link->writes.probe)) {
        fsp_wire_lock(link->wire);
        if (fsp_counter_done(&link->writes.probe))
            fsp_link_probe_writes(link, write);
        fsp_wire_unlock(link->wire);
    }
    return fsp_send_queue_is_write_in_place(queue, write);
}

/* It asks about both before it waits for either. */
static bool both_have_landed(struct fsp_send_queue *queue, uint64_t packet, uint64_t write)
{
    queue->unused_acks = 0;
    const bool has_packet_landed = has_landed(queue->link, packet);
    return write_has_landed(queue, write) && has_packet_landed;
}

bool fsp_send_queue_has_passed_fence(struct fsp_send_queue *queue)
{
    const uint64_t fences = fsp_context_count_fences(queue->context);
    if (queue->fences != fences && !both_have_landed(queue, queue->awaited, queue->awaited_write))
        return false;
    queue->fences = fences;
    return true;
}

bool fsp_send_queue_packets_are_ahead(struct fsp_send_queue *queue)
{
    struct fsp_link *link = queue->link;
    fsp_send_queue_flush(queue);
    if (fsp_link_has_acknowledged(link, queue->last_store))
        return true;
    if (!link->keys.follow_packets) {
        queue->unused_acks = 0;
        return has_landed(link, queue->last_store);
    }
    fsp_wire_lock(link->wire);
    const bool have_left = link->sent >= queue->last_store;
    fsp_wire_unlock_quietly(link->wire);
    return have_left;
}

bool fsp_send_queue_has_passed_mark(struct fsp_send_queue *queue)
{
    FSP_ASSERT(fsp_held.context == queue->context);
    if (!both_have_landed(queue, queue->marked, queue->marked_write))
        return false;
    if (queue->marked == queue->awaited && queue->marked_write == queue->awaited_write)
        fsp_send_queue_settle(queue);
    return true;
}

void fsp_send_queue_settle(struct fsp_send_queue *queue)
{
    FSP_ASSERT(fsp_held.context == queue->context);
    if (!both_have_landed(queue, queue->awaited, queue->awaited_write))
        return;
    LIST_REMOVE(queue, unconfirmed);
    queue->awaited = queue->awaited_write = 0;
    queue->marked = queue->marked_write = 0;
    queue->transfers_end = 0;
}
