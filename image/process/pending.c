/* The list lies in the process's own memory, and so goes into the image. */
#include "image/process/pending.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/arch/processor.h"
#include "base/os/io.h"
#include "base/os/pid.h"
#include "image/threads/thread_ids.h"

struct pending {
    pid_t owner;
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

/* The kernel gives a thread its own signals before the process's. */
static uint64_t next_for(pid_t owner, uint64_t set)
{
    static char status[FSP_STATUS_SIZE]; /* the thread's stack may be small */
    fsp_read_text(status, sizeof status, FSP_PROC "status");
    const uint64_t own = fsp_number_field(status, "SigPnd:", 16);
    return set & (owner ? own : fsp_number_field(status, "ShdPnd:", 16));
}

static bool take(pid_t owner, uint64_t set)
{
    list[count].owner = owner;
    return FSP_KERNEL(SYS_rt_sigtimedwait, (long)&set, (long)&list[count].info,
                      (long)&(struct timespec){0}, sizeof set) > 0;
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
        if ((owner ? FSP_KERNEL(SYS_rt_tgsigqueueinfo, fsp_kernel_pid(), self, number, info)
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
        count++;
    FSP_TRY(queue_again(owner, first));
    return has_room ? FSP_OK : fsp_fail(FSP_FAILED, "out of memory for pending signals");
}

enum fsp_status fsp_pending_restore(pid_t owner)
{
    return queue_again(owner, 0);
}
