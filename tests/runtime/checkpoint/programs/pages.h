/* Private memory, of which only the first word of each page is used. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "tests/runtime/checkpoint/programs/job.h"

#define PAGE ((size_t)sysconf(_SC_PAGESIZE))

static inline uint64_t *word_of(char *memory, size_t page)
{
    return (uint64_t *)(void *)(memory + page * PAGE);
}

static inline uint64_t sum_of(char *memory, size_t pages)
{
    uint64_t sum = 0;
    for (size_t page = 0; page < pages; page++)
        sum += *word_of(memory, page);
    return sum;
}

static inline char *map_pages(size_t pages)
{
    char *memory =
        mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}
