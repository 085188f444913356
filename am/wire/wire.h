/* The wire: all that am/ needs to reach its peers while the conduits are open. */
#pragma once

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/uio.h>

#include "am/dialogue.h"
#include "am/job.h"
#include "am/self.h"
#include "am/transports.h"
#include "am/wire/attendance.h"
#include "am/wire/notices.h"
#include "am/wire/pending_gets.h"
#include "base/memory.h"

/* The kernel adds up to 50 us. */
#define FSP_SHORT_NAP (150 * FSP_MICROSECOND)

/* A waiter may never come back to end its duty, as when a signal's handler jumps out of it. */
#define FSP_LONGEST_DUTY (100 * FSP_MILLISECOND)

/* The places in the progress thread's `descriptors`. */
enum {
    FSP_WATCH_DOORBELL,
    FSP_WATCH_LIFELINE,
    FSP_WATCH_QUERIES,
    FSP_WATCH_CONDUITS,
    FSP_WATCH_COUNT,
};

/* The progress thread, and what other threads tell it. */
struct fsp_progress {
    _Atomic int64_t sleeps_for; /* at most; 0 while it is awake */
    atomic_bool polled;         /* by the program, since the thread last looked */
    atomic_bool batches_opened;
    _Atomic int64_t batch_delay; /* the longest that a batch may now wait for the thread */
    atomic_bool shut_out;        /* it found the wire locked, and sleeps without watching */
    atomic_bool thorough_due;    /* so the next poll does its work */
    atomic_bool stopping;
    _Atomic uint32_t sleepers;
    struct fsp_attendance attendance; /* kept only if there is a network */
    _Atomic int64_t last_poll;        /* likewise */
    _Atomic int64_t last_traffic;     /* likewise */

    /* Under the wire lock. */
    bool watching; /* traffic wakes the thread */
    uint32_t polls;
    int64_t retry_delay;

    pthread_t thread;
    struct pollfd descriptors[FSP_WATCH_COUNT];
    int doorbell;
    int conduits;       /* an epoll set of their descriptors, which any thread can switch off */
    uint32_t naps_left; /* before it trusts shared memory's alarm again */
};

struct fsp_wire {
    /* "The wire lock": it guards the conduits and the links. */
    struct fsp_spinlock lock;
    _Atomic uint32_t contenders;      /* for the lock, which pollers leave to them */
    bool networked;                   /* one of the conduits is not shared memory */
    bool biases_contexts;             /* the kernel can end a bias quickly */
    atomic_bool closing;              /* so a peer that goes away is no loss */
    atomic_bool stores;               /* one of the conduits has `store` */
    _Atomic size_t shortest_transfer; /* on any conduit: a shorter put has no end to wait for */
    /* Changes after any work on the wire. It is the futex that waiters sleep on. */
    _Atomic uint32_t activity;
    uint32_t conduit_count;
    struct fsp_conduit *conduits[FSP_MOST_TRANSPORTS]; /* in order of preference */
    const struct fsp_tripwire *tripwire;               /* of the only conduit, or null */
    SLIST_HEAD(, fsp_link) pending_links;              /* with something to send */
    atomic_bool has_pending_links;                     /* for those who do not hold the lock */
    uint64_t transfers_under_way;
    size_t queued_batches; /* in the links' backlogs */

    /* By rank; null until the two have had to do with each other. */
    struct fsp_link *_Atomic *links;
    /* fsp_mappings, unless the counters run: that is then another table, which stays empty. */
    struct fsp_mapping *mappings;

    struct fsp_conduit *reserve;  /* only for peers that an adapter has no room for; or null */
    struct fsp_link *lowest_link; /* with a rank below this one, or null */
    struct fsp_notices notices;
    FSP_ARRAY(struct iovec) pinned; /* see fsp_pinned_ranges */

    struct fsp_am_job job;
    struct fsp_conduit_host host;
    struct fsp_progress progress;

    /* Freeing the answers to a long get would make malloc return their pages, and the next get
     * fault them in again. This many hold all that one peer may await. */
    size_t spare_count;
    struct fsp_batch *spare_batches[128];

    struct fsp_pending_gets gets;
    _Alignas(FSP_CACHE_LINE) char aligned_packet[FSP_LARGEST_PACKET_LIMIT];
};

/* A process has one. Only the ways into am/ name it, since neither a program's call nor a conduit's
 * callback brings it along. All that they call is handed it. */
extern FSP_HIDDEN struct fsp_wire fsp_wire;

static inline bool fsp_wire_has_pending_work(const struct fsp_wire *wire)
{
    return atomic_load_explicit(&wire->has_pending_links, memory_order_relaxed);
}

void fsp_wire_contend(struct fsp_wire *wire);
bool fsp_wire_contend_briefly(struct fsp_wire *wire);

FSP_INLINE void fsp_wire_lock(struct fsp_wire *wire)
{
    FSP_ASSERT(!fsp_held.wire);
    if (FSP_UNLIKELY(!fsp_spinlock_try(&wire->lock)))
        fsp_wire_contend(wire);
    fsp_held_note_wire(true);
}

FSP_INLINE bool fsp_wire_try_lock(struct fsp_wire *wire)
{
    if (!fsp_spinlock_try(&wire->lock))
        return false;
    fsp_held_note_wire(true);
    return true;
}

/* Waits for another thread's poll, but not for its sending. */
FSP_INLINE bool fsp_wire_lock_unless_busy(struct fsp_wire *wire)
{
    return FSP_LIKELY(fsp_wire_try_lock(wire)) || fsp_wire_contend_briefly(wire);
}

/* For the progress thread, and for a caller that has left it no work. */
FSP_INLINE void fsp_wire_unlock_quietly(struct fsp_wire *wire)
{
    FSP_ASSERT(fsp_held.wire);
    fsp_held_note_wire(false);
    fsp_spinlock_release(&wire->lock);
}

/* If the progress thread is watching, it takes on the work that the caller has left. */
void fsp_wire_unlock(struct fsp_wire *wire);

/* Makes traffic wake the progress thread, and returns how long it may sleep without any. */
int64_t fsp_wire_arm(struct fsp_wire *wire);

/* The same for another thread, which then unlocks the wire. */
void fsp_wire_hand_over(struct fsp_wire *wire);

/* Traffic no longer wakes the progress thread. */
void fsp_wire_end_watch(struct fsp_wire *wire);

/* A thread of the program is serving the wire. `duty` is null if it will not stay. */
static inline void fsp_wire_note_presence(struct fsp_wire *wire, struct fsp_duty *duty, int64_t now)
{
    if (duty && duty->has_begun)
        fsp_attendance_note_duty(&wire->progress.attendance, now);
    else
        fsp_attendance_note_poll(&wire->progress.attendance, now);
    if (duty)
        duty->has_begun = true;
}

/* Ends the watch for a thread in a dialogue, unless it may have to yield its core or others sleep.
 */
void fsp_wire_take_duty(struct fsp_wire *wire);

/* Before a conduit is given something to send. Where that is quick, the first poll is soon enough.
 */
FSP_INLINE void fsp_wire_prepare_to_send(struct fsp_wire *wire, const struct fsp_conduit *conduit)
{
    if (conduit->sends_by_system_call && fsp_dialogue.is_open)
        fsp_wire_take_duty(wire);
}

/* Wakes the progress thread if it might sleep for longer than this. */
static inline void fsp_wire_rouse(struct fsp_wire *wire, int64_t longest)
{
    struct fsp_progress *progress = &wire->progress;
    if (progress->sleeps_for > longest && atomic_exchange(&progress->sleeps_for, 0) != 0)
        eventfd_write(progress->doorbell, 1);
}

/* A batch has been opened or a conduit holds output, which must leave soon even if the program
 * never comes back. */
void fsp_wire_watch_batches(struct fsp_wire *wire);

/* Between these, the progress thread serves every packet at once, and wakes the sleepers. The first
 * needs the conduits to be open. */
void fsp_wire_add_sleeper(struct fsp_wire *wire);
void fsp_wire_remove_sleeper(struct fsp_wire *wire);

static inline void fsp_wire_wake_waiters(struct fsp_wire *wire)
{
    wire->activity++;
    if (FSP_UNLIKELY(wire->progress.sleepers > 0))
        fsp_futex_wake_all(&wire->activity);
}

/* Ends the job, unless the conduits are closing. It suits struct fsp_conduit_host. */
void fsp_wire_lose(struct fsp_conduit *conduit, uint32_t rank, enum fsp_loss loss,
                   const char *cause);
