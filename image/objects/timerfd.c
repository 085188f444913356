/* A timerfd keeps its unread expirations and its interval. One that was set for a time on a clock
 * keeps that time, and any other the time that it had left. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/arch/processor.h"
#include "base/clock.h"
#include "base/os/io.h"
#include "image/objects/objects.h"
#include "image/process/clocks.h"
#include "image/save/notes.h"

/* From linux/timerfd.h, which cannot be included beside libc's headers. */
#define SET_TICKS _IOW('T', 0, uint64_t)

/* How closely a look must fix a deadline. */
#define TOLERANCE (20 * FSP_MICROSECOND)

/* How long the interrupt of a timer that is due is given to come. */
#define GRACE (20 * FSP_MILLISECOND)

enum {
    MOST_ATTEMPTS = 16
};

struct timer {
    int fd;
    clockid_t clock;
    int flags; /* of timerfd_settime */
    uint64_t ticks;
    int64_t left; /* zero if it is not armed */
    int64_t interval;
    int64_t noted_at;
    int64_t lateness; /* the most by which noted_at + left is after the next uncounted expiration */
};

/* As the program sees it. An alarm clock reads as the one that it is based on. */
static clockid_t base_of(clockid_t clock)
{
    if (clock == CLOCK_BOOTTIME_ALARM)
        return CLOCK_BOOTTIME;
    return clock == CLOCK_REALTIME_ALARM ? CLOCK_REALTIME : clock;
}

static int64_t now_on(clockid_t clock)
{
    return fsp_read_clock(base_of(clock));
}

/* The kernel counts a repeating timer's expirations only when it is asked for the time left. It
 * shows the count by another call, and the timer may expire in between. */
static bool look_at(struct timer *timer)
{
    struct itimerspec setting;
    char text[512];
    const int64_t before = now_on(timer->clock);
    const int result = timerfd_gettime(timer->fd, &setting);
    timer->noted_at = now_on(timer->clock);
    if (result != 0 || !fsp_read_text(text, sizeof text, FSP_PROC "fdinfo/%d", timer->fd))
        return false;
    timer->ticks = fsp_number_field(text, "ticks:", 10);
    timer->left = fsp_nanoseconds(setting.it_value);
    timer->interval = fsp_nanoseconds(setting.it_interval);
    timer->lateness = timer->noted_at - before;
    /* If it is due by now, the count may hold that expiration, which must not come twice. */
    if (timer->ticks && fsp_starts_with(fsp_field(text, "it_value:"), "(0, 0)")) {
        timer->left = timer->interval ? FSP_MIN(timer->left + timer->interval, FSP_LONGEST) : 0;
        timer->lateness += timer->interval;
    }
    return true;
}

/* From its deadline until its interrupt, an armed timer reads so too. */
static bool seems_disarmed(const struct timer *timer)
{
    return !timer->left && !timer->ticks;
}

static enum fsp_status cannot_examine(int fd)
{
    return fsp_fail(FSP_FAILED, "cannot examine descriptor %d: %m", fd);
}

/* Keeps the closest of several looks, since this thread may lose its processor during any. */
static enum fsp_status measure(struct timer *timer)
{
    if (seems_disarmed(timer))
        timer->lateness = FSP_FOREVER;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && timer->lateness > TOLERANCE; attempt++) {
        struct timer seen = *timer;
        if (!look_at(&seen))
            return cannot_examine(timer->fd);
        if (seems_disarmed(&seen) == seems_disarmed(timer) ? seen.lateness < timer->lateness
                                                           : seems_disarmed(timer))
            *timer = seen;
    }
    return FSP_OK;
}

static enum fsp_status note(int fd)
{
    char text[512];
    if (!fsp_read_text(text, sizeof text, FSP_PROC "fdinfo/%d", fd))
        return cannot_examine(fd);
    struct timer timer = {
        .fd = fd,
        .clock = (clockid_t)fsp_number_field(text, "clockid:", 10),
        .flags = (int)fsp_number_field(text, "settime flags:", 8),
    };
    FSP_TRY(measure(&timer));
    return fsp_note_copy(FSP_NOTE_TIMER, &timer, sizeof timer);
}

enum fsp_status fsp_timerfd_settle_notes(void)
{
    struct timespec grace = fsp_timespec(GRACE);
    bool has_waited = false;
    FSP_EACH_NOTE(struct timer, timer, FSP_NOTE_TIMER) {
        if (timer->lateness <= TOLERANCE && !seems_disarmed(timer))
            continue;
        while (!has_waited)
            has_waited = FSP_KERNEL(SYS_nanosleep, (long)&grace, (long)&grace) != -EINTR;
        FSP_TRY(measure(timer));
    }
    return FSP_OK;
}

static bool arm(int fd, const struct timer *timer, int64_t now, int64_t deadline)
{
    struct itimerspec setting = {.it_interval = fsp_timespec(timer->interval)};
    const struct timespec time = fsp_timespec(deadline);
    if (deadline)
        setting.it_value = timer->flags & TFD_TIMER_ABSTIME
                               ? fsp_time_for_kernel(base_of(timer->clock), &time)
                               : fsp_timespec(deadline - now);
    errno = (int)-FSP_KERNEL(SYS_timerfd_settime, fd, timer->flags, (long)&setting);
    return errno == 0;
}

/* Setting the count would overwrite an expiration that came just before, so then it starts over. */
static bool set(int fd, const struct timer *timer)
{
    int64_t now = now_on(timer->clock);
    int64_t deadline = 0;
    if (timer->left)
        deadline = timer->left + (timer->flags & TFD_TIMER_ABSTIME ? timer->noted_at : now);
    uint64_t ticks = timer->ticks;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (deadline && deadline <= now) {
            const int64_t missed = timer->interval ? (now - deadline) / timer->interval + 1 : 1;
            ticks += (uint64_t)missed;
            deadline = timer->interval ? deadline + missed * timer->interval : 0;
        }
        if (!arm(fd, timer, now, deadline) || (ticks && ioctl(fd, SET_TICKS, &ticks) != 0))
            return false;
        now = now_on(timer->clock);
        if (!ticks || !deadline || now < deadline)
            break;
    }
    return true;
}

static enum fsp_status restore(void)
{
    FSP_EACH_NOTE(const struct timer, timer, FSP_NOTE_TIMER) {
        const int fd = timerfd_create(timer->clock, TFD_CLOEXEC);
        FSP_TRY(fsp_object_install(fd >= 0 && set(fd, timer) ? fd : -1, timer->fd, "timerfd"));
    }
    return FSP_OK;
}

const struct fsp_object_type fsp_timerfd_type = {.note = note, .restore = restore};
