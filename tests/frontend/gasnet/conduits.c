/* What the name of a conduit promises, and GASNet's ways to start and size a job. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/host/resources.h"
#include "launcher/job/placement.h"
#include "tests/support/command.h"

#define PROBE SOURCE_DIR "/tests/frontend/gasnet/programs/client/probe.c"

static void build_for(const char *conduit)
{
    assert_success(run("cc -o probe " PROBE " $(PKG_CONFIG_PATH=" STAGE "/lib/pkgconfig "
                       "pkg-config gasnet-%s-par --cflags --libs) -O0",
                       conduit));
}

static void assert_ranks_print(struct command *job, int ranks, const char *text)
{
    cr_assert_eq(count_of(assert_success(job)->out, text), ranks, "%s: %s", job->line, job->out);
}

Test(gasnet_conduits, pshm_nodes_starts_that_many_ranks)
{
    build_for("smp");
    assert_ranks_print(run("GASNET_PSHM_NODES=3 ./probe"), 3, "SMP ranks=3");
    assert_ranks_print(run("GASNET_PSHM_NODES=2 ./probe '-np 5'"), 2, "[-np 5]");
    assert_ranks_print(run("GASNET_PSHM_NODES= ./probe"), 1, "ranks=1");
    assert_ranks_print(run("GASNET_PSHM_NODES=3 oshrun -np 2 ./probe"), 2, "ranks=2");
    assert_one_error(run("GASNET_PSHM_NODES=few ./probe"), "GASNET_PSHM_NODES: 'few' is not");
}

Test(gasnet_conduits, pshm_nodes_also_starts_a_client_that_names_no_conduit)
{
    assert_ranks_print(run("oshcc -o probe " PROBE " && GASNET_PSHM_NODES=2 ./probe"), 2,
                       "FARSPAN ranks=2");
}

/* A container may forbid a process to choose its layout. */
Test(gasnet_conduits, smp_ranks_have_equal_addresses_or_say_why_not)
{
    build_for("smp");
    struct command *job = assert_success(run("oshrun -np 3 ./probe | sort -u"));
    if (run("setarch -R true")->status == 0)
        cr_assert(count_of(job->out, "\n") == 1 && !*job->err, "%s%s", job->out, job->err);
    else
        cr_assert(strstr(job->err, "-no-pie"), "%s", job->err);
}

Test(gasnet_conduits, an_smp_client_is_never_told_of_ranks_that_share_no_memory)
{
    build_for("smp");
    assert_ranks_print(run("oshrun -np 2 ./probe neighbours"), 2, "ranks=2");
    assert_ranks_print(run("oshrun -np 2 --transport iwarp ./probe"), 2, "ranks=2");
    assert_one_error(run("oshrun -np 2 --transport iwarp ./probe neighbours"),
                     "built for the smp conduit");
}

TransportTest(gasnet_conduits, ibv_runs_handlers_on_a_receive_thread)
{
    build_for("ibv");
    assert_ranks_print(
        run("touch finish; GASNET_RCV_THREAD=1 oshrun -np 2 --transport %s ./probe listen",
            transport),
        2, "IBV ranks=2");
}

Test(gasnet_conduits, the_receive_thread_survives_a_restart)
{
    skip_if_sanitized("checkpoints");
    build_for("ibv");
    struct command *job =
        start("GASNET_RCV_THREAD=1 exec gasnetrun_ibv -n 2 --checkpoint-dir ck ./probe listen");
    await_output(job, "ready");
    assert_success(run("farspan checkpoint ck --stop && touch finish"));
    assert_status(finish(job), 75);
    assert_ranks_print(run("farspan restart ck --transport iwarp"), 2, "IBV ranks=2");
}

static double segment_under(const char *variables)
{
    const char *out = assert_success(run("%s oshrun -np 2 ./probe", variables))->out;
    return strtod(strstr(out, "segment=") + strlen("segment="), NULL);
}

Test(gasnet_conduits, max_segsize_limits_the_segment)
{
    const double mib = 1 << 20, memory = (double)fsp_memory_limit();
    const struct {
        const char *variables;
        double size;
    } cases[] = {
        {"GASNET_MAX_SEGSIZE=268435456", 256 * mib},
        {"GASNET_MAX_SEGSIZE=128.0MB/P", 128 * mib},
        {"GASNET_MAX_SEGSIZE='64 mb / h'", 32 * mib},
        {"GASNET_MAX_SEGSIZE=0.1/H", memory / 20},
        {"GASNET_MAX_SEGSIZE=1.0/H", memory / 2},
        {"GASNET_MAX_SEGSIZE=1G FARSPAN_HEAP_SIZE=8M", 8 * mib},
        {"", 0.85 * memory / 2},
    };
    build_for("udp");
    for (size_t i = 0; i < FSP_COUNT_OF(cases); i++)
        cr_assert_float_eq(segment_under(cases[i].variables), cases[i].size, 65536, "%s",
                           cases[i].variables);
    assert_one_error(run("GASNET_MAX_SEGSIZE=1G/X ./probe"), "GASNET_MAX_SEGSIZE: '1G/X' is not");
    assert_one_error(run("GASNET_MAX_SEGSIZE=128 ./probe"), "less than a page");
}

Test(gasnet_conduits, the_launchers_take_their_usual_options)
{
    assert_ranks_print(run("gasnetrun_ibv -E A,B -N 1 -n 3 -c 0 -spawner=ssh -- echo x"), 3, "x\n");
    assert_ranks_print(run("GASNET_SSH_SERVERS=a,b amudprun -np 2 -spawn L echo x"), 2, "x\n");
    assert_ranks_print(run("GASNET_SSH_SERVERS='localhost localhost' amudprun -n 2 echo x"), 2,
                       "x\n");
    cr_assert_str_eq(
        assert_success(run("GASNET_SSH_SERVERS='a b;c' gasnetrun_ibv -t -n 5 -N 2 ./app x"))->out,
        "farspan run -np 5 --npernode 3 --host a,b,c ./app x\n");
    assert_one_error(run("gasnetrun_ibv -n 2 -N 0 true"), "-N: a job needs at least one host");
    assert_one_error(run("amudprun -np 2 -spawn C true"), "only L and S are supported");
}

Test(gasnet_conduits, their_launchers_bind_only_when_asked)
{
    static const char *const lines[] = {"gasnetrun_ibv -n 2", "gasnetrun_smp -n 2",
                                        "amudprun -np 2", "env GASNET_PSHM_NODES=2"};
    build_for("smp");
    setenv(FSP_REPORT_BINDINGS_VARIABLE, "1", true);
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        for (int asks = 0; asks < 2; asks++) {
            const char *report =
                assert_success(run("%s %s ./probe", asks ? "FARSPAN_BIND=on" : "", lines[i]))->err;
            cr_assert_eq(count_of(report, "not bound"), asks ? 0 : 2, "%s: %s", lines[i], report);
        }
}

/* UPC++ starts an smp program this way on any GASNet that is newer than 2024.5. */
Test(gasnet_conduits, gasnetrun_smp_keeps_a_job_on_one_host)
{
    build_for("smp");
    assert_ranks_print(run("GASNET_SSH_SERVERS=a,b gasnetrun_smp -N 1 -n 3 -E A ./probe"), 3,
                       "SMP ranks=3");
    cr_assert_str_eq(
        assert_success(run("GASNET_SSH_SERVERS=a,b gasnetrun_smp -t -spawner=ssh -n 4 ./app"))->out,
        "farspan run -np 4 --npernode 4 --host a,b ./app\n");
    assert_one_error(run("gasnetrun_smp -n 2 -N 2 true"), "the smp conduit is for one host");
}
