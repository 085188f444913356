/* A process's own id, its parent's, and signals to them. */
#include <sys/syscall.h>

#include "base/log.h"
#include "image/linking/real.h"
#include "image/process/virtual_ids.h"

pid_t __wrap_getpid(void)
{
    FSP_HOLD_IDS;
    return fsp_process_name(REAL(getpid)());
}

pid_t __wrap_getppid(void)
{
    FSP_HOLD_IDS;
    return fsp_process_name(REAL(getppid)());
}

static pid_t signal_target(pid_t name, int number)
{
    if (number != 0 && fsp_name_is_ambiguous(name))
        fsp_fatal("cannot send signal %d to process %d: that is both this process's id from before "
                  "the restart and a child's",
                  number, name);
    return fsp_process_id(name);
}

static int send_under_own_name(pid_t id, int number, int code, union sigval value)
{
    siginfo_t info = {.si_signo = number, .si_code = code};
    info.si_pid = __wrap_getpid();
    info.si_uid = getuid();
    info.si_value = value;
    return (int)REAL(syscall)(SYS_rt_sigqueueinfo, id, number, &info);
}

/* In a static program libc's own call of getpid is wrapped too, where it says that asynchronous I/O
 * is done. configure has this stand in for the function that takes the result. */
int __wrap___aio_sigqueue(int number, union sigval value, pid_t name);
int __wrap___aio_sigqueue(int number, union sigval value, pid_t name)
{
    FSP_HOLD_IDS;
    return send_under_own_name(fsp_process_id(name), number, SI_ASYNCIO, value);
}

/* A handler may compare the sender with getpid. Only the main thread may say who a kill is from. */
int __wrap_kill(pid_t process, int number)
{
    FSP_HOLD_IDS;
    const pid_t id = signal_target(process, number);
    if (id != process && number > 0 && number < SIGRTMIN && id == REAL(syscall)(SYS_gettid))
        return send_under_own_name(id, number, SI_USER, (union sigval){0});
    return REAL(kill)(id, number);
}

int __wrap_sigqueue(pid_t process, int number, const union sigval value)
{
    FSP_HOLD_IDS;
    return send_under_own_name(signal_target(process, number), number, SI_QUEUE, value);
}
