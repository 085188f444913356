/* Jobs on several hosts, and under other launchers: see in-cluster and kill-a-host. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/runtime/checkpoint/jobs.h"
#include "tests/runtime/checkpoint/tracer.h"

static void require_cluster(void)
{
    require_lab();
    if (run("unshare --net --mount --pid --fork true")->status != 0)
        cr_skip_test("the cluster lab needs root");
}

Test(cluster, a_job_moves_between_launchers_and_hosts, .init = require_cluster)
{
    assert_success(run("'" SOURCE_DIR "/ci/labs/cluster-lab.sh' --hosts 3 --slurm '" SOURCE_DIR
                       "/tests/runtime/checkpoint/in-cluster' '" JOB "'"));
}

static void take_the_network_down(bool has_local_storage)
{
    struct command *job =
        start("exec unshare --net sh -c 'ip link set lo up && exec oshrun -np 2 --transport iwarp "
              "--peer-timeout 10s --checkpoint-dir ck %s " JOB " storm'",
              has_local_storage ? "--checkpoint-local disk" : "");
    await_output(job, "ready");
    char blow[64];
    snprintf(blow, sizeof blow, "nsenter --net --target %d ip link set lo down", job->pid);
    cut_off_before_the_vote(job, has_local_storage, blow);
    cr_assert(strstr(job->err, "lost rank"), "%s", job->err);
}

Test(cluster, images_that_were_written_outlive_the_network, .init = require_cluster)
{
    take_the_network_down(false);
}

Test(cluster, images_on_the_hosts_outlive_the_network, .init = require_cluster)
{
    take_the_network_down(true);
}

static void kill_hosts(const char *way, int first_seed, int full_count)
{
    for (int seed = first_seed; seed < first_seed + (is_full_run() ? full_count : 1); seed++)
        assert_success(run("mkdir %d && cd %d && '" SOURCE_DIR "/ci/labs/cluster-lab.sh' --hosts 4 "
                           "%s '" SOURCE_DIR "/tests/runtime/checkpoint/kill-a-host' '" JOB
                           "' %s %d",
                           seed, seed, strcmp(way, "slurm") == 0 ? "--slurm" : "", way, seed));
}

TestSuite(dead_host, .init = require_cluster);

Test(dead_host, a_job_of_several_nodes_goes_on)
{
    kill_hosts("nodes", 0, 20);
}

Test(dead_host, a_job_under_hydra_goes_on)
{
    kill_hosts("host", 22, 15);
}

/* The other ranks then wait in Hydra's barrier, which has no limit. */
Test(dead_host, a_host_may_fall_silent_before_the_ranks_have_met)
{
    const struct command *job = assert_success(
        run("'" SOURCE_DIR "/ci/labs/cluster-lab.sh' --hosts 3 oshrun -np 3 --checkpoint-dir ck "
            "--host node0,node1,node2 --restart-on-failure 1 --peer-timeout 15s --heap-size 16M "
            "sh -c '[ $(uname -n) != node1 ] || ip link set eth0 down; exec " JOB " storm 3'"));
    cr_assert(matches(job->err, "going on without host node1.*\n.*restart 1 of 1"), "%s", job->err);
    cr_assert(matches(job->out, "rounds 3 "), "%s", job->out);
}

Test(dead_host, a_loss_during_the_last_restart_is_explained)
{
    const struct command *job =
        run("'" SOURCE_DIR "/ci/labs/cluster-lab.sh' --hosts 3 oshrun -np 3 --checkpoint-dir ck "
            "--host node0,node1,node2 --restart-on-failure 1 --peer-timeout 5s --heap-size 16M "
            "sh -c 'case $(uname -n) in node1) false;; node2) mkdir once;; esac || "
            "ip link set eth0 down; exec " JOB " storm 3'");
    cr_assert_eq(job->status, 1, "%s", job->err);
    cr_assert(matches(job->err, "without host node2.*\n(.*\n)*.*allows no more restarts"), "%s",
              job->err);
}

Test(dead_host, a_program_that_is_slow_to_start_is_left_alone)
{
    static const char *const ways[] = {"oshrun --host node0,node1",
                                       "--slurm salloc -Q --no-kill -N 2 oshrun"};
    struct command *jobs[2];
    for (int i = 0; i < 2; i++)
        jobs[i] = start("mkdir %d && cd %d && '" SOURCE_DIR "/ci/labs/cluster-lab.sh' %s -np 2 "
                        "--checkpoint-dir ck --restart-on-failure 1 --peer-timeout 15s "
                        "--heap-size 16M sh -c 'sleep 20; exec " JOB " storm 3'",
                        i, i, ways[i]);
    for (int i = 0; i < 2; i++)
        cr_assert_str_empty(assert_success(finish(jobs[i]))->err);
}

Test(dead_host, a_job_in_a_slurm_allocation_goes_on)
{
    kill_hosts("slurm", 41, 15);
}
