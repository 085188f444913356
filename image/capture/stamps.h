/* Code and other mapped files need not be read again while the file has the same size and times.
 *
 * What is read while the program runs may be something else, which the program has mapped there for
 * a moment. Such a mapping is registered with the tracker first, since only the same one stays so.
 */
#pragma once

#include "image/capture/mappings.h"
#include "image/tracking/tracker.h"

struct fsp_stamp {
    uint64_t start, size, offset, inode, device, file_size;
    int64_t modified, changed;
};

/* All zeros is none. */
struct fsp_stamps {
    size_t count;
    size_t next; /* where a search begins, since mappings come in order */
    struct fsp_stamp stamps[8192];
    bool is_renewed[8192];
    bool is_exposed[8192]; /* it has been read since the last freeze */
};

/* For a pristine mapping. Returns whether it had the same stamp in the last pass over the mappings.
 * If not, the caller must read it, or mark it as dirty. */
bool fsp_stamps_renew(struct fsp_stamps *stamps, const struct fsp_listed_mapping *mapping,
                      int page_map);

/* Before some of it is read while the program runs. */
void fsp_stamps_expose(struct fsp_stamps *stamps, const struct fsp_listed_mapping *mapping,
                       const struct fsp_tracker *tracker);

/* Ends a pass: forgets those that were not renewed. */
void fsp_stamps_sweep(struct fsp_stamps *stamps, bool is_frozen);
