/* What a checkpoint writes, what it depends on, and how much room the folder takes. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/runtime/checkpoint/jobs.h"

TestSuite(increments, .init = require_checkpoints);

#define RUN "oshrun --checkpoint-dir ck "

static long written(int number)
{
    return atol(
        assert_success(run("sed -n 's/^bytes //p' ck/checkpoint-%06d/[mr][ae][nt]i*", number))
            ->out);
}

Test(increments, a_page_that_keeps_its_checksum_is_saved_all_the_same)
{
    assert_success(run(RUN "-np 1 " JOB " collides && farspan restart ck"));
}

Test(increments, no_one_file_takes_every_checkpoint_with_it)
{
    assert_success(run(RUN "-np 2 " JOB " increments 4 0 10 10 10 10"));
    glob_t files;
    cr_assert(glob("ck/checkpoint-*/*", 0, NULL, &files) == 0 && files.gl_pathc > 10);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *file = files.gl_pathv[i];
        const struct command *listing =
            run("mv %s away; farspan inspect ck; mv away %s", file, file);
        cr_assert(matches(listing->out, "^ +[45]  whole"), "without %s: %s", file, listing->out);
    }
    globfree(&files);
    /* Any one page may have been replaced since, and then nothing needs it. */
    for (int tenths = 4; tenths < 9; tenths++)
        flip_byte("ck/checkpoint-000001/rank-1.image", tenths / 10.0);
    const struct command *job = assert_success(run("farspan restart ck"));
    cr_assert(matches(job->err, "resumed from checkpoint 4"), "%s", job->err);
}

Test(increments, ranks_store_their_code_once)
{
    assert_success(run(RUN "-np 1 " JOB " calls 1"));
    const long alone = written(1);
    assert_success(run("rm -r ck; " RUN "-np 6 " JOB " calls 1"));
    cr_assert_lt(written(1), 3 * alone);
    assert_success(run("farspan restart ck"));
    assert_one_error(run("rm ck/*/common.image; farspan restart ck"), "common.image is missing");
}

static void require_small_disk(void)
{
    if (run("mkdir ck && unshare -rm mount -t tmpfs tmpfs ck")->status != 0)
        cr_skip_test("this user cannot mount a small file system");
}

/* Runs on a disk with room for so many tenths of a full checkpoint, and 1 MiB for the rest. */
static struct command *run_on_small_disk(int tenths, const char *words, const char *afterwards)
{
    assert_success(run("rm -r ck; " RUN "-np 1 " JOB " increments 32 0"));
    const long room = written(1) * tenths / 10 + (1 << 20);
    return assert_success(run("unshare -rm sh -ec 'mount -t tmpfs -o size=%ld tmpfs ck\n" RUN
                              "-np 1 %s\n%s\nfarspan restart ck >&2'",
                              room, words, afterwards));
}

Test(increments, the_folder_fits_in_one_full_checkpoint_more_than_are_kept)
{
    require_small_disk();
    const struct command *job = run_on_small_disk(
        30, JOB " increments 32 0 0 100 100 100 100 1000 100 100 100 100 100 100 100 100", "");
    cr_assert(!strstr(job->err, "warning"), "%s", job->err);
    job = run_on_small_disk(20, "--checkpoint-keep 1 " JOB " increments 32 0 100 100 1000", "");
    cr_assert(!strstr(job->err, "warning"), "%s", job->err);
    job =
        run_on_small_disk(30, "--checkpoint-local disk " JOB " increments 32 0 0 300 300 1000", "");
    cr_assert(!strstr(job->err, "warning"), "%s", job->err);
}

Test(increments, a_hundredth_of_the_pages_goes_on_costing_under_three_hundredths)
{
    require_small_disk();
    char words[256];
    snprintf(words, sizeof words, JOB " increments 32 $(yes 10 | head -%d)",
             is_full_run() ? 400 : 70);
    const struct command *job = run_on_small_disk(
        30, words, "cat ck/*/[mr][ae][nt]i* | sed -n \"s/^bytes //p\" | sort -rn");
    cr_assert(!strstr(job->err, "warning"), "%s", job->err);
    long full, third;
    cr_assert(sscanf(job->out, "done %ld %*d %ld", &full, &third) == 2, "%s", job->out);
    cr_assert_lt(third, full * 3 / 100, "%s", job->out);
}

/* The large change leaves many small images worth letting go of, though only one at a time. */
static long written_after_failures(int count)
{
    assert_success(run("rm -rf ck; " RUN "-np 1 " JOB " increments 32 0 0 $(yes 1 2 | head -12) "
                       "350 0 $(yes fail | head -%d) 0 && farspan restart ck",
                       count));
    return written(29);
}

Test(increments, failed_attempts_do_not_make_the_next_one_larger)
{
    const long usual = written_after_failures(0);
    const long after_failures = written_after_failures(8);
    cr_assert_lt(after_failures, usual * 5 / 4, "%ld, against %ld", after_failures, usual);
}

Test(increments, pages_that_compress_to_less_than_their_table_are_built_on_too)
{
    assert_success(run(RUN "-np 1 --checkpoint-compress " JOB
                           " increments_of_one_word_a_page 512 0 0 50 50 && farspan restart ck"));
    cr_assert_lt(written(4), written(3) * 2);
}

Test(increments, old_checkpoints_make_way_on_a_full_disk)
{
    require_small_disk();
    const struct command *job = run_on_small_disk(25, JOB " increments 32 0 1000 1000 1000", "");
    cr_assert(matches(job->err, "is full, so the checkpoints before 2 make way"), "%s", job->err);
    cr_assert(matches(job->err, "resumed from checkpoint 4"), "%s", job->err);
}

/* With no block left, the first write to fail is not one of an image's pages. */
Test(increments, no_checkpoint_makes_way_while_holes_would_make_room)
{
    require_small_disk();
    const struct command *script =
        assert_success(run("unshare -rm sh -ec 'mount -t tmpfs -o size=384m tmpfs ck\n" RUN
                           "-np 2 " JOB " increments 32 0 0 100 100 0 0 pause >out &\n"
                           "until grep -q ready out; do sleep 0.01; done\n"
                           "cat /dev/zero >ck/filler 2>/dev/null || :\n"
                           "touch go; wait $!; rm ck/filler; farspan restart ck'"));
    cr_assert(!strstr(script->err, "warning"), "%s", script->err);
    cr_assert(matches(script->err, "resumed from checkpoint 7"), "%s", script->err);
}

/* After the pause there is room to commit a checkpoint, but not to drain it. */
static const struct command *drain_to_full_disk(const char *shares)
{
    require_small_disk();
    return assert_success(
        run("unshare -rm sh -ec 'mount -t tmpfs -o size=384m tmpfs ck\n" RUN
            "-np 2 --checkpoint-local disk " JOB " increments 32 %s pause 20 >out &\n"
            "until grep -q ready out; do sleep 0.01; done\n"
            "while [ -e ck/*/undrained ]; do sleep 0.01; done\n"
            "cat /dev/zero >ck/filler 2>/dev/null || truncate -s -256k ck/filler\n"
            "touch go; wait $!; rm -rf ck/filler disk; farspan inspect ck; farspan restart ck'",
            shares));
}

Test(increments, nor_does_one_stay_undrained)
{
    const struct command *script = drain_to_full_disk("0 0 100 100 0 0");
    cr_assert(!strstr(script->err, "warning"), "%s", script->err);
    cr_assert(matches(script->err, "resumed from checkpoint 8"), "%s", script->err);
}

/* The host still has the files that the folder has just given up. */
Test(increments, a_local_image_does_not_build_on_a_checkpoint_that_made_way)
{
    const struct command *script = drain_to_full_disk("0 0");
    cr_assert(matches(script->err, "the checkpoints before 2 make way"), "%s", script->err);
    cr_assert(matches(script->err, "resumed from checkpoint 3"), "%s", script->err);
}

Test(increments, a_later_checkpoint_reads_no_pages_of_an_earlier_one)
{
    if (run("strace -o /dev/null true")->status != 0)
        cr_skip_test("strace is missing, or not allowed");
    assert_success(run("strace -fyo trace -s0 --seccomp-bpf -e trace=pread64,read " RUN "-np 1 " JOB
                       " increments 32 0 0 10 10"));
    const struct command *sum = run("awk '/rank-0.image>/ { sum += $NF } END { print sum }' trace");
    cr_assert_lt(atol(sum->out), 1 << 18);
}

Test(increments, restarts_leave_no_mappings_or_descriptors_behind)
{
    const struct command *counts =
        assert_success(run(RUN "-np 2 " JOB " takes_stock && for i in $(seq 10); do "
                               "farspan restart ck; done | grep -v done | sed -n '4p;10p'"));
    int mappings[2], descriptors[2];
    cr_assert(sscanf(counts->out, "%*d %*d done %d %d %d %d", &mappings[0], &descriptors[0],
                     &mappings[1], &descriptors[1]) == 4);
    cr_assert(mappings[1] <= mappings[0] + 3 && descriptors[1] <= descriptors[0] + 1, "%s",
              counts->out);
}
