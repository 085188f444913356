/* Serving the wire: the progress thread, and the polls of the program's threads. */
#pragma once

#include "am/wire/wire.h"

enum fsp_status fsp_progress_start(struct fsp_wire *wire);
void fsp_progress_stop(struct fsp_wire *wire);

/* Serves the wire once, unless another thread is at it. Returns whether there was work. */
bool fsp_progress_poll(struct fsp_wire *wire);

/* The same, for a caller that will go on polling. If it sets `duty->is_sole`, the progress thread
 * has stopped watching, and the caller must end with fsp_progress_leave_duty. */
bool fsp_progress_poll_on_duty(struct fsp_wire *wire, struct fsp_duty *duty);
void fsp_progress_leave_duty(struct fsp_wire *wire);

/* Whether a poll would neither find nor change anything. The caller is inside the gate. */
FSP_INLINE bool fsp_progress_is_idle(const struct fsp_wire *wire)
{
    const struct fsp_tripwire *tripwire = wire->tripwire;
    if (FSP_UNLIKELY(!tripwire))
        return false;
    const _Atomic uint64_t *word = atomic_load_explicit(&tripwire->word, memory_order_relaxed);
    return FSP_LIKELY(atomic_load_explicit(word, memory_order_relaxed) ==
                      atomic_load_explicit(&tripwire->value, memory_order_relaxed)) &&
           FSP_LIKELY(!fsp_wire_has_pending_work(wire)) &&
           FSP_LIKELY(!atomic_load_explicit(&wire->progress.thorough_due, memory_order_relaxed)) &&
           FSP_LIKELY(atomic_load_explicit(&wire->progress.polled, memory_order_relaxed));
}

/* Whether peers are using the network, and nobody has just polled. A poll then costs the program
 * far less than having the progress thread woken on its core. */
bool fsp_progress_wants_poll(const struct fsp_wire *wire);

/* For a thread amid a burst, at about the time `now`. By polling now and then, it keeps the answers
 * to its own traffic from waking the progress thread. */
FSP_INLINE void fsp_progress_poll_if_due(struct fsp_wire *wire, int64_t now)
{
    if (now - atomic_load_explicit(&wire->progress.last_poll, memory_order_relaxed) >
        FSP_LONGEST_PAUSE / 2)
        fsp_progress_poll(wire);
}
