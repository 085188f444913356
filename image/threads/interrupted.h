/* Hides the stop signal from a thread that was sleeping. The kernel ends sleeps, polls and some
 * other waits with EINTR whenever a handler runs, and cuts a write short, so the handler sees
 * them out itself. */
#pragma once

#include "base/arch/processor.h"

struct fsp_interrupted {
    struct fsp_system_call call; /* its number is -1 if there is nothing to finish */
    int64_t deadline;
    long written; /* if the call is a write, how much of it is done; else 0 */
};

/* What the thread is waiting in, packed to go with the signal; its handler cannot always tell. */
uint64_t fsp_interrupted_hint(int thread);

/* The first and the last thing that the handler does, with every signal blocked. */
struct fsp_interrupted fsp_interrupted_note(ucontext_t *context, uint64_t hint);
void fsp_interrupted_finish(const struct fsp_interrupted *interrupted, ucontext_t *context);
