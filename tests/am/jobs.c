/* Runs the scenarios as jobs, on the real transports and on the awkward one. */
#include "tests/support/command.h"

#include <criterion/criterion.h>

/* The launcher knows no transport "awkward", so the setting goes around it. */
static struct command *job(int ranks, const char *transport, const char *scenario)
{
    return run("oshrun -np %d env FARSPAN_TRANSPORT=%s '%s/tests/am/programs/job' %s", ranks,
               transport, BUILD_DIR, scenario);
}

#define ON(transport, ranks, scenario)                     \
    Test(am, scenario##_on_##transport)                    \
    {                                                      \
        assert_success(job(ranks, #transport, #scenario)); \
    }
#define EVERYWHERE(ranks, scenario) \
    ON(shm, ranks, scenario) ON(iwarp, ranks, scenario) ON(awkward, ranks, scenario)

EVERYWHERE(3, data_of_any_length_comes_back)
EVERYWHERE(2, statics_and_constants_are_reached)
EVERYWHERE(2, a_large_put_does_not_overtake_a_fence)
EVERYWHERE(2, an_atomic_follows_the_put_before_it)
EVERYWHERE(2, more_fetches_than_can_be_pending_complete)
EVERYWHERE(3, a_burst_leaves_while_its_sender_is_away)
EVERYWHERE(2, threads_use_own_and_shared_contexts)
EVERYWHERE(2, a_quiet_ends_while_another_thread_streams)
EVERYWHERE(3, messages_of_every_shape_arrive_in_order)
EVERYWHERE(2, service_messages_are_answered_while_the_target_sleeps)
EVERYWHERE(4, a_flood_waits_for_a_slow_receiver)
EVERYWHERE(2, a_hold_keeps_handlers_back)
ON(shm, 24, a_crowd_of_readers_takes_little_memory)
ON(iwarp, 24, a_crowd_of_readers_takes_little_memory)
EVERYWHERE(2, a_rank_is_served_after_it_jumps_out_of_a_wait)
ON(iwarp, 2, a_wait_ends_with_the_progress_thread_on_watch)
ON(iwarp, 2, a_window_leaves_while_its_sender_is_away)
ON(iwarp, 2, no_record_is_lost_when_a_context_changes_hands)
ON(iwarp, 2, puts_do_not_wait_for_another_threads_system_call)
ON(awkward, 2, a_put_does_not_overtake_a_fenced_put)
ON(adapter, 2, a_put_does_not_overtake_a_fenced_put)
ON(adapter, 2, lone_puts_are_stored_and_a_quiet_places_them)
ON(adapter, 3, data_of_any_length_comes_back)
ON(adapter, 2, a_large_put_does_not_overtake_a_fence)
ON(adapter, 2, an_atomic_follows_the_put_before_it)
ON(adapter, 2, threads_use_own_and_shared_contexts)
ON(adapter, 2, a_quiet_ends_while_another_thread_streams)
ON(iwarp, 2, a_burst_is_packed)
ON(iwarp, 3, words_of_a_burst_take_effect_in_order)
ON(iwarp, 2, a_flag_that_was_left_behind_leaves_at_once_the_next_time)
ON(iwarp, 2, more_gets_than_series_can_hold_complete)
ON(iwarp, 2, the_progress_thread_does_not_watch_during_a_dialogue)
ON(iwarp, 2, signals_by_flags_soon_ask_for_no_acknowledgement)
ON(iwarp, 2, an_answer_is_not_packed)
ON(shm, 2, a_barrier_on_one_host_raises_flags)
ON(shm, 3, traffic_survives_changes_of_transport)

static void require_huge_pages(void)
{
    if (run("test $(getconf PAGESIZE) = 4096 && printf '6.1\\n%%s\\n' $(uname -r) | sort -VC && "
            "grep -Eq '\\[(never|advise)' /sys/kernel/mm/transparent_hugepage/shmem_enabled")
            ->status != 0)
        cr_skip_test("the kernel does not leave huge pages of 2 MiB to MADV_COLLAPSE");
}

Test(am, dense_memory_gets_huge_pages_and_sparse_memory_does_not, .init = require_huge_pages)
{
    assert_success(job(2, "shm", "dense_memory_gets_huge_pages_and_sparse_memory_does_not"));
}

Test(am, a_page_that_was_busy_becomes_huge_later, .init = require_huge_pages)
{
    assert_success(job(2, "shm", "a_page_that_was_busy_becomes_huge_later"));
}

Test(am, peers_that_a_transport_cannot_reach_take_the_next_and_rank_0_says_so_once)
{
    const char *err = assert_success(job(4, "blocked", "data_of_any_length_comes_back"))->err;
    cr_assert(matches(err, "^farspan: rank 0: warning: [^\n]*rank . is reached over iwarp "
                           ".awkward: no answer.\n$"),
              "%s", err);
}

Test(am, a_job_of_one_sends_to_itself)
{
    assert_success(job(1, "auto", "messages_of_every_shape_arrive_in_order"));
    assert_success(job(1, "auto", "service_messages_are_answered_while_the_target_sleeps"));
}

TransportTest(am, a_put_past_the_segment_is_refused_by_its_target)
{
    assert_one_error(job(2, transport, "a_put_past_the_segment_is_refused_by_its_target"),
                     "rank 1: .*rank 0: it sent a malformed packet");
}

Test(am, a_series_past_the_segment_is_refused_by_its_target)
{
    assert_one_error(job(2, "iwarp", "a_series_past_the_segment_is_refused_by_its_target"),
                     "rank 1: .*rank 0: it sent a malformed packet");
}

Test(am, a_message_for_no_handler_is_an_error)
{
    assert_one_error(job(2, "shm", "a_message_for_no_handler_is_an_error"),
                     "rank 1: rank 0 sent a message for handler 77, which is not registered");
}

Test(am, ranks_without_a_common_transport_say_so)
{
    assert_one_error(run("oshrun -np 2 sh -c '[ $PMI_RANK = 0 ] && t=shm || t=iwarp; "
                         "FARSPAN_TRANSPORT=$t exec \"$0\" data_of_any_length_comes_back' "
                         "'%s/tests/am/programs/job'",
                         BUILD_DIR),
                     "no transport reaches rank . \\((shm|iwarp): that rank has not opened it\\)");
}

Test(am, statistics_name_each_transport_that_was_open)
{
    setenv("FARSPAN_STATS", "1", true);
    const char *report =
        assert_success(job(2, "shm", "traffic_survives_changes_of_transport"))->err;
    cr_assert_eq(count_of(report, "\n"), 2 * 3, "%s", report);
    cr_assert(matches(report,
                      "rank 1: iwarp: [1-9][0-9]* messages, [1-9][0-9]* bytes, [0-9]+ bytes "
                      "copied, 0 retransmissions"),
              "%s", report);
}
