/* All that Farspan uses of Linux and glibc beyond Red Hat 8's headers (Linux 4.18, glibc 2.28). The
 * headers of a build say nothing about the kernel that it will run on, so a caller tries a feature
 * and must cope with its absence. Each group names the version that brought it. */
#pragma once

#include <linux/userfaultfd.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* System calls since Linux 5.1 have one number on all processors. */
#ifndef SYS_pidfd_send_signal /* 5.1 */
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_pidfd_open /* 5.3 */
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range /* 5.9 */
#define SYS_close_range 436
#endif

#ifndef MADV_POPULATE_READ /* 5.14 */
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE /* 6.1 */
#define MADV_COLLAPSE 25
#endif
#ifndef MADV_GUARD_INSTALL /* 6.13 */
#define MADV_GUARD_INSTALL 102
#endif

#ifndef UFFD_USER_MODE_ONLY /* 5.11 */
#define UFFD_USER_MODE_ONLY 1
#endif

#ifndef UFFDIO_REGISTER_MODE_WP /* 5.7 */
#define UFFDIO_REGISTER_MODE_WP 2
#endif
#ifndef UFFDIO_WRITEPROTECT /* 5.7 */
struct uffdio_writeprotect {
    struct uffdio_range range;
    __u64 mode;
};
#define UFFDIO_WRITEPROTECT _IOWR(UFFDIO, 0x06, struct uffdio_writeprotect)
#define UFFDIO_WRITEPROTECT_MODE_WP 1
#endif
#ifndef UFFD_FEATURE_WP_ASYNC /* 6.7 */
#define UFFD_FEATURE_WP_ASYNC (1 << 15)
#endif

/* The ioctl PAGEMAP_SCAN (6.7). Its header clashes with libc's, so these have names of their own.
 */
struct fsp_page_range {
    uint64_t start, end, categories;
};

struct fsp_page_scan {
    uint64_t size, flags, start, end, walk_end, vec, vec_len, max_pages;
    uint64_t category_inverted, category_mask, category_anyof_mask, return_mask;
};

#define FSP_PAGEMAP_SCAN _IOWR('f', 16, struct fsp_page_scan)

enum {
    FSP_SCAN_PROTECTS = 1 << 0,
    FSP_SCAN_NEEDS_TRACKING = 1 << 1,
};

enum {
    FSP_PAGE_IS_WRITTEN = 1 << 1,
    FSP_PAGE_IS_OF_FILE = 1 << 2,
    FSP_PAGE_IS_PRESENT = 1 << 3,
    FSP_PAGE_IS_SWAPPED = 1 << 4,
    FSP_PAGE_IS_HUGE = 1 << 6,
};

/* glibc 2.35 registers an area for restartable sequences. Under an older one, their addresses are
 * null. */
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned int __rseq_size __attribute__((weak));

/* Of the glibc that is running, and as in "2.34". */
bool fsp_libc_is_at_least(const char *version);

/* As closefrom (2.34). It is safe after a fork. */
void fsp_close_from(int first);

/* As sigabbrev_np (2.32): "TERM", or null. */
const char *fsp_signal_name(int number);
