/* The calls, beyond those in pids.c, that give or take the id of a process or a thread. */
#include "image/wrappers/ids.h"

#include <sys/syscall.h>

#include "base/compiler.h"
#include "base/os/compat.h"
#include "image/linking/real.h"
#include "image/process/clocks.h"
#include "image/process/virtual_ids.h"
#include "image/threads/thread_ids.h"

#define DEFINE_WITH_IDS(type, name, parameters, result) \
    type __wrap_##name parameters                       \
    {                                                   \
        FSP_HOLD_IDS;                                   \
        return result;                                  \
    }

/* For a call whose first argument is a thread or a process. */
#define DEFINE_ON_TASK(type, name, parameters, ...) \
    DEFINE_WITH_IDS(type, name, parameters, REAL(name)(fsp_task_id(task), ##__VA_ARGS__))

static id_t priority_target(__priority_which_t which, id_t who)
{
    return which == PRIO_USER ? who : (id_t)fsp_task_id((pid_t)who);
}

/* clang-format off */
DEFINE_WITH_IDS(pid_t, gettid, (void), fsp_thread_own_name())
DEFINE_WITH_IDS(pid_t, getpgrp, (void), fsp_process_name(REAL(getpgrp)()))
DEFINE_WITH_IDS(pid_t, getpgid, (pid_t process),
                fsp_process_name(REAL(getpgid)(fsp_process_id(process))))
DEFINE_WITH_IDS(pid_t, getsid, (pid_t process),
                fsp_process_name(REAL(getsid)(fsp_process_id(process))))
DEFINE_WITH_IDS(int, setpgid, (pid_t process, pid_t group),
                REAL(setpgid)(fsp_process_id(process), fsp_process_id(group)))
DEFINE_WITH_IDS(int, killpg, (pid_t group, int number), REAL(killpg)(fsp_process_id(group), number))
DEFINE_WITH_IDS(int, tgkill, (pid_t process, pid_t thread, int number),
                (int)REAL(syscall)(SYS_tgkill, fsp_process_id(process), fsp_task_id(thread),
                                   number))
DEFINE_WITH_IDS(int, getpriority, (__priority_which_t which, id_t who),
                REAL(getpriority)(which, priority_target(which, who)))
DEFINE_WITH_IDS(int, setpriority, (__priority_which_t which, id_t who, int value),
                REAL(setpriority)(which, priority_target(which, who), value))
DEFINE_WITH_IDS(int, clock_getres, (clockid_t clock, struct timespec *resolution),
                REAL(clock_getres)(fsp_clock_for_kernel(clock), resolution))

DEFINE_ON_TASK(int, sched_getaffinity, (pid_t task, size_t size, cpu_set_t *set), size, set)
DEFINE_ON_TASK(int, sched_setaffinity, (pid_t task, size_t size, const cpu_set_t *set), size, set)
DEFINE_ON_TASK(int, sched_getparam, (pid_t task, struct sched_param *values), values)
DEFINE_ON_TASK(int, sched_setparam, (pid_t task, const struct sched_param *values), values)
DEFINE_ON_TASK(int, sched_getscheduler, (pid_t task))
DEFINE_ON_TASK(int, sched_setscheduler, (pid_t task, int policy, const struct sched_param *values),
               policy, values)
DEFINE_ON_TASK(int, sched_rr_get_interval, (pid_t task, struct timespec *slice), slice)
DEFINE_ON_TASK(ssize_t, process_vm_readv,
               (pid_t task, const struct iovec *local, unsigned long local_count,
                const struct iovec *remote, unsigned long remote_count, unsigned long flags),
               local, local_count, remote, remote_count, flags)
DEFINE_ON_TASK(ssize_t, process_vm_writev,
               (pid_t task, const struct iovec *local, unsigned long local_count,
                const struct iovec *remote, unsigned long remote_count, unsigned long flags),
               local, local_count, remote, remote_count, flags)
/* clang-format on */

/* The clock holds the name, so that it outlasts the next restart. */
int __wrap_clock_getcpuclockid(pid_t process, clockid_t *clock)
{
    FSP_HOLD_IDS;
    const int error = REAL(clock_getcpuclockid)(fsp_process_id(process), clock);
    if (!error)
        *clock = fsp_cpu_clock_of(process, *clock);
    return error;
}

/* Which arguments are ids. Older versions of glibc have no function for many of these. */
static unsigned id_arguments(long number)
{
    switch (number) {
    case SYS_tgkill:
    case SYS_rt_tgsigqueueinfo:
        return 1 | 2;
    case SYS_perf_event_open:
        return 2;
    case SYS_kill:
    case SYS_tkill:
    case SYS_rt_sigqueueinfo:
    case SYS_sched_getaffinity:
    case SYS_sched_setaffinity:
    case SYS_sched_getattr:
    case SYS_sched_setattr:
    case SYS_migrate_pages:
    case SYS_move_pages:
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
    case SYS_pidfd_open:
        return 1;
    default:
        return 0;
    }
}

bool fsp_call_with_ids(long number, long arguments[6], long *result)
{
    switch (number) {
    case SYS_getpid:
        *result = __wrap_getpid();
        return true;
    case SYS_getppid:
        *result = __wrap_getppid();
        return true;
    case SYS_gettid:
        *result = __wrap_gettid();
        return true;
    case SYS_setrlimit:
        *result = __wrap_setrlimit((__rlimit_resource_t)arguments[0], (void *)arguments[1]);
        return true;
    case SYS_prlimit64:
        *result = __wrap_prlimit((pid_t)arguments[0], (__rlimit_resource_t)arguments[1],
                                 (void *)arguments[2], (void *)arguments[3]);
        return true;
    default:
        break;
    }
    const unsigned ids = id_arguments(number);
    if (!ids)
        return false;
    FSP_HOLD_IDS;
    for (unsigned i = 0; i < 2; i++)
        if (ids >> i & 1)
            arguments[i] = fsp_task_id((pid_t)arguments[i]);
    *result = REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                            arguments[4], arguments[5]);
    return true;
}
