/* The heap is shared memory, which the kernel does not copy on write. A small one is simply copied.
 *
 * Copying a large one would be wasted on a child that execs at once. So that child starts on a
 * private view of the parent's pages, and a thread in it makes them its own. The parent stays in
 * `fork` until that thread ends, which an exec brings about at once. */
#include "runtime/memory/heap_fork.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "am/huge_pages.h"
#include "base/arch/cpu.h"
#include "base/arch/processor.h"
#include "base/clock.h"
#include "base/ipc/memfd.h"
#include "base/log.h"
#include "base/os/pages.h"
#include "base/os/pid.h"
#include "base/sync.h"
#include "runtime/memory/snapshot.h"

/* Takes about as long to copy as a fork and an exec do. */
#define SMALL_HEAP (4 * FSP_MIB)

enum {
    MOST_VIEWS = 8192, /* each is two mappings, of the 65530 that a process may have */
    COPIER_STACK_SIZE = 64 * 1024,
    LOOK_MILLISECONDS = 20,
};

/* The child's. */
struct copier {
    _Atomic pid_t id; /* the kernel clears it when the thread ends */
    size_t view_count;
    struct iovec views[MOST_VIEWS];
    _Alignas(64) char stack[COPIER_STACK_SIZE];
};

/* glibc's other name for clone, which sanitizers do not take for a fork. */
extern __typeof__(clone) __clone;

static struct fsp_segment *const heap = &fsp_segments[FSP_SEGMENT_HEAP];
static struct copier *copier;

/* Keeps the pipe's writing end out of the children that other threads are making. */
static struct fsp_spinlock forking;
static FSP_THREAD_LOCAL struct plan {
    char *snapshot;
    bool has_pipe;
    int pipe[2];
} plan;

static bool is_small(void)
{
    struct stat file;
    return fstat(heap->fd, &file) == 0 && (size_t)file.st_blocks * 512 <= SMALL_HEAP;
}

/* A grandchild would inherit the view, but not the thread. */
static void await_copier(void)
{
    for (pid_t id; copier && (id = copier->id) != 0;)
        FSP_KERNEL(SYS_futex, (long)&copier->id, FUTEX_WAIT, id);
}

void fsp_heap_before_fork(void)
{
    plan = (struct plan){0};
    fsp_huge_pages_hold();
    await_copier();
    if (!heap->base || heap->fd < 0 || (is_small() && (plan.snapshot = fsp_snapshot_take(heap))))
        return;
    fsp_spinlock_take(&forking);
    if ((plan.has_pipe = pipe2(plan.pipe, O_CLOEXEC) == 0))
        return;
    fsp_spinlock_release(&forking);
    if (!(plan.snapshot = fsp_snapshot_take(heap)))
        fsp_fatal("fork: cannot copy the symmetric heap: %m");
}

/* Writing a byte back to a stopped process gives it a copy of the page. */
static bool copy_into_child(void *context, size_t offset, size_t length)
{
    const pid_t child = *(const pid_t *)context;
    for (size_t page = 0; page < length; page += fsp_page_size()) {
        char byte;
        const struct iovec here = {&byte, 1};
        const struct iovec there = {heap->base + offset + page, 1};
        if ((process_vm_readv(child, &here, 1, &there, 1, 0) < 0 ||
             process_vm_writev(child, &here, 1, &there, 1, 0) < 0) &&
            errno != EFAULT && errno != ESRCH)
            return false;
    }
    return true;
}

static bool is_stopped(pid_t child)
{
    siginfo_t news = {0};
    return FSP_KERNEL(SYS_waitid, P_PID, child, (long)&news, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           news.si_pid == child;
}

/* A child that stops itself stops its copier too, and may be waiting for its parent to wake it.
 * The calls are bare, since `fork` is no cancellation point. */
static void await_child(int pipe)
{
    pid_t child = 0;
    for (struct pollfd end = {.fd = pipe, .events = POLLIN};;) {
        struct timespec limit = fsp_timespec(LOOK_MILLISECONDS * FSP_MILLISECOND);
        if (FSP_KERNEL(SYS_ppoll, (long)&end, 1, (long)&limit) > 0) {
            if (FSP_KERNEL(SYS_read, pipe, (long)&child, sizeof child) <= 0)
                return;
        } else if (child && is_stopped(child)) {
            if (!fsp_segment_each_extent(heap, copy_into_child, &child))
                fsp_fatal("fork: cannot copy the symmetric heap into the stopped child %d: %m",
                          child);
            return;
        }
    }
}

void fsp_heap_in_parent(void)
{
    const int saved_errno = errno;
    const struct plan made = plan;
    if (made.snapshot)
        munmap(made.snapshot, heap->size);
    if (made.has_pipe) {
        FSP_KERNEL(SYS_close, made.pipe[1]);
        fsp_spinlock_release(&forking);
        await_child(made.pipe[0]);
        FSP_KERNEL(SYS_close, made.pipe[0]);
    }
    fsp_huge_pages_release();
    errno = saved_errno;
}

/* The program may be writing to the same words. This runs on a thread that libc does not know. */
__attribute__((no_sanitize("address", "thread"))) static int copy_views(void *unused)
{
    (void)unused;
    for (const struct iovec *view = copier->views; view < copier->views + copier->view_count;
         view++)
        for (size_t page = 0; page < view->iov_len; page += fsp_page_size())
            fsp_own_page((char *)view->iov_base + page);
    return 0;
}

static bool add_view(void *unused, size_t offset, size_t length)
{
    (void)unused;
    char *start = heap->base + offset;
    if (copier->view_count == MOST_VIEWS)
        return fsp_segment_copy(SYS_pread64, heap->fd, start, length, offset);
    copier->views[copier->view_count++] = (struct iovec){start, length};
    return FSP_KERNEL(SYS_mmap, (long)start, (long)length, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, heap->fd,
                      (long)offset) == (long)start;
}

/* Holes get memory of their own, or the parent's first stores there would show. A host that does
 * not overcommit may have room for that only if it is read-only. */
static bool map_views(void)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    copier = mmap(NULL, sizeof *copier, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (copier == MAP_FAILED ||
        mmap(heap->base, heap->size, PROT_READ, flags | MAP_FIXED, -1, 0) == MAP_FAILED)
        return false;
    mprotect(heap->base, heap->size, PROT_READ | PROT_WRITE);
    return fsp_segment_each_extent(heap, add_view, NULL);
}

/* The thread has its own descriptors, so the pipe stays open whatever the program closes. */
static void start_copier(void)
{
    const uint64_t all = UINT64_MAX;
    uint64_t mask;
    FSP_KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&mask, sizeof mask);
    pid_t *id = (pid_t *)&copier->id;
    if (__clone(copy_views, copier->stack + sizeof copier->stack,
                CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_PARENT_SETTID |
                    CLONE_CHILD_CLEARTID,
                NULL, id, NULL, id) < 0)
        copy_views(NULL);
    FSP_KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask);
}

static bool view_and_copy(void)
{
    const pid_t self = fsp_kernel_pid();
    if (!map_views())
        return false;
    FSP_KERNEL(SYS_write, plan.pipe[1], (long)&self, sizeof self);
    FSP_KERNEL(SYS_close, plan.pipe[0]);
    start_copier();
    FSP_KERNEL(SYS_close, plan.pipe[1]);
    return true;
}

void fsp_heap_in_child(void)
{
    fsp_huge_pages_release();
    fsp_spinlock_release(&forking);
    if (!plan.snapshot && !plan.has_pipe)
        return;
    if (!(plan.snapshot ? fsp_snapshot_install(plan.snapshot, heap) : view_and_copy())) {
        fsp_log("fork: cannot give the child its own symmetric heap: %m");
        _exit(1);
    }
    fsp_keep_out_of_core_dumps(heap->base, heap->size);
    close(heap->fd);
    heap->fd = -1;
}
