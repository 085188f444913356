/* Learns from the kernel which pages have been written (Linux 6.7). A range is registered with a
 * userfaultfd and write-protected; the kernel lifts the protection of a page by itself at the first
 * write, and a scan of the page map lists the pages that lack it. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/os/compat.h"
#include "base/status.h"

/* All zeros is one that is closed. */
struct fsp_tracker {
    bool is_open;
    bool scans_holes; /* a scan for written pages also lists ranges that have no page table */
    int fd;
    dev_t device;
    ino_t inode;
};

/* Returns whether the kernel can track writes. It does nothing to one that is open. */
bool fsp_tracker_open(struct fsp_tracker *tracker, int page_map);

/* The program may have closed the descriptor, and used its number again. */
bool fsp_tracker_owns(const struct fsp_tracker *tracker, int fd);

/* Nothing is known of what was written before. */
void fsp_tracker_register(const struct fsp_tracker *tracker, uint64_t start, uint64_t end);

/* The same for a range that the program may have mapped anew since. It may do nothing (cuts.h). */
void fsp_tracker_register_listed(const struct fsp_tracker *tracker, uint64_t start, uint64_t end);

/* Afterwards every page that is present counts as written. */
void fsp_tracker_unregister(const struct fsp_tracker *tracker, uint64_t start, uint64_t end);

/* Unlike a scan, this leaves a file's huge pages mapped as small ones. */
void fsp_tracker_protect(const struct fsp_tracker *tracker, uint64_t start, uint64_t end);

/* A mapping that has been moved or made anew is not. */
bool fsp_is_registered(int page_map, uint64_t address);

enum fsp_scan {
    FSP_SCAN_WRITTEN,              /* present, and not protected */
    FSP_SCAN_WRITTEN_HUGE,         /* the same, and mapped as a huge page */
    FSP_SCAN_WRITTEN_OR_MIGRATING, /* not protected, and present or on its way to another frame */
    FSP_SCAN_WRITTEN_OR_UNMAPPED,  /* also what an existing page table does not map */
    FSP_SCAN_UNCLEAN,              /* all that is not both present and protected */
    FSP_SCAN_TOUCHED,              /* present or swapped; this and the next need no registration */
    FSP_SCAN_PRIVATE,              /* the same, and not a file's */
};

typedef enum fsp_status fsp_scan_visitor(void *context, const struct fsp_page_range *range);

/* Visits the runs in order, and protects them if it is told to. FSP_UNSUPPORTED if a part is not
 * registered; pages may then have been protected without a visit. */
enum fsp_status fsp_scan(int page_map, enum fsp_scan scan, bool protects, uint64_t start,
                         uint64_t end, fsp_scan_visitor *visit, void *context);

/* How many bytes such a scan would visit; or 0 if it fails. */
uint64_t fsp_scan_count(int page_map, enum fsp_scan scan, uint64_t start, uint64_t end);

/* Whether a device, or the kernel, may now hold a page that it will write without a fault. If
 * `are_pins_known`, lasting pins do not count: any but the caller's need a descriptor that does. */
bool fsp_pages_may_be_pinned(bool are_pins_known);
