/* Puts the ranks' measurements together as JSON, which docs/profiling.md describes. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Collective. Rank 0 writes to `out`; the others pass null. */
void fsp_profile_report(const char *call, FILE *out, int64_t started_at, int64_t ended_at);
