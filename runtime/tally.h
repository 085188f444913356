/* How a step went on every rank, so that all take the same next one. Nothing here allocates. */
#pragma once

#include <stdint.h>

#include "base/status.h"

/* Other versions of Farspan never see one: it passes only between the ranks of a job. */
struct fsp_tally {
    uint64_t sum;
    enum fsp_status status; /* with `rank` and `reason`: of the lowest rank that failed */
    uint32_t rank;
    char reason[384];
};

/* This rank's part: a failure takes its reason from fsp_reason(). */
struct fsp_tally fsp_tally_of(enum fsp_status status, uint64_t amount);

/* How many of its bytes matter. */
size_t fsp_tally_length(const struct fsp_tally *tally);

void fsp_tally_merge(struct fsp_tally *into, const struct fsp_tally *other);

/* Collective. Turns each rank's part into the whole job's tally. */
typedef void fsp_agreement(struct fsp_tally *tally);

/* Needs no conduit, and so works while they are closed; but rank 0 asks after every rank. */
fsp_agreement fsp_agree_by_launcher;

/* The same in one call, given this rank's part. */
struct fsp_tally fsp_tally_by_launcher(enum fsp_status status, uint64_t amount);
