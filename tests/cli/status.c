/* `farspan status` and --timeout. */
#include "tests/support/command.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>

#define CIRCLE "'" SOURCE_DIR "/tests/cli/programs/circle.c'"
#define SLOW_STACK "'" SOURCE_DIR "/tests/cli/programs/slow_stack.c'"
#define STUCK "'" SOURCE_DIR "/tests/cli/programs/stuck.c'"

/* Ranks that a loaded machine did not run in time are seen by a later look. */
static const char *await_status(const char *pattern)
{
    const struct command *status = NULL;
    for (int look = 0; look < 100; look++)
        if (matches((status = run("farspan status"))->out, pattern))
            return status->out;
    cr_assert_fail("never /%s/:\n%s%s", pattern, status->out, status->err);
    return NULL;
}

TransportTest(status, names_each_call_with_its_line_and_what_it_waits_for)
{
    assert_success(run("oshcc -g %s -o stuck-%s", STUCK, transport));
    struct command *job =
        start("exec oshrun -np 5 --transport %s ./stuck-%s", transport, transport);
    await_output(job, "ready");
    char pattern[700];
    snprintf(
        pattern, sizeof pattern,
        "stuck-%s: 5 of its 5 ranks answer on this host \\(process [0-9]+\\)\n"
        "  rank 0: is not waiting in Farspan\n"
        "  rank 1: waits for a change to a static variable in shmem_long_wait_until, from main "
        "at stuck.c:15, for [0-9.]+ s\n"
        "  rank 2: polls in shmem_long_test, from main at stuck.c:16\n"
        "  ranks? 3[-4]*: waits for rank [0-2] in shmem_broadcastmem, from main at stuck.c:19, "
        "for [^:]*(: waits[^:]*:19[^:]*)?\n  held up: rank 0 ",
        transport);
    await_status(pattern);
    kill(job->pid, SIGINT);
    assert_status(finish(job), 128 + SIGINT);
}

Test(status, a_program_without_symbols_or_stubs_still_shows_its_call)
{
    assert_success(run("oshcc -O2 -s -fno-plt %s -o bare", STUCK));
    struct command *job = start("exec oshrun -np 2 ./bare");
    await_output(job, "ready");
    await_status("rank 1: [^\n]* in shmem_long_wait_until, from bare\\+0x[0-9a-f]+, for ");
    kill(job->pid, SIGINT);
    finish(job);
}

TransportTest(status, tells_a_deadlock_from_a_busy_job_and_chooses_either)
{
    assert_success(run("oshcc -g %s -o circle && cp circle busy-%s", CIRCLE, transport));
    struct command *stuck = start("exec oshrun -np 3 --transport %s ./circle stuck", transport);
    struct command *busy =
        start("exec oshrun -np 3 --transport %s ./busy-%s", transport, transport);
    await_output(stuck, "ready");
    await_output(busy, "ready");
    const char *seen = assert_success(run("until farspan status %d >seen && grep -q ' deadlock: ' "
                                          "seen; do sleep 0.1; done; cat seen",
                                          stuck->pid))
                           ->out;
    cr_assert(matches(seen, "^circle: 3 of [^\n]*\n(  rank[^\n]*, for [0-9. tos]+\n)+  "
                            "(probably a )?deadlock: every rank has been waiting for [^\n]*\n$"),
              "%s", seen);
    kill(stuck->pid, SIGINT);
    finish(stuck);

    /* A loaded machine may keep a rank from running, but never makes a deadlock. */
    do {
        seen = run("farspan status busy-%s", transport)->out;
        cr_assert(!matches(seen, "deadlock|circle:"), "%s", seen);
    } while (!matches(seen, "running: no rank"));
    cr_assert(!matches(seen, "waits for rank"), "%s", seen);
    kill(busy->pid, SIGINT);
    finish(busy);
    assert_one_error(run("farspan status no-such-program"), "program or process 'no-such-program'");
}

Test(status, looks_that_overlap_show_a_thread_once)
{
    assert_success(run("oshcc %s -o slow", SLOW_STACK));
    struct command *job = start("exec oshrun -np 1 ./slow");
    await_output(job, "ready");
    for (int seen = 0; seen < 5;) {
        const char *status =
            run("farspan status slow >/dev/null & sleep 0.02; farspan status slow; wait")->out;
        cr_assert(!matches(status, "another thread"), "%s", status);
        seen += matches(status, "rank 0: waits for a change");
    }
    kill(job->pid, SIGINT);
    assert_status(finish(job), 128 + SIGINT);
}

Test(timeout, ends_a_stuck_job_and_tells_of_its_ranks_alone)
{
    assert_success(run("oshcc -g %s -o late && cp late other", STUCK));
    struct command *other = start("exec oshrun -np 2 ./other");
    await_output(other, "ready");
    const struct command *job = assert_status(run("oshrun -np 2 --timeout 1.5s ./late"), 124);
    cr_assert(matches(job->err, "farspan: the job has run out of time"), "%s", job->err);
    cr_assert(!matches(job->err, "other"), "%s", job->err);
    if (count_of(job->out, "ready") == 2) /* it got so far in time */
        cr_assert(matches(job->err, "^late: 2 of its 2 ranks[^\n]*\n  rank"), "%s", job->err);
    kill(other->pid, SIGINT);
    assert_status(finish(other), 128 + SIGINT);
}

Test(timeout, ends_a_job_whose_output_nobody_reads)
{
    assert_success(run("oshcc %s -o unheard && mkfifo pipe", STUCK));
    struct command *job = start("exec oshrun -np 1 --timeout 1.5s sh -c 'echo $$ >pid; yes & "
                                "exec ./unheard' 1<>pipe 2>&1");
    assert_success(run("until [ -s pid ] && ! kill -0 $(cat pid); do sleep 0.1; done"));
    assert_success(run("grep -m 1 'out of time' pipe"));
    assert_status(finish(job), 124);
}

Test(timeout, ends_any_program_and_leaves_a_quick_one_alone)
{
    assert_one_error(assert_status(run("oshrun -np 2 --timeout 0.1 sleep 600"), 124),
                     "out of time");
    assert_success(run("oshrun -np 2 --timeout 1h true"));
}
