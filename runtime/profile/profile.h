/* FARSPAN_PROFILE: measures a job, and writes one report when it finishes. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* Whether this job is profiled. Rank 0 decides, and first makes sure that it can write the file. */
enum fsp_status fsp_profile_check(bool *wanted);

/* Before the conduits open. */
void fsp_profile_start(void);

/* The report covers the time between these, which leaves out the job's own start and end. */
void fsp_profile_start_clock(void);
void fsp_profile_stop_clock(void);

/* Collective, and does nothing if it was not started. */
void fsp_profile_finish(const char *call);
