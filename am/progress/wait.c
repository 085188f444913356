/* Polling, and the back-off of a wait. */
#include "am/wait.h"

#include <sched.h>

#include "am/messages/client_handlers.h"
#include "am/progress/progress.h"
#include "am/stats/query.h"
#include "am/wire/flush.h"
#include "am/wire/send_queue.h"
#include "base/clock.h"

#define SPINNING_TIME (100 * FSP_MICROSECOND)
#define YIELDING_TIME (4 * FSP_MILLISECOND)
#define LONGEST_SLEEP (40 * FSP_MILLISECOND)

enum {
    SPINS_PER_CLOCK_READ = 32,
    WAIT_PER_SLEEP = 16, /* so a sleep adds at most a sixteenth to a wait */
    WATCHED_WORDS = 16,
    REPEATS_OF_A_SPIN = 16,
};

atomic_bool fsp_spinning_hurts;
atomic_bool *fsp_sleep_notice;

static FSP_THREAD_LOCAL struct {
    uint32_t repeats;
    uint32_t last_seen[WATCHED_WORDS]; /* digests of a word's address and value */
} watch;

FSP_INLINE void send_own_batches(void)
{
    if (FSP_UNLIKELY(fsp_batched.context))
        fsp_contexts_flush_own();
}

/* Sets `*crowded` to whether other ranks need this core. A thread that yields to them may be away
 * for long, and so takes no duty. */
FSP_INLINE bool poll_once(struct fsp_wire *wire, struct fsp_duty *duty, bool *crowded)
{
    FSP_ASSERT(!fsp_gate_is_inside() && fsp_holds_no_lock());
    fsp_gate_enter();
    send_own_batches();
    *crowded = wire->job.oversubscribed;
    const bool worked = fsp_progress_poll_on_duty(wire, *crowded ? NULL : duty);
    fsp_gate_leave();
    if (!fsp_client_run_handlers())
        return worked;
    fsp_gate_enter();
    send_own_batches();
    fsp_gate_leave();
    fsp_wire_wake_waiters(wire);
    return true;
}

void fsp_wake_waiters(void)
{
    fsp_wire_wake_waiters(&fsp_wire);
}

bool fsp_poll(void)
{
    bool crowded = false;
    if (fsp_query_is_pending())
        fsp_query_describe(NULL, 0, 0);
    return poll_once(&fsp_wire, NULL, &crowded);
}

static FSP_NOINLINE void poll_or_yield(void)
{
    bool crowded = false;
    if (fsp_query_is_pending())
        fsp_query_describe(NULL, 0, 0);
    if (!poll_once(&fsp_wire, NULL, &crowded) && crowded)
        sched_yield();
}

/* Some runtimes poll after every operation, so this needs no lock, call or stack frame. */
FSP_INLINE bool has_nothing_to_do(const struct fsp_wire *wire)
{
    if (FSP_UNLIKELY(fsp_query_is_pending() || fsp_batched.context || fsp_client_may_have_work()) ||
        !fsp_gate_try_enter(0))
        return false;
    const bool is_idle = fsp_progress_is_idle(wire) && FSP_LIKELY(!wire->job.oversubscribed);
    fsp_gate_leave();
    return is_idle;
}

void fsp_poll_idle(void)
{
    if (FSP_UNLIKELY(!has_nothing_to_do(&fsp_wire)))
        poll_or_yield();
}

/* Word from a rank comes in a packet, which ends the sleep. */
static void sleep_until_activity(struct fsp_wire *wire, const struct fsp_wait *wait)
{
    const int64_t duration = wait->awaited.kind == FSP_AWAITS_RANK
                                 ? LONGEST_SLEEP
                                 : FSP_MIN(wait->elapsed / WAIT_PER_SLEEP, LONGEST_SLEEP);
    fsp_gate_enter();
    fsp_wire_add_sleeper(wire);
    fsp_gate_leave();
    fsp_futex_wait(&wire->activity, wait->activity_seen, duration);
    fsp_wire_remove_sleeper(wire);
}

/* Returns whether the notice stood already, so that the condition has been tested since. */
static bool give_sleep_notice(void)
{
    return !fsp_sleep_notice || *fsp_sleep_notice || atomic_exchange(fsp_sleep_notice, true);
}

static void back_off(struct fsp_wire *wire, struct fsp_wait *wait, bool crowded)
{
    const bool spinning = !crowded && wait->elapsed < SPINNING_TIME;
    if (spinning && ++wait->steps % SPINS_PER_CLOCK_READ != 0) {
        fsp_cpu_relax();
        return;
    }
    const int64_t now = fsp_now();
    if (wait->began == 0 || now < wait->began)
        wait->began = now;
    wait->elapsed = now - wait->began;
    if (!spinning && wait->since == 0)
        wait->since = fsp_query_clock();
    if (wait->elapsed >= YIELDING_TIME / 2 && give_sleep_notice() && wait->elapsed >= YIELDING_TIME)
        sleep_until_activity(wire, wait);
    else if (!spinning)
        sched_yield();
}

/* The caller tests its condition after each change of activity, so a sleep on the value last seen
 * cannot miss the packet that makes it true. */
void fsp_wait_step(struct fsp_wait *wait)
{
    bool crowded = false;
    if (fsp_query_is_pending())
        fsp_query_describe(&wait->awaited, wait->since, wait->elapsed);
    struct fsp_duty *duty = fsp_dialogue.is_open ? &fsp_dialogue.duty
                            : wait->is_scoped    ? &wait->duty
                                                 : NULL;
    poll_once(&fsp_wire, duty, &crowded);
    const uint32_t activity = atomic_load_explicit(&fsp_wire.activity, memory_order_acquire);
    if (activity == wait->activity_seen) {
        back_off(&fsp_wire, wait, crowded);
        return;
    }
    wait->activity_seen = activity;
    wait->steps = 0;
    wait->began = wait->elapsed = 0;
}

/* A wait may end inside the gate. If that is closed, a new progress thread will watch. */
void fsp_wait_leave_duty(void)
{
    if (fsp_gate_is_inside()) {
        fsp_progress_leave_duty(&fsp_wire);
    } else if (fsp_gate_try_enter(0)) {
        fsp_progress_leave_duty(&fsp_wire);
        fsp_gate_leave();
    }
}

uint64_t fsp_watch_for_spinning(const void *word, uint64_t value)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t place = (uintptr_t)word * golden;
    const uint32_t digest = (uint32_t)((place ^ value) * golden >> 32);
    uint32_t *last_seen = &watch.last_seen[(place >> 32) % WATCHED_WORDS];
    if (*last_seen != digest) {
        *last_seen = digest;
        watch.repeats -= watch.repeats > 0;
    } else if (++watch.repeats >= REPEATS_OF_A_SPIN || fsp_progress_wants_poll(&fsp_wire)) {
        watch.repeats = 0;
        fsp_poll_idle();
    }
    return value;
}
