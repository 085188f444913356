/* A checkpoint is whole or does not exist, and a failed one never kills the job. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/runtime/checkpoint/jobs.h"
#include "tests/runtime/checkpoint/tracer.h"

TestSuite(faults, .init = require_checkpoints);

#define STOP_ONCE "FARSPAN_STOP_PATIENCE=0 farspan checkpoint ck --stop"

/* Each checkpoint removes the one before, so that the removal is struck too. */
#define FRUGAL "-np 2 --checkpoint-keep 1 --checkpoint-incremental off " JOB " storm"

/* Returns the newest checkpoint, which must be a new one if the request succeeded. */
static int check_folder(const struct command *request, int newest_before)
{
    const int newest = atoi(whole_checkpoints());
    cr_assert(newest >= newest_before + (request->status == 0), "%s", request->err);
    return newest;
}

static void kill_at_every_stage(const char *line, int rank)
{
    struct command *job = start_job(FRUGAL);
    int newest = checkpoint();
    struct strike strike = {BLOW_KILL, is_full_run() ? CALLS_SAMPLED : CALLS_OF_STAGES, 0, true};
    for (; strike.landed; strike.at++) {
        cr_log_info("strike %d", strike.at); /* the RDMA lab gives up on a silent case */
        newest = check_folder(run_and_strike(line, job, rank, &strike), newest);
        kill(-job->pid, SIGKILL);
        finish(job);
        job = restart_job("");
    }
    cr_assert_gt(strike.at, 8);
    finish_storm(job, 2);
    cr_assert_str_empty(run("find ck -name '*.partial'")->out);
}

Test(faults, sigkill_at_every_stage_of_rank_0_loses_nothing)
{
    kill_at_every_stage("farspan checkpoint ck", 0);
}

Test(faults, sigkill_at_every_stage_of_a_stop_loses_nothing)
{
    kill_at_every_stage("farspan checkpoint ck --stop", 1);
}

/* The launcher is held too, or on a busy machine it could kill rank 0 first. */
static void break_a_connection_before_the_vote(bool has_local_storage)
{
    struct command *job = start_job("-np 2 --transport iwarp %s " JOB " storm",
                                    has_local_storage ? "--checkpoint-local disk" : "");
    const pid_t rank = rank_process(job, 1);
    char blow[256];
    snprintf(blow, sizeof blow,
             "launcher=$(ps -o ppid= -p %d); kill -STOP $launcher; kill -KILL %d; "
             "until [ -e ck/checkpoint-000002 ]; do sleep 0.05; done; kill -CONT $launcher",
             rank, rank);
    cut_off_before_the_vote(job, has_local_storage, blow);
}

Test(faults, images_that_were_written_are_committed_though_a_connection_then_breaks)
{
    break_a_connection_before_the_vote(false);
}

Test(faults, and_so_are_those_on_the_hosts_own_disks)
{
    break_a_connection_before_the_vote(true);
}

static void fail_every_write(const char *line, int rank)
{
    struct command *job = start_job(FRUGAL);
    int newest = checkpoint();
    int refusals = 0;
    for (struct strike strike = {BLOW_ERROR, CALLS_ON_FOLDER, 0, true}; strike.landed;
         strike.at++) {
        struct command *request = run_and_strike(line, job, rank, &strike);
        const int before = newest;
        newest = check_folder(request, before);
        if (request->status != 0) {
            assert_one_error(request, "checkpoint failed: rank .*/ck.*: Input/output error");
            cr_assert_eq(newest, before);
            refusals++;
        } else if (strstr(line, "--stop")) {
            assert_status(finish(job), 75);
            job = restart_job("");
        }
    }
    cr_assert_geq(refusals, 3);
    finish_storm(job, 2);
}

Test(faults, an_error_from_any_write_fails_only_that_checkpoint)
{
    fail_every_write("farspan checkpoint ck", 0);
}

Test(faults, a_job_that_cannot_save_does_not_stop)
{
    fail_every_write(STOP_ONCE, 1);
}

/* Looking for a translation allocates, which could wait for ever on a frozen thread's lock. */
Test(faults, a_failed_save_looks_for_no_translation)
{
    /* Since glibc 2.39, nothing is translated in a locale that is called C.UTF-8. */
    assert_success(run("cp -rL /usr/lib/locale/C.[uU]* de_DE.utf8"));
    struct command *job = start("LOCPATH=$PWD LC_ALL=de_DE.utf8 LANGUAGE=de "
                                "exec oshrun -np 2 --checkpoint-dir ck " JOB " has_a_locale");
    await_output(job, "ready");
    if (strstr(job->out, "Input/output error")) {
        finish_job(job);
        cr_skip_test("libc has no German messages here; they are in libc-l10n");
    }
    struct strike first_write = {BLOW_ERROR, CALLS_ON_FOLDER, 2, true}; /* after two creations */
    assert_one_error(run_and_strike(STOP_ONCE, job, 1, &first_write),
                     "rank 1: cannot write .*: Input/output error");
    finish_job(job);
}

/* A host that fails loses what has not been synced, which SIGKILL cannot show. */
Test(faults, every_piece_is_synced_before_the_rename_and_the_folder_after)
{
    if (run("strace -o /dev/null true")->status != 0)
        cr_skip_test("strace is missing, or not allowed");
    assert_success(run("strace -fyo trace -e trace=fsync,fdatasync,/rename "
                       "oshrun -np 2 --checkpoint-dir ck " JOB " calls 1"));
    const char *trace = run("cat trace")->out;
    const char *commit = strstr(trace, "checkpoint-000001\"");
    cr_assert(commit && strstr(commit, "/ck>"), "%s", trace);
    const char *pieces[] = {"/rank-0.image>", "/rank-1.image>", "/manifest>", ".partial>"};
    for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++)
        cr_assert(strstr(trace, pieces[i]) && !strstr(commit, pieces[i]), "%s", trace);
}

Test(faults, a_refusal_leaves_the_earlier_checkpoints)
{
    struct command *job = start_job("-np 2 --checkpoint-keep 1 " JOB " opens_a_socket_later");
    for (int request = 0; request < 2; request++)
        assert_one_error(run("farspan checkpoint ck"), "rank 1: .*socket");
    cr_assert_str_eq(whole_checkpoints(), "1");
    finish_job(job);
    finish_job(restart_job(""));
}

Test(faults, a_full_disk_fails_only_that_checkpoint)
{
    if (run("mkdir ck && unshare -rm mount -t tmpfs tmpfs ck")->status != 0)
        cr_skip_test("this user cannot mount a small file system");
    const struct command *script = assert_success(
        run("unshare -rm sh -ec '\n"
            "mount -t tmpfs -o size=48m tmpfs ck\n"
            "oshrun -np 2 --checkpoint-dir ck --checkpoint-incremental off " JOB " idle 2 >out &\n"
            "until grep -q ready out; do sleep 0.01; done\n"
            "farspan checkpoint ck\n"
            "cat /dev/zero >ck/filler 2>/dev/null || :\n" STOP_ONCE " && exit 1\n"
            "truncate -s -3m ck/filler\n"
            "farspan checkpoint ck && exit 1\n"
            "farspan inspect ck; ls ck; rm ck/filler\n"
            "farspan checkpoint ck\n"
            "touch finish; wait $!; farspan restart ck'"));
    cr_assert_eq(count_of(script->err, "No space left on device"), 4, "%s", script->err);
    cr_assert(strstr(script->out, "\ncheckpoint-000001\nfarspan.lock\nfiller\ncheckpoint 2:"), "%s",
              script->out);
}

/* A disk without inodes refuses each step in turn, as one does that has no block left. */
Test(faults, old_checkpoints_make_way_whichever_step_finds_the_disk_full)
{
    if (run("mkdir ck && unshare -rm mount -t tmpfs tmpfs ck")->status != 0)
        cr_skip_test("this user cannot mount a small file system");
    const struct command *script = assert_success(
        run("unshare -rm sh -ec '\n"
            "mount -t tmpfs -o nr_inodes=100 tmpfs ck\n"
            "oshrun -np 1 --checkpoint-dir ck --checkpoint-incremental off --checkpoint-keep 4 " JOB
            " idle >out &\n"
            "until grep -q ready out; do sleep 0.01; done\n"
            "for left in 0 1 2 3 4; do\n"
            "  for i in 1 2 3 4; do farspan checkpoint ck; done\n"
            "  touch $(seq -f ck/filler%%g 100) 2>/dev/null || :\n"
            "  rm -f $(seq -f ck/filler%%g $left)\n"
            "  farspan checkpoint ck; rm ck/filler*\n"
            "done\n"
            "touch finish; wait $!; farspan restart ck'"));
    cr_assert_eq(count_of(script->err, "make way"), 5, "%s", script->err);
}

Test(faults, a_file_size_limit_fails_only_that_checkpoint)
{
    struct command *job = start_job("-np 2 " JOB " idle 16");
    assert_success(run("prlimit --pid %d --fsize=16000000", rank_process(job, 1)));
    assert_one_error(run("farspan checkpoint ck"), "rank 1: .*(too large|ulimit -f)");
    finish_job(job);
}

/* Root must first give up its power to write anywhere. */
static const char *as_a_user(void)
{
    return geteuid() == 0 ? "setpriv --bounding-set -all" : "";
}

Test(faults, a_read_only_folder_fails_only_that_checkpoint)
{
    struct command *job =
        start("exec %s oshrun -np 2 --checkpoint-dir ck " JOB " idle", as_a_user());
    await_output(job, "ready");
    checkpoint();
    assert_one_error(run("chmod a-w ck && farspan checkpoint ck"), "Permission denied");
    finish_job(job);
    assert_one_error(run("%s farspan restart ck", as_a_user()),
                     "Permission denied.*--checkpoint-dir");
    assert_success(run("touch finish; %s farspan restart ck --checkpoint-dir new", as_a_user()));
    assert_one_error(run("mkdir -m 500 closed; %s oshrun -np 2 --checkpoint-dir closed " JOB
                         " idle",
                         as_a_user()),
                     "closed: Permission denied");
    assert_success(run("chmod u+w ck"));
}

Test(faults, a_job_whose_folder_was_replaced_keeps_out_of_the_new_one)
{
    struct command *job = start_job("-np 2 " JOB " idle");
    assert_one_error(run("mv ck moved && mkdir ck && farspan checkpoint moved"),
                     "moved or removed");
    finish_job(job);
    cr_assert_str_empty(run("ls ck")->out);
}

TransportTest(faults, what_cannot_be_saved_is_named_and_the_job_goes_on)
{
    struct command *job = start_job("-np 3 --transport %s " JOB " holds_a_socket", transport);
    assert_one_error(run("farspan checkpoint ck"), "rank 1: .*socket");
    assert_one_error(run(STOP_ONCE), "rank 1: .*socket");
    cr_assert_str_eq(run("ls ck")->out, "farspan.lock\n");
    assert_success(run("touch release"));
    await_output(job, "released");
    checkpoint();
    cr_assert_eq(count_of(finish_job(job)->err, "the job goes on: rank 1"), 2, "%s", job->err);
    finish_job(restart_job(""));
}

/* Since nothing is saved, this one runs under the sanitizers too. */
Test(coordinator, every_request_gets_its_refusal, .init = enter_scratch_folder)
{
    struct command *job = start_job("-np 11 --checkpoint-every 5ms " JOB " holds_a_socket");
    for (int request = 0; request < 4; request++)
        assert_one_error(run(STOP_ONCE), "the checkpoint failed: rank [01]: ");
    assert_success(run("touch release"));
    finish_job(job);
}
