/* The list lies in the process's own memory, and so goes into the image. */
#include "image/process/pending.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/arch/processor.h"
#include "base/os/io.h"
#include "base/os/pid.h"
#include "image/process/timers.h"
#include "image/threads/thread_ids.h"

struct pending {
    pid_t owner;
    int repeats;
    siginfo_t info;
};

static struct pending *list;
static size_t count;
static size_t room;

void fsp_pending_forget(void)
{
    count = 0;
}

static bool make_room(void)
{
    if (count < room)
        return true;
    const size_t more = 2 * room + 64;
    void *grown = list ? mremap(list, room * sizeof *list, more * sizeof *list, MREMAP_MAYMOVE)
                       : mmap(NULL, more * sizeof *list, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (grown == MAP_FAILED)
        return false;
    list = grown;
    room = more;
    return true;
}

/* Not through libc, whose calls would act on a cancellation of the stopped thread. */
static const char *read_status(void)
{
    static char status[FSP_STATUS_SIZE]; /* the thread's stack may be small */
    const long fd = FSP_KERNEL(SYS_openat, AT_FDCWD, (long)FSP_PROC "status", O_RDONLY | O_CLOEXEC);
    const long length = FSP_KERNEL(SYS_read, fd, (long)status, sizeof status - 1);
    FSP_KERNEL(SYS_close, fd);
    status[FSP_MAX(length, 0)] = '\0';
    return status;
}

/* The kernel gives a thread its own signals before the process's. */
static uint64_t next_for(pid_t owner, uint64_t set)
{
    return set & fsp_number_field(read_status(), owner ? "SigPnd:" : "ShdPnd:", 16);
}

static bool take(pid_t owner, uint64_t set)
{
    list[count] = (struct pending){.owner = owner};
    return FSP_KERNEL(SYS_rt_sigtimedwait, (long)&set, (long)&list[count].info,
                      (long)&(struct timespec){0}, sizeof set) > 0;
}

/* Taking a repeating timer's signal starts the timer again, so the signal may come up again, and is
 * then merged as an overrun. By its third time, all the older signals of its number have been
 * taken. Returns that number's bit then, and otherwise zero. */
static uint64_t keep_or_merge(size_t first)
{
    const siginfo_t *taken = &list[count].info;
    for (size_t i = first; taken->si_code == SI_TIMER && i < count; i++) {
        siginfo_t *info = &list[i].info;
        if (info->si_code == SI_TIMER && info->si_timerid == taken->si_timerid) {
            info->si_overrun =
                (int)FSP_MIN((int64_t)info->si_overrun + taken->si_overrun + 1, INT_MAX);
            return ++list[i].repeats > 1 ? UINT64_C(1) << (info->si_signo - 1) : 0;
        }
    }
    count++;
    return 0;
}

/* A thread may say where a signal came from only if it names itself as the target. For the process,
 * any of its threads' ids will do. */
static enum fsp_status queue_again(pid_t owner, size_t first)
{
    const pid_t self = fsp_kernel_tid();
    for (const struct pending *pending = list + first; pending < list + count; pending++) {
        if (pending->owner != owner)
            continue;
        const int number = pending->info.si_signo;
        const long info = (long)&pending->info;
        /* Only a timer can queue a standard signal that is pending already. */
        if (pending->info.si_code == SI_TIMER && number <= SIGSYS &&
            next_for(owner, UINT64_C(1) << (number - 1)))
            fsp_timers_signal_again(&pending->info);
        else if ((owner ? FSP_KERNEL(SYS_rt_tgsigqueueinfo, fsp_kernel_pid(), self, number, info)
                        : FSP_KERNEL(SYS_rt_sigqueueinfo, self, number, info)) != 0)
            return fsp_fail(FSP_FAILED, "cannot queue pending signal %d again; raise `ulimit -i`",
                            number);
    }
    return FSP_OK;
}

enum fsp_status fsp_pending_note(pid_t owner, uint64_t set)
{
    const size_t first = count;
    bool has_room = true;
    for (uint64_t next;
         set && (next = next_for(owner, set)) && (has_room = make_room()) && take(owner, next);)
        set &= ~keep_or_merge(first);
    FSP_TRY(queue_again(owner, first));
    return has_room ? FSP_OK : fsp_fail(FSP_FAILED, "out of memory for pending signals");
}

/* libc heeds the real-time signals that it keeps for itself only if this process sent them. */
enum fsp_status fsp_pending_restore(pid_t owner)
{
    for (struct pending *pending = list; pending < list + count; pending++) {
        siginfo_t *info = &pending->info;
        if (info->si_code == SI_TKILL && info->si_signo > SIGSYS && info->si_signo < SIGRTMIN)
            info->si_pid = fsp_kernel_pid();
    }
    return queue_again(owner, 0);
}
