/* A put after a quiet is the commonest store, and reads neither the clock nor the list of keys. */
#include "am/rma/store.h"

#include "am/wire/send_queue.h"

enum {
    SHORTEST_GAP = 500 /* well within a round trip, so a dialogue is no burst */
};

FSP_INLINE bool is_in_store_region(const struct fsp_send_queue *queue, struct fsp_remote to,
                                   size_t length)
{
    const uint64_t skipped = to.offset - queue->store_region.offset;
    return to.segment == queue->store_segment && skipped < queue->store_region.length &&
           length <= queue->store_region.length - skipped;
}

/* A key comes in a packet, so the link's conduit is then settled. */
static FSP_NOINLINE struct fsp_send_queue *find_store_region(struct fsp_context *context,
                                                             struct fsp_remote to, size_t length)
{
    struct fsp_link *link = atomic_load_explicit(&fsp_wire.links[to.rank], memory_order_acquire);
    if (!link || !link->conduit->ops->store || length >= link->conduit->transfer_threshold)
        return NULL;
    struct fsp_send_queue *queue = fsp_send_queue_of(context, link);
    const struct fsp_region *region;
    if (queue->batch)
        return NULL;
    fsp_wire_lock(link->wire);
    if (fsp_link_find_region(link, to, length, &region) == FSP_OK) {
        queue->store_region = *region;
        queue->store_segment = to.segment;
        fsp_wire_unlock_quietly(link->wire);
    } else {
        fsp_wire_unlock(link->wire);
    }
    return is_in_store_region(queue, to, length) ? queue : NULL;
}

FSP_INLINE bool store(struct fsp_send_queue *queue, struct fsp_remote to, const void *from,
                      size_t length)
{
    struct fsp_conduit *conduit = queue->link->conduit;
    const struct fsp_region *region = &queue->store_region;
    const uint64_t address = region->address + (to.offset - region->offset);
    if (FSP_UNLIKELY(length >= conduit->transfer_threshold))
        return false;
    fsp_wire_lock(&fsp_wire);
    const bool stored = conduit->ops->store(conduit, to.rank, address, region->key, from, length);
    if (FSP_LIKELY(stored)) {
        fsp_send_queue_note_write(queue, address, region->key);
        fsp_send_queue_await_probe(queue);
        conduit->messages++;
        conduit->bytes += length;
        conduit->copied_bytes += length;
    }
    fsp_wire_unlock_quietly(&fsp_wire);
    return stored;
}

/* A store could overtake packets, and after a fence, other writes. A record cannot. */
static FSP_NOINLINE bool store_behind_others(struct fsp_send_queue *queue, struct fsp_remote to,
                                             const void *from, size_t length)
{
    const uint64_t fences = fsp_context_count_fences(queue->context);
    if (!fsp_link_has_acknowledged(queue->link, queue->last_store) ||
        (queue->fences != fences && !fsp_send_queue_is_write_in_place(queue, queue->awaited_write)))
        return false;
    queue->fences = fences;
    const int64_t began = fsp_now();
    if (began < queue->burst_ends || !store(queue, to, from, length))
        return false;
    queue->burst_ends = fsp_end_of_burst(began, fsp_now(), SHORTEST_GAP);
    return true;
}

FSP_INLINE bool try_with_lock(struct fsp_context *context, struct fsp_remote to, const void *from,
                              size_t length)
{
    struct fsp_send_queue *queue = context->queues ? context->queues[to.rank] : NULL;
    if (FSP_UNLIKELY(!queue || !is_in_store_region(queue, to, length)))
        queue = find_store_region(context, to, length);
    if (FSP_UNLIKELY(!queue || queue->batch))
        return false;
    if (FSP_UNLIKELY(!fsp_send_queue_is_idle(queue)))
        return store_behind_others(queue, to, from, length);
    queue->fences = fsp_context_count_fences(context);
    return store(queue, to, from, length);
}

bool fsp_try_to_store(struct fsp_context *context, struct fsp_remote to, const void *from,
                      size_t length)
{
    if (FSP_UNLIKELY(length == 0 ||
                     atomic_load_explicit(&context->quieting, memory_order_relaxed)) ||
        !fsp_gate_try_enter(to.rank))
        return false;
    fsp_context_lock(context);
    const bool stored = try_with_lock(context, to, from, length);
    fsp_context_unlock(context);
    fsp_gate_leave();
    return stored;
}
