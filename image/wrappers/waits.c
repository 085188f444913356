/* Calls that a handler would end early. Each says which system call it waits in, so that a
 * checkpoint can see it out, and a sleep has the kernel say how long it had left. */
#include <errno.h>
#include <sys/syscall.h>

#include "base/arch/abi.h"
#include "base/clock.h"
#include "base/os/compat.h"
#include "image/linking/real.h"
#include "image/process/clocks.h"
#include "image/wrappers/expected_call.h"

#define ANY FSP_ANY_ARGUMENT

#define DEFINE_WAIT(type, name, parameters, arguments, ...) \
    type __wrap_##name parameters                           \
    {                                                       \
        FSP_EXPECT_CALL(__VA_ARGS__);                       \
        return REAL(name) arguments;                        \
    }

/* clang-format off */
DEFINE_WAIT(int, ppoll,
            (struct pollfd *fds, nfds_t count, const struct timespec *span, const sigset_t *mask),
            (fds, count, span, mask), SYS_ppoll, fds, count, ANY)
DEFINE_WAIT(int, pselect,
            (int count, fd_set *in, fd_set *out, fd_set *urgent, const struct timespec *span,
             const sigset_t *mask),
            (count, in, out, urgent, span, mask), SYS_pselect6, count, in, out)
DEFINE_WAIT(int, select, (int count, fd_set *in, fd_set *out, fd_set *urgent, struct timeval *span),
            (count, in, out, urgent, span),
            fsp_libc_is_at_least("2.34") ? SYS_pselect6 : -1, count, in, out)
DEFINE_WAIT(int, epoll_wait, (int set, struct epoll_event *events, int room, int milliseconds),
            (set, events, room, milliseconds), FSP_SYS_EPOLL_WAIT, set, events, room)
DEFINE_WAIT(int, epoll_pwait,
            (int set, struct epoll_event *events, int room, int milliseconds, const sigset_t *mask),
            (set, events, room, milliseconds, mask), SYS_epoll_pwait, set, events, room)
DEFINE_WAIT(int, pause, (void), (), FSP_SYS_PAUSE, 0, 0, 0)
DEFINE_WAIT(int, sigsuspend, (const sigset_t *mask), (mask), SYS_rt_sigsuspend, mask, ANY, ANY)
DEFINE_WAIT(int, sem_timedwait, (sem_t *semaphore, const struct timespec *deadline),
            (semaphore, deadline), SYS_futex, semaphore, ANY, ANY)
DEFINE_WAIT(ssize_t, msgrcv, (int queue, void *message, size_t room, long type, int flags),
            (queue, message, room, type, flags), SYS_msgrcv, queue, message, room)
DEFINE_WAIT(int, msgsnd, (int queue, const void *message, size_t size, int flags),
            (queue, message, size, flags), SYS_msgsnd, queue, message, size)
DEFINE_WAIT(ssize_t, send, (int fd, const void *bytes, size_t size, int flags),
            (fd, bytes, size, flags), SYS_sendto, fd, bytes, size)
/* clang-format on */

int __wrap_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                           struct timespec *left)
{
    struct timespec own;
    if (flags & TIMER_ABSTIME)
        time = fsp_deadline_for_kernel(clock, time);
    FSP_EXPECT_CALL(SYS_clock_nanosleep, ANY, flags, time);
    return REAL(clock_nanosleep)(fsp_clock_for_kernel(clock), flags, time, left ?: &own);
}

int __wrap_nanosleep(const struct timespec *span, struct timespec *left)
{
    struct timespec own;
    FSP_EXPECT_CALL(SYS_clock_nanosleep, CLOCK_REALTIME, 0, span);
    return REAL(nanosleep)(span, left ?: &own);
}

int __wrap_thrd_sleep(const struct timespec *span, struct timespec *left)
{
    const int error = __wrap_clock_nanosleep(CLOCK_REALTIME, 0, span, left);
    return error == 0 ? 0 : error == EINTR ? -1 : -2;
}

int __wrap_usleep(useconds_t microseconds)
{
    struct timespec span = fsp_timespec(microseconds * FSP_MICROSECOND);
    return __wrap_nanosleep(&span, &span);
}

unsigned __wrap_sleep(unsigned seconds)
{
    struct timespec span = {.tv_sec = seconds};
    return __wrap_nanosleep(&span, &span) == 0 ? 0 : (unsigned)span.tv_sec;
}

int __wrap_poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
    if (milliseconds == 0)
        return REAL(poll)(fds, count, 0);
    const struct timespec span = fsp_timespec(milliseconds * FSP_MILLISECOND);
    return __wrap_ppoll(fds, count, milliseconds < 0 ? NULL : &span, NULL);
}

/* libc is left to report an overflow. */
int __wrap___poll_chk(struct pollfd *fds, nfds_t count, int milliseconds, size_t room)
{
    return room / sizeof *fds < count ? REAL(__poll_chk)(fds, count, milliseconds, room)
                                      : __wrap_poll(fds, count, milliseconds);
}

int __wrap___ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *span,
                       const sigset_t *mask, size_t room)
{
    return room / sizeof *fds < count ? REAL(__ppoll_chk)(fds, count, span, mask, room)
                                      : __wrap_ppoll(fds, count, span, mask);
}
