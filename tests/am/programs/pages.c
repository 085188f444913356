/* Huge pages for densely used memory. */
#include "tests/am/programs/job.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

#include "am/placement.h"
#include "base/ipc/memfd.h"

#define DENSE (8 * FSP_MIB)

/* In all ranks' mappings of one segment. A sanitizer's own variables may fill a huge page. */
static size_t bytes_mapped_huge(enum fsp_segment_id segment)
{
    const char *label = "ShmemPmdMapped:";
    const char *name = segment == FSP_SEGMENT_HEAP ? "farspan-heap" : "farspan-statics";
    size_t kibibytes = 0;
    bool counts = false;
    FILE *file = fopen("/proc/self/smaps", "r");
    CHECK(file);
    for (char line[512]; fgets(line, sizeof line, file);)
        if (!isupper(*line)) /* a mapping's first line */
            counts = strstr(line, name);
        else if (counts && strncmp(line, label, strlen(label)) == 0)
            kibibytes += strtoul(line + strlen(label), NULL, 10);
    fclose(file);
    return kibibytes * FSP_KIB;
}

/* Rank 1 fills a range, and rank 0 reads it until it has this much of it in huge pages. */
static void fill_and_await(struct fsp_remote place, size_t expected)
{
    if (fsp_rank == 1)
        memset(fsp_segments[place.segment].base + place.offset, 7, DENSE);
    barrier();
    for (; fsp_rank == 0 && bytes_mapped_huge(place.segment) < expected; usleep(10000)) {
        for (size_t at = 0; at < DENSE; at += fsp_huge_page_size()) {
            char byte = 0;
            fsp_get(CONTEXT, &byte, fsp_remote_plus(place, (int64_t)at), 1);
            CHECK(byte == 7);
        }
    }
    barrier();
}

SCENARIO(dense_memory_gets_huge_pages_and_sparse_memory_does_not)
{
    static char array[DENSE];
    const size_t offset = (size_t)(array - fsp_segments[FSP_SEGMENT_STATICS].base);
    for (size_t at = 0; at < DENSE; at += 2 * fsp_page_size())
        *(char *)own_heap(at) = 1;
    fill_and_await(heap_of(1, DENSE), DENSE);
    CHECK(bytes_mapped_huge(FSP_SEGMENT_HEAP) <= DENSE);

    CHECK(fsp_discard_pages(own_heap(DENSE), DENSE));
    barrier();
    CHECK(bytes_mapped_huge(FSP_SEGMENT_HEAP) == 0);
    fill_and_await(heap_of(1, DENSE), DENSE);
    fill_and_await((struct fsp_remote){1, FSP_SEGMENT_STATICS, offset},
                   DENSE - 2 * fsp_huge_page_size());
}

/* The kernel cannot move a page while a pipe refers to it. */
SCENARIO(a_page_that_was_busy_becomes_huge_later)
{
    if (fsp_rank == 1) {
        int ends[2];
        memset(own_heap(DENSE), 7, DENSE);
        CHECK(pipe(ends) == 0 && vmsplice(ends[1], &(struct iovec){own_heap(DENSE), 1}, 1, 0) == 1);
        while (bytes_mapped_huge(FSP_SEGMENT_HEAP) < DENSE - fsp_huge_page_size()) {
            memset(own_heap(DENSE), 7, DENSE);
            usleep(10000);
        }
        CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
    }
    fill_and_await(heap_of(1, DENSE), DENSE);
}
