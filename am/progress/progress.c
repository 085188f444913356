/* The progress thread shares a core with the program, so a packet must wake it if the program
 * computes, and must not if the program is polling. A waiter therefore ends the thread's watch on
 * the network, and starts it again when the wait is over. A program that polls steadily is spared
 * those two system calls: the thread takes naps, and starts to watch when it finds nobody polling.
 */
#include "am/progress/progress.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "am/huge_pages.h"
#include "am/stats/query.h"
#include "am/wire/flush.h"
#include "am/wire/link.h"
#include "base/clock.h"
#include "base/os/membarrier.h"

#define NAP_AFTER_ALARM (500 * FSP_MICROSECOND)
#define LONGEST_RETRY (10 * FSP_MILLISECOND)
#define RECENT_TRAFFIC (5 * FSP_MILLISECOND)
#define POLL_INTERVAL (3 * FSP_MICROSECOND) /* about ten times what an empty poll takes */

enum {
    POLLS_PER_THOROUGH = 64, /* idle ones: amid traffic, the look after each nap is enough */
    NAPS_AFTER_ALARM = 20,
    BATCH_DELAYS_PER_NAP = 4,
};

/* Acknowledgements wait for the next round, in case the program answers with a packet of its own.
 */
static bool serve(struct fsp_wire *wire, bool thorough)
{
    FSP_ASSERT(fsp_held.wire);
    const bool sent = fsp_wire_has_pending_work(wire) && fsp_links_progress(wire, true);
    bool heard = false;
    for (uint32_t i = 0; i < wire->conduit_count; i++)
        heard |= wire->conduits[i]->ops->poll(wire->conduits[i], thorough);
    if (heard && fsp_wire_has_pending_work(wire))
        fsp_links_progress(wire, false);
    return sent || heard;
}

static bool take_flag(atomic_bool *flag)
{
    return atomic_load_explicit(flag, memory_order_relaxed) && atomic_exchange(flag, false);
}

/* How long the progress thread may leave the network to the program, or 0. */
static int64_t nap_allowed(const struct fsp_wire *wire, int64_t now)
{
    return wire->progress.sleepers > 0 ? 0 : fsp_attendance_nap(&wire->progress.attendance, now);
}

/* The program's side */

static bool try_to_begin_poll(struct fsp_wire *wire)
{
    atomic_store_explicit(&wire->progress.polled, true, memory_order_relaxed);
    return atomic_load_explicit(&wire->contenders, memory_order_relaxed) == 0 &&
           fsp_wire_try_lock(wire);
}

static bool poll_shared_memory(struct fsp_wire *wire)
{
    const bool thorough = take_flag(&wire->progress.thorough_due);
    const bool worked = serve(wire, thorough);
    if (FSP_UNLIKELY(thorough))
        fsp_wire_hand_over(wire); /* this poll may have taken the alarm that was to wake it */
    else if (worked)
        fsp_wire_unlock(wire);
    else
        fsp_wire_unlock_quietly(wire);
    return worked;
}

/* An acknowledgement can wait no longer for a ride. */
static void hand_over(struct fsp_wire *wire)
{
    if (fsp_wire_has_pending_work(wire))
        fsp_links_progress(wire, true);
    fsp_wire_hand_over(wire);
}

static bool poll_network(struct fsp_wire *wire, struct fsp_duty *duty)
{
    struct fsp_progress *progress = &wire->progress;
    const int64_t began = fsp_now();
    fsp_wire_note_presence(wire, duty, began);
    atomic_store_explicit(&progress->last_poll, began, memory_order_relaxed);
    const int64_t nap = nap_allowed(wire, began);
    if (nap > 0 || duty)
        fsp_wire_end_watch(wire);
    if (duty)
        duty->is_sole = nap == 0;

    const bool worked = serve(wire, take_flag(&progress->thorough_due) ||
                                        ++progress->polls % POLLS_PER_THOROUGH == 0);
    if (worked) {
        progress->polls = 0;
        atomic_store_explicit(&progress->last_traffic, began, memory_order_relaxed);
        fsp_attendance_excuse(&progress->attendance, began, fsp_now());
    }
    if (progress->watching || (nap == 0 && !duty)) {
        hand_over(wire);
    } else {
        fsp_wire_unlock_quietly(wire);
        fsp_wire_rouse(wire, nap > 0 ? 2 * nap : FSP_LONGEST_DUTY);
    }
    return worked;
}

bool fsp_progress_poll_on_duty(struct fsp_wire *wire, struct fsp_duty *duty)
{
    if (fsp_progress_is_idle(wire) || !try_to_begin_poll(wire))
        return false;
    const bool worked = wire->networked ? poll_network(wire, duty) : poll_shared_memory(wire);
    if (worked)
        fsp_wire_wake_waiters(wire);
    return worked;
}

bool fsp_progress_poll(struct fsp_wire *wire)
{
    return fsp_progress_poll_on_duty(wire, NULL);
}

bool fsp_progress_wants_poll(const struct fsp_wire *wire)
{
    const struct fsp_progress *progress = &wire->progress;
    const int64_t traffic = atomic_load_explicit(&progress->last_traffic, memory_order_relaxed);
    if (traffic == 0)
        return false;
    const int64_t now = fsp_now();
    return now - traffic < RECENT_TRAFFIC &&
           now - atomic_load_explicit(&progress->last_poll, memory_order_relaxed) > POLL_INTERVAL;
}

void fsp_progress_leave_duty(struct fsp_wire *wire)
{
    fsp_wire_lock(wire);
    hand_over(wire);
    fsp_attendance_note_duty(&wire->progress.attendance, fsp_now());
}

/* The progress thread's side */

/* Returns how long the thread will sleep. Whoever opens a batch afterwards sees that, and rings. */
static int64_t announce_sleep(struct fsp_progress *progress, int64_t duration, bool batching)
{
    progress->sleeps_for = duration;
    if (duration > progress->batch_delay && (batching || progress->batches_opened))
        progress->sleeps_for = duration = progress->batch_delay;
    return duration;
}

static void sleep_for(struct fsp_wire *wire, int64_t duration)
{
    struct fsp_progress *progress = &wire->progress;
    struct pollfd *descriptors = progress->descriptors;
    const int64_t now = fsp_now();
    const int64_t until_look = fsp_huge_pages_attend(now) - now;
    const struct timespec timeout = fsp_timespec(FSP_MIN(duration, until_look));
    const nfds_t count = progress->shut_out ? FSP_WATCH_CONDUITS : FSP_WATCH_COUNT;
    const int ready = ppoll(descriptors, count, &timeout, NULL);
    progress->sleeps_for = 0;
    progress->shut_out = false;
    if (ready <= 0)
        return;
    if (descriptors[FSP_WATCH_LIFELINE].revents)
        wire->job.hung_up();
    if (descriptors[FSP_WATCH_QUERIES].revents)
        fsp_query_serve(&wire->job);
    eventfd_t rings;
    if (descriptors[FSP_WATCH_DOORBELL].revents)
        eventfd_read(progress->doorbell, &rings);
    else
        progress->naps_left = NAPS_AFTER_ALARM;
}

/* Shared memory raises an alarm only for urgent packets, so without them no nap is needed. */
static int64_t choose_nap(struct fsp_wire *wire, bool polled, int64_t now)
{
    struct fsp_progress *progress = &wire->progress;
    if (wire->networked)
        return nap_allowed(wire, now);
    if (!polled || progress->sleepers > 0 || progress->naps_left == 0)
        return 0;
    progress->naps_left--;
    return NAP_AFTER_ALARM;
}

/* A program that has just polled will probably wait again, and need not ring when it does. */
static int64_t begin_watch(struct fsp_wire *wire, bool polled)
{
    const int64_t timeout = fsp_wire_arm(wire);
    if (fsp_wire_has_pending_work(wire))
        wire->progress.retry_delay = FSP_MIN(2 * wire->progress.retry_delay, LONGEST_RETRY);
    return polled && wire->networked ? FSP_MIN(timeout, FSP_LONGEST_DUTY) : timeout;
}

static void take_turn(struct fsp_wire *wire)
{
    struct fsp_progress *progress = &wire->progress;
    const int64_t began = fsp_now();
    const bool batching = take_flag(&progress->batches_opened);
    if (batching && !fsp_contexts_try_flush())
        progress->batches_opened = true;
    const int64_t absence = fsp_attendance_absence(&progress->attendance, began);
    const bool just_polled = take_flag(&progress->polled);
    const bool polled = just_polled || absence < FSP_LONGEST_DUTY;
    /* The switch to this thread and the one back must not add up to an absence. */
    if (just_polled && absence <= 2 * FSP_LONGEST_PAUSE)
        fsp_attendance_note_duty(&progress->attendance, began);
    const int64_t nap = choose_nap(wire, polled, began);
    /* Each waking costs a steady sender its core, though it sends its own batches. */
    progress->batch_delay = FSP_MAX(FSP_SHORT_NAP, nap / BATCH_DELAYS_PER_NAP);
    if (!fsp_wire_try_lock(wire)) {
        const int64_t duration = announce_sleep(progress, nap > 0 ? nap : FSP_SHORT_NAP, batching);
        progress->thorough_due = progress->shut_out = true;
        sleep_for(wire, duration);
        return;
    }
    const bool answered = wire->networked && serve(wire, false); /* the likeliest source first */
    const bool worked = serve(wire, true) || answered;
    if (worked)
        progress->retry_delay = FSP_SHORT_NAP;
    if (worked && wire->networked)
        atomic_store_explicit(&progress->last_traffic, began, memory_order_relaxed);
    if (nap > 0)
        fsp_wire_end_watch(wire);
    const bool goes_on = nap == 0 && worked && fsp_wire_has_pending_work(wire);
    const int64_t duration =
        announce_sleep(progress, nap > 0 || goes_on ? nap : begin_watch(wire, polled), batching);
    fsp_attendance_excuse(&progress->attendance, began, fsp_now());
    fsp_wire_unlock_quietly(wire);
    if (worked)
        fsp_wire_wake_waiters(wire);
    if (!goes_on)
        sleep_for(wire, duration);
}

/* Since Linux 6.12, a thread that asks for a short slice preempts a computing one when it wakes. */
static void ask_for_a_short_slice(void)
{
    const struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {
        .size = sizeof attributes,
        .policy = SCHED_OTHER,
        .nice = getpriority(PRIO_PROCESS, 0),
        .runtime = 100 * FSP_MICROSECOND,
    };
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run(void *argument)
{
    struct fsp_wire *wire = argument;
    ask_for_a_short_slice();
    while (!wire->progress.stopping)
        take_turn(wire);
    fsp_huge_pages_stop();
    return NULL;
}

static void close_descriptors(const struct fsp_progress *progress)
{
    close(progress->doorbell);
    close(progress->conduits);
    fsp_query_close();
}

static enum fsp_status open_descriptors(struct fsp_wire *wire)
{
    struct fsp_progress *progress = &wire->progress;
    struct pollfd *descriptors = progress->descriptors;
    descriptors[FSP_WATCH_LIFELINE] = (struct pollfd){wire->job.lifeline, POLLRDHUP, 0};
    descriptors[FSP_WATCH_QUERIES] = (struct pollfd){fsp_query_open(), POLLIN, 0};
    progress->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    descriptors[FSP_WATCH_DOORBELL] = (struct pollfd){progress->doorbell, POLLIN, 0};
    progress->conduits = epoll_create1(EPOLL_CLOEXEC);
    descriptors[FSP_WATCH_CONDUITS] = (struct pollfd){progress->conduits, POLLIN, 0};
    bool opened = progress->doorbell >= 0 && progress->conduits >= 0;
    for (uint32_t i = 0; opened && i < wire->conduit_count; i++)
        opened = epoll_ctl(progress->conduits, EPOLL_CTL_ADD, wire->conduits[i]->fd,
                           &(struct epoll_event){0}) == 0;
    return opened ? FSP_OK : fsp_fail(FSP_FAILED, "cannot set up to wait for traffic: %m");
}

enum fsp_status fsp_progress_start(struct fsp_wire *wire)
{
    wire->biases_contexts = wire->networked && fsp_membarrier_register();
    wire->progress.sleeps_for = 0;
    wire->progress.stopping = false;
    wire->progress.watching = false;
    wire->progress.last_traffic = 0;
    wire->progress.attendance = (struct fsp_attendance){
        .longest_pause = wire->job.oversubscribed ? FSP_LONGEST_CROWDED_PAUSE : FSP_LONGEST_PAUSE};
    wire->progress.retry_delay = FSP_SHORT_NAP;

    enum fsp_status status = open_descriptors(wire);
    if (status == FSP_OK)
        status = fsp_thread_start(&wire->progress.thread, "fsp-progress", run, wire);
    if (status != FSP_OK)
        close_descriptors(&wire->progress);
    return status;
}

void fsp_progress_stop(struct fsp_wire *wire)
{
    wire->progress.stopping = true;
    eventfd_write(wire->progress.doorbell, 1);
    pthread_join(wire->progress.thread, NULL);
    close_descriptors(&wire->progress);
}
