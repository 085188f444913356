/* Packets start at multiples of 8, so only their bytes can wrap, never their lengths. */
#include "conduit/xen/ring.h"

#include <string.h>

static uint32_t space_for(size_t length)
{
    return (uint32_t)(FSP_RING_FRAME + fsp_align_up(length, FSP_RING_FRAME));
}

static _Atomic uint32_t *length_word(const struct fsp_ring *ring)
{
    return (void *)(ring->bytes + (ring->position & (ring->size - 1)));
}

static void copy_in(const struct fsp_ring *ring, size_t position, const char *from, size_t length)
{
    const size_t start = position & (ring->size - 1);
    const size_t first = FSP_MIN(length, ring->size - start);
    if (first > 0)
        memcpy(ring->bytes + start, from, first);
    if (length > first)
        memcpy(ring->bytes, from + first, length - first);
}

static void copy_out(const struct fsp_ring *ring, size_t position, char *to, size_t length)
{
    const size_t start = position & (ring->size - 1);
    const size_t first = FSP_MIN(length, ring->size - start);
    memcpy(to, ring->bytes + start, first);
    if (length > first)
        memcpy(to + first, ring->bytes, length - first);
}

static enum fsp_status find_room(struct fsp_ring *ring, uint32_t space)
{
    if (ring->position - ring->other_position + space <= ring->size)
        return FSP_OK;
    const uint32_t read = atomic_load_explicit(&ring->control->read, memory_order_acquire);
    if (ring->position - read > ring->size)
        return FSP_INVALID;
    ring->other_position = read;
    return ring->position - read + space <= ring->size ? FSP_OK : FSP_AGAIN;
}

enum fsp_status fsp_ring_push(struct fsp_ring *ring, const struct fsp_packet *packet)
{
    const size_t length = packet->head_length + packet->body_length;
    const size_t start = (size_t)ring->position + FSP_RING_FRAME;
    FSP_TRY(find_room(ring, space_for(length)));
    atomic_store_explicit(length_word(ring), (uint32_t)length, memory_order_relaxed);
    copy_in(ring, start, packet->head, packet->head_length);
    copy_in(ring, start + packet->head_length, packet->body, packet->body_length);
    ring->position += space_for(length);
    atomic_store(&ring->control->written, ring->position);
    return FSP_OK;
}

/* The push's store pairs with fsp_ring_set_alarm: one of the two sees the other. */
bool fsp_ring_claim_alarm(struct fsp_ring *ring, bool urgent)
{
    return atomic_load(&ring->control->alarm) >= (urgent ? FSP_RING_URGENT : FSP_RING_ANY) &&
           atomic_exchange(&ring->control->alarm, FSP_RING_SILENT) != FSP_RING_SILENT;
}

enum fsp_status fsp_ring_pop(struct fsp_ring *ring, void *packet, size_t capacity, size_t *length)
{
    if (ring->other_position == ring->position)
        ring->other_position = atomic_load_explicit(&ring->control->written, memory_order_acquire);
    const uint32_t filled = ring->other_position - ring->position;
    if (filled == 0)
        return FSP_AGAIN;
    *length = atomic_load_explicit(length_word(ring), memory_order_relaxed);
    if (filled > ring->size || *length > capacity || space_for(*length) > filled)
        return FSP_INVALID;
    copy_out(ring, (size_t)ring->position + FSP_RING_FRAME, packet, *length);
    ring->position += space_for(*length);
    atomic_store_explicit(&ring->control->read, ring->position, memory_order_release);
    return FSP_OK;
}

bool fsp_ring_set_alarm(struct fsp_ring *ring, enum fsp_ring_alarm alarm)
{
    atomic_store(&ring->control->alarm, alarm);
    return atomic_load(&ring->control->written) == ring->position;
}
