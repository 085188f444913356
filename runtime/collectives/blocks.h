/* Non-blocking collectives that move one block for each member, under the rules of collectives.h.
 * Their source and dest overlap at most in a member's block for itself. */
#pragma once

#include "runtime/collectives/collectives.h"

/* Block i of the root's source becomes member i's dest. */
struct fsp_request *fsp_scatter_start(const char *call, struct fsp_team *team, void *dest,
                                      const void *source, size_t length, uint32_t root);

/* Member i's source becomes block i of the root's dest. */
struct fsp_request *fsp_gather_start(const char *call, struct fsp_team *team, void *dest,
                                     const void *source, size_t length, uint32_t root);

struct fsp_request *fsp_all_to_all_start(const char *call, struct fsp_team *team, void *dest,
                                         const void *source, size_t length);
