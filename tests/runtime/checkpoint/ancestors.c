/* Today's commands serve the jobs and checkpoints of the commit that first wrote each format. */
#include <stdio.h>
#include <string.h>

#include "config.h"
#include "image/format/format.h"
#include "runtime/checkpoint/store/manifest.h"
#include "runtime/checkpoint/store/owner.h"
#include "tests/runtime/checkpoint/jobs.h"

#define LIST "runtime/checkpoint/formats"
#define GIT "git -C '" SOURCE_DIR "' "

/* Builds stay, since a commit does not change. */
#define BUILDS BUILD_DIR "/tests/runtime/checkpoint/old-builds"

static char *formats(void)
{
    return assert_success(run("grep -v '^#' '" SOURCE_DIR "/" LIST "'"))->out;
}

Test(ancestors, the_list_ends_with_the_formats_of_today)
{
    char today[64];
    snprintf(today, sizeof today, "manifest %d, image %d, control %d\n", FSP_MANIFEST_VERSION,
             FSP_IMAGE_VERSION, FSP_CONTROL_VERSION);
    const char *line =
        strstr(assert_success(run("tail -n 1 '" SOURCE_DIR "/" LIST "'"))->out, today);
    cr_assert(line && strcmp(line, today) == 0, "add this line to " LIST ": %s", today);
}

static const char *first_commit_with(const char *line)
{
    if (run("test -e '" SOURCE_DIR "/.git' && " GIT "rev-parse HEAD")->status != 0)
        cr_skip_test("this tree has no history that git can read");
    if (strstr(run(GIT "rev-parse --is-shallow-repository")->out, "true"))
        cr_skip_test("this clone is shallow; `git fetch --unshallow` brings the old commits");
    const char *commit = strtok(
        assert_success(run(GIT "log --reverse --format=%%H -G'^%s$' -- " LIST, line))->out, "\n");
    if (!commit)
        cr_skip_test("'%s' has not been committed yet", line);
    return commit;
}

static void install_as_old(const char *commit)
{
    unsetenv("LD_LIBRARY_PATH"); /* or the old job would run on today's library */
    if (run("test -d '" BUILDS "/%s'", commit)->status != 0) {
        assert_success(run("mkdir source && " GIT "archive %s | tar -xC source && cd source && "
                           "./autogen.sh && ./configure --disable-static --prefix=$PWD/../built "
                           "--disable-dependency-tracking CFLAGS=-O0",
                           commit));
        assert_success(run("make -sC source -j$(nproc) install noinst_PROGRAMS="));
        assert_success(
            run("rm -r source && mkdir -p '" BUILDS "' && mv built '" BUILDS "/%s'", commit));
    }
    /* The job's folder has moved since the first format. */
    assert_success(run("cp -a '" BUILDS "/%s' old && " GIT "archive %s base tests | tar -xC old && "
                       "old/bin/oshcc -D_GNU_SOURCE -Iold -o old/job "
                       "$(dirname $(find old/tests -path '*/checkpoint/*/storm.c'))/*.c",
                       commit, commit));
}

/* The old job has the old program, which only the old program can vouch for. */
static void finish_old_storm(struct command *job)
{
    const char *result = strstr(finish_job(job)->out, "rounds ");
    const struct command *undisturbed = assert_success(
        run("mv gone old && mkdir plain && cd plain && ../old/bin/oshrun -np 3 ../old/job storm %d "
            "&& cmp journal ../journal",
            atoi(result + strlen("rounds "))));
    cr_assert_str_eq(result, strstr(undisturbed->out, "rounds "));
}

Test(ancestors, every_format_restarts, .init = require_lab)
{
    if (!is_full_run())
        cr_skip_test("it builds old commits; set FSP_TEST_FULL=1");
    char *rest = formats();
    for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
        install_as_old(first_commit_with(line));
        struct command *job = start("exec old/bin/oshrun -np 3 --checkpoint-dir ck old/job storm");
        await_output(job, "ready");
        assert_success(run("old/bin/farspan checkpoint ck"));
        assert_success(run("old/bin/farspan checkpoint ck --stop"));
        assert_status(finish(job), 75);
        assert_success(run("mv old gone"));

        cr_assert_str_eq(whole_checkpoints(), "2 1");
        stop_job(restart_job("--transport iwarp"));
        finish_old_storm(restart_job(""));
        assert_success(run("rm -r old ck journal plain"));
    }
}

/* The old ranks load today's module. The checkpoint is taken in the guest, for its processor. */
Test(ancestors, every_format_restarts_on_rc_and_ud, .init = require_lab)
{
    if (!is_full_run())
        cr_skip_test("it builds old commits; set FSP_TEST_FULL=1");
    if (!HAVE_VERBS)
        cr_skip_test("this build has no verbs module");
    assert_success(run("cp -a " STAGE " new && cp '" SOURCE_DIR
                       "/tests/runtime/checkpoint/upgrade-on-verbs' ."));
    char *rest = formats();
    for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
        install_as_old(first_commit_with(line));
        assert_success(run("old/bin/oshcc -O2 -D_GNU_SOURCE -I'" SOURCE_DIR "' '" SOURCE_DIR
                           "/tests/conduit/verbs/programs/job.c' -o old/verbs-job"));
        const char *out =
            assert_success(run("'" SOURCE_DIR "/ci/labs/rdma-lab.sh' ./upgrade-on-verbs"))->out;
        cr_assert_eq(count_of(out, "ran on "), 3, "%s", out);
        assert_success(run("rm -r gone ck finish"));
    }
}
