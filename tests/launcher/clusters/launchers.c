/* Jobs under the real srun, Hydra and mpirun, each with ranks 0 to 2 on one host and 3 and 4 on
 * another. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/launcher/clusters/cluster.h"

#define LOST_RACE "sh: Warning: setpgid(" /* from plm:rsh, which Open MPI 5 calls plm:ssh */

struct launcher {
    const char *lab_options;
    const char *five_ranks;
    const char *two_bound_ranks; /* on one host, each with one hardware thread */
};

static const struct launcher srun_pmi2 = {"--slurm", "srun --mpi=pmi2 -O -N 2 -n 5",
                                          "srun --mpi=pmi2 -N 1 -n 2 --cpu-bind=threads"};
static const struct launcher srun_pmix = {"--slurm", "srun --mpi=pmix -O -N 2 -n 5",
                                          "srun --mpi=pmix -N 1 -n 2 --cpu-bind=threads"};
static const struct launcher hydra = {"", "mpiexec.hydra -hosts node0:3,node1:2 -n 5",
                                      "mpiexec.hydra -hosts node0 -n 2 -bind-to hwthread"};
static const struct launcher mpirun = {
    "", "mpirun.openmpi --host node0:3,node1:2 --bind-to none -n 5",
    "mpirun.openmpi --host node0:2 -n 2 --use-hwthread-cpus --bind-to hwthread"};

/* Open MPI's mpirun forks ssh, and both then set the child's process group. If the child has
 * already called exec, the parent's call fails, and it says so although all is well. */
static void assert_no_complaint(const struct command *job)
{
    const char *rest = job->err;
    for (const char *end; (end = strchr(rest, '\n')); rest = end + 1)
        if (!memmem(rest, (size_t)(end - rest), LOST_RACE, strlen(LOST_RACE)))
            break;
    cr_assert_str_empty(rest, "%s", job->err);
}

static void check_placement(const struct launcher *launcher)
{
    struct command *job = assert_success(on_head("%s ./place", launcher->five_ranks));
    assert_prints(job, "^1 of 5 on node0, [0-9]+ CPUs, first shm, last iwarp$");
    assert_prints(job, "^3 of 5 on node1, [0-9]+ CPUs, first iwarp, last shm$");
    assert_no_complaint(job);

    job = assert_success(on_head("%s ./place", launcher->two_bound_ranks));
    assert_prints(job, "^0 of 2 on node., 1 CPUs, ");
    assert_prints(job, "^1 of 2 on node., 1 CPUs, first shm");
}

static struct command *assert_ends(const struct launcher *launcher, const char *scenario,
                                   int status)
{
    struct command *job =
        on_head("rm -f log.*; %s " ENDING_JOB " %s", launcher->five_ranks, scenario);
    await_empty_cluster();
    return assert_status(job, status);
}

static void assert_ends_in_order(const struct launcher *launcher, const char *scenario, int status,
                                 const char *error)
{
    struct command *job = assert_ends(launcher, scenario, status);
    cr_assert_eq(count_of(job->err, "farspan: "), error ? 1 : 0, "%s: %s", scenario, job->err);
    if (error)
        assert_prints(job, error);
    cr_assert_eq(count_of(run("cat log.*")->out, "logged"), 5, "%s", scenario);
}

static void check_endings(const struct launcher *launcher)
{
    assert_ends_in_order(launcher, "global_exit 0", 0, NULL);
    assert_ends_in_order(launcher, "global_exit 4", 4, NULL);
    assert_ends_in_order(launcher, "all_err", 1, "there is no rank 5");
    /* Where the kernel has forgotten the signal, only the launcher knows it. */
    assert_prints(assert_ends(launcher, "one_is_killed 6", 134), "rank 1 (on host node0|with PID)");
    assert_ends_in_order(launcher, "finalize_and_fail_before_the_others_write 7", 7, NULL);
    cr_assert_eq(count_of(run("cat log.*")->out, "late"), 5);
    assert_success(on_head("%s bash -c 'exec " ENDING_JOB " finalize_and_lock 99 99>>lock'",
                           launcher->five_ranks));
    if (!getenv("FSP_TEST_FULL"))
        return;
    assert_ends_in_order(launcher, "starts_again", 0, NULL);
    assert_ends_in_order(launcher, "finalize_and_return 7", 7, NULL);
    assert_ends_in_order(launcher, "finalize_and_fail_while_the_others_start_again 7", 7,
                         "rank 1 .*has exited");
    assert_ends_in_order(launcher, "one_exits 3", 3, "rank 1 exited with status 3");
    assert_ends(launcher, "one_vanishes 0", 1);
    assert_ends(launcher, "one_is_killed 9", 137);
}

static void check(const struct launcher *launcher)
{
    start_cluster(launcher->lab_options);
    check_placement(launcher);
    check_endings(launcher);
}

Test(srun_pmi2, starts_binds_and_ends_jobs)
{
    check(&srun_pmi2);
}

Test(srun_pmix, starts_binds_and_ends_jobs)
{
    check(&srun_pmix);
}

Test(mpirun, starts_binds_and_ends_jobs)
{
    check(&mpirun);
}

Test(hydra, starts_binds_and_ends_jobs)
{
    check(&hydra);
}

Test(hydra, takes_over_a_job_whose_hosts_are_named)
{
    start_cluster("--hosts 3");
    struct command *job = assert_success(
        on_head("printf '# rack 1\\r\\nnode2 slots=2\\r\\n\\r\\nnode0:1 # small\\r\\n' >hosts\n"
                "oshrun --hostfile hosts --label --transport iwarp ./place"));
    assert_prints(job, "^\\[1\\] 1 of 3 on node2, .*first iwarp");
    assert_prints(job, "^\\[2\\] 2 of 3 on node0");

    job = assert_success(on_head("oshrun -np 4 --host node1,node0 ./place"));
    assert_prints(job, "^1 of 4 on node1");
    assert_prints(job, "^2 of 4 on node0");
    cr_assert_str_eq(
        on_head("echo 'a  b' | oshrun --host node1 sh -c 'cat; echo \"$0\"' '$x;'")->out,
        "a  b\n$x;\n");
    assert_status(on_head("oshrun -np 4 --host node0,node1 " ENDING_JOB " global_exit 6"), 6);
}

Test(hydra, a_signal_to_oshrun_ends_the_job_that_it_handed_over)
{
    start_cluster("");
    for (const int *number = (const int[]){SIGTERM, SIGKILL, 0}; *number; number++) {
        struct command *job = start_on_head("oshrun -np 4 --host node0,node1 " ENDING_JOB
                                            " never_ends & echo $! >pid; wait $!");
        await_output(job, "running");
        assert_success(on_head("kill -%d $(<pid)", *number));
        assert_status(finish(job), 128 + *number);
        await_empty_cluster();
    }
}

Test(hydra, without_a_socket_it_is_refused)
{
    start_cluster("");
    struct command *job = on_head("mpiexec.hydra -pmi-port -hosts node0:2 -n 2 ./place");
    cr_assert_neq(job->status, 0);
    assert_prints(job, "leave out Hydra's -pmi-port");
}
