/* Notes them in the process's own memory, from which it makes them again after a restart. */
#include "image/process/timers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/arch/processor.h"
#include "base/clock.h"
#include "base/os/io.h"
#include "base/os/pid.h"

struct timer {
    int id;
    clockid_t clock;
    struct sigevent event;
    struct itimerspec setting;
    int64_t noted_at;
};

static struct timer timers[FSP_MOST_TIMERS];
static size_t timer_count;

/* By the kernel's clock, not the program's. */
static int64_t time_on(const struct timer *timer)
{
    struct timespec now = {0};
    FSP_KERNEL(SYS_clock_gettime, timer->clock, (long)&now);
    return fsp_nanoseconds(now);
}

static struct itimerspec setting_of(const struct timer *timer)
{
    struct itimerspec setting = {0};
    FSP_KERNEL(SYS_timer_gettime, timer->id, (long)&setting);
    return setting;
}

/* A negative clock holds the complement of a process id, a bit for "thread", and two more. */
static enum fsp_status check_clock(struct timer *timer)
{
    const pid_t owner = ~(timer->clock >> 3);
    if (timer->clock >= 0)
        return FSP_OK;
    if (timer->clock & 4 || (owner != 0 && owner != fsp_kernel_pid()))
        return fsp_fail(FSP_UNSUPPORTED,
                        "cannot save timer %d: it runs on the CPU time of one thread or of another "
                        "process",
                        timer->id);
    timer->clock |= ~7;
    return FSP_OK;
}

/* "ID: 0", "signal: 14/00000000", "notify: signal/pid.123", "ClockID: 1" */
static enum fsp_status take_timer_line(void *context, char *line)
{
    (void)context;
    char *value = strchr(line, ' ');
    if (fsp_starts_with(line, "ID:")) {
        if (timer_count == FSP_COUNT_OF(timers))
            return fsp_fail(FSP_UNSUPPORTED, "cannot save more than %zu timers", timer_count);
        timers[timer_count++] = (struct timer){.id = (int)strtol(value, NULL, 10)};
    }
    struct timer *timer = &timers[timer_count - 1];
    if (fsp_starts_with(line, "signal:")) {
        timer->event.sigev_signo = (int)strtol(value, &value, 10);
        timer->event.sigev_value.sival_ptr = (void *)strtoull(value + 1, NULL, 16);
    } else if (fsp_starts_with(line, "notify:")) {
        timer->event.sigev_notify = strstr(value, "none") ? SIGEV_NONE : SIGEV_SIGNAL;
        if (strstr(value, "tid."))
            timer->event.sigev_notify = SIGEV_THREAD_ID;
        timer->event._sigev_un._tid = (pid_t)strtol(strchr(value, '.') + 1, NULL, 10);
    } else if (fsp_starts_with(line, "ClockID:")) {
        timer->clock = (clockid_t)strtol(value, NULL, 10);
        FSP_TRY(check_clock(timer));
        timer->noted_at = time_on(timer);
        timer->setting = setting_of(timer);
    }
    return FSP_OK;
}

enum fsp_status fsp_timers_note(void)
{
    timer_count = 0;
    return fsp_each_line("/proc/self/timers", take_timer_line, NULL);
}

/* The kernel numbers a process's timers in turn, so those in between are made and deleted. */
static enum fsp_status recreate(struct timer *timer, pid_t (*new_id)(pid_t id))
{
    struct sigevent *event = &timer->event;
    if (event->sigev_notify == SIGEV_THREAD_ID &&
        !(event->_sigev_un._tid = new_id(event->_sigev_un._tid)))
        event->sigev_notify = SIGEV_NONE;
    int id = -1;
    while (FSP_KERNEL(SYS_timer_create, timer->clock, (long)event, (long)&id) == 0 &&
           id < timer->id)
        FSP_KERNEL(SYS_timer_delete, id);
    if (id != timer->id || FSP_KERNEL(SYS_timer_settime, id, 0, (long)&timer->setting) != 0)
        return fsp_fail(FSP_FAILED, "cannot create the program's timer %d again", timer->id);
    return FSP_OK;
}

static struct timer *timer_after(int id)
{
    struct timer *next = NULL;
    for (struct timer *timer = timers; timer < timers + timer_count; timer++)
        if (timer->id > id && (!next || timer->id < next->id))
            next = timer;
    return next;
}

enum fsp_status fsp_timers_restore(pid_t (*new_id)(pid_t id))
{
    for (struct timer *timer = timer_after(-1); timer; timer = timer_after(timer->id))
        FSP_TRY(recreate(timer, new_id));
    return FSP_OK;
}

static bool repeats(const struct timer *timer)
{
    return fsp_nanoseconds(timer->setting.it_interval) != 0;
}

static bool has_expired(const struct timer *timer)
{
    const int64_t left = fsp_nanoseconds(timer->setting.it_value);
    return left && (repeats(timer) ? time_on(timer) - timer->noted_at >= left
                                   : !fsp_nanoseconds(setting_of(timer).it_value));
}

bool fsp_timers_add_expired(struct fsp_timer_set *set)
{
    bool has_grown = false;
    for (size_t i = 0; i < timer_count; i++)
        if (!set->has[i] && has_expired(&timers[i]))
            has_grown = set->has[i] = true;
    return has_grown;
}

static bool sends(const struct timer *timer, int number, pid_t owner)
{
    const struct sigevent *event = &timer->event;
    const pid_t target = event->sigev_notify == SIGEV_THREAD_ID ? event->_sigev_un._tid : 0;
    return event->sigev_notify != SIGEV_NONE && event->sigev_signo == number && target == owner;
}

bool fsp_timers_find_only_sender(siginfo_t *info, pid_t owner)
{
    const struct timer *sender = NULL;
    for (const struct timer *timer = timers; timer < timers + timer_count; timer++) {
        if (!sends(timer, info->si_signo, owner))
            continue;
        if (sender)
            return false;
        sender = timer;
    }
    if (!sender || !repeats(sender))
        return false;
    info->si_code = SI_TIMER;
    info->si_timerid = sender->id;
    info->si_value = sender->event.sigev_value;
    return true;
}

/* Nothing is sent for a timer that has been deleted or set anew since, as in Linux 6.13 and later.
 */
void fsp_timers_signal_again(const siginfo_t *info)
{
    const struct timer *timer = timer_after(info->si_timerid - 1);
    if (!timer || timer->id != info->si_timerid)
        return;
    struct itimerspec setting = setting_of(timer);
    const int64_t left = fsp_nanoseconds(setting.it_value);
    const int64_t period = fsp_nanoseconds(setting.it_interval);
    if (left > period || (period && !left))
        return;
    const int64_t next = time_on(timer) + left;
    const int64_t missed = (int64_t)info->si_overrun + 1;
    /* A deadline cannot lie before the clock's start. */
    const int64_t back = period ? FSP_MAX(FSP_MIN(missed, next / period), 1) * period : 0;
    setting.it_value = fsp_timespec(FSP_MAX(next - back, 1));
    FSP_KERNEL(SYS_timer_settime, timer->id, TIMER_ABSTIME, (long)&setting);
}
