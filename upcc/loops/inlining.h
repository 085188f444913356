/* Lets the analysis of a loop see into the accessors that it calls. */
#pragma once

#include "upcc/loops/loop.h"

/* Returns the loop, or a copy that has no start and whose calls are replaced by their bodies. The
 * copy has been parsed; the caller restores the context, and forgets what has been parsed since. */
const struct loop *fsp_inline_accessors(const struct loop *loop);
