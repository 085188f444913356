/* The conduits for InfiniBand, RoCE and iWARP adapters. They live in the verbs module. */
#pragma once

#include "conduit/conduit.h"

/* From this many ranks up, `auto` prefers ud to rc. docs/verbs.md derives the number. */
#define FSP_UD_JOB_SIZE 2048

extern FSP_HIDDEN const struct fsp_conduit_ops fsp_rc_ops;
extern FSP_HIDDEN const struct fsp_conduit_ops fsp_ud_ops;
