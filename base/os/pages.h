/* Which of the process's pages hold anything. Nothing here allocates. */
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "base/status.h"

/* Makes a page the process's own, by a write that changes nothing and loses no other thread's. The
 * zero is volatile because clang turns the addition of a known one into a load. */
__attribute__((no_sanitize("address", "thread"))) FSP_INLINE void fsp_own_page(void *page)
{
    const volatile char zero = 0;
    __atomic_fetch_add((char *)page, zero, __ATOMIC_RELAXED);
}

/* Gets each run of pages, which may be empty, until it fails. */
typedef enum fsp_status fsp_run_visitor(const void *context, uint64_t start, uint64_t end);

/* The descriptor that the next three read, or -1 with errno set. The first two leave out guard
 * pages. */
int fsp_page_map_open(void);

/* The pages that are the process's own, and not a file's. It fails if the map cannot be read. */
enum fsp_status fsp_each_own_run(int page_map, uint64_t start, uint64_t end, fsp_run_visitor *visit,
                                 const void *context);

/* The pages that the process may have touched: all of them, where the map cannot be read. */
enum fsp_status fsp_each_touched_run(int page_map, uint64_t start, uint64_t end,
                                     fsp_run_visitor *visit, const void *context);

/* All of the process's guard pages (MADV_GUARD_INSTALL), which fault when they are touched. */
enum fsp_status fsp_each_guard_run(int page_map, fsp_run_visitor *visit, const void *context);

/* The parts of one mapping of shared memory that may hold something. Reading the others would
 * allocate them. */
enum fsp_status fsp_each_resident_run(uint64_t start, uint64_t end, fsp_run_visitor *visit,
                                      const void *context);
