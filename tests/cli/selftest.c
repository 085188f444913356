/* `farspan selftest` on one host. tests/launcher/clusters has it on several, with faults. */
#include <criterion/criterion.h>

#include "tests/support/command.h"

/* The machine that runs the tests may be very busy. */
#define SELFTEST "farspan selftest --peer-timeout 2m "

static void assert_row(const struct command *job, const char *pattern)
{
    cr_assert(matches(job->out, pattern), "no /%s/ in\n%s%s", pattern, job->out, job->err);
}

Test(selftest, passes_on_a_sound_host_and_leaves_the_folder_as_it_was)
{
    skip_if_sanitized("checkpoints");
    const struct command *job =
        run("mkdir ck && echo mine >ck/file && " SELFTEST "-np 2 --transport shm,iwarp "
            "--checkpoint-dir ck && ls ck");
    assert_row(job, "^shm +ok +data intact; [0-9.]+ us, [0-9]+ MB/s$");
    assert_row(job, "^iwarp +ok +data intact");
    assert_row(job, "^checkpoint +ok +[0-9.]+ MiB in .* MB/s, from a job on shm$");
    assert_row(job, "^restart +ok +data intact after .*, on iwarp$");
    assert_row(job, "^PASSED\nfile\n$");
    cr_assert_str_empty(job->err, "%s", job->err);
}

Test(selftest, writes_json_without_the_secret_under_another_launcher)
{
    assert_success(run("oshrun -np 3 env -u FSP_LAUNCHER FARSPAN_JOB_SECRET=hush " SELFTEST
                       "--transport shm --json >report"));
    assert_success(run("! grep hush report && python3 -c 'import json\n"
                       "report = json.load(open(\"report\"))\n"
                       "assert report[\"passed\"] and report[\"ranks\"] == 3\n"
                       "assert report[\"versions\"][\"glibc\"]\n"
                       "assert report[\"settings\"][\"transport\"] == \"shm\"\n"
                       "assert report[\"links\"][0][\"bytes_per_second\"] > 0'"));
}

Test(selftest, is_not_misled_by_settings_that_are_meant_for_other_jobs)
{
    skip_if_sanitized("checkpoints");
    assert_success(run("SHMEM_VERSION=1 " SELFTEST "-np 2 --transport shm --heap-size 1M --label "
                       "--checkpoint-dir new/ck --checkpoint-local local -json >report"));
    assert_success(run("test $(ls) = report && python3 -c 'import json\n"
                       "report = json.load(open(\"report\"))\n"
                       "assert report[\"links\"][0][\"transport\"] == \"shm\"\n"
                       "assert report[\"findings\"][-2][\"text\"].endswith(\"job on shm\")'"));
}

Test(selftest, names_a_misspelt_setting_once)
{
    struct command *job = run("FARSPAN_TRANSPROT=rc " SELFTEST "-np 2 --transport shm");
    assert_row(assert_status(job, 1), "^settings +FAILED .*did you mean FARSPAN_TRANSPORT");
    cr_assert_leq(count_of(job->err, "warning"), 1, "%s", job->err);
}

/* The signal goes to rank 0, because oshrun would allow only a short time for clearing up. */
Test(selftest, leaves_nothing_if_it_is_interrupted)
{
    skip_if_sanitized("checkpoints");
    run("oshrun -np 2 sh -c 'echo $$ >pid$PMI_RANK; exec " SELFTEST
        "--transport shm --checkpoint-dir ck' &\n"
        "until ls ck/*/checkpoint-* || ! kill -0 $!; do sleep 0.01; done\n"
        "kill $(cat pid0); wait");
    assert_success(run("test -e pid1 && ! test -e ck"));
}

Test(selftest, names_the_limits_that_are_too_low)
{
    struct command *job = run("ulimit -l 64 && ulimit -n 60 && " SELFTEST "-np 2 --transport rc");
    assert_row(assert_status(job, 1), "^limits +FAILED +on host .*`ulimit -l` is 64 KiB");
    assert_row(job, "^limits +FAILED .*`ulimit -Hn` is 60");
    assert_row(job, "^FAILED: [23] problems$");
}

Test(selftest, outlives_a_transport_that_fails)
{
    struct command *job = run(SELFTEST "-np 2 --transport iwarp,shm --interface nowhere0 "
                                       "--checkpoint-dir /dev/null/ck");
    assert_row(assert_status(job, 1), "^iwarp +FAILED .*nowhere0");
    assert_row(job, "^shm +ok");
    assert_row(job, "^folder +FAILED .*/dev/null");
}

Test(selftest, refuses_what_would_test_nothing)
{
    assert_row(assert_status(run(SELFTEST "-np 1 --transport shm"), 1), "one rank tests no");
    assert_one_error(run("SLURM_STEP_NUM_TASKS=4 farspan selftest"), "--mpi=pmi2");
    assert_one_error(run("farspan selftest ./app"), "runs no program");
}
