/* The rc conduit: a reliable connection to each peer in use, on any kind of adapter. */
#pragma once

#include "conduit/conduit.h"

extern FSP_HIDDEN const struct fsp_conduit_ops fsp_rc_conduit;
