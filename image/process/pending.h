/* Pending signals, with their values and in their order. The kernel shows those only to a thread
 * that takes the signal, so each is taken and queued again. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/status.h"

/* Stands for the thread that a signal is pending for, if that is any. */
#define FSP_WHOLE_PROCESS 0

/* At the start of a note. The rest are for one thread at a time, while the others are frozen. */
void fsp_pending_forget(void);

/* Notes the signals in `set` that are pending for the caller, whose id is `owner`, or the process.
 */
enum fsp_status fsp_pending_note(pid_t owner, uint64_t set);

/* After a restart, on the thread that had this id. */
enum fsp_status fsp_pending_restore(pid_t owner);
