/* Whole jobs over iWARP on this host. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/command.h"

#define JOB BUILD_DIR "/tests/conduit/iwarp/programs/job"

Test(jobs, data_is_right_with_the_crc_on_and_off)
{
    assert_success(run("oshrun -n 3 --transport iwarp --iwarp-crc=on " JOB " exchange"));
    assert_success(run("oshrun -n 3 --transport iwarp --iwarp-crc=off " JOB " exchange"));
}

Test(jobs, a_one_host_job_listens_on_loopback_only_and_shrugs_off_strangers)
{
    struct command *job = start("oshrun -n 3 --transport iwarp sh -c "
                                "'echo pid=$$, >>pids; exec " JOB " exchange_until_stopped'");
    await_output(job, "running");
    const char *sockets = run("ss -Hltnp | grep -Ff pids | awk '{print $4}' | tee sockets")->out;
    cr_assert(matches(sockets, "^(127\\.0\\.0\\.1:[0-9]+\n){3}$"), "%s", sockets);
    run("for port in $(cut -d: -f2 sockets); do"
        "  for text in 'GET / HTTP/1.0' 'MPA ID Req Frame' $(seq -s- 9999); do"
        "    bash -c 'echo \"$1\" >/dev/tcp/127.0.0.1/$0' $port \"$text\";"
        "  done;"
        "done; touch stop");
    cr_assert_str_eq(assert_success(finish(job))->out, "running\nverified\n");
    cr_assert_str_empty(job->err);
}

Test(jobs, a_bad_network_setting_gets_one_message)
{
    assert_one_error(run("FARSPAN_PORTS=9-1 oshrun -n 2 --transport iwarp " JOB " exchange"),
                     "FARSPAN_PORTS: '9-1' is not a range of ports");
    assert_one_error(run("oshrun -n 2 --transport iwarp --interface nosuch0 " JOB " exchange"),
                     "FARSPAN_INTERFACE: 'nosuch0' matches no address of .*, which has lo");
}

Test(jobs, every_pair_of_32_ranks_connects_within_100_descriptors)
{
    assert_success(run("ulimit -n 256; oshrun -n 32 --transport iwarp "
                       "sh -c 'ulimit -n 100; exec " JOB " all_to_all'"));
}

Test(jobs, a_rank_raises_its_soft_limit_to_reach_all_others)
{
    assert_success(
        run("oshrun -n 32 --transport iwarp sh -c 'ulimit -Sn 36; exec " JOB " all_to_all'"));
}
