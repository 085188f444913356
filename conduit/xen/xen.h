/* The xen conduit: rings in granted pages, between guests of one Xen host. */
#pragma once

#include "conduit/conduit.h"

extern FSP_HIDDEN const struct fsp_conduit_ops fsp_xen_ops;

/* Whether this is a Xen guest with the devices that the conduit needs; if not, it says why. */
enum fsp_status fsp_xen_look_for_devices(void);
