/* UPC's shared heap. Any thread may allocate or free any block alone, while the others compute.
 * `call` names the program's call in messages. */
#pragma once

#include "frontend/upc/pointer.h"

void fsp_upc_heap_start(void);

/* `size` bytes on this thread, or at one offset on every thread. Null if there is no room. */
farspan_upc_pointer fsp_upc_allocate_local(size_t size);
farspan_upc_pointer fsp_upc_allocate_global(size_t size);

/* These take a block of either kind, and end the job if it is not one. The second is collective. */
void fsp_upc_free(const char *call, farspan_upc_pointer block);
void fsp_upc_free_together(const char *call, farspan_upc_pointer block);
