/* A rank's packet queue: many writers, one reader, no lock. All zero is an empty queue.
 *
 * Every packet takes a slot. A small one lies in the slot itself, and so crosses between cores as
 * one cache line; a larger one lies in the ring of bulk bytes. */
#pragma once

#include "base/arch/cpu.h"
#include "conduit/conduit.h"

enum {
    FSP_QUEUE_SLOTS = 512,
    FSP_QUEUE_BULK = 512 * 1024,
    /* Processors fetch cache lines in pairs. */
    FSP_QUEUE_SPACING = 2 * FSP_CACHE_LINE,
    FSP_QUEUE_INLINE = FSP_QUEUE_SPACING - 8,
};

/* Slots and bulk bytes used since the start. Both wrap, and one atomic step moves both. */
struct fsp_queue_cursor {
    _Alignas(8) uint32_t slot;
    uint32_t bulk;
};

struct fsp_queue_header {
    _Alignas(8) uint32_t source;
    uint16_t length;
    uint16_t lap; /* tells a new packet from the old one, so the reader never writes to a slot */
};

struct fsp_queue_slot {
    _Alignas(FSP_QUEUE_SPACING) _Atomic struct fsp_queue_header header;
    char bytes[FSP_QUEUE_INLINE];
};

/* Which packets the reader wants to be woken for. */
enum fsp_queue_alarm {
    FSP_ALARM_NONE,
    FSP_ALARM_URGENT,
    FSP_ALARM_ANY,
};

struct fsp_queue {
    _Alignas(FSP_QUEUE_SPACING) _Atomic struct fsp_queue_cursor reserved;
    _Alignas(FSP_QUEUE_SPACING) _Atomic struct fsp_queue_cursor released;
    _Alignas(FSP_QUEUE_SPACING) _Atomic enum fsp_queue_alarm alarm;
    struct fsp_queue_slot slots[FSP_QUEUE_SLOTS];
    char bulk[FSP_QUEUE_BULK];
};

struct fsp_queue_writer {
    struct fsp_queue *queue;
    struct fsp_queue_cursor released; /* as last seen: the reader's line is read only when full */
};

struct fsp_queue_reader {
    struct fsp_queue *queue;
    struct fsp_queue_cursor next;
};

struct fsp_queue_entry {
    uint32_t source;
    uint32_t length;
    const void *bytes;
};

/* Returns false if the queue is full. */
bool fsp_queue_push(struct fsp_queue_writer *writer, uint32_t source,
                    const struct fsp_packet *packet);

/* After a push: whether the reader sleeps, and this writer is the one that must wake it. */
bool fsp_queue_claim_alarm(struct fsp_queue *queue, bool urgent);

/* Finds the oldest packet. It stays in place until fsp_queue_pop. */
bool fsp_queue_peek(const struct fsp_queue_reader *reader, struct fsp_queue_entry *entry);
void fsp_queue_pop(struct fsp_queue_reader *reader, const struct fsp_queue_entry *entry);

/* Sets it to be tripped by the oldest packet, which may be there already. */
void fsp_queue_set_tripwire(const struct fsp_queue_reader *reader, struct fsp_tripwire *tripwire);

/* Sets the alarm, and returns whether the queue is empty, with no packet half written either. */
bool fsp_queue_set_alarm(const struct fsp_queue_reader *reader, enum fsp_queue_alarm alarm);
