/* What am/ does to all contexts. */
#pragma once

#include <stdbool.h>

/* Sends the packs that this thread has added to. It is inside the gate. */
void fsp_contexts_flush_own(void);

/* Sends every pack, but passes over a context that is in use. Returns whether there was none such.
 */
bool fsp_contexts_try_flush(void);

/* Frees the lanes, once all that they sent has been acknowledged. */
void fsp_contexts_forget_lanes(void);
