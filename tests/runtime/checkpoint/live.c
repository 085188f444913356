/* Memory is copied while the job changes it. Every checkpoint here is audited: it fails unless each
 * image holds just what its rank did when all were frozen. */
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/runtime/checkpoint/jobs.h"
#include "tests/runtime/checkpoint/tracer.h"

static void audit_checkpoints(void)
{
    require_checkpoints();
    setenv("FSP_AUDIT_CHECKPOINTS", "1", 1);
}

TestSuite(live, .init = audit_checkpoints);

/* The third checkpoint of a life is its first to build on another. */
static void strike_at_random(struct command *job, int lives, unsigned seed)
{
    for (int life = 0; life < lives; life++) {
        for (int count = 3 + rand_r(&seed) % 3; count > 0; count--) {
            usleep(rand_r(&seed) % 20000);
            checkpoint();
        }
        if (rand_r(&seed) % 3)
            kill_job(job);
        else
            stop_job(job);
        job = restart_job(rand_r(&seed) % 2 ? "--transport shm" : "--transport iwarp");
    }
    finish_job(job);
}

static int lives(void)
{
    return is_full_run() ? 40 : 3;
}

TransportTest(live, no_change_is_missed_at_random_instants)
{
    strike_at_random(start_job("-np 3 --transport %s " JOB " churn 6", transport), lives(), 1);
}

Test(live, nor_if_one_rank_cannot_track_writes)
{
    strike_at_random(start_job("-np 2 " JOB " churn 6 untracked"), 1, 2);
}

/* So large that the first round goes to the disk, and that the freeze does without smaps. */
Test(live, nor_in_a_large_job)
{
    strike_at_random(start_job("-np 2 " JOB " churn 68"), is_full_run() ? 10 : 1, 3);
}

Test(live, nor_in_compressed_images)
{
    strike_at_random(start_job("-np 2 --checkpoint-compress " JOB " churn 20"), 1, 4);
}

Test(live, nor_where_the_program_maps_one_file_after_another)
{
    assert_success(run("for name in a b; do head -c 8M /dev/zero | tr '\\0' $name >$name; done"));
    for (int untracked = 0; untracked < 2; untracked++) {
        struct command *job =
            start_job("-np 1 --checkpoint-incremental off " JOB " maps_files_in_turn %s",
                      untracked ? "untracked" : "");
        for (int count = 0; count < 6; count++)
            checkpoint();
        kill_job(job);
        finish_job(restart_job(""));
        assert_success(run("rm -r ck"));
    }
}

Test(live, nor_in_huge_pages_which_stay_huge)
{
    finish_job(start_job("-np 2 " JOB " writes_huge_pages"));
    finish_job(restart_job(""));
}

struct migration {
    char *memory;
    size_t size;
    atomic_bool ends;
};

/* With this policy no node is the right one, so every page moves. */
static bool migrate(const struct migration *migration)
{
    return syscall(SYS_mbind, migration->memory, migration->size, MPOL_LOCAL, NULL, 0,
                   MPOL_MF_MOVE_ALL) == 0;
}

static void *keep_migrating(void *argument)
{
    const struct migration *migration = argument;
    while (!migration->ends)
        migrate(migration);
    return NULL;
}

/* Compaction does that at any time. A page that is on its way is not present in any process. */
Test(live, nor_in_pages_that_the_kernel_is_migrating)
{
    struct command *job = start_job("-np 2 " JOB " churn 2");
    const struct command *found =
        assert_success(run("find /proc/%d/fd -lname '*farspan-statics*' -print -quit | tr -d '\\n'",
                           rank_process(job, 0)));
    const int fd = open(found->out, O_RDONLY);
    struct stat status;
    cr_assert(fstat(fd, &status) == 0);
    struct migration migration = {
        mmap(NULL, status.st_size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0), status.st_size,
        false};
    cr_assert(migration.memory != MAP_FAILED);
    if (!migrate(&migration)) {
        finish_job(job);
        cr_skip_test("moving another process's pages needs CAP_SYS_NICE and a kernel with NUMA");
    }
    pthread_t thread;
    cr_assert(pthread_create(&thread, NULL, keep_migrating, &migration) == 0);
    for (int count = 0; count < 40; count++)
        checkpoint();
    migration.ends = true;
    pthread_join(thread, NULL);
    kill_job(job);
    finish_job(restart_job(""));
}

Test(live, nor_if_a_child_stores_through_a_pointer_to_a_peer)
{
    assert_success(
        run("oshrun -np 2 --checkpoint-dir ck " JOB " children_store && farspan restart ck"));
}

Test(live, nor_after_a_checkpoint_that_failed_at_any_write)
{
    struct command *job = start_job("-np 2 " JOB " churn 2");
    checkpoint();
    checkpoint();
    int failures = 0;
    for (struct strike strike = {BLOW_ERROR, CALLS_ON_FOLDER, 0, true}; strike.landed;
         strike.at += is_full_run() ? 1 : 3) {
        const struct command *request = run_and_strike("farspan checkpoint ck", job, 1, &strike);
        cr_assert(!strstr(request->err, "audit"), "%s", request->err);
        failures += request->status != 0;
        checkpoint();
    }
    cr_assert_geq(failures, 2);
    kill_job(job);
    finish_job(restart_job(""));
}

Test(live, sigkill_at_every_stage_of_an_increment_loses_nothing)
{
    struct command *job = start_job("-np 2 " JOB " churn 2");
    struct strike strike = {BLOW_KILL, CALLS_OF_STAGES, 0, true};
    for (; strike.landed; strike.at += is_full_run() ? 1 : 5) {
        checkpoint();
        const int newest = checkpoint();
        run_and_strike("farspan checkpoint ck", job, 0, &strike);
        kill(-job->pid, SIGKILL);
        finish(job);
        cr_assert_geq(atoi(whole_checkpoints()), newest);
        job = restart_job("");
    }
    cr_assert_gt(strike.at, 8);
    finish_job(job);
}

static void checkpoint_often(const char *scenario)
{
    struct command *job = start_job("-np 1 " JOB " %s", scenario);
    for (int count = 0; count < 40; count++)
        checkpoint();
    kill_job(job);
    finish_job(restart_job(""));
}

Test(live, the_program_may_move_a_mapping_meanwhile)
{
    checkpoint_often("moves_a_mapping");
}

Test(live, the_program_may_make_a_mapping_meanwhile_and_grow_it_later)
{
    checkpoint_often("grows_new_mappings");
}

Test(live, and_one_in_the_place_of_a_file)
{
    checkpoint_often("grows_mappings_where_a_file_was");
}

Test(live, and_one_that_mprotect_has_split_and_joined)
{
    checkpoint_often("grows_mappings_that_were_in_parts");
}

Test(live, the_program_may_remap_what_a_restart_has_left_in_pieces)
{
    assert_success(run("oshrun --checkpoint-dir ck -np 1 " JOB " remaps_after_a_checkpoint"));
    assert_success(run("farspan restart ck"));
}

Test(live, the_program_may_close_a_locked_file_and_lock_it_again_meanwhile)
{
    checkpoint_often("locks_a_file_anew");
}

static const char *connections_of(pid_t rank)
{
    return assert_success(run("ss -Htnp | grep pid=%d, | awk '{ print $4, $5 }' | sort; "
                              "awk '/farspan-queue/ { print $1, $5 }' /proc/%d/maps",
                              rank, rank))
        ->out;
}

TransportTest(live, a_job_that_goes_on_keeps_its_connections)
{
    struct command *job = start_job("-np 2 --transport %s " JOB " storm", transport);
    const pid_t rank = rank_process(job, 1);
    checkpoint();
    const char *before = connections_of(rank);
    cr_assert_str_not_empty(before);
    checkpoint();
    checkpoint();
    cr_assert_str_eq(connections_of(rank), before);
    finish_storm(job, 2);
}
