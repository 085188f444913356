/* Peers' memory that the program has seen (runtime/memory/sharing.h) is in the peers' own images.
 * Here it is only a range of addresses, which a restart fills again. */
#pragma once

#include "image/image.h"
#include "runtime/control/vote.h"

/* The ranges, for the caller to free. The gate must be closed. */
struct fsp_image_range *fsp_peer_mappings_list(size_t *count);

/* Collective, after a restart and while the threads are frozen. Returns the job's vote, which is
 * a failure if tied ranks are now apart. */
struct fsp_vote fsp_peer_mappings_restore(void);
