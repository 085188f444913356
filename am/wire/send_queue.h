/* A send queue: one context's traffic to one peer. It gathers small records into batches, and knows
 * which acknowledgement a quiet needs. The caller holds the context's lock. */
#pragma once

#include "am/wire/contexts.h"
#include "am/wire/link.h"
#include "base/clock.h"

/* What the latest burst has been taken for. */
enum fsp_handoff {
    FSP_NO_HANDOFF,
    FSP_HANDOFF_SENT,
    FSP_HANDOFF_CUT_SHORT, /* so the length of its rest tells nothing */
};

struct fsp_send_queue {
    struct fsp_batch *batch; /* or null */
    uint32_t batch_limit;    /* that of a packet, or just under the length of the usual hand-off */
    enum fsp_handoff handoff;
    struct fsp_link *link;
    struct fsp_context *context;
    int64_t burst_ends;     /* until then, a record waits for company */
    int64_t transfers_end;  /* and a transfer does */
    int64_t sent_in_burst;  /* when the last send ended, if more was to follow; else 0 */
    size_t first_size;      /* of the last record that followed no other */
    bool expects_burst;     /* since one followed that record */
    bool expects_transfers; /* since the last one was part of a burst */
    uint64_t last_sent;
    uint64_t last_store;           /* the last packet that changes the peer's memory */
    uint64_t awaited;              /* the packet whose acknowledgement completes all so far, or 0 */
    uint64_t marked;               /* the same, for the context's latest mark */
    STAILQ_HEAD(, fsp_batch) full; /* they precede `batch`, and found the wire busy */
    uint32_t full_count;
    uint32_t unused_acks; /* asked for since anybody last had a use for one */
    /* The last native put is in place once the packet after it is acknowledged, or, where an
     * adapter serves gets, once the link has seen that write land. */
    uint64_t after_write;
    uint64_t awaited_write; /* like `awaited` and `marked`, for the link's writes */
    uint64_t marked_write;
    uint64_t fences;                /* of the context: native puts before so many are in place */
    struct fsp_region store_region; /* where the last store went; empty before the first */
    enum fsp_segment_id store_segment;
    LIST_ENTRY(fsp_send_queue) batching;
    LIST_ENTRY(fsp_send_queue) unconfirmed;
};

/* Where this thread has left records in batches, so that it sends them before it waits. */
struct fsp_batched {
    struct fsp_context *context; /* the latest, or null */
    bool elsewhere_too;
};

extern FSP_HIDDEN FSP_THREAD_LOCAL struct fsp_batched fsp_batched;

/* A record is part of a burst if it follows a send by less than that took, within bounds. */
static inline int64_t fsp_end_of_burst(int64_t began, int64_t ended, int64_t shortest_gap)
{
    return ended + FSP_MIN(FSP_MAX(ended - began, shortest_gap), 50 * FSP_MICROSECOND);
}

struct fsp_send_queue *fsp_send_queue_create(struct fsp_context *context, struct fsp_link *link);

FSP_INLINE struct fsp_send_queue *fsp_send_queue_of(struct fsp_context *context,
                                                    struct fsp_link *link)
{
    struct fsp_send_queue *queue = context->queues ? context->queues[link->rank] : NULL;
    return FSP_LIKELY(queue) ? queue : fsp_send_queue_create(context, link);
}

FSP_INLINE void fsp_send_queue_add_to_batch(struct fsp_send_queue *queue,
                                            const struct fsp_outgoing *out)
{
    FSP_ASSERT(fsp_held.context == queue->context);
    if (FSP_UNLIKELY(fsp_batched.context != queue->context))
        fsp_batched = (struct fsp_batched){queue->context, fsp_batched.context != NULL};
    fsp_batch_add(queue->batch, out);
}

FSP_INLINE bool fsp_send_queue_batch_has_room(const struct fsp_send_queue *queue, size_t size)
{
    return queue->batch && queue->batch->length + size <= queue->batch_limit;
}

/* Sends the record, now or in a batch. The caller has seen that the link has room. */
void fsp_send_queue_add(struct fsp_send_queue *queue, const struct fsp_outgoing *out);

/* The same for two that should leave together. Does nothing, and returns false, if they are long.
 */
bool fsp_send_queue_add_pair(struct fsp_send_queue *queue, const struct fsp_outgoing *first,
                             const struct fsp_outgoing *second);

struct fsp_transfer_timing {
    int64_t began;
    bool in_burst; /* so the conduit may hold the transfer until more follow */
    bool follows_another;
};

/* Call the first before starting a transfer, and the second if it has started. */
struct fsp_transfer_timing fsp_send_queue_time_transfer(const struct fsp_send_queue *queue,
                                                        bool awaited);
void fsp_send_queue_note_transfer(struct fsp_send_queue *queue, struct fsp_transfer_timing timing);

/* Sends the batch, if there is one. */
void fsp_send_queue_flush(struct fsp_send_queue *queue);

/* The same for a queue that has a batch, but false if another thread is sending. */
bool fsp_send_queue_try_flush(struct fsp_send_queue *queue);

/* Call it before `awaited` or `awaited_write` is set. */
FSP_INLINE void fsp_send_queue_unsettle(struct fsp_send_queue *queue)
{
    FSP_ASSERT(fsp_held.context == queue->context);
    if (queue->awaited == 0 && queue->awaited_write == 0)
        LIST_INSERT_HEAD(&queue->context->unconfirmed, queue, unconfirmed);
    fsp_context_unsettle(queue->context);
}

/* The next quiet or mark must see every packet acknowledged that has been sent, messages too. */
void fsp_send_queue_await_all(struct fsp_send_queue *queue);

/* The next quiet must see the put in place that the conduit has just taken. The caller holds the
 * wire lock too. */
void fsp_send_queue_await_write(struct fsp_send_queue *queue, uint64_t address, uint32_t key);

/* Its two halves, where an adapter serves gets. */
FSP_INLINE void fsp_send_queue_note_write(struct fsp_send_queue *queue, uint64_t address,
                                          uint32_t key)
{
    fsp_link_note_write(queue->link, address, key);
    queue->after_write = queue->link->covers_puts;
}

FSP_INLINE void fsp_send_queue_await_probe(struct fsp_send_queue *queue)
{
    fsp_send_queue_unsettle(queue);
    queue->awaited_write = queue->link->writes.issued;
}

/* As far as is known without asking. 0 names none. */
FSP_INLINE bool fsp_send_queue_is_write_in_place(const struct fsp_send_queue *queue, uint64_t write)
{
    return write <= atomic_load_explicit(&queue->link->writes.landed, memory_order_acquire) ||
           fsp_link_has_acknowledged(queue->link, queue->after_write);
}

/* Whether all that has left is known to have arrived. */
FSP_INLINE bool fsp_send_queue_is_idle(const struct fsp_send_queue *queue)
{
    return fsp_link_has_acknowledged(queue->link, queue->last_sent) &&
           fsp_send_queue_is_write_in_place(queue, queue->awaited_write);
}

/* One step towards the native puts before the latest fence being in place: whether they are. */
bool fsp_send_queue_has_passed_fence(struct fsp_send_queue *queue);

static inline void fsp_send_queue_set_mark(struct fsp_send_queue *queue)
{
    queue->marked = queue->awaited;
    queue->marked_write = queue->awaited_write;
}

/* One step towards no transfer being able to overtake the packets that change the peer's memory:
 * whether none can. */
bool fsp_send_queue_packets_are_ahead(struct fsp_send_queue *queue);

/* The same, for what the context's latest mark names. */
bool fsp_send_queue_has_passed_mark(struct fsp_send_queue *queue);

/* One step towards taking the send queue off its context's list of unconfirmed ones. */
void fsp_send_queue_settle(struct fsp_send_queue *queue);
