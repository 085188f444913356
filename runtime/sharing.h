/* Peers' memory that the program has been shown. Such mappings bypass the gate, so they outlive
 * the conduits, and they tie the two ranks to one host for the rest of the job. */
#pragma once

#include "am/direct.h"

/* A pointer to `place` that stays good through checkpoints and restarts, or null if the rank's
 * memory cannot be shared or the job is relocatable. */
void *fsp_sharing_pointer(struct fsp_remote place);

/* Whether fsp_sharing_pointer works for `rank`. A true answer is a promise, so it ties the ranks.
 */
bool fsp_sharing_promise(uint32_t rank);
