/* The kernel tracks each mapping apart, so a process must tell the owner of a segment which pages
 * of it it has written. It marks them on a board, which lies in the segment's file, past its end.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/os/pages.h"

struct fsp_board {
    void *mapping; /* null while it is closed */
    size_t mapping_size;
    uint64_t segment_size;
    _Atomic uint8_t *everything;
    _Atomic uint8_t *summary; /* for each 4 KiB of `bits`, so that the rest stays untouched */
    _Atomic uint64_t *bits;
};

/* For the owner. Returns whether the file now has room for it. */
bool fsp_board_create(int fd, uint64_t segment_size);
enum fsp_status fsp_board_open(struct fsp_board *board, int fd, uint64_t segment_size);

/* For any process, given a page that it maps from this offset of the segment. */
enum fsp_status fsp_board_open_beside(struct fsp_board *board, uint64_t page, uint64_t offset,
                                      uint64_t segment_size);

void fsp_board_close(struct fsp_board *board);

/* Both deal in offsets. Harvesting wipes what it visits. */
void fsp_board_mark(struct fsp_board *board, uint64_t start, uint64_t end);
enum fsp_status fsp_board_harvest(struct fsp_board *board, fsp_run_visitor *visit,
                                  const void *context);
