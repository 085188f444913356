/* Each operation is a series of steps inside the gate. A step looks the route up afresh, so a job
 * can change transport in the middle of a long put. */
#include "am/rma.h"

#include "am/copy.h"
#include "am/progress/progress.h"
#include "am/rma/series.h"
#include "am/rma/store.h"
#include "am/rma/transfer.h"
#include "am/routes/route.h"
#include "am/stats/counters.h"
#include "am/wait.h"

/* What is still to do. */
struct operation {
    struct fsp_remote place;
    char *local;
    size_t length;
    const struct fsp_atomic *atomic;
    struct fsp_counter *done; /* null for the context's own */
    bool awaited;             /* the caller waits for `done` next */
    bool at_once;             /* and that takes an answer, so batching would gain nothing */
};

typedef void direct_step(const struct operation *operation, char *there);

/* Returns whether the operation is under way, all of it. */
typedef bool queue_step(struct operation *operation, struct fsp_send_queue *queue);

FSP_INLINE bool take_step(struct fsp_context *context, struct operation *operation,
                          direct_step *directly, queue_step *over_queue)
{
    char *there = NULL;
    const enum fsp_status status = fsp_route_direct(&fsp_wire, operation->place, &there);
    if (status == FSP_OK) {
        directly(operation, there);
        return true;
    }
    struct fsp_send_queue *queue =
        status == FSP_UNSUPPORTED ? fsp_route_lock_queue(&fsp_wire, context, operation->place.rank)
                                  : NULL;
    if (!queue)
        return false;
    queue->sent_in_burst = 0;
    const bool issued = over_queue(operation, queue);
    const int64_t sent_in_burst = queue->sent_in_burst;
    if (operation->at_once)
        fsp_send_queue_flush(queue);
    fsp_route_unlock_queue(queue);
    if (sent_in_burst != 0)
        fsp_progress_poll_if_due(&fsp_wire, sent_in_burst);
    return issued;
}

FSP_INLINE void issue(struct fsp_context *context, struct operation operation,
                      direct_step *directly, queue_step *over_queue)
{
    for (FSP_WAIT(wait);; fsp_wait_step(&wait)) {
        fsp_gate_enter();
        const bool issued = take_step(context, &operation, directly, over_queue);
        fsp_gate_leave();
        if (FSP_LIKELY(issued))
            return;
    }
}

FSP_INLINE struct fsp_counter *counter_of(const struct operation *operation,
                                          const struct fsp_send_queue *queue)
{
    if (operation->done)
        return operation->done;
    fsp_context_unsettle(queue->context);
    return &queue->context->implicit;
}

FSP_INLINE struct fsp_am_record record_for(enum fsp_am_record_kind kind, struct fsp_remote place)
{
    return (struct fsp_am_record){
        .kind = (uint8_t)kind, .segment = (uint8_t)place.segment, .offset = place.offset};
}

/* Returns whether any is left. */
FSP_INLINE bool advance(struct operation *operation, size_t length)
{
    operation->place.offset += length;
    operation->local += length;
    operation->length -= length;
    return operation->length > 0;
}

FSP_INLINE void put_directly(const struct operation *put, char *there)
{
    fsp_copy(there, put->local, put->length);
}

FSP_INLINE struct fsp_outgoing put_record(struct fsp_remote to, const void *from, size_t length,
                                          bool last)
{
    return (struct fsp_outgoing){.record = record_for(FSP_RECORD_PUT, to),
                                 .payload = from,
                                 .length = length,
                                 .traits = FSP_URGENT | FSP_STORES | (last ? FSP_WANTS_ACK : 0)};
}

static enum fsp_status transfer_put(const struct operation *put, struct fsp_send_queue *queue,
                                    size_t *length)
{
    const struct fsp_transfer_timing timing = fsp_send_queue_time_transfer(queue, put->awaited);
    FSP_TRY(fsp_transfer_put(queue, put->place, put->local, length, counter_of(put, queue),
                             timing.in_burst));
    fsp_send_queue_note_transfer(queue, timing);
    return FSP_OK;
}

static bool put_over_queue(struct operation *put, struct fsp_send_queue *queue)
{
    while (fsp_link_has_room(queue->link)) {
        size_t length = put->length;
        const enum fsp_status status = fsp_transfer_suits(queue->link, length)
                                           ? transfer_put(put, queue, &length)
                                           : FSP_UNSUPPORTED;
        if (status == FSP_AGAIN)
            return false;
        if (status == FSP_UNSUPPORTED) {
            length = FSP_MIN(length, fsp_link_payload_limit(queue->link));
            struct fsp_outgoing out =
                put_record(put->place, put->local, length, length == put->length);
            out.traits |= put->awaited ? 0 : FSP_NONBLOCKING;
            fsp_send_queue_add(queue, &out);
        }
        if (!advance(put, length))
            return true;
    }
    return false;
}

static FSP_NOINLINE void start_put(struct fsp_context *context, struct fsp_remote to,
                                   const void *from, size_t length, struct fsp_counter *done,
                                   bool awaited)
{
    if (length > 0)
        issue(context,
              (struct operation){.place = to,
                                 .local = (char *)from,
                                 .length = length,
                                 .done = done,
                                 .awaited = awaited},
              put_directly, put_over_queue);
}

/* As fsp_route_enter_batch, if a record is the best way to move `length` bytes. */
FSP_INLINE struct fsp_send_queue *enter_batch(struct fsp_context *context, uint32_t rank,
                                              const struct fsp_outgoing *out, size_t length)
{
    if (length == 0 || length > FSP_LARGEST_PACKET_LIMIT)
        return NULL;
    struct fsp_send_queue *queue = fsp_route_enter_batch(context, rank, fsp_outgoing_size(out));
    if (!queue || !fsp_transfer_suits(queue->link, length))
        return queue;
    fsp_route_leave_batch(context);
    return NULL;
}

FSP_INLINE bool try_to_batch_put(struct fsp_context *context, struct fsp_remote to,
                                 const void *from, size_t length)
{
    if (length == sizeof(uint32_t) && fsp_series_try_to_put(context, to, from, sizeof(uint32_t)))
        return true;
    const struct fsp_outgoing out = put_record(to, from, length, true);
    struct fsp_send_queue *queue = enter_batch(context, to.rank, &out, length);
    if (!queue)
        return false;
    fsp_send_queue_add_to_batch(queue, &out);
    fsp_route_leave_batch(context);
    return true;
}

FSP_INLINE bool try_to_put_quickly(struct fsp_context *context, struct fsp_remote to,
                                   const void *from, size_t length)
{
    return try_to_batch_put(context, to, from, length) ||
           (atomic_load_explicit(&fsp_wire.stores, memory_order_relaxed) &&
            fsp_try_to_store(context, to, from, length));
}

static FSP_NOINLINE void put_bytes_start(struct fsp_context *context, struct fsp_remote to,
                                         const void *from, size_t length, struct fsp_counter *done)
{
    fsp_counters_note(FSP_TRAFFIC_PUT, to.rank, length);
    if (!try_to_put_quickly(context, to, from, length))
        start_put(context, to, from, length, done, false);
}

static FSP_NOINLINE void put_and_wait(struct fsp_context *context, struct fsp_remote to,
                                      const void *from, size_t length)
{
    struct fsp_counter done = {0};
    FSP_DIALOGUE_IF(length >=
                    atomic_load_explicit(&fsp_wire.shortest_transfer, memory_order_relaxed));
    start_put(context, to, from, length, &done, true);
    if (FSP_UNLIKELY(!fsp_counter_done(&done)))
        fsp_counter_wait(&done);
}

static FSP_NOINLINE void put_bytes(struct fsp_context *context, struct fsp_remote to,
                                   const void *from, size_t length)
{
    fsp_counters_note(FSP_TRAFFIC_PUT, to.rank, length);
    if (!try_to_put_quickly(context, to, from, length))
        put_and_wait(context, to, from, length);
}

/* The commonest put makes no call, and so saves no registers. */
FSP_INLINE bool try_to_batch_word(struct fsp_context *context, struct fsp_remote to,
                                  const void *from, size_t length)
{
    return length == sizeof(uint64_t) && fsp_series_try_to_put(context, to, from, sizeof(uint64_t));
}

void fsp_put_start(struct fsp_context *context, struct fsp_remote to, const void *from,
                   size_t length, struct fsp_counter *done)
{
    if (!try_to_batch_word(context, to, from, length))
        put_bytes_start(context, to, from, length, done);
}

void fsp_put(struct fsp_context *context, struct fsp_remote to, const void *from, size_t length)
{
    if (!try_to_batch_word(context, to, from, length))
        put_bytes(context, to, from, length);
}

static FSP_NOINLINE void put_bytes_of_word(struct fsp_context *context, struct fsp_remote to,
                                           uint64_t word, size_t length)
{
    put_bytes(context, to, &word, length);
}

void fsp_put_word(struct fsp_context *context, struct fsp_remote to, uint64_t word, size_t length)
{
    if (!try_to_batch_word(context, to, &word, length))
        put_bytes_of_word(context, to, word, length);
}

FSP_INLINE void get_directly(const struct operation *get, char *there)
{
    fsp_copy(get->local, there, get->length);
    fsp_order_loads();
}

FSP_INLINE struct fsp_outgoing get_record(struct fsp_remote from, const uint64_t *length)
{
    return (struct fsp_outgoing){.record = record_for(FSP_RECORD_GET, from),
                                 .payload = length,
                                 .length = sizeof *length,
                                 .traits = FSP_URGENT};
}

/* Gives the record the tag that its answer will have. Returns false if too much is awaited. */
FSP_INLINE bool expect_answer(struct fsp_outgoing *out, const struct operation *fetch,
                              size_t length, const struct fsp_send_queue *queue)
{
    out->record.tag = fsp_pending_get_add(&queue->link->wire->gets, fetch->place.rank, fetch->local,
                                          length, counter_of(fetch, queue));
    return out->record.tag != FSP_NO_PENDING_GET;
}

FSP_INLINE bool try_to_batch_fetch(struct fsp_context *context, const struct operation *fetch,
                                   size_t length, struct fsp_outgoing out)
{
    struct fsp_send_queue *queue = enter_batch(context, fetch->place.rank, &out, length);
    if (!queue)
        return false;
    const bool expected = expect_answer(&out, fetch, length, queue);
    if (FSP_LIKELY(expected))
        fsp_send_queue_add_to_batch(queue, &out);
    fsp_route_leave_batch(context);
    return expected;
}

static enum fsp_status add_get(struct fsp_send_queue *queue, const struct operation *get,
                               uint64_t length)
{
    struct fsp_outgoing out = get_record(get->place, &length);
    if (!expect_answer(&out, get, length, queue))
        return FSP_AGAIN;
    out.traits |= get->at_once ? 0 : FSP_NONBLOCKING;
    fsp_send_queue_add(queue, &out);
    return FSP_OK;
}

/* A short get is better batched with others, and must not overtake the packets before it. But one
 * that is alone, and waited for, need not wake the target. */
static bool get_suits_a_transfer(const struct operation *get, const struct fsp_send_queue *queue)
{
    return fsp_transfer_suits(queue->link, get->length) ||
           (queue->link->conduit->adapter_serves_gets && get->at_once && !queue->batch &&
            fsp_link_has_acknowledged(queue->link, queue->last_store));
}

static enum fsp_status transfer_get(const struct operation *get, struct fsp_send_queue *queue,
                                    size_t *length)
{
    const struct fsp_transfer_timing timing = fsp_send_queue_time_transfer(queue, get->at_once);
    FSP_TRY(fsp_transfer_get(queue, get->local, get->place, length, counter_of(get, queue),
                             timing.in_burst));
    fsp_send_queue_note_transfer(queue, timing);
    return FSP_OK;
}

static bool get_over_queue(struct operation *get, struct fsp_send_queue *queue)
{
    for (;;) {
        size_t length = get->length;
        enum fsp_status status =
            get_suits_a_transfer(get, queue) ? transfer_get(get, queue, &length) : FSP_UNSUPPORTED;
        if (status == FSP_UNSUPPORTED) {
            length = FSP_MIN(length, (size_t)FSP_LONGEST_GET);
            status = add_get(queue, get, length);
        }
        if (status != FSP_OK)
            return false;
        if (!advance(get, length))
            return true;
    }
}

static FSP_NOINLINE void start_get(struct fsp_context *context, struct operation get)
{
    if (get.length > 0)
        issue(context, get, get_directly, get_over_queue);
}

static FSP_NOINLINE void get_bytes_start(struct fsp_context *context, void *to,
                                         struct fsp_remote from, size_t length,
                                         struct fsp_counter *done)
{
    const struct operation get = {.place = from, .local = to, .length = length, .done = done};
    const uint64_t wanted = length;
    if (!try_to_batch_fetch(context, &get, length, get_record(from, &wanted)))
        start_get(context, get);
}

void fsp_get_start(struct fsp_context *context, void *to, struct fsp_remote from, size_t length,
                   struct fsp_counter *done)
{
    fsp_counters_note(FSP_TRAFFIC_GET, from.rank, length);
    if (done || !fsp_series_suits(length) || !fsp_series_try_to_get(context, to, from, length))
        get_bytes_start(context, to, from, length, done);
}

void fsp_get(struct fsp_context *context, void *to, struct fsp_remote from, size_t length)
{
    struct fsp_counter done = {0};
    fsp_counters_note(FSP_TRAFFIC_GET, from.rank, length);
    FSP_DIALOGUE();
    start_get(context,
              (struct operation){
                  .place = from, .local = to, .length = length, .done = &done, .at_once = true});
    fsp_counter_wait(&done);
}

FSP_INLINE void apply_directly(const struct operation *operation, char *there)
{
    const uint64_t old = fsp_atomic_apply(there, *operation->atomic);
    if (operation->local)
        fsp_copy(operation->local, &old, operation->atomic->width);
}

_Static_assert(offsetof(struct fsp_atomic, expected) ==
                   offsetof(struct fsp_atomic, operand) + sizeof(uint64_t),
               "the two travel together");

FSP_INLINE struct fsp_outgoing atomic_record(struct fsp_remote word,
                                             const struct fsp_atomic *atomic)
{
    return (struct fsp_outgoing){
        .record = {.kind = FSP_RECORD_ATOMIC,
                   .segment = (uint8_t)word.segment,
                   .detail = (uint8_t)atomic->op,
                   .count = (uint8_t)atomic->width,
                   .offset = word.offset},
        .payload = (const char *)atomic + offsetof(struct fsp_atomic, operand),
        .length = (atomic->op == FSP_ATOMIC_COMPARE_SWAP ? 2 : 1) * sizeof(uint64_t),
        .traits = FSP_URGENT | FSP_STORES | FSP_WANTS_ACK,
    };
}

static bool apply_over_queue(struct operation *operation, struct fsp_send_queue *queue)
{
    struct fsp_outgoing out = atomic_record(operation->place, operation->atomic);
    if (operation->local && !expect_answer(&out, operation, operation->atomic->width, queue))
        return false;
    fsp_send_queue_add(queue, &out);
    return true;
}

static FSP_NOINLINE void start_atomic(struct fsp_context *context, struct operation operation)
{
    issue(context, operation, apply_directly, apply_over_queue);
}

void fsp_atomic_post(struct fsp_context *context, struct fsp_remote word,
                     const struct fsp_atomic *atomic)
{
    fsp_counters_note(FSP_TRAFFIC_ATOMIC, word.rank, atomic->width);
    if (!fsp_series_try_to_post(context, word, atomic))
        start_atomic(context, (struct operation){.place = word, .atomic = atomic});
}

void fsp_atomic_fetch_start(struct fsp_context *context, struct fsp_remote word,
                            const struct fsp_atomic *atomic, void *result, struct fsp_counter *done)
{
    fsp_counters_note(FSP_TRAFFIC_ATOMIC, word.rank, atomic->width);
    const struct operation fetch = {.place = word, .local = result, .atomic = atomic, .done = done};
    if (!try_to_batch_fetch(context, &fetch, atomic->width, atomic_record(word, atomic)))
        start_atomic(context, fetch);
}

uint64_t fsp_atomic_fetch(struct fsp_context *context, struct fsp_remote word,
                          const struct fsp_atomic *atomic)
{
    struct fsp_counter done = {0};
    uint64_t old = 0;
    fsp_counters_note(FSP_TRAFFIC_ATOMIC, word.rank, atomic->width);
    FSP_DIALOGUE();
    start_atomic(context, (struct operation){.place = word,
                                             .local = (char *)&old,
                                             .atomic = atomic,
                                             .done = &done,
                                             .at_once = true});
    if (fsp_counter_done(&done))
        return fsp_note_fetch(fsp_segments[word.segment].base + word.offset, old);
    fsp_counter_wait(&done);
    return old;
}
