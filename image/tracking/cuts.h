/* What the program has as one mapping, the kernel may have in pieces, which mremap refuses.
 *
 * A checkpoint tracks mappings as it listed them, so a listed range that ends within a newer
 * mapping cuts that in two. And a restart maps each piece by itself, so those that mprotect had
 * made do not join again. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Before the first checkpoint. Until then, mremap is left to the kernel. */
void fsp_cuts_expect(void);

/* Around tracking a range that may be out of date, which must be left alone if the first call
 * returns false. One thread at a time. */
bool fsp_cuts_begin(void);
void fsp_cuts_end(void);

/* As mremap, but it takes mappings with no gap between them for one. */
void *fsp_cuts_remap(void *address, size_t old_size, size_t size, int flags, void *wanted);
