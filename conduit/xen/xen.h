/* The xen conduit: rings in granted pages, between guests of one Xen host. */
#pragma once

#include "conduit/conduit.h"

extern FSP_HIDDEN const struct fsp_conduit_ops fsp_xen_ops;
