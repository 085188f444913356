/* Programs that call mremap on mappings which a checkpoint or a restart may have left in pieces. */
#include <errno.h>
#include <farspan.h>
#include <fcntl.h>

#include "tests/runtime/checkpoint/programs/pages.h"

static size_t pick(size_t count)
{
    static uint64_t random;
    return (random = mix(random, 1)) % count;
}

static void touch_and_grow(char *memory, size_t pages, size_t longest_wait)
{
    usleep(pick(longest_wait));
    *word_of(memory, 0) = *word_of(memory, pages - 1) = 1;
    usleep(pick(100));
    memory = mremap(memory, pages * PAGE, 2 * pages * PAGE, MREMAP_MAYMOVE);
    CHECK(memory != MAP_FAILED && sum_of(memory, 2 * pages) == 2);
    CHECK(munmap(memory, 2 * pages * PAGE) == 0);
}

SCENARIO(grows_new_mappings)
{
    get_ready();
    while (!file_exists("finish")) {
        const size_t pages = 2 + pick(100);
        touch_and_grow(map_pages(pages), pages, 100);
    }
}

/* Its own program stands for any file that has not changed for a while. */
SCENARIO(grows_mappings_where_a_file_was)
{
    get_ready();
    while (!file_exists("finish")) {
        const size_t pages = 2 + pick(20);
        char *memory = map_pages(pages);
        const int fd = open("/proc/self/exe", O_RDONLY);
        CHECK(mmap(memory, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == memory);
        close(fd);
        usleep(pick(2000));
        CHECK(mmap(memory, pages * PAGE, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == memory);
        touch_and_grow(memory, pages, 2000);
    }
}

/* The kernel joins the parts again, which a checkpoint may have listed. */
SCENARIO(grows_mappings_that_were_in_parts)
{
    get_ready();
    while (!file_exists("finish")) {
        const size_t pages = 2 + pick(100);
        char *memory = map_pages(pages);
        *word_of(memory, 0) = 1;
        CHECK(mprotect(memory, PAGE, PROT_READ) == 0);
        usleep(pick(100));
        CHECK(mprotect(memory, PAGE, PROT_READ | PROT_WRITE) == 0);
        touch_and_grow(memory, pages, 100);
    }
}

enum {
    PAGES = 1500,
    WAYS = 5
};

/* Each page holds 1, and some are read-only. As many again follow, which are not in use. It lies
 * where no other thread maps anything. */
static char *map_in_parts(size_t number)
{
    char *memory = mmap((void *)((64 + number) << 30), 2 * PAGES * PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    for (size_t page = 0; page < PAGES; page++)
        *word_of(memory, page) = 1;
    CHECK(mprotect(word_of(memory, 1), 2 * PAGE, PROT_READ) == 0);
    CHECK(mprotect(word_of(memory, PAGES / 2), 100 * PAGE, PROT_READ) == 0);
    CHECK(mprotect(word_of(memory, PAGES), PAGES * PAGE, PROT_NONE) == 0);
    return memory;
}

static bool is_mapped(char *memory, size_t page)
{
    return msync(word_of(memory, page), PAGE, MS_ASYNC) == 0;
}

/* It passes in a new process as it does in the first. */
SCENARIO(remaps_after_a_checkpoint)
{
    const size_t size = PAGES * PAGE;
    char *old[WAYS];
    for (size_t i = 0; i < WAYS; i++)
        old[i] = map_in_parts(i);
    CHECK(farspan_checkpoint() != FARSPAN_FAILED);
    for (size_t i = 0; i < WAYS; i++)
        CHECK(mprotect(old[i], size, PROT_READ | PROT_WRITE) == 0);

    CHECK(mremap(old[0], size, 2 * size, 0) == MAP_FAILED && errno == ENOMEM);
    CHECK(munmap(old[0] + size, size) == 0 && mremap(old[0], size, 2 * size, 0) == old[0]);
    CHECK(sum_of(old[0], 2 * PAGES) == PAGES);

    char *moved = mremap(old[1], size - 1, 3 * size, MREMAP_MAYMOVE);
    CHECK(moved != MAP_FAILED && !is_mapped(old[1], 0) && sum_of(moved, 3 * PAGES) == PAGES);
    moved = mremap(moved, 3 * size, 9 * size, MREMAP_MAYMOVE);
    CHECK(moved != MAP_FAILED && sum_of(moved, 9 * PAGES) == PAGES);

    const int fixed = MREMAP_MAYMOVE | MREMAP_FIXED;
    CHECK(mremap(old[2], size, size - PAGE, fixed, moved) == moved);
    CHECK(sum_of(moved, PAGES - 1) == PAGES - 1 && !is_mapped(old[2], PAGES - 1));

    CHECK(mremap(old[3], size, size, fixed, old[3] + size - PAGE) == MAP_FAILED && errno == EINVAL);
    CHECK(sum_of(old[3], PAGES) == PAGES);

    CHECK(munmap(word_of(old[4], 10), PAGE) == 0);
    CHECK(mremap(old[4], size, 2 * size, MREMAP_MAYMOVE) == MAP_FAILED && errno == EFAULT);
    CHECK(sum_of(old[4], 10) + sum_of(old[4] + 11 * PAGE, PAGES - 11) == PAGES - 1);
}
