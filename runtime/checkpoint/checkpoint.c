/* Decides when a checkpoint is due (a command, the schedule, SIGTERM or the program's own call),
 * and tells whoever asked how it went. */
#include "runtime/checkpoint/checkpoint.h"

#include <farspan.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "am/open.h"
#include "am/wait.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/os/flush.h"
#include "base/os/stack.h"
#include "base/settings.h"
#include "base/text/progress_bar.h"
#include "image/files/inherited.h"
#include "image/process/sigterm.h"
#include "runtime/bootstrap/bootstrap.h"
#include "runtime/checkpoint/culprit.h"
#include "runtime/checkpoint/local/depot.h"
#include "runtime/checkpoint/precheck.h"
#include "runtime/checkpoint/recording.h"
#include "runtime/checkpoint/restart/resume.h"
#include "runtime/checkpoint/schedule.h"
#include "runtime/checkpoint/setup.h"
#include "runtime/checkpoint/store/claim.h"
#include "runtime/checkpoint/store/control.h"
#include "runtime/checkpoint/store/lease.h"
#include "runtime/checkpoint/take.h"
#include "runtime/checkpoint/termination.h"
#include "runtime/collectives/collectives.h"
#include "runtime/control/coordinator.h"
#include "runtime/control/migration.h"
#include "runtime/own_descriptors.h"
#include "runtime/state.h"

/* How often rank 0 looks for requests from other hosts, and tells a command how far it is. */
#define LOOK_INTERVAL FSP_SECOND
#define REPORT_INTERVAL (100 * FSP_MILLISECOND)

/* `rm -r` must be done before the folder is made again, or it fails. */
#define REMOVAL_TIME (200 * FSP_MILLISECOND)

enum {
    REQUEST_CALL = FSP_REQUESTS_OF_TERMINATION + 1,
};

enum cause {
    CAUSE_TIMER,
    CAUSE_TIME_LIMIT,
    CAUSE_COMMAND,
    CAUSE_CALL,
    CAUSE_SIGTERM,

    /* These take no checkpoint. */
    CAUSE_SURVEY,
    CAUSE_GRACE_IS_OVER,
};

struct order {
    enum cause cause;
    bool stop;
    uint64_t request_id; /* of the command that waits, or 0 */
    uint64_t failures;   /* of earlier attempts at the same checkpoint */
    struct fsp_termination_order termination;
    uint32_t generation; /* as in rank 0's store */
};

struct audience {
    uint64_t request_id;
    int64_t next_report;
    struct fsp_progress_bar bar; /* if no command waits */
};

static struct fsp_store store = {.lock = -1, .watch = -1};
static struct fsp_task task;
static bool announced;
static struct fsp_schedule schedule;
static uint64_t sigterm_failures;
static int64_t lost_since; /* when the lock file was first missed, or 0 */

static _Atomic uint32_t calls_answered;
static _Atomic int call_result;

static void report_progress(void *context, uint64_t done, uint64_t total)
{
    struct audience *audience = context;
    if (!audience->request_id) {
        fsp_progress_bar_report(&audience->bar, done, total);
    } else if (fsp_now() >= audience->next_report) {
        audience->next_report = fsp_now() + REPORT_INTERVAL;
        const struct fsp_owner_record progress = {
            .kind = FSP_ANSWER_PROGRESS, .id = audience->request_id, .bytes = done, .total = total};
        fsp_owner_record_write(store.lock, FSP_SLOT_ANSWER, progress);
    }
}

static void answer(uint64_t request_id, const struct fsp_taken *taken)
{
    struct fsp_owner_record record = {.kind = FSP_ANSWER_DONE,
                                      .id = request_id,
                                      .sequence = taken->sequence,
                                      .bytes = taken->vote.sum};
    if (taken->end == FSP_TAKEN_FAILED) {
        record.kind = FSP_ANSWER_FAILED;
        snprintf(record.text, sizeof record.text, "the checkpoint failed: rank %u: %s",
                 taken->vote.rank, taken->vote.reason);
    }
    fsp_owner_record_write(store.lock, FSP_SLOT_ANSWER, record);
}

/* A timer may meet the same obstacle every second for a week. */
static void warn_of_failure(const struct order *order, const struct fsp_vote *vote)
{
    static uint64_t last_kind;
    const uint64_t kind = fsp_culprit_kind(vote->reason);
    const bool is_repeated = order->cause == CAUSE_TIMER || order->failures > 0;
    if (vote->status != FSP_OK && (!is_repeated || kind != last_kind))
        fsp_log_for_job("warning: the checkpoint failed%s, and the job goes on: rank %u: %s",
                        order->cause == CAUSE_SIGTERM || order->cause == CAUSE_TIME_LIMIT
                            ? " and will be tried until it works"
                            : "",
                        vote->rank, vote->reason);
    last_kind = kind;
}

static bool is_stopping(void)
{
    return fsp_owner_record_read(store.lock, FSP_SLOT_OWNER).kind == FSP_OWNER_STOPPING;
}

/* The program's files must stay as they were saved, so without the launcher's stream it is silent.
 */
static void tell_of_stop(void)
{
    fsp_log_set_destination(fsp_inherited_find_stream(STDERR_FILENO));
    fsp_log_for_job("stopped at checkpoint %" PRIu64 " in %s; `farspan restart` goes on",
                    store.latest, store.folder.text);
    fsp_owner_announce(store.lock, fsp_store_environment(&store), FSP_OWNER_STOPPING);
}

static void tell(const struct order *order, const struct fsp_taken *taken)
{
    if (taken->end == FSP_TAKEN_RESTARTED)
        return;
    const bool is_for_sigterm = order->cause == CAUSE_SIGTERM && taken->end != FSP_TAKEN_FAILED;
    if (taken->end == FSP_TAKEN_FROZEN && order->cause == CAUSE_TIME_LIMIT) {
        fsp_log_set_destination(fsp_inherited_find_stream(STDERR_FILENO));
        fsp_log_for_job("the job's time limit is near");
    }
    if (taken->end == FSP_TAKEN_FROZEN || (is_for_sigterm && order->termination.must_end))
        tell_of_stop();
    else if (is_for_sigterm)
        fsp_log_for_job("took checkpoint %" PRIu64 " in %s; SIGTERM is now the program's",
                        taken->sequence, store.folder.text);
    warn_of_failure(order, &taken->vote);
    if (order->request_id)
        answer(order->request_id, taken);
}

/* What the program's stdio holds is in the image, and comes out after the restart. */
static _Noreturn void leave(void)
{
    fsp_lease_end(store.lock);
    fsp_bootstrap_barrier(); /* some launchers kill the rest at the first exit */
    fsp_bootstrap_report_stop();
    _exit(FSP_EXIT_STOPPED);
}

static enum fsp_status rejoin(void)
{
    announced = false;
    task.fd = -1;
    fsp_schedule_begin(&schedule, fsp_now());
    sigterm_failures = 0;
    lost_since = 0;
    fsp_termination_rejoin();
    fsp_precheck_start(false);
    FSP_TRY(fsp_coordinator_rejoin(FSP_TASK_CHECKPOINT, FSP_REQUESTS_OF_TERMINATION));
    return fsp_migration_rejoin();
}

static void keep_score(const struct order *order, const struct fsp_taken *taken)
{
    const bool failed = taken->end == FSP_TAKEN_FAILED;
    if (order->cause == CAUSE_TIMER || !failed)
        schedule.timer_failures =
            taken->vote.status == FSP_UNSUPPORTED ? schedule.timer_failures + 1 : 0;
    schedule.stop_failures += order->cause == CAUSE_TIME_LIMIT;
    fsp_precheck_learn(&taken->vote);
    if (order->cause == CAUSE_SIGTERM) {
        sigterm_failures = failed ? sigterm_failures + 1 : 0;
        fsp_termination_conclude(&order->termination, !failed, store.folder.text);
    }
}

static void answer_call(const struct fsp_taken *taken)
{
    call_result = taken->end == FSP_TAKEN_FAILED      ? FARSPAN_FAILED
                  : taken->end == FSP_TAKEN_RESTARTED ? FARSPAN_RESTARTED
                                                      : FARSPAN_CONTINUED;
    calls_answered++;
    fsp_wake_waiters();
}

static void drain(void)
{
    const struct fsp_vote vote = fsp_checkpoint_drain(&store);
    if (vote.status != FSP_OK && fsp_rank == 0)
        fsp_log_for_job("warning: checkpoint %" PRIu64
                        " is only on the hosts' own disks: rank %u: %s",
                        store.latest, vote.rank, vote.reason);
}

static void take(const struct order *order)
{
    const bool stop =
        order->cause == CAUSE_SIGTERM ? fsp_termination_stops(&order->termination) : order->stop;
    const int64_t patience = order->failures ? fsp_control_retry_pause(order->failures) : 0;
    struct audience audience = {
        .request_id = order->request_id,
        .bar = {.label = "Saving", .environment = fsp_store_environment(&store)}};
    const struct fsp_image_progress progress = {fsp_rank == 0 ? report_progress : NULL, &audience};
    const int64_t began_at = fsp_now();
    const int64_t had_worked = fsp_thread_time();
    const struct fsp_taken taken = fsp_checkpoint_take(&store, stop, patience, progress, rejoin);
    schedule.last_ended_at = fsp_now();
    if (taken.end != FSP_TAKEN_RESTARTED)
        fsp_progress_bar_end(&audience.bar);
    if (fsp_rank == 0)
        tell(order, &taken);
    if (taken.end == FSP_TAKEN_FROZEN)
        leave();
    if (order->cause == CAUSE_CALL)
        answer_call(&taken);
    if (taken.end == FSP_TAKEN_RESTARTED)
        return;
    if (taken.end == FSP_TAKEN_CONTINUED)
        drain();
    /* The ranks do alike, and what this thread does takes a processor from the program. */
    const int64_t cost = taken.standstill + fsp_thread_time() - had_worked;
    fsp_schedule_learn(&schedule, cost, fsp_now() - began_at, taken.end != FSP_TAKEN_FAILED);
    keep_score(order, &taken);
}

static void perform(const void *bytes)
{
    const struct order *order = bytes;
    fsp_store_follow(&store, order->generation);
    if (order->cause == CAUSE_SURVEY) {
        fsp_precheck_survey(&store);
    } else if (order->cause == CAUSE_GRACE_IS_OVER) {
        if (fsp_rank == 0 && !is_stopping())
            tell_of_stop();
        fsp_am_close();
        leave();
    } else {
        take(order);
    }
}

static void announce(void)
{
    if (store.watch < 0)
        task.fd = store.watch = fsp_control_watch(store.lock);
    fsp_owner_announce(store.lock, fsp_store_environment(&store), FSP_OWNER_RUNNING);
    announced = true;
}

static bool reclaim_folder(void)
{
    if (!fsp_store_reclaim(&store))
        return false;
    if (store.watch >= 0)
        close(store.watch);
    store.watch = -1;
    announce();
    return true;
}

static int64_t give(struct order order)
{
    if (order.cause < CAUSE_SURVEY && !order.request_id && lost_since)
        reclaim_folder();
    order.generation = store.generation;
    fsp_coordinator_command(FSP_TASK_CHECKPOINT, &order, sizeof order);
    return 0;
}

/* Returns when to look again. The other ranks take their share of a new lock with the next order.
 */
static int64_t keep_folder(int64_t now)
{
    if (fsp_store_check(&store) == FSP_OK) {
        lost_since = 0;
        return now + LOOK_INTERVAL;
    }
    lost_since = lost_since ?: now;
    if (now < lost_since + REMOVAL_TIME)
        return lost_since + REMOVAL_TIME;
    return reclaim_folder() ? give((struct order){.cause = CAUSE_SURVEY}) : now + LOOK_INTERVAL;
}

static void update_schedule(void)
{
    schedule.every = fsp_settings.checkpoint_every;
    schedule.memory = fsp_precheck_size() / fsp_size;
    const struct fsp_owner_record limit = fsp_owner_record_read(store.lock, FSP_SLOT_TIME_LIMIT);
    if (limit.kind == FSP_TIME_LIMIT)
        schedule.ends_at = limit.ends_at ? fsp_now() + (limit.ends_at - fsp_time_of_day()) : 0;
}

static int64_t plan_by_schedule(struct order *order)
{
    update_schedule();
    const int64_t timer_at = fsp_schedule_timer_due_at(&schedule);
    const int64_t stop_at = fsp_schedule_stop_due_at(&schedule);
    if (fsp_precheck_due_at() < FSP_MIN(timer_at, stop_at)) {
        *order = (struct order){.cause = CAUSE_SURVEY};
        return fsp_precheck_due_at();
    }
    if (stop_at < timer_at) {
        *order = (struct order){CAUSE_TIME_LIMIT, .stop = true, .failures = schedule.stop_failures};
        return stop_at;
    }
    *order = (struct order){
        CAUSE_TIMER, .failures = fsp_schedule_is_retrying(&schedule) ? schedule.timer_failures : 0};
    return timer_at;
}

/* The order that no command or call has asked for and is due first. Returns when it is. */
static int64_t plan(struct order *order)
{
    switch (fsp_termination_stage()) {
    case FSP_TERMINATION_SAVING:
        *order = (struct order){.cause = CAUSE_SIGTERM,
                                .failures = sigterm_failures,
                                .termination = fsp_termination_order()};
        return sigterm_failures ? schedule.last_ended_at + fsp_control_retry_pause(sigterm_failures)
                                : 0;
    case FSP_TERMINATION_GRACE:
        return FSP_FOREVER;
    case FSP_TERMINATION_OVER:
        *order = (struct order){.cause = CAUSE_GRACE_IS_OVER};
        return 0;
    case FSP_TERMINATION_NONE:
        break;
    }
    return plan_by_schedule(order);
}

/* Gives at most one checkpoint's order, since the process may be another by the time that it
 * returns. Returns when to call again. */
static int64_t lead(bool is_called)
{
    if (!announced)
        announce();
    const struct fsp_owner_record request = fsp_control_next_request(store.lock, store.watch);
    if (request.kind != FSP_RECORD_NONE && is_called)
        fsp_coordinator_request(FSP_TASK_CHECKPOINT, REQUEST_CALL);
    if (request.kind != FSP_RECORD_NONE && !request.id) {
        fsp_coordinator_request(FSP_TASK_CHECKPOINT, FSP_REQUESTS_OF_TERMINATION);
        return 0;
    }
    if (request.kind != FSP_RECORD_NONE)
        return give((struct order){.cause = CAUSE_COMMAND,
                                   .stop = request.kind == FSP_REQUEST_STOP,
                                   .request_id = request.id,
                                   .failures = request.sequence});
    const int64_t look_at = keep_folder(fsp_now());
    struct order order = {0};
    const int64_t due_at = plan(&order);
    const bool is_due = due_at <= fsp_now();
    if (is_called && (!is_due || order.cause == CAUSE_TIMER))
        return give((struct order){.cause = CAUSE_CALL});
    if (is_called)
        fsp_coordinator_request(FSP_TASK_CHECKPOINT, REQUEST_CALL);
    return is_due ? give(order) : FSP_MIN(due_at, look_at);
}

static int64_t attend(uint32_t requests)
{
    int64_t next = fsp_termination_attend(requests);
    task.signal = fsp_termination_is_holding() ? SIGTERM : 0;
    if (fsp_rank == 0) {
        const int64_t due_at = lead(requests & REQUEST_CALL);
        next = FSP_MIN(next, due_at);
    }
    return next == FSP_FOREVER ? FSP_FOREVER : next - fsp_now();
}

/* A process that cannot be saved, as under a sanitizer, is no reason to refuse the job. */
static enum fsp_status check_request(void)
{
    const enum fsp_status status = fsp_image_probe();
    if (status == FSP_INVALID)
        return status;
    if (status != FSP_OK && fsp_launch.rank == 0)
        fsp_log_for_job("warning: every checkpoint will fail: %s", fsp_reason());
    return fsp_folder_resolve(fsp_settings.checkpoint_dir, &store.folder);
}

static void move_in(void *unused)
{
    (void)unused;
    fsp_resume_watch_job();
    fsp_flush_streams(); /* a refusal skips the program's exit handlers */
    struct fsp_vote vote = fsp_vote_by_launcher(check_request(), fsp_random_id());
    fsp_checkpoint_require(&vote, NULL);
    store.job = vote.sum;
    fsp_own_descriptor_register(&store.lock);
    fsp_own_descriptor_register(&store.watch);
    store.lock = fsp_checkpoint_take_folder(store.folder.text, false);
    vote = fsp_depot_open(&store);
    fsp_checkpoint_require(&vote, "start");
    vote = fsp_recording_start(&store);
    fsp_checkpoint_require(&vote, "start");
    task = (struct fsp_task){.attend = attend, .perform = perform, .fd = -1};
    if (fsp_settings.restart_on_failure && fsp_launch.rank == 0)
        fsp_log_for_job("warning: only oshrun heeds FARSPAN_RESTART_ON_FAILURE; under another "
                        "launcher, run the job again with FARSPAN_RESUME=1");
}

void fsp_checkpoint_start(void)
{
    if (fsp_checkpoint_check_settings() != FSP_OK)
        fsp_fatal("%s", fsp_reason());
    if (!fsp_settings.checkpoint_dir)
        return;
    if (store.lock < 0)
        fsp_call_with_stack(move_in, NULL);
    announced = false;
    fsp_schedule_begin(&schedule, fsp_now());
    fsp_coordinator_assign(FSP_TASK_CHECKPOINT, &task);
    fsp_precheck_start(true);
    fsp_termination_start();
}

void fsp_checkpoint_finish(void)
{
    if (store.lock < 0)
        return;
    fsp_termination_finish();
    fsp_depot_close(&store);
    /* A program that ends on SIGTERM has been stopped all the same. */
    if (fsp_rank == 0 && !is_stopping())
        fsp_owner_announce(store.lock, fsp_store_environment(&store), FSP_OWNER_FINISHED);
}

void fsp_checkpoint_forsake(void)
{
    fsp_sigterm_forsake();
    if (store.lock < 0)
        return;
    close(store.lock);
    store.lock = -1;
}

int farspan_checkpoint(void)
{
    fsp_job_require_running(__func__);
    const uint32_t answered = calls_answered;
    fsp_barrier(__func__, &fsp_world);
    if (store.lock < 0) {
        static atomic_flag warned = ATOMIC_FLAG_INIT;
        if (fsp_rank == 0 && !atomic_flag_test_and_set(&warned))
            fsp_log_for_job("warning: %s saves nothing without --checkpoint-dir", __func__);
        return FARSPAN_FAILED;
    }
    if (fsp_rank == 0)
        fsp_coordinator_request(FSP_TASK_CHECKPOINT, REQUEST_CALL);
    for (FSP_WAIT(wait); calls_answered == answered;)
        fsp_wait_step(&wait);
    return call_result;
}
