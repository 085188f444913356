/* On some processors a system call's result overwrites its first argument, and a signal handler
 * cannot learn what that was. So the sender of the signal reads it beforehand, while the thread is
 * still blocked, and passes it on in a hint. */
#pragma once

#include "base/arch/processor.h"

/* Zero unless the thread is blocked in a call. */
uint64_t fsp_first_argument_hint(int thread);

/* Fills it in, if the hint is about the very call that this thread has just left. */
bool fsp_first_argument_recover(struct fsp_system_call *call, uintptr_t address, uint64_t hint);
