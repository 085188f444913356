/* Series: within a batch, operations of one kind on single words share a record, which makes each a
 * few stores for the sender and one turn of a loop for the target. The functions are for a caller
 * outside the gate, and return false unless the context has an open batch that can take the word.
 * They leave a put or an atomic that is to be counted to rma.h. */
#pragma once

#include "am/atomic.h"
#include "am/routes/route.h"
#include "am/stats/counters.h"

enum {
    FSP_SERIES_HEAD_SIZE = offsetof(struct fsp_am_record, offset)
};

FSP_INLINE bool fsp_series_suits(size_t length)
{
    return length == sizeof(uint64_t) || length == sizeof(uint32_t);
}

/* The first four bytes of a series' record, which say what may join it. */
FSP_INLINE uint32_t fsp_series_key(enum fsp_am_record_kind kind, struct fsp_remote word,
                                   unsigned op, size_t width)
{
    return kind | (uint32_t)word.segment << 8 | op << 16 | (uint32_t)width << 24;
}

FSP_INLINE void fsp_series_open(struct fsp_batch *batch, uint32_t key, uint16_t tag,
                                unsigned traits)
{
    batch->series.key = key;
    batch->series.head = (void *)(batch->bytes + batch->length);
    memcpy(batch->series.head, &key, sizeof key);
    batch->series.head->tag = tag;
    batch->length += FSP_SERIES_HEAD_SIZE;
    batch->traits |= traits;
}

/* Returns where the item goes. */
FSP_INLINE void *fsp_series_extend(struct fsp_batch *batch, size_t size)
{
    char *item = batch->bytes + batch->length;
    batch->length += size;
    batch->series.head->length = (uint16_t)(item + size - (char *)(batch->series.head + 1));
    return item;
}

FSP_INLINE bool fsp_series_try_to_update(struct fsp_context *context, struct fsp_remote word,
                                         uint32_t key, uint64_t operand)
{
    if (FSP_UNLIKELY(fsp_counters))
        return false;
    struct fsp_send_queue *queue = fsp_route_enter_batch(
        context, word.rank, FSP_SERIES_HEAD_SIZE + sizeof(struct fsp_series_update));
    if (!queue)
        return false;
    struct fsp_batch *batch = queue->batch;
    if (FSP_UNLIKELY(batch->series.key != key))
        fsp_series_open(batch, key, FSP_NO_PENDING_GET, FSP_URGENT | FSP_STORES | FSP_WANTS_ACK);
    struct fsp_series_update *update = fsp_series_extend(batch, sizeof *update);
    *update = (struct fsp_series_update){word.offset, operand};
    fsp_route_leave_batch(context);
    return true;
}

FSP_INLINE bool fsp_series_try_to_put(struct fsp_context *context, struct fsp_remote to,
                                      const void *from, size_t width)
{
    uint64_t value = 0;
    memcpy(&value, from, width);
    return fsp_series_try_to_update(context, to,
                                    fsp_series_key(FSP_RECORD_PUT_SERIES, to, 0, width), value);
}

FSP_INLINE bool fsp_series_try_to_post(struct fsp_context *context, struct fsp_remote word,
                                       const struct fsp_atomic *atomic)
{
    const uint32_t key = fsp_series_key(FSP_RECORD_ATOMIC_SERIES, word, atomic->op, atomic->width);
    return atomic->op != FSP_ATOMIC_COMPARE_SWAP &&
           fsp_series_try_to_update(context, word, key, atomic->operand);
}

FSP_INLINE bool fsp_series_open_gets(struct fsp_send_queue *queue, uint32_t key, uint32_t width)
{
    struct fsp_batch *batch = queue->batch;
    if (!fsp_send_queue_batch_has_room(queue, sizeof(struct fsp_am_record)))
        return false;
    const uint16_t tag =
        fsp_pending_get_add_series(&queue->link->wire->gets, queue->link->rank, width,
                                   &queue->context->implicit, &batch->series.scatter);
    if (tag == FSP_NO_PENDING_GET)
        return false;
    fsp_context_unsettle(queue->context);
    fsp_series_open(batch, key, tag, FSP_URGENT);
    return true;
}

/* The context's next quiet waits for the word. */
FSP_INLINE bool fsp_series_try_to_get(struct fsp_context *context, void *to, struct fsp_remote from,
                                      size_t width)
{
    struct fsp_send_queue *queue = fsp_route_enter_batch(context, from.rank, sizeof from.offset);
    if (!queue)
        return false;
    struct fsp_batch *batch = queue->batch;
    const uint32_t key = fsp_series_key(FSP_RECORD_GET_SERIES, from, 0, width);
    const bool is_open =
        batch->series.key == key && batch->series.scatter->count < FSP_LONGEST_GET_SERIES;
    const bool added = FSP_LIKELY(is_open) || fsp_series_open_gets(queue, key, (uint32_t)width);
    if (FSP_LIKELY(added)) {
        struct fsp_scatter *scatter = batch->series.scatter;
        scatter->words[scatter->count++] = to;
        memcpy(fsp_series_extend(batch, sizeof from.offset), &from.offset, sizeof from.offset);
    }
    fsp_route_leave_batch(context);
    return added;
}
