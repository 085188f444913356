/* Runs the scenarios of correct programs. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/command.h"

#define SHMEM_JOB BUILD_DIR "/tests/runtime/collectives/programs/shmem/job "
#define RUNTIME_JOB BUILD_DIR "/tests/runtime/collectives/programs/runtime/job "

#define COLLECTIVES                                                                  \
    "barriers broadcasts collects alltoalls active_sets nothing_to_move sums scans " \
    "sums_have_the_same_bits_everywhere "
#define TEAMS "strided_splits grids "
#define LOCKS "locks_exclude many_locks_are_held_at_once "
#define HEAP "allocations resizing_keeps_the_contents calloc_clears_used_memory "
#define REQUESTS                                                              \
    "many_requests_are_under_way_at_once split_barriers_compare_their_names " \
    "a_split_barrier_advances_in_any_wait "

static struct command *passes(const char *transport, int ranks, const char *job)
{
    return assert_success(run("oshrun -np %d --transport %s %s", ranks, transport, job));
}

TransportTest(collectives, work_on_1_to_9_ranks)
{
    for (int ranks = 1; ranks <= 9; ranks++)
        passes(transport, ranks, SHMEM_JOB COLLECTIVES TEAMS "the_shared_team " LOCKS HEAP);
}

TransportTest(collectives, have_every_operator_for_every_type)
{
    passes(transport, 3, SHMEM_JOB "every_operator");
}

TransportTest(collectives, relay_small_blocks_among_many_ranks)
{
    passes(transport, 13, SHMEM_JOB "alltoalls");
}

TransportTest(collectives, work_on_256_ranks)
{
    if (*SANITIZER_FLAGS && !getenv("FSP_TEST_FULL"))
        cr_skip_test("under a sanitizer this takes minutes, so it needs FSP_TEST_FULL");
    const char *scenarios = "active_sets strided_splits";
    /* ThreadSanitizer leaves too few addresses for 256 heaps of the usual size, and is slow. */
    if (strstr(SANITIZER_FLAGS, "thread"))
        setenv("FARSPAN_HEAP_SIZE", "1G", 1);
    else if (getenv("FSP_TEST_FULL"))
        scenarios = COLLECTIVES TEAMS LOCKS HEAP "everyone_talks_to_everyone";
    assert_success(
        run("ulimit -n 1024; oshrun -np 256 --transport %s " SHMEM_JOB "%s", transport, scenarios));
}

TransportTest(collectives, do_not_depend_on_the_groups)
{
    const int sizes[] = {3, 4, 6, 9, 19};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        passes(transport, sizes[i],
               RUNTIME_JOB "groups_of_any_shape_give_the_same_results "
                           "groups_change_once_every_member_knows_the_new_hosts");
}

Test(collectives, move_little_data_between_hosts)
{
    setenv("COUNTED_RANKS", "12", true);
    passes("iwarp", 12, RUNTIME_JOB "few_vectors_cross_between_hosts");
}

Test(collectives, work_across_two_hosts)
{
    if (run("unshare -rn ip link add type veth")->status != 0)
        cr_skip_test("it needs user namespaces, veth devices and the ip command");
    const char *launch = "unshare -rn " SOURCE_DIR "/tests/runtime/collectives/two-hosts";
    assert_success(run("FARSPAN_OVERSUBSCRIBED=off %s 10 " RUNTIME_JOB
                       "groups_follow_the_hosts " REQUESTS,
                       launch));
    assert_success(run("%s 6 " SHMEM_JOB COLLECTIVES "the_shared_team " LOCKS, launch));
}

Test(collectives, and_locks_survive_a_change_of_transport_at_any_point)
{
    passes("shm", 2, RUNTIME_JOB "transports_change_under_collectives_and_locks");
    passes("shm", 5, RUNTIME_JOB "transports_change_under_collectives_and_locks");
}

TransportTest(collectives, need_not_block)
{
    for (int ranks = 1; ranks <= 9; ranks++)
        passes(transport, ranks, RUNTIME_JOB REQUESTS "colours_make_teams");
    passes(transport, 3, RUNTIME_JOB "a_long_request_goes_in_pieces");
}

TransportTest(collectives, serve_threads)
{
    passes(transport, 3, SHMEM_JOB "threads_use_their_own_teams threads_share_locks");
}

Test(collectives, pass_the_debugging_checks_when_they_match)
{
    setenv("SHMEM_DEBUG", "1", true);
    passes("shm", 5, SHMEM_JOB COLLECTIVES TEAMS HEAP);
    passes("shm", 3, SHMEM_JOB "threads_use_their_own_teams");
}

Test(teams, run_out_on_all_members_at_once)
{
    passes("shm", 2, SHMEM_JOB "running_out_of_teams");
}

TransportTest(heap, gives_large_blocks_back_to_the_kernel)
{
    passes(transport, 2, SHMEM_JOB "a_large_block_gives_its_pages_back");
}

Test(heap, explains_its_first_null_pointer)
{
    const char *errors = passes("shm", 2, SHMEM_JOB "impossible_allocations")->err;
    cr_assert(matches(errors, "rank 0: shmem_malloc returns a null pointer: no room"), "%s",
              errors);
    cr_assert_eq(count_of(errors, "\n"), 1, "%s", errors);
}
