/* --checkpoint-local. Each of a job's two nodes has a disk of its own, `disk0` or `disk1`. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/runtime/checkpoint/jobs.h"
#include "tests/runtime/checkpoint/tracer.h"
#include "tests/support/port.h"

TestSuite(local, .init = require_checkpoints);

struct nodes {
    struct command *first;
    struct command *second;
};

static struct nodes start_nodes(const char *command, const char *words, const char *sign)
{
    const int port = reserve_port();
    struct command *nodes[2];
    for (int node = 1; node >= 0; node--)
        nodes[node] = start("FARSPAN_JOB_SECRET=s exec %s --nodes 2 --node-rank %d --rendezvous "
                            "localhost:%d --checkpoint-dir ck --checkpoint-local disk%d %s",
                            command, node, port, node, words);
    await_output(nodes[0], sign);
    return (struct nodes){nodes[0], nodes[1]};
}

static void await_drain(void)
{
    assert_success(run("while ls ck/*/undrained >/dev/null 2>&1; do sleep 0.01; done"));
}

static void crash(struct nodes job)
{
    kill_job(job.first);
    kill(-job.second->pid, SIGKILL);
    await_no_process_left(finish(job.second));
    await_no_process_left(job.first);
}

/* Leaves a job of three ranks that has taken three checkpoints, the last an increment. */
static void crash_after_checkpoints(const char *options)
{
    struct nodes job = start_nodes("oshrun -np 3", options, "ready");
    for (int i = 0; i < 3; i++)
        checkpoint();
    await_drain();
    crash(job);
}

static void assert_resumed_from(const struct command *job, int number)
{
    const char *notice = strstr(job->err, "resumed from checkpoint ");
    cr_assert(notice && atoi(notice + strlen("resumed from checkpoint ")) == number, "%s",
              job->err);
}

TransportTest(local, each_image_is_on_its_host_on_another_and_in_the_folder)
{
    setenv("FARSPAN_TRANSPORT", transport, 1);
    struct nodes job = start_nodes("oshrun -np 3", JOB " idle 5", "ready");
    checkpoint();
    await_drain();
    assert_success(run("for rank in 0 1 2; do for disk in disk0 disk1; do name=checkpoint-000001/"
                       "rank-$rank.image; cmp ck/$name $disk/*/*/$name || exit; done; done"));
    const char *table = assert_success(run("farspan inspect ck"))->out;
    cr_assert(matches(table, "^ +1 +whole ") &&
                  matches(table, "^ +ranks 0-1: on .+, with a copy on .") &&
                  matches(table, "^ +rank 2: on "),
              "%s", table);
    assert_success(
        run("farspan inspect --json ck | python3 -c 'import json, sys\n"
            "[found] = json.load(sys.stdin)[\"checkpoints\"]\n"
            "assert [each[\"ranks\"] for each in found[\"copies\"]] == [\"0-1\", \"2\"]'"));
    finish_job(job.first);
    assert_success(finish(job.second));
    cr_assert_str_empty(run("find disk0 disk1 -mindepth 1")->out);
    finish_job(restart_job(""));
}

Test(local, a_stop_drains_before_it_returns)
{
    struct nodes job = start_nodes("oshrun -np 3", JOB " storm", "ready");
    checkpoint();
    assert_success(run("farspan checkpoint ck --stop && rm -r disk0 disk1"));
    assert_status(finish(job.first), 75);
    assert_status(finish(job.second), 75);
    const char *table = assert_success(run("farspan inspect ck"))->out;
    cr_assert_eq(count_of(table, "with a copy"), 2, "only the first went to partners: %s", table);
    struct command *again = restart_job("");
    assert_resumed_from(again, 2);
    checkpoint();
    await_drain();
    assert_success(run("ls disk*/*/*/checkpoint-000003/rank-2.image"));
    finish_storm(again, 3);
}

Test(local, an_undrained_checkpoint_survives_the_loss_of_a_disk)
{
    crash_after_checkpoints(JOB " storm");
    assert_success(run("rm -r disk1 ck/checkpoint-000003/*.image && "
                       "touch ck/checkpoint-000003/undrained"));
    cr_assert(matches(assert_success(run("farspan inspect ck"))->out, "^ +3 +local "));
    struct nodes job = start_nodes("farspan restart ck", "", "resumed from");
    assert_resumed_from(job.first, 3);
    cr_assert(matches(assert_success(run("farspan inspect ck"))->out, "^ +3 +whole "));
    finish_storm(job.first, 3);
    assert_success(finish(job.second));
}

/* Rank 1 dies with its image written but not copied. Its launcher is held, so rank 0 sees it first.
 */
static void lose_a_host_before_checkpoint(int number)
{
    struct nodes job = start_nodes("oshrun -np 2 --transport iwarp", JOB " storm", "ready");
    for (int earlier = 1; earlier < number; earlier++)
        checkpoint();
    const pid_t rank = rank_process(job.second, 1);
    char blow[512];
    snprintf(blow, sizeof blow,
             "until test -s ck/*.partial/written-0; do sleep 0.01; done; "
             "launcher=$(ps -o ppid= -p %d); kill -STOP $launcher; kill -KILL %d; "
             "while kill -0 %d 2>/dev/null; do sleep 0.01; done; kill -CONT $launcher",
             rank, rank, rank_process(job.first, 0));
    run_and_hold("farspan checkpoint ck", job.second, 1, blow);
    await_no_process_left(finish(job.first));
    await_no_process_left(finish(job.second));
    assert_success(run("rm -r disk1"));
}

Test(local, a_host_that_dies_before_its_copy_is_made_costs_only_that_checkpoint)
{
    lose_a_host_before_checkpoint(2);
    cr_assert(matches(run("farspan inspect ck")->out, "^ +2 +local "));
    struct command *job = restart_job("");
    assert_resumed_from(job, 1);
    finish_storm(job, 2);
}

Test(local, and_if_that_was_the_first_the_job_can_begin_again)
{
    lose_a_host_before_checkpoint(1);
    finish_storm(start_job("-np 2 --resume " JOB " storm"), 2);
}

Test(local, without_either_disk_the_last_drained_checkpoint_is_used)
{
    crash_after_checkpoints("--checkpoint-keep 2 " JOB " storm");
    assert_success(run("rm -r disk0 disk1 ck/checkpoint-000003/*.image && "
                       "touch ck/checkpoint-000003/undrained"));
    struct command *job = restart_job("");
    assert_resumed_from(job, 2);
    finish_storm(job, 3);
}

Test(local, each_image_comes_from_wherever_it_is_whole)
{
    crash_after_checkpoints("--checkpoint-incremental off " JOB " idle");
    /* Rank 0's is whole only in the folder, rank 1's on its host, and rank 2's on the other. */
    assert_success(run("for file in disk*/*/*/*3/rank-0.image ck/*3/rank-[12].image "
                       "disk1/*/*/*3/rank-[12].image; do printf damage | "
                       "dd of=$file bs=1 seek=20000 conv=notrunc || exit; done"));
    struct nodes job = start_nodes("farspan restart ck", "", "resumed from");
    assert_resumed_from(job.first, 3);
    finish_job(job.first);
    assert_success(finish(job.second));
}

Test(local, the_disks_hold_no_more_than_the_folder)
{
    struct command *job =
        start_job("-np 2 --checkpoint-local disk --checkpoint-incremental off " JOB " idle");
    for (int i = 0; i < 4; i++)
        checkpoint();
    kill_job(job);
    job = restart_job("");
    for (int i = 0; i < 3; i++)
        checkpoint();
    stop_job(job);
    cr_assert_str_eq(run("cd disk/*/* && echo *")->out, "checkpoint-000007 checkpoint-000008\n");
    cr_assert_str_eq(run("ls disk/* | wc -l")->out, "1\n");
    cr_assert_str_empty(run("find ck/.farspan-undo -name '*.log'")->out);
}

Test(local, a_job_gets_over_a_folder_that_was_full)
{
    if (run("mkdir ck && unshare -rm mount -t tmpfs tmpfs ck")->status != 0)
        cr_skip_test("this user cannot mount a small file system");
    const struct command *script = assert_success(
        run("unshare -rm sh -ec '\n"
            "mount -t tmpfs -o size=64m tmpfs ck\n"
            "oshrun -np 2 --checkpoint-dir ck --checkpoint-local disk --checkpoint-keep 1 "
            "--checkpoint-incremental off " JOB " idle 2 >out 2>err &\n"
            "until grep -q ready out; do sleep 0.01; done\n"
            "farspan checkpoint ck; while [ -e ck/*1/undrained ]; do sleep 0.01; done\n"
            "cat /dev/zero >ck/filler 2>/dev/null || truncate -s -1m ck/filler\n"
            "farspan checkpoint ck\n"
            "until grep -q \"only on the hosts.*No space\" err; do sleep 0.01; done\n"
            "farspan inspect ck\n"
            "FARSPAN_STOP_PATIENCE=0 farspan checkpoint ck --stop && exit 1\n"
            "rm ck/filler; farspan checkpoint ck --stop; wait\n"
            "rm -r disk; touch finish; farspan restart ck'"));
    cr_assert(matches(script->out, "^ +2 +local ") && matches(script->out, "^ +1 +whole "), "%s",
              script->out);
}

Test(local, an_undrained_checkpoint_that_a_host_has_lost_gives_way)
{
    if (run("mkdir ck && unshare -rm mount -t tmpfs tmpfs ck")->status != 0)
        cr_skip_test("this user cannot mount a small file system");
    assert_success(run("unshare -rm sh -ec '\n"
                       "mount -t tmpfs -o size=64m tmpfs ck\n"
                       "oshrun -np 2 --checkpoint-dir ck --checkpoint-local disk " JOB
                       " idle 2 >out 2>err &\n"
                       "until grep -q ready out; do sleep 0.01; done\n"
                       "cat /dev/zero >ck/filler 2>/dev/null || truncate -s -1m ck/filler\n"
                       "farspan checkpoint ck\n"
                       "until grep -q \"only on the hosts\" err; do sleep 0.01; done\n"
                       "rm -r disk/* ck/filler\n"
                       "farspan checkpoint ck\n"
                       "touch finish; wait $!; farspan restart ck'"));
}

Test(local, a_job_does_without_a_disk_that_is_too_small_and_keeps_its_checkpoints)
{
    if (run("mkdir disk && unshare -rm mount -t tmpfs tmpfs disk")->status != 0)
        cr_skip_test("this user cannot mount a small file system");
    const struct command *script = assert_success(
        run("unshare -rm sh -ec '\n"
            "mount -t tmpfs -o size=64m tmpfs disk\n"
            "oshrun -np 2 --checkpoint-dir ck --checkpoint-local disk --checkpoint-keep 9 " JOB
            " increments 8 1000 1000 1000 1000 1000\n"
            "test -z \"$(ls disk)\"'"));
    cr_assert(matches(script->err, "will go straight to .*No space"), "%s", script->err);
    cr_assert_str_eq(whole_checkpoints(), "5 4 3 2 1");
    assert_success(run("farspan restart ck"));
}

Test(local, a_bad_place_is_refused_at_the_start_and_done_without_at_a_restart)
{
    assert_one_error(run("oshrun --checkpoint-local disk true"),
                     "--checkpoint-local needs a folder");
    assert_one_error(
        run("touch file; oshrun -np 2 --checkpoint-dir ck --checkpoint-local file/disk " JOB
            " idle"),
        "local folder .*file/disk: Not a directory");
    stop_job(start_job("-np 2 --checkpoint-local disk " JOB " idle"));
    assert_success(run("rm -r disk && touch disk"));
    struct command *job = restart_job("");
    checkpoint();
    cr_assert(strstr(finish_job(job)->err, "will go straight to"), "%s", job->err);
    assert_success(run("farspan inspect ck"));
}
