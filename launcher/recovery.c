/* A restart is an ordinary job whose ranks run `farspan restart`, as under any other launcher. With
 * --nodes every node comes through here, and all decide alike from the outcome and the folder. */
#include "launcher/recovery.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/paths/install.h"
#include "base/settings.h"
#include "base/text/progress_bar.h"
#include "base/usage.h"
#include "launcher/delegate/delegate.h"
#include "launcher/job/launch.h"
#include "launcher/roll_call.h"
#include "runtime/checkpoint/restart/course.h"
#include "runtime/checkpoint/restart/restart.h"
#include "runtime/checkpoint/setup.h"
#include "runtime/checkpoint/store/claim.h"
#include "runtime/checkpoint/store/control.h"
#include "runtime/checkpoint/store/identity.h"
#include "runtime/checkpoint/store/last_job.h"

/* How long another launcher has to end by itself once the ranks are gone. */
#define LAUNCHER_PATIENCE (4 * FSP_SECOND)

struct recovery {
    struct fsp_job_plan plan; /* with no argv for `farspan restart` */
    struct fsp_words command; /* the same, abridged */
    struct fsp_path folder;
    const char *source; /* of a restart, while `folder` has no checkpoint; or null */
    char farspan[PATH_MAX];
    struct fsp_job_streams streams;
    enum fsp_course course; /* of a launch from the beginning */
    uint64_t launch;
    int64_t dead_since; /* or 0 */
    int64_t launched, probe_at;
    bool has_lost_hosts; /* during this launch */
    bool terminated;
};

static bool has_checkpoint(const char *folder)
{
    return fsp_folder_newest(folder, FSP_ANY_SEQUENCE) != 0;
}

/* The ranks are not signalled: a wrapper script would die of it, or the program's own handler run.
 */
static bool on_signal(int number, void *context)
{
    struct recovery *recovery = context;
    if (number != SIGTERM)
        return false;
    recovery->terminated = true;
    return fsp_control_terminate(recovery->folder.text, recovery->launch);
}

static bool came_up(const struct recovery *recovery)
{
    return fsp_control_state_of(recovery->folder.text, recovery->launch) > FSP_OWNER_STARTING;
}

static bool lost_hosts_while_starting(const struct recovery *recovery)
{
    return recovery->has_lost_hosts && !came_up(recovery);
}

/* Ranks that have yet to meet wait in the other launcher's barrier, and cannot notice a dead host.
 * A program may be slow to initialise, so the hosts are asked ever more rarely. */
static bool cannot_come_up(struct recovery *recovery)
{
    if (fsp_now() < recovery->probe_at || came_up(recovery))
        return false;
    recovery->has_lost_hosts = fsp_delegate_drop_dead_hosts(fsp_settings.peer_timeout);
    recovery->probe_at = fsp_after(fsp_now() - recovery->launched);
    return lost_hosts_while_starting(recovery);
}

static bool has_died(void *context)
{
    struct recovery *recovery = context;
    if (cannot_come_up(recovery))
        return true;
    const bool is_dead = fsp_control_has_died(recovery->folder.text, recovery->launch);
    recovery->dead_since = is_dead ? recovery->dead_since ?: fsp_now() : 0;
    return is_dead && fsp_now() - recovery->dead_since >= LAUNCHER_PATIENCE;
}

static void trust_images(uint32_t rank, void *context)
{
    (void)rank;
    (void)context;
    setenv(FSP_TRUSTING_VARIABLE, "1", 1);
}

static void name_launch(struct recovery *recovery)
{
    const char *rendezvous = fsp_settings.nodes > 1 ? fsp_settings.rendezvous : NULL;
    recovery->launch = rendezvous
                           ? XXH3_64bits_withSeed(rendezvous, strlen(rendezvous), recovery->launch)
                           : fsp_random_id();
    char number[24];
    snprintf(number, sizeof number, "%" PRIu64, recovery->launch);
    setenv(FSP_LAUNCH_VARIABLE, number, 1);
}

static struct fsp_job_outcome refuse(void)
{
    fsp_log("%s", fsp_reason());
    return (struct fsp_job_outcome){FSP_JOB_NOT_STARTED, EXIT_FAILURE, .reported = true};
}

static struct fsp_job_outcome launch(struct recovery *recovery, struct fsp_job_plan plan)
{
    if (fsp_job_input_rewind(&recovery->streams.input) != FSP_OK)
        return refuse();
    name_launch(recovery);
    plan.streams = &recovery->streams;
    plan.intercept_signal = on_signal;
    plan.has_died = fsp_settings.restart_on_failure ? has_died : NULL;
    plan.context = recovery;
    recovery->dead_since = 0;
    recovery->launched = fsp_now();
    recovery->probe_at =
        fsp_settings.peer_timeout ? fsp_after(fsp_settings.peer_timeout) : FSP_FOREVER;
    recovery->has_lost_hosts = false;
    struct fsp_job_outcome outcome = fsp_launch_job(&plan);
    /* A script or a pipe around the program has a status of its own. */
    const enum fsp_owner_record_kind state =
        fsp_control_state_of(recovery->folder.text, recovery->launch);
    if (state == FSP_OWNER_STOPPING && outcome.end != FSP_JOB_INTERRUPTED &&
        outcome.end != FSP_JOB_NOT_STARTED)
        outcome = (struct fsp_job_outcome){FSP_JOB_ABORTED, FSP_EXIT_STOPPED, .reported = true};
    else if (state > FSP_OWNER_STARTING && outcome.status == 0)
        fsp_last_job_note_completion(recovery->folder.text);
    return outcome;
}

static struct fsp_job_outcome restart_from(struct recovery *recovery, const char *source)
{
    struct fsp_manifest manifest;
    enum fsp_status status = fsp_folder_newest_manifest(source, &manifest);
    if (status == FSP_OK && recovery->plan.ranks && recovery->plan.ranks != manifest.ranks)
        status = fsp_fail(FSP_INVALID, "the checkpoint in %s has %" PRIu64 " ranks, not %u", source,
                          manifest.ranks, recovery->plan.ranks);
    if (status != FSP_OK)
        return refuse();

    recovery->streams.source = source;
    static char command[] = "restart";
    char *const argv[] = {recovery->farspan, command, strdupa(source), NULL};
    struct fsp_job_plan plan = {.ranks = (uint32_t)manifest.ranks,
                                .argv = argv,
                                .explained_status = FSP_IMAGE_EXIT_DAMAGED};
    struct fsp_job_plan trusting = plan;
    trusting.prepare_rank = trust_images;
    struct fsp_job_outcome outcome = launch(recovery, trusting);
    /* A restorer has met damage. Ranks that check first will name it, and agree on a fallback. */
    if (outcome.status == FSP_IMAGE_EXIT_DAMAGED && !came_up(recovery) && !recovery->terminated)
        outcome = launch(recovery, plan);
    if (recovery->terminated && !came_up(recovery))
        outcome.status = FSP_EXIT_STOPPED; /* the checkpoint is as good as it was */
    return outcome;
}

static enum fsp_status take_course(void *context)
{
    const struct recovery *recovery = context;
    return fsp_course_take(recovery->folder.text, recovery->course);
}

/* Undoing a job's changes, or waiting for a dead host's lease, may take longer than nodes wait for
 * each other, so they meet first. */
static enum fsp_status go_to_beginning(struct recovery *recovery, enum fsp_course course)
{
    struct fsp_ledger *ledger = recovery->streams.ledger;
    recovery->course = course;
    recovery->plan.prepare_job = fsp_settings.nodes > 1 ? take_course : NULL;
    if (!recovery->plan.prepare_job)
        FSP_TRY(take_course(recovery));
    if (ledger && course == FSP_COURSE_BEGIN_AGAIN)
        return fsp_ledger_rewind(ledger, NULL, (struct fsp_mark){0}, &(bool){false});
    if (ledger)
        fsp_ledger_begin(ledger);
    return FSP_OK;
}

static struct fsp_job_outcome start(struct recovery *recovery, enum fsp_course course)
{
    if (course == FSP_COURSE_RESUME)
        return restart_from(recovery, recovery->folder.text);
    if (recovery->source)
        return restart_from(recovery, recovery->source);
    return go_to_beginning(recovery, course) == FSP_OK ? launch(recovery, recovery->plan)
                                                       : refuse();
}

/* A host's death can look like any other failure: a rank may have reported that it lost a peer, the
 * nodes may have failed to meet again, or one's launcher may have been killed ahead of its ranks.
 */
static bool may_have_lost_a_host(struct fsp_job_outcome outcome, bool is_restart)
{
    switch (outcome.end) {
    case FSP_JOB_RANK_DIED:
        return true;
    case FSP_JOB_ABORTED:
        return outcome.status != 0 && outcome.status != FSP_EXIT_STOPPED;
    case FSP_JOB_INTERRUPTED:
        return outcome.status == 128 + SIGKILL;
    case FSP_JOB_NOT_STARTED:
        return is_restart && fsp_settings.nodes > 1;
    default:
        return false;
    }
}

/* A job that refused to start would only refuse again. */
static bool is_worth_repeating(const struct recovery *recovery, struct fsp_job_outcome outcome,
                               bool is_restart)
{
    if (recovery->terminated || outcome.was_signalled || !may_have_lost_a_host(outcome, is_restart))
        return false;
    const enum fsp_owner_record_kind state =
        fsp_control_state_of(recovery->folder.text, recovery->launch);
    bool has_lost_hosts = false;
    if (fsp_settings.nodes == 1) {
        has_lost_hosts = fsp_delegate_drop_dead_hosts(0) || lost_hosts_while_starting(recovery);
    } else if (fsp_roll_call(recovery->folder.text, &outcome, &has_lost_hosts) != FSP_OK) {
        fsp_log("%s", fsp_reason());
        return false;
    }
    return has_lost_hosts ||
           (outcome.end == FSP_JOB_RANK_DIED &&
            (state > FSP_OWNER_STARTING || (state == FSP_OWNER_STARTING && outcome.status > 128)));
}

static int supervise(struct recovery *recovery, enum fsp_course course)
{
    struct fsp_job_streams *streams = &recovery->streams;
    streams->folder = recovery->folder.text;
    if (fsp_job_input_open(&streams->input, streams->folder) != FSP_OK)
        return refuse().status;
    streams->ledger = fsp_ledger_open(streams->folder);

    const uint32_t allowed = fsp_settings.restart_on_failure;
    if (allowed > 0 && fsp_settings.nodes > 1 && fsp_settings.node_rank == 0)
        fsp_roll_call_prepare(recovery->folder.text);
    struct fsp_job_outcome outcome = start(recovery, course);
    uint32_t used = 0;
    while (used < allowed && is_worth_repeating(recovery, outcome, used > 0)) {
        course = has_checkpoint(recovery->folder.text) ? FSP_COURSE_RESUME : FSP_COURSE_BEGIN_AGAIN;
        const bool begins_again = course == FSP_COURSE_BEGIN_AGAIN && !recovery->source;
        fsp_log("restart %u of %u%s", ++used, allowed,
                begins_again ? ", from the beginning: there is no checkpoint yet" : "");
        outcome = start(recovery, course);
    }
    if (used == allowed && lost_hosts_while_starting(recovery))
        fsp_log("cannot go on: --restart-on-failure allows no more restarts");
    fsp_ledger_close(streams->ledger);
    return outcome.status;
}

static void prepare(struct recovery *recovery)
{
    if (fsp_folder_resolve(fsp_settings.checkpoint_dir, &recovery->folder) != FSP_OK)
        fsp_usage_error("%s", fsp_reason());
    fsp_install_find(FSP_INSTALL_COMMANDS, "farspan", recovery->farspan);
    /* A wrapper script may change directory. */
    setenv(FSP_FOLDER_VARIABLE, recovery->folder.text, 1);
    unsetenv("FARSPAN_RESUME");
    unsetenv("FARSPAN_RESTART_ON_FAILURE");
    if (isatty(STDERR_FILENO))
        setenv(FSP_TERMINAL_VARIABLE, "1", 1);
}

int fsp_run_job(const struct fsp_job_plan *plan)
{
    if (fsp_checkpoint_check_settings() != FSP_OK)
        fsp_usage_error("%s", fsp_reason());
    if (!fsp_settings.checkpoint_dir)
        return fsp_launch_job(plan).status;
    struct recovery recovery = {.plan = *plan};
    prepare(&recovery);
    for (char *const *word = plan->argv; *word; word++)
        fsp_words_add_abridged(&recovery.command, *word);
    fsp_identity_export(&recovery.command);

    /* The ranks would refuse too, but a wrapper script might have emptied its output by then. */
    const char *folder = recovery.folder.text;
    enum fsp_course course = FSP_COURSE_AFRESH;
    if ((fsp_settings.resume ? fsp_course_choose(folder, &recovery.command, &course)
                             : fsp_checkpoint_require_unused(folder)) != FSP_OK)
        return refuse().status;
    return supervise(&recovery, course);
}

int fsp_restart_job(const char *source, uint32_t ranks)
{
    struct recovery recovery = {.plan.ranks = ranks, .source = source};
    prepare(&recovery);
    if (!fsp_settings.resume || !has_checkpoint(recovery.folder.text))
        return supervise(&recovery, FSP_COURSE_AFRESH);
    if (fsp_course_require_same_job(recovery.folder.text, source) != FSP_OK)
        return refuse().status;
    return supervise(&recovery, FSP_COURSE_RESUME);
}
