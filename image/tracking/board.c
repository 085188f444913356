/* A bit for each page. Bits are set before their summary and wiped after it, so none is lost. */
#include "image/tracking/board.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/arch/cpu.h"
#include "base/arch/processor.h"
#include "image/format/format.h"

#define WORD_SPAN (64 * FSP_IMAGE_PAGE)
#define GROUP_WORDS (FSP_IMAGE_PAGE / sizeof(uint64_t))
#define GROUP_SPAN (GROUP_WORDS * WORD_SPAN)

static size_t count_groups(uint64_t segment_size)
{
    return segment_size / GROUP_SPAN + 1;
}

static size_t heading_size(uint64_t segment_size)
{
    return fsp_align_up(1 + count_groups(segment_size), FSP_IMAGE_PAGE);
}

static size_t board_size(uint64_t segment_size)
{
    return fsp_align_up(heading_size(segment_size) + count_groups(segment_size) * FSP_IMAGE_PAGE,
                        fsp_page_size());
}

/* Past the limit, ftruncate would raise SIGXFSZ. */
bool fsp_board_create(int fd, uint64_t segment_size)
{
    const uint64_t size = segment_size + board_size(segment_size);
    struct stat status;
    struct rlimit limit;
    return fstat(fd, &status) == 0 &&
           ((uint64_t)status.st_size >= size ||
            (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur &&
             FSP_KERNEL(SYS_ftruncate, fd, (long)size) == 0));
}

static enum fsp_status lay_out(struct fsp_board *board, long mapping, size_t skipped,
                               uint64_t segment_size)
{
    if (mapping < 0) {
        errno = (int)-mapping;
        return fsp_fail(FSP_FAILED, "cannot map the list of a segment's changed pages: %m");
    }
    char *start = (char *)mapping + skipped;
    *board = (struct fsp_board){.mapping = (void *)mapping,
                                .mapping_size = skipped + board_size(segment_size),
                                .segment_size = segment_size,
                                .everything = (void *)start,
                                .summary = (void *)(start + 1),
                                .bits = (void *)(start + heading_size(segment_size))};
    return FSP_OK;
}

enum fsp_status fsp_board_open(struct fsp_board *board, int fd, uint64_t segment_size)
{
    return lay_out(board,
                   FSP_KERNEL(SYS_mmap, 0, (long)board_size(segment_size), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_NORESERVE, fd, (long)segment_size),
                   0, segment_size);
}

/* An old size of 0 asks for a second mapping of the same file, which may reach further. */
enum fsp_status fsp_board_open_beside(struct fsp_board *board, uint64_t page, uint64_t offset,
                                      uint64_t segment_size)
{
    const size_t size = segment_size - offset + board_size(segment_size);
    FSP_TRY(lay_out(board, FSP_KERNEL(SYS_mremap, (long)page, 0, (long)size, MREMAP_MAYMOVE),
                    segment_size - offset, segment_size));
    if (FSP_KERNEL(SYS_mprotect, (long)board->mapping, (long)size, PROT_READ | PROT_WRITE) == 0)
        return FSP_OK;
    fsp_board_close(board);
    return fsp_fail(FSP_FAILED, "cannot write to the list of a segment's changed pages");
}

void fsp_board_close(struct fsp_board *board)
{
    if (board->mapping)
        FSP_KERNEL(SYS_munmap, (long)board->mapping, (long)board->mapping_size);
    board->mapping = NULL;
}

void fsp_board_mark(struct fsp_board *board, uint64_t start, uint64_t end)
{
    if (start == 0 && end == board->segment_size) {
        *board->everything = true;
        return;
    }
    while (start < end) {
        const size_t bit = start / FSP_IMAGE_PAGE % 64;
        const size_t count = FSP_MIN(64 - bit, (end - start) / FSP_IMAGE_PAGE);
        board->bits[start / WORD_SPAN] |= UINT64_MAX >> (64 - count) << bit;
        board->summary[start / GROUP_SPAN] = true;
        start += count * FSP_IMAGE_PAGE;
    }
}

/* Neighbouring pages are visited together. */
struct harvest {
    fsp_run_visitor *visit;
    const void *context;
    uint64_t start;
    uint64_t end;
};

static enum fsp_status harvest_group(struct fsp_board *board, size_t group, struct harvest *run)
{
    for (size_t word = group * GROUP_WORDS; word < (group + 1) * GROUP_WORDS; word++) {
        for (uint64_t bits = board->bits[word] ? atomic_exchange(&board->bits[word], 0) : 0; bits;
             bits &= bits - 1) {
            const uint64_t page =
                word * WORD_SPAN + (uint64_t)__builtin_ctzll(bits) * FSP_IMAGE_PAGE;
            if (page != run->end) {
                FSP_TRY(run->visit(run->context, run->start, run->end));
                run->start = page;
            }
            run->end = page + FSP_IMAGE_PAGE;
        }
    }
    return FSP_OK;
}

enum fsp_status fsp_board_harvest(struct fsp_board *board, fsp_run_visitor *visit,
                                  const void *context)
{
    struct harvest run = {visit, context, 0, 0};
    for (size_t group = 0; group < count_groups(board->segment_size); group++)
        if (board->summary[group] && atomic_exchange(&board->summary[group], false))
            FSP_TRY(harvest_group(board, group, &run));
    FSP_TRY(visit(context, run.start, run.end));
    return atomic_exchange(board->everything, false) ? visit(context, 0, board->segment_size)
                                                     : FSP_OK;
}
