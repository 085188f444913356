/* Says which call each rank on this host is in, and what it waits for. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define FSP_TIMEOUT_MESSAGE "the job has run out of time (--timeout)"

/* When --timeout ends the job, or FSP_FOREVER. Restarts after failures share the one deadline. */
int64_t fsp_status_deadline(void);

/* What the ranks of that launcher are doing, as lines for the caller to free; or null. */
char *fsp_status_describe(pid_t launcher);
