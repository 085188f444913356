/* How a connection proves the job's secret without showing it. */
#pragma once

#include "conduit/conduit.h"

struct fsp_proof {
    uint8_t bytes[16];
};

/* Good for one direction between one pair of ranks, until the conduits close. */
struct fsp_proof fsp_proof_make(const struct fsp_conduit_host *host, uint32_t to);

/* Whether `from` is another rank of the job, and made `proof` for this one. */
bool fsp_proof_holds(const struct fsp_conduit_host *host, uint32_t from,
                     const struct fsp_proof *proof);

/* A name for `rank` that strangers cannot guess. It proves nothing, so it may be shown. */
struct fsp_proof fsp_proof_alias(const struct fsp_conduit_host *host, uint32_t rank);
