/* The xen conduit: rings in granted pages, between guests of one Xen host. */
#pragma once

#include "conduit/conduit.h"

extern FSP_HIDDEN const struct fsp_conduit_ops fsp_xen_ops;

/* For a job that would refuse a move (moving.h). The mark is there until it has refused, and must
 * not keep it from opening its conduits again meanwhile, as after a checkpoint. */
extern FSP_HIDDEN bool fsp_xen_ignores_mark;

/* Whether this host is a Xen guest, with or without the use of grants; if not, it says so. */
enum fsp_status fsp_xen_look_for_guest(void);
