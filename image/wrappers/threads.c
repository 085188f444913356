/* Until a restart these only pass the call on. After one, they give the kernel a thread's real id.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/arch/processor.h"
#include "base/os/io.h"
#include "base/os/pid.h"
#include "image/linking/real.h"
#include "image/threads/thread_ids.h"

enum {
    CANCEL_SIGNAL = 32,
    NAME_SIZE = 16,
};

struct start {
    void *(*body)(void *);
    void *argument;
};

static void *start_with_unused_name(void *allocated)
{
    fsp_thread_take_unused_name();
    const struct start start = *(struct start *)allocated;
    free(allocated);
    return start.body(start.argument);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument)
{
    if (!fsp_runs_restored_code())
        return REAL(pthread_create)(thread, attributes, body, argument);
    struct start *start = malloc(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (struct start){body, argument};
    const int error = REAL(pthread_create)(thread, attributes, start_with_unused_name, start);
    if (error)
        free(start);
    return error;
}

static int error_of(long result)
{
    return result < 0 ? (int)-result : 0;
}

/* As for libc, a thread that is just exiting takes any signal. */
static int send_signal(pid_t id, int number)
{
    const int error = error_of(FSP_KERNEL(SYS_tgkill, fsp_kernel_pid(), id, number));
    return error == ESRCH ? 0 : error;
}

static bool is_libcs_own(int number)
{
    return number >= CANCEL_SIGNAL && number < SIGRTMIN;
}

int __wrap_pthread_kill(pthread_t thread, int number)
{
    FSP_HOLD_IDS;
    const pid_t id = fsp_thread_changed_id(thread);
    return id && !is_libcs_own(number) ? send_signal(id, number)
                                       : REAL(pthread_kill)(thread, number);
}

/* In a static program, libc's own would call the wrapper of getpid. */
int __wrap_pthread_sigqueue(pthread_t thread, int number, const union sigval value)
{
    FSP_HOLD_IDS;
    const pid_t id =
        fsp_runs_restored_code() ? fsp_thread_changed_id(thread) ?: *fsp_thread_name(thread) : 0;
    if (!id || is_libcs_own(number))
        return REAL(pthread_sigqueue)(thread, number, value);
    siginfo_t info = {.si_signo = number, .si_code = SI_QUEUE};
    info.si_pid = getpid();
    info.si_uid = getuid();
    info.si_value = value;
    return error_of(FSP_KERNEL(SYS_rt_tgsigqueueinfo, fsp_kernel_pid(), id, number, (long)&info));
}

/* For what only libc can do. A thread that locks a recursive mutex meanwhile would record the wrong
 * owner, so this is the last resort. */
static pid_t rename_thread(pthread_t thread, pid_t from, pid_t to)
{
    __atomic_compare_exchange_n(fsp_thread_name(thread), &from, to, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    return from;
}

/* libc marks the thread, and then signals it by name if it is in a cancellation point. */
int __wrap_pthread_cancel(pthread_t thread)
{
    FSP_HOLD_IDS;
    const pid_t id = fsp_thread_changed_id(thread);
    if (!id || pthread_equal(thread, pthread_self()))
        return REAL(pthread_cancel)(thread);
    const pid_t name = *fsp_thread_name(thread);
    const bool names_another = FSP_KERNEL(SYS_tgkill, fsp_kernel_pid(), name, 0) == 0;
    if (names_another)
        rename_thread(thread, name, id);
    const int error = REAL(pthread_cancel)(thread);
    if (names_another)
        rename_thread(thread, id, name);
    return error == ESRCH ? send_signal(id, CANCEL_SIGNAL) : error;
}

int __wrap_pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    FSP_HOLD_IDS;
    const pid_t id = fsp_thread_changed_id(thread);
    if (!id)
        return REAL(pthread_getattr_np)(thread, attributes);
    const pid_t name = rename_thread(thread, *fsp_thread_name(thread), id);
    const int error = REAL(pthread_getattr_np)(thread, attributes);
    rename_thread(thread, id, name);
    return error;
}

int __wrap_pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *set)
{
    FSP_HOLD_IDS;
    const pid_t id = fsp_thread_changed_id(thread);
    if (!id)
        return REAL(pthread_getaffinity_np)(thread, size, set);
    return REAL(sched_getaffinity)(id, size, set) == 0 ? 0 : errno;
}

int __wrap_pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *set)
{
    FSP_HOLD_IDS;
    const pid_t id = fsp_thread_changed_id(thread);
    if (!id)
        return REAL(pthread_setaffinity_np)(thread, size, set);
    return REAL(sched_setaffinity)(id, size, set) == 0 ? 0 : errno;
}

int __wrap_pthread_getschedparam(pthread_t thread, int *policy, struct sched_param *parameters)
{
    FSP_HOLD_IDS;
    const pid_t id = fsp_thread_changed_id(thread);
    if (!id)
        return REAL(pthread_getschedparam)(thread, policy, parameters);
    return (*policy = REAL(sched_getscheduler)(id)) >= 0 &&
                   REAL(sched_getparam)(id, parameters) == 0
               ? 0
               : errno;
}

int __wrap_pthread_setschedparam(pthread_t thread, int policy, const struct sched_param *parameters)
{
    FSP_HOLD_IDS;
    const pid_t id = fsp_thread_changed_id(thread);
    if (!id)
        return REAL(pthread_setschedparam)(thread, policy, parameters);
    return REAL(sched_setscheduler)(id, policy, parameters) == 0 ? 0 : errno;
}

/* libc's clock holds the thread's name, which is translated when the clock is read. This one is
 * here because an exported name stays for good. */
int __wrap_pthread_getcpuclockid(pthread_t thread, clockid_t *clock)
{
    return REAL(pthread_getcpuclockid)(thread, clock);
}

int __wrap_pthread_getname_np(pthread_t thread, char *name, size_t size)
{
    FSP_HOLD_IDS;
    const pid_t id = fsp_thread_changed_id(thread);
    if (!id || size < NAME_SIZE)
        return REAL(pthread_getname_np)(thread, name, size);
    if (!fsp_read_text(name, NAME_SIZE, "/proc/self/task/%d/comm", id))
        return errno;
    name[strcspn(name, "\n")] = '\0';
    return 0;
}

int __wrap_pthread_setname_np(pthread_t thread, const char *name)
{
    FSP_HOLD_IDS;
    const pid_t id = fsp_thread_changed_id(thread);
    if (!id || strlen(name) >= NAME_SIZE)
        return REAL(pthread_setname_np)(thread, name);
    char path[48];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", id);
    const int fd = fsp_open_unnoted(path, O_WRONLY);
    if (fd < 0)
        return errno;
    const int error = write(fd, name, strlen(name) + 1) < 0 ? errno : 0;
    close(fd);
    return error;
}

int __wrap_pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    const int error = REAL(pthread_mutex_init)(mutex, attributes);
    if (!error)
        fsp_mutex_adopt(mutex);
    return error;
}

int __wrap_pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    const int kind = mutex->__data.__kind;
    const int error = REAL(pthread_mutex_destroy)(mutex);
    if (!error)
        fsp_mutex_forget(kind);
    return error;
}
