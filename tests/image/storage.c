/* What an image costs, what it depends on, and that no damage goes unseen. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/arch/abi.h"
#include "image/format/format.h"
#include "image/image.h"
#include "tests/image/runner.h"

TestSuite(storage, .init = skip_unless_images_work);

Test(storage, untouched_and_zero_pages_cost_nothing)
{
    round_trip("sparse_memory");
    assert_success(run("mv 0.img sparse.img && " SUBJECT "nothing"));
    cr_assert_lt(size_of("sparse.img"), size_of("0.img") + (long)FSP_MIB);
}

Test(storage, segments_come_back_where_userfaultfd_is_forbidden)
{
    if (run("strace -o /dev/null true")->status != 0)
        cr_skip_test("strace is missing, or not allowed");
    assert_continued(run(SUBJECT "sparse_memory"));
    assert_restarted(run("strace -o trace -e userfaultfd -e inject=userfaultfd:error=EPERM " TOOL
                         "restart 0.img && grep -q INJECTED trace"));
}

Test(storage, a_save_leaves_shared_anonymous_memory_sparse)
{
    round_trip("sparse_shared_memory");
}

static void assert_under_three_hundredths(int first, int last)
{
    const long full = size_of("0/img");
    const long largest = atol(
        assert_success(run("stat -c %%s $(seq -f %%g/img %d %d) | sort -n | tail -1", first, last))
            ->out);
    cr_assert(largest > 0 && largest < full * 3 / 100, "%ld bytes of %ld", largest, full);
}

/* Leaves in `moved` the image and the files that it lists. Returns how many it lists. */
static int keep_only(int round)
{
    assert_success(run("mkdir moved && mv %d $(" TOOL "summarize %d/img | "
                       "sed -n 's,^earlier ../\\(.*\\)/img,\\1,p') moved && rm -rf [0-9]*",
                       round, round));
    return count_of(run("ls moved")->out, "\n") - 1;
}

Test(storage, a_hundredth_of_the_pages_costs_under_three_hundredths)
{
    const int last = getenv("FSP_TEST_FULL") ? 400 : 33;
    assert_continued(run("SAVER_TRIMS=1 " SUBJECT "slowly_changing_memory %d", last + 1));
    assert_under_three_hundredths(1, last);
    keep_only(last);
    assert_restarted(run(TOOL "restart moved/%d/img", last));
}

Test(storage, so_it_does_when_an_image_would_need_too_many_files)
{
    const int last = FSP_IMAGE_MOST_EARLIER + 10;
    assert_continued(
        run("SAVER_TRIMS=1 " SUBJECT "advancing_front 1000 $(yes 7 | head -%d)", last));
    assert_under_three_hundredths(1, last);
    cr_assert_eq(keep_only(last), FSP_IMAGE_MOST_EARLIER);
    assert_restarted(run(TOOL "restart moved/%d/img", last));
}

Test(storage, so_it_does_when_the_files_are_mostly_out_of_date)
{
    assert_continued(
        run("SAVER_TRIMS=1 " SUBJECT "advancing_front $(yes 1000 | head -6) 10 10 10"));
    assert_under_three_hundredths(6, 8);
    assert_restarted(run(TOOL "restart 8/img"));
}

Test(storage, files_that_are_mostly_out_of_date_do_not_pile_up)
{
    assert_continued(run(SUBJECT "advancing_front $(yes 1000 | head -10)"));
    cr_assert_leq(keep_only(9), 6);
    assert_restarted(run(TOOL "restart moved/9/img"));
}

Test(storage, earlier_images_leave_a_save_the_descriptors_that_it_needs)
{
    assert_continued(run("ulimit -n 24; " SUBJECT "advancing_front 1000 $(yes 7 | head -24)"));
    assert_restarted(run(TOOL "restart 24/img"));
}

Test(storage, compression_shrinks_an_image_and_mixes_with_increments)
{
    assert_continued(run(SUBJECT "two_saves true && mv 0.img plain.img && rm 1.img"));
    assert_continued(run("SAVER_COMPRESS=1 " SUBJECT "two_saves true"));
    cr_assert_lt(size_of("0.img"), size_of("plain.img") / 3);
    cr_assert_lt(size_of("1.img"), size_of("0.img") / 4);
    assert_restarted(run(TOOL "restart 1.img"));
    assert_continued(run("SAVER_COMPRESS=1 " SUBJECT "slowly_changing_memory 3"));
    assert_restarted(run(TOOL "restart 2/img"));
}

/* With nothing to spare it keeps no ledger, and with little it has room for only some pages. */
Test(storage, a_process_that_is_short_of_memory_is_saved_all_the_same)
{
    static const char *const modes[] = {"SAVER_SPARE=0", "SAVER_SPARE=1500000", "SAVER_STOPS=1"};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        assert_continued(
            run("rm -rf [0-9]; SAVER_AUDIT=1 %s " SUBJECT "slowly_changing_memory 3", modes[i]));
        cr_assert_eq(size_of("2/img") > size_of("0/img") / 2, i == 0, "%s", modes[i]);
        assert_restarted(run(TOOL "restart 2/img"));
    }
}

Test(storage, an_image_in_memory_takes_no_more_than_can_be_spared)
{
    if (run("mkdir memory && unshare -rm mount -t tmpfs tmpfs memory")->status != 0)
        cr_skip_test("this user cannot mount a small file system");
    const struct command *subject =
        run("SAVER_SPARE=1500000 unshare -rm sh -ec 'mount -t tmpfs tmpfs memory; cd memory; "
            "exec \"$@\"' sh " SUBJECT "two_saves true");
    cr_assert(strstr(subject->err, "cannot write 0.img: No space left"), "%s", subject->err);
}

Test(storage, the_kernel_may_take_the_ledger_between_images)
{
    assert_continued(run("SAVER_AUDIT=1 " SUBJECT "loses_its_ledger"));
    assert_restarted(run(TOOL "restart 1.img"));
}

/* The write goes past the mapping, although the process has promised that none would. */
Test(storage, the_audit_notices_a_missed_page)
{
    const struct command *subject = run("SAVER_AUDIT=1 " SUBJECT "hides_a_write");
    if (strstr(subject->out, "cannot track"))
        cr_skip_test("this kernel cannot track writes");
    cr_assert(matches(subject->err, "audit: 1.img differs .* at place 0x1000000001000$"), "%s",
              subject->err);
}

Test(storage, nothing_is_built_on_a_damaged_image)
{
    assert_continued(
        run(SUBJECT "two_saves 'echo rot | dd of=0.img bs=1 seek=5000000 conv=notrunc'"));
    assert_restart_fails("0.img", FSP_IMAGE_EXIT_DAMAGED, "0.img is damaged: the page at byte");
    assert_restarted(run("rm 0.img && " TOOL "restart 1.img"));
}

Test(storage, damage_is_found_by_whichever_thread_loads_it)
{
    assert_continued(run(SUBJECT "slowly_changing_memory 1"));
    assert_success(run("echo rot | dd of=0/img bs=1 seek=45000000 conv=notrunc"));
    assert_restart_fails("0/img", FSP_IMAGE_EXIT_DAMAGED,
                         "0/img is damaged: the page at byte 44998656");
}

Test(storage, a_missing_cut_or_swapped_piece_is_named)
{
    assert_continued(run(SUBJECT "two_saves true && mv 0.img whole"));
    assert_restart_fails("1.img", FSP_IMAGE_EXIT_DAMAGED, "/0.img is missing; 1.img needs it");
    run("head -c 100000 whole >0.img");
    assert_restart_fails("1.img", FSP_IMAGE_EXIT_DAMAGED, "/0.img is truncated");
    assert_continued(run("rm 0.img && " SUBJECT "nothing"));
    assert_restart_fails("1.img", FSP_IMAGE_EXIT_DAMAGED,
                         "/0.img is not the image that 1.img builds on");
    assert_restart_fails("/bin/sh", FSP_IMAGE_EXIT_DAMAGED, "does not begin as an image does");
}

static int open_image(void)
{
    cr_assert(chdir(scratch_dir()) == 0);
    const int fd = open("0.img", O_RDWR);
    cr_assert(fd >= 0);
    return fd;
}

static void flip(int fd, off_t offset)
{
    char byte;
    cr_assert(pread(fd, &byte, 1, offset) == 1);
    byte = (char)(byte ^ 1 << offset % 8);
    cr_assert(pwrite(fd, &byte, 1, offset) == 1);
}

/* The header and the description are small beside the pages, so they get flips of their own. */
static void check_flips(const char *variables)
{
    assert_continued(run("%s " SUBJECT "nothing", variables));
    const int fd = open_image();
    const off_t size = size_of("0.img");
    for (off_t offset = 0; offset < size;) {
        flip(fd, offset);
        cr_assert_eq(fsp_image_verify("0.img", NULL), FSP_INVALID, "byte %ld of %ld", offset, size);
        cr_assert(matches(fsp_reason(), "^0.img is damaged"), "%s", fsp_reason());
        flip(fd, offset);
        const bool in_first_chunk = offset >= 4000 && offset < 4130;
        offset += in_first_chunk ? 1 : (offset < 4000 || offset > size - 6000 ? 83 : 39989);
    }
    cr_assert_eq(fsp_image_verify("0.img", NULL), FSP_OK);
}

Test(storage, a_flipped_bit_is_found_anywhere)
{
    check_flips("");
}

Test(storage, a_flipped_bit_is_found_anywhere_in_a_compressed_image)
{
    check_flips("SAVER_COMPRESS=1");
}

static void set_in_header(size_t offset, uint32_t value)
{
    const int fd = open_image();
    struct fsp_image_header header;
    cr_assert(read(fd, &header, sizeof header) == sizeof header);
    memcpy((char *)&header + offset, &value, sizeof value);
    header.checksum = XXH3_64bits(&header, offsetof(struct fsp_image_header, checksum));
    cr_assert(pwrite(fd, &header, sizeof header, 0) == sizeof header);
}

Test(storage, a_later_version_is_refused_by_number)
{
    assert_continued(run(SUBJECT "nothing"));
    cr_assert(matches(run(TOOL "summarize 0.img")->out,
                      "^version 2\ntag 77\nthreads 2\ncommand .*subject nothing$"));
    set_in_header(offsetof(struct fsp_image_header, version), 99);
    assert_restart_fails("0.img", FSP_IMAGE_EXIT_REFUSED, "format version 99");
}

Test(storage, another_processors_image_is_refused_by_name_but_can_be_verified)
{
    assert_continued(run(SUBJECT "nothing"));
    const bool is_x86 = FSP_ELF_MACHINE == EM_X86_64;
    set_in_header(offsetof(struct fsp_image_header, machine), is_x86 ? EM_AARCH64 : EM_X86_64);
    assert_restart_fails("0.img", FSP_IMAGE_EXIT_REFUSED,
                         is_x86 ? "taken on aarch64, and this host is x86-64"
                                : "taken on x86-64, and this host is aarch64");
    cr_assert_eq(fsp_image_verify("0.img", NULL), FSP_OK);
}
