/* See "Soft-Dirty PTEs" and "Examining Process Page Tables" in the kernel's guide to memory. */
#include "image/tracking/tracker.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arch/cpu.h"
#include "base/arch/processor.h"
#include "base/os/io.h"
#include "image/files/loans.h"
#include "image/tracking/cuts.h"

#define WRITTEN FSP_PAGE_IS_WRITTEN
#define PRESENT FSP_PAGE_IS_PRESENT
#define SWAPPED FSP_PAGE_IS_SWAPPED
#define HUGE_PAGE FSP_PAGE_IS_HUGE
#define OF_FILE FSP_PAGE_IS_OF_FILE

/* The kernel has a short cut for exactly FSP_SCAN_WRITTEN_OR_UNMAPPED, which takes an empty entry
 * for a written one. */
static const struct fsp_page_scan scans[] = {
    [FSP_SCAN_WRITTEN] = {.flags = FSP_SCAN_NEEDS_TRACKING, .category_mask = WRITTEN | PRESENT},
    [FSP_SCAN_WRITTEN_HUGE] = {.flags = FSP_SCAN_NEEDS_TRACKING,
                               .category_mask = WRITTEN | PRESENT | HUGE_PAGE},
    [FSP_SCAN_WRITTEN_OR_MIGRATING] = {.flags = FSP_SCAN_NEEDS_TRACKING,
                                       .category_mask = WRITTEN,
                                       .category_anyof_mask = PRESENT | SWAPPED},
    [FSP_SCAN_WRITTEN_OR_UNMAPPED] = {.flags = FSP_SCAN_NEEDS_TRACKING,
                                      .category_mask = WRITTEN,
                                      .return_mask = WRITTEN},
    [FSP_SCAN_UNCLEAN] = {.flags = FSP_SCAN_NEEDS_TRACKING,
                          .category_inverted = PRESENT,
                          .category_anyof_mask = WRITTEN | PRESENT,
                          .return_mask = WRITTEN | PRESENT | SWAPPED},
    [FSP_SCAN_TOUCHED] = {.category_anyof_mask = PRESENT | SWAPPED},
    [FSP_SCAN_PRIVATE] = {.category_inverted = OF_FILE,
                          .category_mask = OF_FILE,
                          .category_anyof_mask = PRESENT | SWAPPED},
};

/* A limit on the pages of one call could end it within a huge page of a file. The kernel would then
 * unmap that page, and never report it. */
enum fsp_status fsp_scan(int page_map, enum fsp_scan scan, bool protects, uint64_t start,
                         uint64_t end, fsp_scan_visitor *visit, void *context)
{
    struct fsp_page_range ranges[256];
    struct fsp_page_scan request = scans[scan];
    request.size = sizeof request;
    request.flags |= protects ? FSP_SCAN_PROTECTS : 0;
    request.end = end;
    request.vec = (uintptr_t)ranges;
    request.vec_len = FSP_COUNT_OF(ranges);
    for (request.start = start; request.start < end; request.start = request.walk_end) {
        const long count = FSP_KERNEL(SYS_ioctl, page_map, (long)FSP_PAGEMAP_SCAN, (long)&request);
        if (count < 0)
            return fsp_fail(FSP_UNSUPPORTED, "cannot scan the pages at %#lx", start);
        for (long i = 0; i < count; i++) {
            FSP_TRY(visit(context, &ranges[i]));
            request.walk_end = FSP_MAX(request.walk_end, ranges[i].end);
        }
    }
    return FSP_OK;
}

static enum fsp_status add_up(void *total, const struct fsp_page_range *range)
{
    *(uint64_t *)total += range->end - range->start;
    return FSP_OK;
}

uint64_t fsp_scan_count(int page_map, enum fsp_scan scan, uint64_t start, uint64_t end)
{
    uint64_t total = 0;
    return fsp_scan(page_map, scan, false, start, end, add_up, &total) == FSP_OK ? total : 0;
}

static void ask(const struct fsp_tracker *tracker, unsigned long command, void *request)
{
    if (fsp_tracker_owns(tracker, tracker->fd))
        FSP_KERNEL(SYS_ioctl, tracker->fd, (long)command, (long)request);
}

void fsp_tracker_register(const struct fsp_tracker *tracker, uint64_t start, uint64_t end)
{
    ask(tracker, UFFDIO_REGISTER,
        &(struct uffdio_register){{start, end - start}, .mode = UFFDIO_REGISTER_MODE_WP});
}

void fsp_tracker_register_listed(const struct fsp_tracker *tracker, uint64_t start, uint64_t end)
{
    if (fsp_cuts_begin())
        fsp_tracker_register(tracker, start, end);
    fsp_cuts_end();
}

void fsp_tracker_unregister(const struct fsp_tracker *tracker, uint64_t start, uint64_t end)
{
    ask(tracker, UFFDIO_UNREGISTER, &(struct uffdio_range){start, end - start});
}

void fsp_tracker_protect(const struct fsp_tracker *tracker, uint64_t start, uint64_t end)
{
    ask(tracker, UFFDIO_WRITEPROTECT,
        &(struct uffdio_writeprotect){{start, end - start}, UFFDIO_WRITEPROTECT_MODE_WP});
}

bool fsp_is_registered(int page_map, uint64_t address)
{
    uint64_t unused = 0;
    return fsp_scan(page_map, FSP_SCAN_WRITTEN, false, address, address + fsp_page_size(), add_up,
                    &unused) == FSP_OK;
}

bool fsp_tracker_owns(const struct fsp_tracker *tracker, int fd)
{
    struct stat status;
    return tracker->is_open && fd == tracker->fd && fstat(fd, &status) == 0 &&
           status.st_dev == tracker->device && status.st_ino == tracker->inode;
}

/* Tries it on a fresh mapping: one page is written, and no table can cover the middle. */
static bool try_out(struct fsp_tracker *tracker, int page_map)
{
    const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t table_span = page * (page / sizeof(uint64_t));
    const uint64_t size = 3 * table_span;
    const long base = FSP_KERNEL(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (base < 0)
        return false;
    const uint64_t start = (uint64_t)base;
    const uint64_t middle = fsp_align_up(start + 1, table_span);
    FSP_KERNEL(SYS_madvise, base, (long)size, MADV_NOHUGEPAGE);
    fsp_tracker_register(tracker, start, start + size);
    *(volatile char *)start = 1;
    const bool works = fsp_scan_count(page_map, FSP_SCAN_WRITTEN, start, start + size) == page;
    tracker->scans_holes =
        fsp_scan_count(page_map, FSP_SCAN_WRITTEN_OR_UNMAPPED, middle, middle + table_span) > 0;
    FSP_KERNEL(SYS_munmap, base, (long)size);
    return works;
}

bool fsp_tracker_open(struct fsp_tracker *tracker, int page_map)
{
    if (fsp_tracker_owns(tracker, tracker->fd))
        return true;
    struct uffdio_api features = {.api = UFFD_API, .features = UFFD_FEATURE_WP_ASYNC};
    struct stat status;
    const int fd = (int)FSP_KERNEL(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    *tracker = (struct fsp_tracker){0};
    if (fd < 0)
        return false;
    if (FSP_KERNEL(SYS_ioctl, fd, (long)UFFDIO_API, (long)&features) == 0 &&
        fstat(fd, &status) == 0) {
        *tracker = (struct fsp_tracker){true, false, fd, status.st_dev, status.st_ino};
        tracker->is_open = try_out(tracker, page_map);
    }
    if (!tracker->is_open)
        close(fd);
    return tracker->is_open;
}

static enum fsp_status find_direct_io(void *unused, int fd)
{
    static const char ring[] = "anon_inode:[io_uring]";
    char name[sizeof ring] = "";
    (void)unused;
    const int flags = fcntl(fd, F_GETFL);
    (void)!readlink(fsp_descriptor_link(fd).path, name, sizeof name - 1);
    return (flags >= 0 && flags & O_DIRECT) || strcmp(name, ring) == 0 ? FSP_AGAIN : FSP_OK;
}

/* Direct I/O pins a page, which counts as a write, and fills it later. */
bool fsp_pages_may_be_pinned(bool are_pins_known)
{
    char status[FSP_STATUS_SIZE];
    fsp_read_text(status, sizeof status, FSP_PROC "status");
    return (!are_pins_known && fsp_number_field(status, "VmPin:", 10) > 0) ||
           fsp_loan_each(find_direct_io, NULL) != FSP_OK;
}
