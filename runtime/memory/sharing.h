/* Peers' memory that the program has been shown. Such mappings bypass the gate, so they outlive
 * the conduits, and they tie the two ranks to one host for the rest of the job. */
#pragma once

#include "am/direct.h"

/* A pointer to `place` that stays good through checkpoints and restarts, or null if the rank's
 * memory cannot be shared or the job is relocatable. */
void *fsp_sharing_pointer(struct fsp_remote place);

/* Whether fsp_sharing_pointer works for `rank`. The answer is a promise: it never changes, every
 * rank's agrees with it, and the first call ties all the ranks of each host. */
bool fsp_sharing_promise(uint32_t rank);

/* fsp_job_openings when those answers were fixed, which this does. Ranks agree on it. */
uint32_t fsp_sharing_opening(void);

/* The rest is for checkpoints. */

/* Where the program sees a peer's segment, or null. */
char *fsp_sharing_alias(uint32_t rank, enum fsp_segment_id segment);
bool fsp_sharing_has_aliases(void);

/* Makes a first promise wait until fsp_sharing_release. Returns whether one has been made here. */
bool fsp_sharing_hold(void);
void fsp_sharing_release(void);

/* Maps every peer that can be mapped, and fixes the answers of fsp_sharing_promise. */
void fsp_sharing_settle(void);
