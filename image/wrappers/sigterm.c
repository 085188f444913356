/* Every way in which a program asks for SIGTERM. Other signals pass straight on. */
#include "image/process/sigterm.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "image/linking/real.h"
#include "image/wrappers/expected_call.h"

int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    return number == SIGTERM ? fsp_sigterm_set_action(action, before)
                             : REAL(sigaction)(number, action, before);
}

static sighandler_t set_handler(sighandler_t handler, unsigned flags)
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    struct sigaction before;
    return fsp_sigterm_set_action(&action, &before) == 0 ? before.sa_handler : SIG_ERR;
}

sighandler_t __wrap_signal(int number, sighandler_t handler)
{
    return number == SIGTERM && handler != SIG_ERR ? set_handler(handler, SA_RESTART)
                                                   : REAL(signal)(number, handler);
}

/* What `signal` means in a program that is compiled as strict ISO C. */
sighandler_t __wrap___sysv_signal(int number, sighandler_t handler)
{
    return number == SIGTERM && handler != SIG_ERR ? set_handler(handler, SA_RESETHAND | SA_NODEFER)
                                                   : REAL(__sysv_signal)(number, handler);
}

int __wrap_signalfd(int fd, const sigset_t *mask, int flags)
{
    return fsp_sigterm_set_signalfd(fd, mask, flags);
}

int __wrap_sigwait(const sigset_t *set, int *number)
{
    fsp_sigterm_note_wait(set);
    int error;
    do
        error = REAL(sigwait)(set, number);
    while (!error && fsp_sigterm_intercept(*number));
    return error;
}

int __wrap_sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    fsp_sigterm_note_wait(set);
    FSP_EXPECT_CALL(SYS_rt_sigtimedwait, set, FSP_ANY_ARGUMENT, FSP_ANY_ARGUMENT);
    const int64_t began = fsp_now();
    int number = REAL(sigtimedwait)(set, info, timeout);
    while (fsp_sigterm_intercept(number)) {
        const bool timed = timeout && timeout->tv_sec < INT32_MAX;
        const int64_t span = timed ? timeout->tv_sec * FSP_SECOND + timeout->tv_nsec : 0;
        const int64_t left = span - (fsp_now() - began);
        const struct timespec rest = fsp_timespec(FSP_MAX(left, 0));
        number = REAL(sigtimedwait)(set, info, timed ? &rest : NULL);
    }
    return number;
}

int __wrap_sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return __wrap_sigtimedwait(set, info, NULL);
}
