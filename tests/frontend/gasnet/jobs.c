/* Runs the scenarios of job/. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/compiler.h"
#include "tests/support/command.h"

#define JOB BUILD_DIR "/tests/frontend/gasnet/programs/job/job"

static void assert_passed(struct command *job)
{
    cr_assert_str_eq(assert_success(job)->out, "passed\n");
    cr_assert_str_empty(job->err);
}

TransportTest(gasnet, the_tour_passes)
{
    for (int ranks = 1; ranks <= 3; ranks++)
        assert_passed(run("oshrun -np %d --transport %s " JOB " tour", ranks, transport));
}

TransportTest(gasnet, a_created_segment_takes_a_put_while_its_owner_makes_no_call)
{
    assert_passed(run("oshrun -np 2 --transport %s " JOB " a_put_reaches_an_idle_created_segment",
                      transport));
}

TransportTest(gasnet, one_rank_ends_the_job_and_the_others_get_sigquit)
{
    struct command *job = run("oshrun -np 3 --transport %s " JOB " one_rank_exits", transport);
    cr_assert_str_eq(assert_status(job, 9)->out, "quit\nquit\n");
}

Test(gasnet, a_signal_to_terminate_becomes_sigquit)
{
    assert_status(run("oshrun -np 2 " JOB " one_rank_is_terminated"), 4);
}

TransportTest(gasnet, a_handler_may_end_the_job)
{
    assert_status(run("oshrun -np 2 --transport %s " JOB " a_handler_exits", transport), 11);
}

Test(gasnet, an_exit_by_all_ranks_finishes_the_job_in_order)
{
    struct command *job = run("FARSPAN_STATS=1 oshrun -np 5 " JOB " barriers_match_names");
    cr_assert(strstr(assert_success(job)->err, "rank 4"), "no statistics in: %s", job->err);
}

Test(gasnet, a_plain_exit_ends_the_job_as_gasnet_exit_does)
{
    struct command *alone = start("exec oshrun -np 2 " JOB " one_rank_returns");
    struct command *in_handler = start("exec oshrun -np 2 " JOB " a_handler_returns");
    struct command *all = run("FARSPAN_STATS=1 oshrun -np 4 " JOB " all_leave_while_threads_poll");
    cr_assert(strstr(assert_success(all)->err, "rank 3"), "no statistics in: %s", all->err);
    assert_success(finish(alone));
    assert_success(finish(in_handler));
}

Test(gasnet, large_payloads_stay_out_of_a_segment_that_fills_the_heap)
{
    assert_passed(run("FARSPAN_HEAP_SIZE=4M oshrun -np 2 " JOB " large_payloads_pile_up"));
}

Test(gasnet, a_mistake_gets_one_message)
{
    static const char *const mistakes[][2] = {
        {"poll_before_init", "gasnet_AMPoll: called before gasnet_init"},
        {"put_past_the_end", "gasnet_put: the 8 bytes at .* are not in the segment of rank 0"},
        {"get_from_no_rank", "gex_RMA_GetBlocking: there is no rank 5"},
        {"long_medium", "gasnet_AMRequestMedium0: the payload has 65537 bytes"},
        {"unknown_handler", "handler 200, which is not registered"},
        {"wrong_argument_count", "handler 255 a message with no payload and 0 arguments"},
        {"second_reply", "gasnet_AMReplyShort0: the handler has replied already"},
        {"reply_prepared_outside_handler", "gex_AM_PrepareReplyMedium: only the handler"},
        {"request_in_handler", "gasnet_AMRequestShort0: called from a handler"},
        {"wait_without_notify", "gasnet_barrier_wait: called with no gasnet_barrier_notify"},
        {"foreign_operation", "gex_AD_OpNBI_I32: .* is not one of the domain's operations"},
        {"unreadable_setting", "KNOB: \"lots\" is not a size"},
        {"put_past_a_created_segment", "not in the segment of rank 0's endpoint 1"},
        {"long_message_to_an_extra_endpoint", "endpoint 1 is only for contiguous puts and gets"},
        {"one_endpoint_too_many", "gex_EP_Create: a process has at most 33 endpoints"},
        {"taken_index", "entry 1 of the table has an index that is taken"},
    };
    for (size_t i = 0; i < FSP_COUNT_OF(mistakes); i++)
        assert_one_error(run(JOB " %s", mistakes[i][0]), mistakes[i][1]);
}

TransportTest(gasnet, a_put_to_a_created_segment_needs_no_help_from_its_owner)
{
    assert_passed(
        run("oshrun -np 2 --transport %s " JOB " created_segments_are_one_sided", transport));
}

TransportTest(gasnet, long_messages_land_in_a_created_segment)
{
    for (int ranks = 1; ranks <= 3; ranks += 2)
        assert_passed(run("oshrun -np %d --transport %s " JOB
                          " the_first_endpoint_takes_a_created_segment",
                          ranks, transport));
}

static void change_transports_during(const char *scenario, int lives)
{
    skip_if_sanitized("checkpoints");
    struct command *job = start("exec oshrun -np 3 --checkpoint-dir ck " JOB " %s", scenario);
    await_output(job, "ready");
    for (int life = 0; life < lives; life++) {
        assert_success(run("farspan checkpoint ck && farspan checkpoint ck --stop"));
        assert_status(finish(job), 75);
        job = start("exec farspan restart ck --transport %s", life % 2 ? "shm" : "iwarp");
        await_output(job, "resumed from");
    }
    assert_success(run("touch finish"));
    cr_assert_str_eq(assert_success(finish(job))->out, "passed\n");
}

Test(gasnet, a_job_changes_transport_with_requests_and_replies_in_flight)
{
    change_transports_during("storm", 4);
}

Test(gasnet, a_job_changes_transport_amid_puts_and_gets_in_created_segments)
{
    change_transports_during("created_segments_stay_busy", 2);
}
