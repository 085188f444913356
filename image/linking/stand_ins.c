/* Each does what glibc's function would, through system calls and older functions. */
#include "image/linking/stand_ins.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/os/compat.h"

static int64_t kernel_time(clockid_t clock)
{
    struct timespec now = {0};
    syscall(SYS_clock_gettime, clock, &now);
    return now.tv_sec * FSP_SECOND + now.tv_nsec;
}

bool fsp_deadline_has_passed(clockid_t clock, const struct timespec *deadline)
{
    const struct timespec now = fsp_timespec(kernel_time(clock));
    return now.tv_sec != deadline->tv_sec ? now.tv_sec > deadline->tv_sec
                                          : now.tv_nsec >= deadline->tv_nsec;
}

struct timespec fsp_deadline_on(clockid_t to, clockid_t from, const struct timespec *deadline)
{
    if (to == from || (uint64_t)deadline->tv_sec > UINT32_MAX ||
        (uint64_t)deadline->tv_nsec >= FSP_SECOND)
        return *deadline; /* for ever, long past, or an error for libc to report */
    const int64_t left = deadline->tv_sec * FSP_SECOND + deadline->tv_nsec - kernel_time(from);
    return fsp_timespec(kernel_time(to) + FSP_MAX(left, 0));
}

/* The older function waits by the real-time clock, which may be set forward meanwhile. */
#define DEFINE_CLOCK_WAIT(name, older_call, ...)                                        \
    static int own_##name(__VA_ARGS__, clockid_t clock, const struct timespec *time)    \
    {                                                                                   \
        if (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME)                        \
            return EINVAL;                                                              \
        for (;;) {                                                                      \
            const struct timespec until = fsp_deadline_on(CLOCK_REALTIME, clock, time); \
            const int error = older_call;                                               \
            if (error != ETIMEDOUT || fsp_deadline_has_passed(clock, time))             \
                return error;                                                           \
        }                                                                               \
    }

DEFINE_CLOCK_WAIT(timed_join, pthread_timedjoin_np(thread, result, &until), pthread_t thread,
                  void **result)
DEFINE_CLOCK_WAIT(pthread_mutex_clocklock, pthread_mutex_timedlock(mutex, &until),
                  pthread_mutex_t *mutex)
DEFINE_CLOCK_WAIT(pthread_rwlock_clockrdlock, pthread_rwlock_timedrdlock(lock, &until),
                  pthread_rwlock_t *lock)
DEFINE_CLOCK_WAIT(pthread_rwlock_clockwrlock, pthread_rwlock_timedwrlock(lock, &until),
                  pthread_rwlock_t *lock)
DEFINE_CLOCK_WAIT(semaphore_wait, sem_timedwait(semaphore, &until) ? errno : 0, sem_t *semaphore)

static int own_pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                                    const struct timespec *time)
{
    return time ? own_timed_join(thread, result, clock, time) : pthread_join(thread, result);
}

static int own_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    const int error = own_semaphore_wait(semaphore, clock, time);
    errno = error ?: errno;
    return error ? -1 : 0;
}

/* On these processors, libc's struct stat is the kernel's in every version. */
static int own_fstatat(int folder, const char *path, struct stat *status, int flags)
{
    return (int)syscall(SYS_newfstatat, folder, path, status, flags);
}

static int own_stat(const char *path, struct stat *status)
{
    return own_fstatat(AT_FDCWD, path, status, 0);
}

static int own_lstat(const char *path, struct stat *status)
{
    return own_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

static int own_mknodat(int folder, const char *path, mode_t mode, dev_t device)
{
    if (device <= UINT32_MAX)
        return (int)syscall(SYS_mknodat, folder, path, mode, device);
    errno = EINVAL;
    return -1;
}

static int own_mknod(const char *path, mode_t mode, dev_t device)
{
    return own_mknodat(AT_FDCWD, path, mode, device);
}

/* Since 2.33, glibc hides these five from dlsym. */
#define DEFINE_VERSIONED(name, call, ...)           \
    static int own_##name(int version, __VA_ARGS__) \
    {                                               \
        (void)version;                              \
        return call;                                \
    }

DEFINE_VERSIONED(xstat, own_stat(path, status), const char *path, struct stat *status)
DEFINE_VERSIONED(lxstat, own_lstat(path, status), const char *path, struct stat *status)
DEFINE_VERSIONED(fxstatat, own_fstatat(folder, path, status, flags), int folder, const char *path,
                 struct stat *status, int flags)
DEFINE_VERSIONED(xmknod, own_mknod(path, mode, *device), const char *path, mode_t mode,
                 const dev_t *device)
DEFINE_VERSIONED(xmknodat, own_mknodat(folder, path, mode, *device), int folder, const char *path,
                 mode_t mode, const dev_t *device)

static int own_close_range(unsigned first, unsigned last, int flags)
{
    return (int)syscall(SYS_close_range, first, last, flags);
}

/* Only libc could tell the child its new thread id. */
static pid_t own_bare_fork(void)
{
    errno = ENOSYS;
    return -1;
}

void *fsp_stand_in_for(const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } stand_ins[] = {
        {"_Fork", own_bare_fork},
        {"__fxstatat", own_fxstatat},
        {"__lxstat", own_lxstat},
        {"__xmknod", own_xmknod},
        {"__xmknodat", own_xmknodat},
        {"__xstat", own_xstat},
        {"close_range", own_close_range},
        {"closefrom", fsp_close_from},
        {"fstatat", own_fstatat},
        {"fstatat64", own_fstatat},
        {"lstat", own_lstat},
        {"lstat64", own_lstat},
        {"mknod", own_mknod},
        {"mknodat", own_mknodat},
        {"pthread_clockjoin_np", own_pthread_clockjoin_np},
        {"pthread_mutex_clocklock", own_pthread_mutex_clocklock},
        {"pthread_rwlock_clockrdlock", own_pthread_rwlock_clockrdlock},
        {"pthread_rwlock_clockwrlock", own_pthread_rwlock_clockwrlock},
        {"sem_clockwait", own_sem_clockwait},
        {"stat", own_stat},
        {"stat64", own_stat},
    };
    for (size_t i = 0; i < FSP_COUNT_OF(stand_ins); i++)
        if (strcmp(name, stand_ins[i].name) == 0)
            return stand_ins[i].function;
    return NULL;
}
