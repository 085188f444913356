/* What the program does to its mappings that no scan of their pages would show. Punching a hole
 * changes shared memory without a write, and advice or a new protection can unmap a written page.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/critical.h"

struct fsp_watched_change {
    struct fsp_critical_section section;
    const void *address;
    size_t size;
};

/* Around such a call, on any thread. The thread is not stopped in between. */
void fsp_watches_before_change(struct fsp_watched_change *change, const void *address, size_t size);
void fsp_watches_after_change(struct fsp_watched_change *change);

/* For advice that shows in a mapping's flags, in between those two. */
void fsp_watches_note_flags(void);
uint32_t fsp_watches_flag_changes(void);

/* For the thread that saves. Watches the `size` bytes of a file that are mapped from `origin` on,
 * and gives the offsets between which it may have changed since the last call: all, at the first.
 */
void fsp_watches_take(uint64_t origin, uint64_t size, uint64_t inode, uint64_t *start,
                      uint64_t *end);

/* Whether the range lies in one that is watched. */
bool fsp_watches_cover(const void *address, size_t size);

/* After a restart. */
void fsp_watches_forget(void);
