/* Stores: short puts that an adapter carries by itself, so that they need nothing of the target. */
#pragma once

#include "am/direct.h"
#include "am/wire/contexts.h"

/* For a caller outside the gate. Has the conduit `store` the put if that is short, is not part of a
 * burst, and need not wait for others. Returns whether it has, in which case the source is free. */
bool fsp_try_to_store(struct fsp_context *context, struct fsp_remote to, const void *from,
                      size_t length);
