/* Says which call each rank on this host is in, and what it waits for. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define FSP_TIMEOUT_MESSAGE "the job has run out of time (--timeout)"

/* When --timeout ends the job, or FSP_FOREVER. Restarts after failures share the one deadline. */
int64_t fsp_status_deadline(void);

/* Prints on standard error what the ranks of that launcher are doing. */
void fsp_status_print_timeout(pid_t launcher);
