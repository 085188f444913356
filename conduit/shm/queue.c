/* Writers reserve space with a compare-and-swap, fill it, and publish it with the slot's header. */
#include "conduit/shm/queue.h"

#include <string.h>

enum {
    FETCHED_AHEAD = 1024
};

static uint16_t lap_of(uint32_t slot)
{
    return (uint16_t)(slot / FSP_QUEUE_SLOTS + 1);
}

/* Moves the cursor past a packet, and returns where its bytes lie. They never wrap: a packet that
 * would is moved to the ring's start. Reader and writer both work this out from the length. */
static char *advance(struct fsp_queue *queue, struct fsp_queue_cursor *cursor, size_t length)
{
    struct fsp_queue_slot *slot = &queue->slots[cursor->slot++ % FSP_QUEUE_SLOTS];
    if (length <= FSP_QUEUE_INLINE)
        return slot->bytes;
    uint32_t start = cursor->bulk % FSP_QUEUE_BULK;
    if (start + length > FSP_QUEUE_BULK) {
        cursor->bulk += FSP_QUEUE_BULK - start;
        start = 0;
    }
    cursor->bulk += (uint32_t)fsp_align_up(length, FSP_CACHE_LINE);
    return queue->bulk + start;
}

static bool fits(struct fsp_queue_cursor end, struct fsp_queue_cursor released)
{
    return end.slot - released.slot <= FSP_QUEUE_SLOTS &&
           end.bulk - released.bulk <= FSP_QUEUE_BULK;
}

static bool has_room(struct fsp_queue_writer *writer, struct fsp_queue_cursor end)
{
    if (FSP_LIKELY(fits(end, writer->released)))
        return true;
    writer->released = atomic_load_explicit(&writer->queue->released, memory_order_acquire);
    return fits(end, writer->released);
}

bool fsp_queue_push(struct fsp_queue_writer *writer, uint32_t source,
                    const struct fsp_packet *packet)
{
    struct fsp_queue *queue = writer->queue;
    const size_t length = packet->head_length + packet->body_length;
    struct fsp_queue_cursor start = atomic_load_explicit(&queue->reserved, memory_order_relaxed);
    struct fsp_queue_cursor end;
    char *bytes;
    do {
        end = start;
        bytes = advance(queue, &end, length);
        if (!has_room(writer, end))
            return false;
    } while (!atomic_compare_exchange_weak(&queue->reserved, &start, end));

    if (packet->head_length > 0)
        memcpy(bytes, packet->head, packet->head_length);
    if (packet->body_length > 0)
        memcpy(bytes + packet->head_length, packet->body, packet->body_length);
    const struct fsp_queue_header header = {source, (uint16_t)length, lap_of(start.slot)};
    atomic_store_explicit(&queue->slots[start.slot % FSP_QUEUE_SLOTS].header, header,
                          memory_order_release);
    return true;
}

/* No fence is needed: the push's compare-and-swap pairs with fsp_queue_set_alarm. Either the reader
 * sees the reservation and stays up, or this sees the alarm. */
bool fsp_queue_claim_alarm(struct fsp_queue *queue, bool urgent)
{
    const enum fsp_queue_alarm least = urgent ? FSP_ALARM_URGENT : FSP_ALARM_ANY;
    return atomic_load(&queue->alarm) >= least &&
           atomic_exchange(&queue->alarm, FSP_ALARM_NONE) != FSP_ALARM_NONE;
}

bool fsp_queue_peek(const struct fsp_queue_reader *reader, struct fsp_queue_entry *entry)
{
    struct fsp_queue_cursor cursor = reader->next;
    const struct fsp_queue_header header = atomic_load_explicit(
        &reader->queue->slots[cursor.slot % FSP_QUEUE_SLOTS].header, memory_order_acquire);
    if (header.lap != lap_of(cursor.slot))
        return false;
    *entry = (struct fsp_queue_entry){header.source, header.length,
                                      advance(reader->queue, &cursor, header.length)};
    /* The lines then cross from the writer's core together, and not each when it is reached. */
    for (size_t at = 0; at < FSP_MIN(entry->length, (uint32_t)FETCHED_AHEAD); at += FSP_CACHE_LINE)
        __builtin_prefetch((const char *)entry->bytes + at + FSP_CACHE_LINE - 1);
    return true;
}

void fsp_queue_pop(struct fsp_queue_reader *reader, const struct fsp_queue_entry *entry)
{
    struct fsp_queue_cursor next = reader->next;
    advance(reader->queue, &next, entry->length);
    reader->next = next;
    atomic_store_explicit(&reader->queue->released, next, memory_order_release);
}

void fsp_queue_set_tripwire(const struct fsp_queue_reader *reader, struct fsp_tripwire *tripwire)
{
    const struct fsp_queue_slot *slot = &reader->queue->slots[reader->next.slot % FSP_QUEUE_SLOTS];
    const _Atomic uint64_t *word = (const _Atomic uint64_t *)&slot->header;
    const union {
        uint64_t value;
        struct fsp_queue_header header;
    } seen = {atomic_load_explicit(word, memory_order_relaxed)};
    const bool has_arrived = seen.header.lap == lap_of(reader->next.slot);
    atomic_store_explicit(&tripwire->word, word, memory_order_relaxed);
    atomic_store_explicit(&tripwire->value, has_arrived ? ~seen.value : seen.value,
                          memory_order_relaxed);
}

bool fsp_queue_set_alarm(const struct fsp_queue_reader *reader, enum fsp_queue_alarm alarm)
{
    atomic_store(&reader->queue->alarm, alarm);
    const struct fsp_queue_cursor reserved = atomic_load(&reader->queue->reserved);
    return reserved.slot == reader->next.slot;
}
