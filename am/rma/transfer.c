/* A transfer's cookie is the counter that waits for it. */
#include "am/rma/transfer.h"

#include "base/log.h"

#define SHORTEST_HALF (4 * FSP_MIB)

typedef enum fsp_status start_function(struct fsp_conduit *, const struct fsp_transfer *);

/* The local memory may have to be registered first, which takes about as long as sending it. Halves
 * make that few calls, each while the piece before is on the wire. */
static enum fsp_status fit_to_region(struct fsp_link *link, struct fsp_remote place,
                                     struct fsp_transfer *transfer)
{
    const struct fsp_region *region = NULL;
    FSP_TRY(fsp_link_find_region(link, place, transfer->length, &region));
    if (link->conduit->pins_memory && transfer->length >= 2 * SHORTEST_HALF)
        transfer->length /= 2;
    const uint64_t skipped = place.offset - region->offset;
    transfer->address = region->address + skipped;
    transfer->key = region->key;
    transfer->length = FSP_MIN(transfer->length, region->length - skipped);
    return FSP_OK;
}

static enum fsp_status hand_over(struct fsp_send_queue *queue, bool puts, struct fsp_remote place,
                                 void *local, size_t *length, struct fsp_counter *done, bool more)
{
    struct fsp_link *link = queue->link;
    struct fsp_conduit *conduit = link->conduit;
    start_function *start = puts ? conduit->ops->put : conduit->ops->get;
    struct fsp_transfer transfer = {
        .rank = place.rank,
        .segment = place.segment,
        .offset = place.offset,
        .local = local,
        .length = FSP_MIN(*length, FSP_GIB),
        .cookie = done,
        .more = more,
    };
    if (!start)
        return FSP_UNSUPPORTED;
    if (conduit->ops->expose)
        FSP_TRY(fit_to_region(link, place, &transfer));
    fsp_wire_prepare_to_send(link->wire, conduit);
    const enum fsp_status status = start(conduit, &transfer);
    if (status == FSP_FAILED || status == FSP_INVALID)
        fsp_fatal("%s: %s", conduit->ops->name, fsp_reason());
    FSP_TRY(status);

    if (puts)
        fsp_send_queue_await_write(queue, transfer.address, transfer.key);
    *length = transfer.length;
    atomic_fetch_add_explicit(&done->pending, 1, memory_order_relaxed);
    link->wire->transfers_under_way++;
    conduit->messages++;
    conduit->bytes += transfer.length;
    return FSP_OK;
}

/* After a fence, a transfer must not overtake the packets that change memory. */
static bool may_start(struct fsp_send_queue *queue)
{
    return !atomic_load_explicit(&queue->context->fenced, memory_order_relaxed) ||
           fsp_send_queue_packets_are_ahead(queue);
}

/* Where the peer's adapter may reorder puts, one after a fence also waits for those before it. */
enum fsp_status fsp_transfer_put(struct fsp_send_queue *queue, struct fsp_remote to,
                                 const void *from, size_t *length, struct fsp_counter *done,
                                 bool more)
{
    if (!may_start(queue) ||
        (queue->link->keys.reorders && !fsp_send_queue_has_passed_fence(queue)))
        return FSP_AGAIN;
    fsp_wire_lock(queue->link->wire);
    const enum fsp_status status = hand_over(queue, true, to, (void *)from, length, done, more);
    fsp_wire_unlock(queue->link->wire);
    return status;
}

enum fsp_status fsp_transfer_get(struct fsp_send_queue *queue, void *to, struct fsp_remote from,
                                 size_t *length, struct fsp_counter *done, bool more)
{
    if (!may_start(queue))
        return FSP_AGAIN;
    fsp_wire_lock(queue->link->wire);
    const enum fsp_status status = hand_over(queue, false, from, to, length, done, more);
    fsp_wire_unlock(queue->link->wire);
    return status;
}

void fsp_transfer_completed(struct fsp_conduit *conduit, void *cookie)
{
    struct fsp_counter *done = cookie;
    (void)conduit;
    FSP_ASSERT(fsp_held.wire);
    fsp_wire.transfers_under_way--;
    atomic_fetch_sub_explicit(&done->pending, 1, memory_order_release);
}
