/* Kernel objects, mapped files and libc's daemons come back with their state. */
#include "tests/image/runner.h"

TestSuite(objects, .init = skip_unless_images_work);

/* For a scenario that saves twice: restarts both images, and the one that a restart saved. */
static void restart_all(const char *prefix)
{
    for (int image = 0; image <= 2; image++)
        assert_restarted(run("%s" TOOL "restart %d.img", prefix, image));
}

static void survives(const char *scenario)
{
    assert_continued(run("rm -f ?.img; " SUBJECT "%s", scenario));
    restart_all("");
}

Test(objects, epoll_sets_keep_nested_edge_triggered_and_spent_entries)
{
    survives("epoll_sets");
}

Test(objects, an_epoll_entry_outlives_its_number)
{
    survives("epoll_entry_of_a_closed_number");
}

Test(objects, epoll_watches_the_new_standard_input_or_says_why_not)
{
    assert_continued(run("echo | " SUBJECT "epoll_on_standard_input"));
    assert_restarted(run("echo | " TOOL "restart 0.img"));
    assert_restart_fails("0.img </dev/null", 1, "watches descriptor 0 with epoll.*give it a pipe");
}

Test(objects, timerfds_keep_their_times_and_unread_expirations)
{
    survives("timerfds");
}

Test(objects, timerfds_follow_the_programs_clock_on_another_host)
{
    const char *elsewhere = "unshare -UrTf --monotonic 900000 --boottime 900000 ";
    if (run("%strue", elsewhere)->status != 0)
        cr_skip_test("this needs time namespaces");
    assert_continued(run("%s" SUBJECT "timerfds", elsewhere));
    restart_all("");
    assert_continued(run("rm ?.img; " SUBJECT "timerfds"));
    restart_all(elsewhere);
}

Test(objects, a_timerfd_loses_no_expirations_while_the_saver_stalls)
{
    round_trip("timerfd_with_a_stalled_saver");
}

Test(objects, a_timerfd_that_is_always_due_stays_armed)
{
    round_trip("timerfd_that_is_always_due");
}

Test(objects, a_timerfd_whose_interrupt_is_late_stays_armed)
{
    round_trip("timerfd_that_seems_due first");
}

Test(objects, a_timerfd_that_falls_due_between_looks_stays_armed)
{
    round_trip("timerfd_that_seems_due later");
}

Test(objects, a_signalfd_keeps_its_mask_and_its_signals)
{
    survives("a_signalfd");
}

Test(objects, stream_pairs_keep_their_data_and_how_they_were_shut)
{
    survives("stream_pairs");
}

Test(objects, message_pairs_keep_their_boundaries)
{
    survives("message_pairs datagram");
    survives("message_pairs seqpacket");
}

Test(objects, files_under_proc_describe_the_new_process_and_threads)
{
    survives("proc_files");
}

Test(objects, a_private_mapping_shows_its_file_again_when_pages_are_dropped)
{
    survives("private_inputs open");
    survives("private_inputs removed");
    assert_continued(run("rm ?.img; " SUBJECT "private_inputs closed && rm input"));
    restart_all("");
}

Test(objects, the_mappings_of_an_unlinked_file_stay_one_file)
{
    survives("unlinked_and_only_mapped scratch");
    survives("unlinked_and_only_mapped /dev/shm/farspan-test-$$");
}

Test(objects, unlinked_semaphores_keep_their_values_and_waiters)
{
    survives("unlinked_semaphores");
}

Test(objects, pythons_asyncio_and_multiprocessing_go_on)
{
    if (run("python3 -V")->status != 0)
        cr_skip_test("this needs Python");
    assert_continued(run("python3 '" PROGRAMS "/event_loop.py' '" SAVER_FOLDER "/libsaver.so'"));
    assert_restarted(run(TOOL "restart 0.img"));
}

static void require_namespaces(void)
{
    skip_unless_images_work();
    if (run("unshare -Urm mount -t tmpfs none /var && python3 -V")->status != 0)
        cr_skip_test("this needs Python and a mount namespace");
}

TestSuite(services, .init = require_namespaces);

#define ON_HOST(name) "unshare -Urm python3 '" PROGRAMS "/host.py' " name " "

Test(services, syslog_goes_on_with_the_new_hosts_daemon)
{
    assert_continued(run(ON_HOST("first") SUBJECT "uses_syslog"));
    restart_all(ON_HOST("second"));
    cr_assert_eq(count_of(run("cat first.log")->out, "\n"), 2);
    cr_assert_eq(count_of(run("cat second.log")->out, "after"), 3);
    assert_restarted(run("rm 2.img; " ON_HOST("bare") TOOL "restart 0.img"));
}

Test(services, libc_takes_the_new_hosts_nscd_cache)
{
    const struct command *first = assert_continued(run(ON_HOST("first") SUBJECT "uses_nscd"));
    cr_assert(matches(first->out, "^first$"));
    for (int image = 0; image <= 2; image++)
        cr_assert_str_eq(run(ON_HOST("second") TOOL "restart %d.img", image)->out,
                         "second\nrestarted\n");
}

Test(services, sssds_client_finds_its_cache_unlinked_and_its_socket_hung_up)
{
    assert_continued(run(ON_HOST("first") SUBJECT "uses_sssd"));
    restart_all(ON_HOST("second"));
    assert_restarted(run(ON_HOST("bare") TOOL "restart 1.img"));
}
