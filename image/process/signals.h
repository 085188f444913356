/* The process's signal handlers, pending signals and interval timers. */
#pragma once

#include <sys/types.h>

#include "base/arch/processor.h"

enum {
    FSP_LIBC_SIGNAL = 33 /* glibc keeps it for setuid, and leaves it out of every mask */
};

static inline uint64_t fsp_signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* Parses the setting checkpoint_signal. */
enum fsp_status fsp_stop_signal(int *number);

bool fsp_signal_exchange_action(int number, const struct fsp_signal_action *action,
                                struct fsp_signal_action *before);

/* Around a save, while the other threads are frozen. `note_threads` notes what is pending for each,
 * and `new_id` gives a thread's id after a restart. */
enum fsp_status fsp_signals_note(enum fsp_status (*note_threads)(void));
enum fsp_status fsp_signals_restore(pid_t (*new_id)(pid_t id));

/* Those whose details can be taken from the kernel with no side effect, when they are pending for
 * the thread `owner`, or for the process if that is zero. Valid once the timers are noted. */
uint64_t fsp_signals_with_details(pid_t owner);

/* Makes the others pending again for a thread, or for the process if `thread` is zero. */
void fsp_signals_resend(uint64_t pending, pid_t thread);
