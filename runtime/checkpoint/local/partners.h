/* Each rank has a partner on the next host, which keeps a copy of its image. The ranks whose copies
 * a rank keeps are its wards. All of this runs on the coordinators, while the conduits are open. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

#define FSP_NO_RANK UINT32_MAX

struct fsp_partners {
    uint32_t leader;     /* the first rank of this host */
    uint32_t partner;    /* or FSP_NO_RANK, in a job on one host */
    uint32_t first_ward; /* these two may be FSP_NO_RANK too */
    uint32_t sibling;    /* the partner's next ward */
};

/* Before the conduits open. */
void fsp_partners_start(void);

/* Collective. Ranks are on one host if they have the same host name and `local` directory. Rank 0
 * gets the lines for fsp_copies_write, and must free them. */
struct fsp_partners fsp_partners_choose(const char *local, char **hosts);

/* Collective. Gives the partner the named files of `directory`, and durably puts the wards' there.
 * Returns how it went on this rank. */
enum fsp_status fsp_partners_exchange(const struct fsp_partners *partners, const char *directory,
                                      const char *const *names, size_t count);
