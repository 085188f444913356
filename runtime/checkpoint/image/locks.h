/* The locks that the process holds on files. */
#pragma once

#include "base/status.h"

void fsp_locks_forget(void);
enum fsp_status fsp_locks_note(int fd);

/* After a restart. Says so if another process now holds one. */
void fsp_locks_retake(void);
