/* Makes an interrupted call again, for the time that it had left. Where it can, it uses a form of
 * the call that unblocks signals as it starts, so the program's own still end the wait. */
#include "image/threads/interrupted.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/arch/abi.h"
#include "base/clock.h"
#include "base/os/io.h"
#include "image/threads/first_argument.h"
#include "image/wrappers/expected_call.h"

enum {
    STOPPED_AGAIN = -512, /* no call returns this; a write's count is subtracted from it */
    DIGEST_BITS = 48,
    MASK_SIZE = 8,
    LOWEST_ADDRESS = 1 << 16,
};

static FSP_THREAD_LOCAL bool is_finishing_write;

/* Tells one call from the thread's next, which libc may make from the same address. */
static uint64_t digest_of(const long arguments[6], uintptr_t address)
{
    uint64_t digest = address;
    for (size_t i = 0; i < 6; i++)
        digest = (digest ^ digest >> 29 ^ (uint64_t)arguments[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return digest >> (64 - DIGEST_BITS);
}

/* The file reads "number arguments... stack address", or "running", or starts with -1. */
uint64_t fsp_interrupted_hint(int thread)
{
    if (FSP_RESULT_REPLACES_ARGUMENT)
        return fsp_first_argument_hint(thread);
    char text[256];
    fsp_read_text(text, sizeof text, "/proc/self/task/%d/syscall", thread);
    const char *address = strrchr(text, ' ');
    if (!address || text[0] == '-')
        return 0;
    char *rest;
    const uint64_t number = strtoull(text, &rest, 10);
    long arguments[6];
    for (size_t i = 0; i < FSP_COUNT_OF(arguments); i++)
        arguments[i] = (long)strtoull(rest, &rest, 16);
    return number << DIGEST_BITS | digest_of(arguments, strtoull(address, NULL, 16));
}

static long find_number(const long arguments[6], const ucontext_t *context, uint64_t hint)
{
    if (hint % (UINT64_C(1) << DIGEST_BITS) == digest_of(arguments, fsp_context_address(context)))
        return (long)(hint >> DIGEST_BITS);
    return fsp_expected_number(arguments);
}

static int64_t after(int64_t seconds, int64_t nanoseconds)
{
    return seconds > UINT32_MAX ? FSP_FOREVER : fsp_now() + seconds * FSP_SECOND + nanoseconds;
}

static int64_t after_timespec(long argument)
{
    const struct timespec *span = (const void *)argument;
    return span ? after(span->tv_sec, span->tv_nsec) : FSP_FOREVER;
}

static int64_t after_milliseconds(long argument)
{
    return (int)argument < 0 ? FSP_FOREVER : after(0, (int)argument * FSP_MILLISECOND);
}

static bool is_relative_sleep(const struct fsp_system_call *call)
{
    const clockid_t clock = (clockid_t)call->arguments[0];
    return !(call->arguments[1] & TIMER_ABSTIME) && clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID;
}

/* Returns -1 for a call that is left to fail. Where the kernel does not say how much time was left,
 * all of it is. */
static int64_t find_deadline(const struct fsp_system_call *call)
{
    const long *arguments = call->arguments;
    const struct timeval *span = (const void *)arguments[4];
    switch (call->number) {
    case SYS_nanosleep:
        return after_timespec(arguments[1] ?: arguments[0]);
    case SYS_clock_nanosleep:
        return is_relative_sleep(call) ? after_timespec(arguments[3] ?: arguments[2]) : FSP_FOREVER;
    case FSP_SYS_POLL:
        return after_milliseconds(arguments[2]);
    case FSP_SYS_EPOLL_WAIT:
    case SYS_epoll_pwait:
        return after_milliseconds(arguments[3]);
    case SYS_ppoll:
    case SYS_rt_sigtimedwait:
        return after_timespec(arguments[2]);
    case SYS_semtimedop:
        return after_timespec(arguments[3]);
    case SYS_pselect6:
        return after_timespec(arguments[4]);
    case FSP_SYS_SELECT:
        return span ? after(span->tv_sec, span->tv_usec * FSP_MICROSECOND) : FSP_FOREVER;
    case SYS_futex: /* a caller of the relative kind must expect to wake early */
        return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? FSP_FOREVER : -1;
    case FSP_SYS_PAUSE:
    case SYS_rt_sigsuspend:
    case SYS_semop:
    case SYS_msgrcv:
    case SYS_msgsnd:
        return FSP_FOREVER;
    default:
        return -1;
    }
}

/* libc may hide the number, and the thread may have had no hint to give. No other call has such
 * arguments and such a result on a pipe's writing end, which fills a page at a time. */
static bool looks_like_write(const struct fsp_system_call *call, long count, mode_t type,
                             long flags)
{
    const long length = call->arguments[2];
    return S_ISFIFO(type) && (flags & O_ACCMODE) == O_WRONLY &&
           call->arguments[1] >= LOWEST_ADDRESS && length > PIPE_BUF &&
           (count >= PIPE_BUF || count == length % PIPE_BUF);
}

/* Only a write that waits for a reader is cut short by a signal. */
static bool is_unfinished_write(struct fsp_system_call *call, long count)
{
    const long *arguments = call->arguments;
    const bool may_be_whole = call->number != SYS_writev && count >= arguments[2];
    const bool sends = call->number == SYS_sendto && !(arguments[3] & ~MSG_NOSIGNAL);
    if (may_be_whole ||
        !(call->number < 0 || call->number == SYS_write || call->number == SYS_writev || sends))
        return false;
    struct stat status;
    const long flags = FSP_KERNEL(SYS_fcntl, arguments[0], F_GETFL);
    if (flags < 0 || flags & O_NONBLOCK || FSP_KERNEL(SYS_fstat, arguments[0], (long)&status) != 0)
        return false;
    if (call->number < 0 && looks_like_write(call, count, status.st_mode, flags))
        call->number = SYS_write;
    return call->number >= 0 && !S_ISREG(status.st_mode);
}

/* For a call whose first argument is lost. Returns whether it can be made again without. */
static bool do_without_first_argument(struct fsp_system_call *call, ucontext_t *context)
{
    long *arguments = call->arguments;
    switch (call->number) {
    case SYS_clock_nanosleep:
        arguments[0] = CLOCK_MONOTONIC;
        return is_relative_sleep(call);
    case SYS_ppoll:
        return arguments[1] == 0;
    case SYS_pselect6:
        return !arguments[1] && !arguments[2] && !arguments[3];
    case SYS_futex: /* its caller must expect to wake for nothing */
        if ((arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
            fsp_context_set_result(context, 0);
        return false;
    default:
        return false;
    }
}

struct fsp_interrupted fsp_interrupted_note(ucontext_t *context, uint64_t hint)
{
    const struct fsp_interrupted nothing = {.call.number = -1};
    struct fsp_system_call call;
    long result;
    if (!fsp_context_ended_call(context, &call, &result) || (result != -EINTR && result <= 0))
        return nothing;
    if (fsp_context_is_in_resumed_call(context)) { /* so handlers nest only two deep */
        if (result == -EINTR || is_finishing_write)
            fsp_context_set_result(context, STOPPED_AGAIN - FSP_MAX(result, 0));
        return nothing;
    }
    if (FSP_RESULT_REPLACES_ARGUMENT &&
        !fsp_first_argument_recover(&call, fsp_context_address(context), hint) &&
        (result > 0 || !do_without_first_argument(&call, context)))
        return nothing;
    if (call.number < 0)
        call.number = find_number(call.arguments, context, hint);
    if (result > 0)
        return is_unfinished_write(&call, result) ? (struct fsp_interrupted){call, 0, result}
                                                  : nothing;
    const int64_t deadline = find_deadline(&call);
    return deadline < 0 ? nothing : (struct fsp_interrupted){call, deadline, 0};
}

#define RESUME(number, ...) \
    fsp_call_kernel_resumed(&(struct fsp_system_call){number, {__VA_ARGS__}})

/* For a call that takes no mask. A signal that came while the thread was stopped ends it first. */
static long resume_unblocked(const struct fsp_system_call *call, long mask)
{
    long result = RESUME(SYS_ppoll, 0, 0, (long)&(struct timespec){0}, mask, MASK_SIZE);
    if (result == 0) {
        uint64_t blocked;
        FSP_KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, mask, (long)&blocked, MASK_SIZE);
        result = fsp_call_kernel_resumed(call);
        FSP_KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&blocked, 0, MASK_SIZE);
    }
    return result;
}

static long resume(struct fsp_system_call call, struct timespec *left, long mask)
{
    long *arguments = call.arguments;
    const long *given_mask = (const long *)arguments[5];
    switch (call.number) {
    case SYS_clock_nanosleep:
        if (!is_relative_sleep(&call))
            break;
        __attribute__((fallthrough));
    case SYS_nanosleep:
    case FSP_SYS_PAUSE:
        return RESUME(SYS_ppoll, 0, 0, (long)left, mask, MASK_SIZE);
    case SYS_rt_sigsuspend:
        return RESUME(SYS_ppoll, 0, 0, 0, arguments[0], MASK_SIZE);
    case SYS_ppoll:
        mask = arguments[3] ?: mask;
        __attribute__((fallthrough));
    case FSP_SYS_POLL:
        return RESUME(SYS_ppoll, arguments[0], arguments[1], (long)left, mask, MASK_SIZE);
    case SYS_pselect6:
        mask = given_mask && *given_mask ? *given_mask : mask;
        __attribute__((fallthrough));
    case FSP_SYS_SELECT:
        return RESUME(SYS_pselect6, arguments[0], arguments[1], arguments[2], arguments[3],
                      (long)left, (long)(long[]){mask, MASK_SIZE});
    case SYS_epoll_pwait:
        mask = arguments[4] ?: mask;
        __attribute__((fallthrough));
    case FSP_SYS_EPOLL_WAIT:
        return RESUME(SYS_epoll_pwait, arguments[0], arguments[1], arguments[2],
                      left ? left->tv_sec * 1000 + (left->tv_nsec + 999999) / 1000000 : -1, mask,
                      MASK_SIZE);
    case SYS_rt_sigtimedwait:
        arguments[2] = (long)left;
        break;
    case SYS_semtimedop:
        arguments[3] = (long)left;
        break;
    }
    return resume_unblocked(&call, mask);
}

/* The bytes that come after the first `written`, as far as they are in one piece. */
static struct iovec rest_of(const struct fsp_system_call *call, size_t written)
{
    const struct iovec only = {(void *)call->arguments[1], (size_t)call->arguments[2]};
    const bool is_list = call->number == SYS_writev;
    const struct iovec *piece = is_list ? only.iov_base : &only;
    for (size_t left = is_list ? only.iov_len : 1; left > 0; left--, piece++) {
        if (written < piece->iov_len)
            return (struct iovec){(char *)piece->iov_base + written, piece->iov_len - written};
        written -= piece->iov_len;
    }
    return (struct iovec){0};
}

/* An error or one of the program's own signals ends it, with the count so far, as in the kernel. */
static long finish_write(const struct fsp_system_call *call, long written, long mask)
{
    for (struct iovec rest; (rest = rest_of(call, (size_t)written)).iov_len > 0;) {
        struct fsp_system_call next = *call;
        next.number = call->number == SYS_writev ? SYS_write : call->number;
        next.arguments[1] = (long)rest.iov_base;
        next.arguments[2] = (long)rest.iov_len;
        const long result = resume_unblocked(&next, mask);
        written += result <= STOPPED_AGAIN ? STOPPED_AGAIN - result : FSP_MAX(result, 0);
        if (result > STOPPED_AGAIN && result != (long)rest.iov_len)
            break;
    }
    return written;
}

static void report_time_left(const struct fsp_system_call *call, struct timespec left)
{
    const long *arguments = call->arguments;
    if (call->number == SYS_nanosleep && arguments[1])
        *(struct timespec *)arguments[1] = left;
    else if (call->number == SYS_clock_nanosleep && arguments[3])
        *(struct timespec *)arguments[3] = left;
    else if (call->number == SYS_pselect6)
        *(struct timespec *)arguments[4] = left;
    else if (call->number == FSP_SYS_SELECT)
        *(struct timeval *)arguments[4] = (struct timeval){left.tv_sec, left.tv_nsec / 1000};
}

static struct timespec time_until(int64_t deadline)
{
    const int64_t left = deadline - fsp_now();
    return fsp_timespec(FSP_MAX(left, 0));
}

static long finish_wait(const struct fsp_interrupted *interrupted, long mask)
{
    const bool timed = interrupted->deadline != FSP_FOREVER;
    long result;
    do {
        struct timespec left = time_until(interrupted->deadline);
        result = resume(interrupted->call, timed ? &left : NULL, mask);
    } while (result == STOPPED_AGAIN);
    if (timed)
        report_time_left(&interrupted->call, time_until(interrupted->deadline));
    return result;
}

void fsp_interrupted_finish(const struct fsp_interrupted *interrupted, ucontext_t *context)
{
    if (interrupted->call.number < 0)
        return;
    const long mask = (long)&context->uc_sigmask;
    const bool was_finishing_write = is_finishing_write;
    is_finishing_write = interrupted->written > 0;
    const long result = is_finishing_write
                            ? finish_write(&interrupted->call, interrupted->written, mask)
                            : finish_wait(interrupted, mask);
    is_finishing_write = was_finishing_write;
    fsp_context_set_result(context, result);
}
