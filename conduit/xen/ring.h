/* A ring of packets from one writer to one reader, neither of whom trusts the other. Each keeps its
 * own position privately and checks what it reads of the other's, and the reader copies a packet
 * out before anyone looks at it. (shm's queue has many writers, a fixed size, and trusts them.) */
#pragma once

#include "conduit/conduit.h"

enum {
    FSP_RING_SPACING = 128, /* processors fetch cache lines in pairs */
    FSP_RING_FRAME = 8,     /* a packet's length comes before it, in so many bytes */
};

/* Which packets the reader wants to be woken for. */
enum fsp_ring_alarm {
    FSP_RING_SILENT,
    FSP_RING_URGENT,
    FSP_RING_ANY,
};

/* The shared part. Positions count bytes, and wrap. */
struct fsp_ring_control {
    _Alignas(FSP_RING_SPACING) _Atomic uint32_t written;
    _Alignas(FSP_RING_SPACING) _Atomic uint32_t read;
    _Alignas(FSP_RING_SPACING) _Atomic uint32_t alarm;
};

/* One end. */
struct fsp_ring {
    struct fsp_ring_control *control;
    char *bytes;
    uint32_t size; /* a power of two */
    uint32_t position;
    uint32_t other_position; /* as last seen */
};

/* FSP_AGAIN if it is full, and FSP_INVALID if the reader has spoilt it. */
enum fsp_status fsp_ring_push(struct fsp_ring *ring, const struct fsp_packet *packet);

/* After a push: whether the reader sleeps, and must be woken. */
bool fsp_ring_claim_alarm(struct fsp_ring *ring, bool urgent);

/* FSP_AGAIN if it is empty, and FSP_INVALID if the writer has spoilt it. */
enum fsp_status fsp_ring_pop(struct fsp_ring *ring, void *packet, size_t capacity, size_t *length);

/* Sets the alarm, and returns whether the ring is empty. */
bool fsp_ring_set_alarm(struct fsp_ring *ring, enum fsp_ring_alarm alarm);
