/* Every way to end a job under oshrun: its status, its message, its output, and what it leaves. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/command.h"
#include "tests/support/leftovers.h"

#define JOB BUILD_DIR "/tests/runtime/control/programs/job"

enum {
    RANKS = 5,
    EVERYONE = -1
};

static struct command *start_job(const char *transport, const char *scenario)
{
    return start("rm -f log.*; mkdir -p tmp; TMPDIR=tmp exec oshrun -n %d --transport %s " JOB
                 " %s",
                 RANKS, transport, scenario);
}

static void assert_flushed(const struct command *job, int except)
{
    for (int rank = 0; rank < RANKS; rank++) {
        char said[32];
        snprintf(said, sizeof said, "[said %d]", rank);
        cr_assert(rank == except || count_of(job->out, said) == 1, "%s: %s", job->line, job->out);
    }
    cr_assert_eq(count_of(run("cat log.*")->out, "logged"), except == EVERYONE ? RANKS : RANKS - 1);
    cr_assert_str_empty(run("ls -A . tmp | grep -vE '^(log\\.[0-9]|tmp:?|\\.:|)$'")->out);
}

static struct command *assert_ends(const char *transport, const char *scenario, int status,
                                   const char *error, int unflushed_rank)
{
    struct command *job = assert_status(finish(start_job(transport, scenario)), status);
    if (error)
        assert_one_error(job, error);
    else
        cr_assert_str_empty(job->err, "%s: %s", job->line, job->err);
    assert_no_process_left(job);
    assert_flushed(job, unflushed_rank);
    return job;
}

TransportTest(exits, returning_after_finalize_gives_the_ranks_status)
{
    assert_ends(transport, "finalize_and_return 0", 0, NULL, EVERYONE);
    assert_ends(transport, "finalize_and_return 7", 7, NULL, EVERYONE);
    assert_ends(transport, "starts_again", 0, NULL, EVERYONE);
}

Test(exits, finalizing_flushes_every_stream)
{
    assert_ends("shm", "finalize_beside_a_reader_and_vanish", 0, NULL, EVERYONE);
}

TransportTest(exits, returning_0_finalizes)
{
    assert_ends(transport, "all_return 0", 0, NULL, EVERYONE);
}

TransportTest(exits, a_failing_exit_ends_the_others_and_is_named)
{
    assert_ends(transport, "one_exits 3", 3, "rank 1 exited with status 3", EVERYONE);
    assert_ends(transport, "all_return 4", 4, "rank [0-4] exited with status 4", EVERYONE);
}

TransportTest(exits, a_rank_that_exits_while_others_wait_for_it_is_an_error)
{
    assert_ends(transport, "one_exits 0", 1, "exit", EVERYONE);
}

TransportTest(exits, a_rank_that_skips_its_exit_handlers_is_named)
{
    assert_ends(transport, "one_vanishes 0", 1, "rank 1 exited .*without finalizing", 1);
    assert_ends(transport, "one_vanishes 6", 6, "rank 1 exited with status 6", 1);
}

TransportTest(exits, a_global_exit_gives_its_status_and_runs_the_callers_exit_handlers)
{
    cr_assert(strstr(assert_ends(transport, "global_exit 0", 0, NULL, EVERYONE)->out, "goodbye"));
    cr_assert(strstr(assert_ends(transport, "global_exit 9", 9, NULL, EVERYONE)->out, "goodbye"));
}

TransportTest(exits, a_global_exit_may_come_from_all_ranks_or_from_a_thread)
{
    assert_ends(transport, "all_exit_globally 0", 0, NULL, EVERYONE);
    assert_ends(transport, "all_exit_globally -1", 255, NULL, EVERYONE);
    assert_ends(transport, "global_exit_in_a_thread 5", 5, NULL, EVERYONE);
}

TransportTest(exits, a_signal_in_a_rank_is_named)
{
    assert_ends(transport, "one_is_killed 11", 139, "rank 1 was killed .*SIGSEGV", 1);
    assert_ends(transport, "one_is_killed 6", 134, "rank 1 was killed .*SIGABRT", 1);
    assert_ends(transport, "one_is_killed 9", 137, "rank 1 was killed .*SIGKILL", 1);
}

TransportTest(exits, an_error_on_every_rank_is_one_message)
{
    assert_ends(transport, "all_err", 1, "shmem_long_p: there is no rank 5", EVERYONE);
}

static struct command *signal_job(const char *transport, int number, bool whole_group)
{
    struct command *job = start_job(transport, "never_ends");
    await_output(job, "running");
    kill(whole_group ? -job->pid : job->pid, number);
    assert_status(finish(job), 128 + number);
    cr_assert_str_eq(job->err, "running\n");
    return job;
}

TransportTest(exits, ctrl_c_and_sigterm_end_it_quietly)
{
    assert_no_process_left(signal_job(transport, SIGINT, true));
    assert_no_process_left(signal_job(transport, SIGTERM, false));
    assert_no_process_left(signal_job(transport, SIGHUP, false));
}

TransportTest(exits, killing_the_launcher_leaves_no_rank)
{
    await_no_process_left(signal_job(transport, SIGKILL, false));
}

Test(exits, a_job_of_one_needs_no_launcher)
{
    cr_assert_str_eq(assert_status(run(JOB " all_exit_globally 3"), 3)->out, "[said 0]");
    cr_assert_str_empty(assert_status(run(JOB " all_return 4"), 4)->err);
    assert_one_error(run(JOB " all_err"), "there is no rank 1");
}
