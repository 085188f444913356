/* The shm conduit: ranks of one user on one host map each other's segments and packet queues. */
#pragma once

#include "conduit/conduit.h"

extern const struct fsp_conduit_ops fsp_shm_ops;
