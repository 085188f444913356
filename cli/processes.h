/* What /proc knows of the job's processes. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Signals this process's children, theirs, and so on. One that is being born may be missed. */
void fsp_signal_descendants(int number);

/* Whether the process has begun to exit, though it may not yet be ready for waitpid. */
bool fsp_process_is_exiting(pid_t pid);
