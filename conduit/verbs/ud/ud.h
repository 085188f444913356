/* The ud conduit: reliable packets and zero-copy transfers over unreliable datagrams. */
#pragma once

#include "conduit/conduit.h"

extern FSP_HIDDEN const struct fsp_conduit_ops fsp_ud_conduit;
