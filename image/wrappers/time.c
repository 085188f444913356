/* Gives the kernel deadlines by its own clock. */
#include <errno.h>
#include <sys/syscall.h>

#include "base/arch/processor.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/os/io.h"
#include "image/linking/real.h"
#include "image/process/clocks.h"
#include "image/process/virtual_ids.h"
#include "image/threads/libc_insides.h"
#include "image/wrappers/expected_call.h"

int __wrap_pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                                const struct timespec *deadline)
{
    return REAL(pthread_clockjoin_np)(thread, result, clock,
                                      fsp_deadline_for_kernel(clock, deadline));
}

int __wrap_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *deadline)
{
    return REAL(pthread_cond_timedwait)(
        condition, mutex, fsp_deadline_for_kernel(fsp_condition_clock(condition), deadline));
}

/* Before glibc 2.30, it waits by the condition's own clock. A caller must expect to wake early. */
int __wrap_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  clockid_t clock, const struct timespec *deadline)
{
    deadline = fsp_deadline_for_kernel(clock, deadline);
    if (REAL(pthread_cond_clockwait))
        return REAL(pthread_cond_clockwait)(condition, mutex, clock, deadline);
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME)
        return EINVAL;
    const clockid_t own = fsp_condition_clock(condition);
    const struct timespec converted = fsp_deadline_on(own, clock, deadline);
    const int error =
        REAL(pthread_cond_timedwait)(condition, mutex, own == clock ? deadline : &converted);
    return error == ETIMEDOUT && !fsp_deadline_has_passed(clock, deadline) ? 0 : error;
}

int __wrap_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                   const struct timespec *deadline)
{
    return REAL(pthread_mutex_clocklock)(mutex, clock, fsp_deadline_for_kernel(clock, deadline));
}

int __wrap_pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                      const struct timespec *deadline)
{
    return REAL(pthread_rwlock_clockrdlock)(lock, clock, fsp_deadline_for_kernel(clock, deadline));
}

int __wrap_pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                      const struct timespec *deadline)
{
    return REAL(pthread_rwlock_clockwrlock)(lock, clock, fsp_deadline_for_kernel(clock, deadline));
}

int __wrap_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
    FSP_EXPECT_CALL(SYS_futex, semaphore, FSP_ANY_ARGUMENT, FSP_ANY_ARGUMENT);
    return REAL(sem_clockwait)(semaphore, clock, fsp_deadline_for_kernel(clock, deadline));
}

int __wrap_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    FSP_HOLD_IDS;
    struct sigevent translated;
    if (event && event->sigev_notify == SIGEV_THREAD_ID) {
        translated = *event;
        translated._sigev_un._tid = fsp_task_id(event->_sigev_un._tid);
        event = &translated;
    }
    const int result = REAL(timer_create)(fsp_clock_for_kernel(clock), event, timer);
    if (result != 0 && errno == EINVAL && event && event->sigev_notify == SIGEV_THREAD &&
        fsp_is_restarted_process()) {
        /* libc keeps the id of its thread for these where no wrapper can reach. */
        fsp_log("timer_create: a process that had SIGEV_THREAD timers before a restart cannot "
                "create more");
        errno = EINVAL;
    }
    return result;
}

static bool is_valid(struct timespec time)
{
    return time.tv_sec >= 0 && (uint64_t)time.tv_nsec < FSP_SECOND;
}

static bool needs_translating(int flags, const struct itimerspec *setting)
{
    return flags & TIMER_ABSTIME && fsp_clocks_are_shifted() && setting &&
           (setting->it_value.tv_sec || setting->it_value.tv_nsec) && is_valid(setting->it_value) &&
           is_valid(setting->it_interval);
}

struct timer_search {
    struct timespec mark;
    bool found;
    clockid_t clock;
};

static enum fsp_status find_timers_clock(void *context, char *line)
{
    struct timer_search *search = context;
    if (fsp_starts_with(line, "ID:")) {
        struct itimerspec setting = {0};
        FSP_KERNEL(SYS_timer_gettime, (long)fsp_number_field(line, "ID:", 10), (long)&setting);
        search->found = setting.it_interval.tv_sec == search->mark.tv_sec &&
                        setting.it_interval.tv_nsec == search->mark.tv_nsec;
    } else if (search->found && fsp_starts_with(line, "ClockID:")) {
        search->clock = (clockid_t)fsp_number_field(line, "ClockID:", 10);
    }
    return FSP_OK;
}

/* What a timer_t holds is glibc's secret, so the timer is first given an interval of decades by
 * which it can be found among the kernel's. */
int __wrap_timer_settime(timer_t timer, int flags, const struct itimerspec *setting,
                         struct itimerspec *before)
{
    if (!needs_translating(flags, setting))
        return REAL(timer_settime)(timer, flags, setting, before);
    const struct itimerspec wanted = *setting;
    struct timer_search search = {.mark = {INT32_MAX, FSP_KERNEL(SYS_gettid, 0)}};
    if (REAL(timer_settime)(timer, 0, &(struct itimerspec){search.mark, search.mark}, before) != 0)
        return -1;
    fsp_each_line("/proc/self/timers", find_timers_clock, &search);
    const struct itimerspec translated = {wanted.it_interval,
                                          fsp_time_for_kernel(search.clock, &wanted.it_value)};
    return REAL(timer_settime)(timer, flags, &translated, NULL);
}

int __wrap_timerfd_settime(int fd, int flags, const struct itimerspec *setting,
                           struct itimerspec *before)
{
    if (!needs_translating(flags, setting))
        return REAL(timerfd_settime)(fd, flags, setting, before);
    char text[512];
    fsp_read_text(text, sizeof text, FSP_PROC "fdinfo/%d", fd);
    const clockid_t clock = (clockid_t)fsp_number_field(text, "clockid:", 10);
    const struct itimerspec translated = {setting->it_interval,
                                          fsp_time_for_kernel(clock, &setting->it_value)};
    return REAL(timerfd_settime)(fd, flags, &translated, before);
}
