/* Huge pages for the densely used parts of this rank's segments. They spare every rank that maps
 * those parts its TLB misses and page tables, and the rest of a sparse segment still costs nothing.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "conduit/conduit.h"

/* For the progress thread, which calls the first by the time that it last returned. */
int64_t fsp_huge_pages_attend(int64_t now);
void fsp_huge_pages_stop(void);

/* These bytes of a segment have lost their pages. */
void fsp_huge_pages_forget(enum fsp_segment_id segment, size_t offset, size_t length);

/* After a restart. */
void fsp_huge_pages_forget_all(void);

/* No page is moved between these. Before Linux 6.4, lseek takes one that is moving for a hole. */
void fsp_huge_pages_hold(void);
void fsp_huge_pages_release(void);

/* Makes those that the last deferral put off, on the caller's thread. New memory is read by the two
 * checkpoints that follow it anyway, but a huge page that is made later has it read once more. */
void fsp_huge_pages_catch_up(void);

/* Makes no more huge pages for now. The kernel forgets what was written to a part that becomes one,
 * so a checkpoint would have to compare it while the job stands still. */
void fsp_huge_pages_defer(bool deferred);
