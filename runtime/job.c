/* Starting and finishing, and what exit means for a rank. */
#include "runtime/job.h"

#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "am/context.h"
#include "am/gate.h"
#include "am/open.h"
#include "am/stats/totals.h"
#include "base/log.h"
#include "base/os/flush.h"
#include "runtime/bootstrap/bootstrap.h"
#include "runtime/bootstrap/mpi.h"
#include "runtime/bootstrap/mpi_library.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/recording.h"
#include "runtime/checkpoint/restart/resume.h"
#include "runtime/checkpoint/setup.h"
#include "runtime/collectives/collectives.h"
#include "runtime/collectives/steps/flags.h"
#include "runtime/control/abort.h"
#include "runtime/control/collective_exit.h"
#include "runtime/control/coordinator.h"
#include "runtime/control/finalize_notice.h"
#include "runtime/control/migration.h"
#include "runtime/fork.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/heap_segment.h"
#include "runtime/memory/statics.h"
#include "runtime/opening.h"
#include "runtime/profile/profile.h"

static enum fsp_status set_up_process(void)
{
    FSP_TRY(fsp_job_find_launcher());
    FSP_TRY(fsp_settings_load(environ));
    FSP_TRY(fsp_mpi_start());
    if (!fsp_launch.is_oshrun && fsp_launch.rank == 0)
        fsp_settings_warn_of_unknown(environ);
    /* A launcher's pipe would otherwise hold back lines that a terminal shows at once. */
    if (fsp_launch.fd >= 0 && __fbufsize(stdout) != 1)
        setvbuf(stdout, NULL, _IOLBF, 0);
    return fsp_statics_share();
}

static enum fsp_status start(size_t least_heap_size)
{
    struct fsp_terms terms;
    if (fsp_job_state == FSP_JOB_NEW)
        FSP_TRY(set_up_process());
    const size_t flags_size = fsp_flags_size(fsp_launch.size);
    const size_t earlier_size = fsp_heap_size;
    const size_t heap_size = earlier_size ? FSP_MAX(earlier_size, least_heap_size)
                                          : fsp_heap_segment_size(least_heap_size, flags_size);
    bool profiled = false;
    fsp_bootstrap_connect(); /* so that a failure here ends the other ranks too */
    if (fsp_launch.rank == 0)
        FSP_TRY(fsp_profile_check(&profiled));
    FSP_TRY(fsp_job_agree_on_terms(heap_size, profiled, &terms));
    FSP_TRY(fsp_heap_segment_create(terms.heap_size, flags_size));
    fsp_flags_start();
    fsp_heap_start();
    fsp_teams_start();
    fsp_checkpoint_start();
    fsp_migration_start();
    if (terms.profiled)
        fsp_profile_start(XXH3_64bits(terms.secret, 2 * sizeof(uint64_t)));
    return fsp_job_open_on_terms(&terms);
}

static void start_or_fail(const char *call, size_t heap_size)
{
    if (fsp_job_state == FSP_JOB_FORKED)
        fsp_job_refuse(call);
    if (fsp_job_is_running())
        fsp_fatal("%s: the job has been started already, through another interface", call);
    if (start(heap_size) != FSP_OK)
        fsp_fatal("%s: %s", call, fsp_reason());
    fsp_job_state = FSP_JOB_RUNNING;
    fsp_profile_start_clock(call);
    fsp_coordinator_start();
}

void fsp_job_start(const char *call, size_t heap_size)
{
    start_or_fail(call, heap_size);
    fsp_profile_watch_for_failure();
}

void fsp_job_start_for_collective_exit(const char *call)
{
    fsp_collective_exit_prepare();
    start_or_fail(call, 0);
    fsp_collective_exit_watch_signals();
    fsp_profile_watch_for_failure();
}

static void finish(const char *call)
{
    if (fsp_mpi_check_job() != FSP_OK) /* it may have started since */
        fsp_fatal("%s: %s", call, fsp_reason());
    fsp_profile_stop_clock();
    fflush(stdout);
    fsp_flush_streams(); /* mpirun kills this rank as soon as another crashes */
    fsp_quiet(&fsp_default_context);
    fsp_barrier_finalize(call);
    fsp_coordinator_stop();
    fsp_profile_finish(call);
    fsp_checkpoint_finish();
    fsp_am_close();
    fsp_migration_finish();
    fsp_job_state = FSP_JOB_FINISHED;
    if (fsp_settings.stats)
        fsp_totals_report();
    fsp_bootstrap_disconnect(false);
}

void fsp_job_finish(const char *call)
{
    fsp_mpi_find();
    finish(call);
}

bool fsp_job_can_finish(void)
{
    return fsp_job_is_running() && !fsp_abort_has_begun() && !fsp_gate_pass.inside;
}

void fsp_job_finish_with_status(const char *call, int status)
{
    fsp_finalize_notice_set_status(status);
    fsp_job_finish(call);
}

void fsp_job_abort(int status, const char *line)
{
    fsp_abort_announce(status, line);
    _exit(status);
}

static void end_for_all(int status)
{
    fsp_abort_announce(status, NULL);
    fsp_job_state = FSP_JOB_FINISHED;
}

void fsp_job_exit(int status)
{
    if (fsp_job_state == FSP_JOB_NEW)
        fsp_job_find_launcher();
    if (fsp_job_state != FSP_JOB_FORKED)
        end_for_all(status);
    exit(status);
}

void fsp_job_collective_exit(const char *call, int status)
{
    if (!fsp_job_is_running() || !fsp_collective_exit_is_shared(status) || status != 0)
        fsp_job_exit(status);
    fsp_job_finish(call);
    exit(status);
}

static void announce_exit(int status, const char *omission)
{
    char line[96];
    snprintf(line, sizeof line, "farspan: rank %u exited with status %d without %s",
             fsp_launch.rank, status, omission);
    fsp_abort_announce(status ?: EXIT_FAILURE, fsp_launch.fd < 0 ? NULL : line);
}

/* mpirun would answer an error by killing the ranks that are still writing their results. But
 * nothing else ends those that wait for this one in MPI_Init. */
static void leave_finished_job(int status)
{
    if (status == 0 || !fsp_launch.has_agent || fsp_mpi_phase() == FSP_MPI_NEW) {
        fsp_bootstrap_disconnect(true);
        return;
    }
    fcloseall();
    fsp_flush_fortran_units();
    fsp_bootstrap_fail_last(status);
}

static void leave_job(int status)
{
    /* A signal handler that exits from inside the library cannot wait for the other ranks. */
    const bool orderly = (status & 0xff) == 0 && !fsp_gate_pass.inside;
    if (fsp_job_is_running() && orderly) {
        if (!fsp_collective_exit_is_shared(0)) {
            end_for_all(0);
            return;
        }
        finish("exit");
    }
    if (fsp_job_is_running()) {
        if (!fsp_launch.is_oshrun) /* which sees the exit, and names the rank */
            announce_exit(status & 0xff, "finalizing");
        fsp_failure_save();
    } else if (fsp_launch.fd >= 0 && fsp_mpi_phase() == FSP_MPI_OPEN) {
        announce_exit(status & 0xff, "calling MPI_Finalize"); /* in which the others may wait */
    } else if (fsp_job_state == FSP_JOB_NEW && (status & 0xff) != 0) {
        announce_exit(status & 0xff, "initializing");
    } else {
        leave_finished_job(status & 0xff);
    }
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    if (fsp_job_state == FSP_JOB_NEW ? !fsp_mpi_has_started_agent()
                                     : fsp_job_state == FSP_JOB_FORKED)
        return;
    if (!fsp_abort_has_begun())
        leave_job(status);
    if (fsp_abort_has_begun()) {
        fcloseall(); /* for what the program's exit handlers have written */
        fsp_bootstrap_await_others();
    }
}

static void fail_before_start(const char *line)
{
    fsp_job_find_launcher();
    fsp_abort_fail(line);
}

/* Handlers registered this early run outermost: after the program's exit handlers, which may still
 * communicate, and before its fork handlers, which may write to variables. A failure to share those
 * is met again, and reported, at the start. */
__attribute__((constructor(101))) static void load(void)
{
    fsp_resume_if_asked();
    fsp_mpi_load();
    fsp_recording_load();
    fsp_statics_share();
    fsp_fork_watch();
    fsp_profile_load();
    on_exit(at_exit, NULL);
    fsp_on_fatal(fail_before_start);
}
