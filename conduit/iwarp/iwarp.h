/* The iwarp conduit: MPA, DDP and RDMAP in user space, over one TCP connection for each peer. */
#pragma once

#include "conduit/conduit.h"

extern const struct fsp_conduit_ops fsp_iwarp_ops;
