/* A process comes back whole: memory, threads, signals and time. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/arch/vectors.h"
#include "base/assert.h"
#include "tests/image/runner.h"

TestSuite(process, .init = skip_unless_images_work);

#define ROUND_TRIP(name, scenario) \
    Test(process, name)            \
    {                              \
        round_trip(scenario);      \
    }

ROUND_TRIP(stack_heap_and_statics_come_back_and_can_grow, "plain_memory")
ROUND_TRIP(protected_shared_and_short_mappings_come_back, "odd_mappings")
ROUND_TRIP(libcs_calls_on_threads_still_work, "calls_on_threads")
ROUND_TRIP(libc_still_gets_its_own_signal, "setuid_with_threads")
ROUND_TRIP(the_main_thread_may_have_exited, "main_thread_gone")
ROUND_TRIP(handlers_masks_stacks_and_pending_signals_come_back, "signals")
ROUND_TRIP(queued_signals_keep_their_values_order_and_thread, "queued_signals")
ROUND_TRIP(timers_keep_ticking, "timers")
ROUND_TRIP(expiries_during_a_save_signal_a_thread_once, "timers_with_signals thread")
ROUND_TRIP(expiries_during_a_save_signal_the_process_once, "timers_with_signals process")
ROUND_TRIP(expiries_during_a_save_call_their_functions_once, "timers_with_functions")
ROUND_TRIP(timers_that_share_a_standard_signal_each_keep_theirs, "timers_with_one_standard_signal")
ROUND_TRIP(fast_timers_do_not_keep_a_save_from_ending, "fast_timers_with_one_signal")
ROUND_TRIP(a_pending_cancellation_is_not_taken_for_a_timer, "cancellation_beside_a_timer")
ROUND_TRIP(a_save_does_not_act_on_a_cancellation, "cancellation_beside_a_signal")
ROUND_TRIP(no_sleep_is_cut_short, "sleeps 30")
ROUND_TRIP(a_signal_that_comes_during_a_save_still_ends_a_sleep, "signal_during_a_save")
ROUND_TRIP(clocks_never_go_back, "clocks")

ROUND_TRIP(robust_mutexes_come_back_and_notice_a_death, "held_mutexes robust")
ROUND_TRIP(priority_inheritance_mutexes_come_back, "held_mutexes inheriting")
ROUND_TRIP(a_group_that_the_program_made_comes_back, "own_group")

/* The scenario saves twice, and the second image is then one of a restarted process. */
static void restart_twice(const char *prefix, const char *scenario)
{
    assert_continued(run("%s " SUBJECT "%s && rm 1.img", prefix, scenario));
    assert_restarted(run("%s " TOOL "restart 0.img", prefix));
    assert_restarted(run("%s " TOOL "restart 1.img", prefix));
}

Test(process, no_sleep_is_cut_short_by_a_signal_that_is_overlooked)
{
    assert_continued(run(SUBJECT "sleeps_through_a_signal"));
}

/* As if an upgrade had put a condition variable's clock where it cannot be found. */
Test(process, a_glibc_that_fails_a_proof_costs_only_the_checkpoints)
{
    assert_success(run("echo 'int pthread_condattr_setclock() { return 0; }' | "
                       "cc -shared -fPIC -xc - -o odd.so && "
                       "oshcc '" SOURCE_DIR "/examples/hello.c' -o hello"));
    const char *job = "env LD_PRELOAD=$PWD/odd.so ./hello";
    cr_assert_str_empty(assert_success(run("oshrun -np 2 %s", job))->err);
    cr_assert(matches(assert_success(run("oshrun -np 2 --checkpoint-dir ck %s", job))->err,
                      "every checkpoint will fail: .*glibc.*condition variable's clock"));
}

Test(process, guard_pages_inside_a_mapping_come_back)
{
    round_trip("guard_pages");
    assert_restarted(run(TOOL "restart 2.img"));
}

Test(process, ids_keep_their_values_and_work)
{
    restart_twice("", "ids");
}

/* There the kernel is about to give out the old ids again. */
Test(process, ids_work_in_a_fresh_container)
{
    const char *container = "unshare -rpf --mount-proc sh -c";
    if (run("%s true", container)->status != 0)
        cr_skip_test("this user cannot make a pid namespace");
    assert_continued(
        run("%s \"for i in 1 2 3 4 5; do /bin/true; done; " SUBJECT "ids; rm 1.img\"", container));
    for (int others = 0; others < 9; others++)
        assert_restarted(run("%s \"for i in \\$(seq %d); do /bin/true; done; " TOOL
                             "restart 0.img && rm 1.img\"",
                             container, others));
}

Test(process, a_change_of_group_reaches_older_threads)
{
    if (run("setpriv --regid=65534 --keep-groups true")->status != 0)
        cr_skip_test("this user cannot change its group");
    round_trip("another_group");
}

Test(process, no_cpu_clock_goes_back)
{
    restart_twice("", "cpu_clocks");
}

Test(process, the_programs_own_limits_come_back_and_the_rest_are_the_launchers)
{
    assert_continued(run("ulimit -Sc 0; ulimit -Sn 300; ulimit -St 5000; " SUBJECT "own_limits"));
    assert_restarted(
        run("ulimit -Sc $(ulimit -Hc); ulimit -Sn 200; ulimit -St 7000; " TOOL "restart 0.img"));
    const struct command *lower =
        run("ulimit -Sn 200; ulimit -St 7000; prlimit --sigpending=50 " TOOL "restart 0.img");
    cr_assert(matches(lower->err, "set RLIMIT_SIGPENDING higher than .* 50$"), "%s", lower->err);
}

static void restart_each(int count)
{
    for (int i = 0; i < count; i++)
        assert_restarted(run(TOOL "restart %d.img", i));
}

Test(process, threads_can_be_stopped_anywhere)
{
    const int count = getenv("FSP_TEST_FULL") ? 200 : 12;
    assert_continued(run(SUBJECT "busy_threads %d", count));
    restart_each(count);
}

Test(process, a_restart_never_comes_between_finding_an_id_and_using_it)
{
    const int count = getenv("FSP_TEST_FULL") ? 200 : 12;
    assert_continued(run(SUBJECT "busy_with_ids %d", count));
    restart_each(count);
}

Test(process, the_stop_signal_can_be_changed)
{
    const char *names[] = {"USR2", " sigrtmin+3 ", "RTMAX", "40"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        assert_continued(
            run("rm -f 0.img; FARSPAN_CHECKPOINT_SIGNAL='%s' " SUBJECT "busy_threads 1", names[i]));
        restart_each(1);
    }
    assert_one_error(
        run("rm 0.img; FARSPAN_CHECKPOINT_SIGNAL=SEGV " SUBJECT "any_refusal && false"),
        "FARSPAN_CHECKPOINT_SIGNAL: 'SEGV' cannot stop threads");
}

Test(process, a_restarted_process_can_be_saved_again)
{
    assert_success(run(SUBJECT "generations 20"));
    for (int i = 0; i < 19; i++)
        assert_success(run(TOOL "restart %d.img", i));
    assert_restarted(run(TOOL "restart 19.img"));
}

/* The restorer, its stack and its vdso then lie just where the saved ones did. */
Test(process, addresses_need_not_be_random)
{
    assert_continued(run("setarch -R " SUBJECT "clocks"));
    assert_restarted(run("setarch -R " TOOL "restart 0.img"));
}

Test(process, no_privilege_is_needed)
{
    assert_success(run("cp " SUBJECT "'" SAVER_FOLDER "/libsaver.so' '" BUILD_DIR
                       "/image/restorer/restorer' . && chmod 777 ."));
    const char *user =
        "$([ $(id -u) != 0 ] || echo setpriv --reuid=65534 --regid=65534 --clear-groups)";
    assert_continued(run("%s env LD_LIBRARY_PATH=. ./subject busy_threads 1", user));
    assert_restarted(run("%s ./restorer 0.img '' '' --", user));
    cr_assert_str_eq(run("stat -c %%a 0.img")->out, "600\n");
}

/* A time namespace stands in for a host that has been up for a day longer. */
#define A_DAY_LATER "unshare -rTf --monotonic 86400 --boottime 86400 "

static void move_between_clocks(const char *scenario)
{
    if (run(A_DAY_LATER "true")->status != 0)
        cr_skip_test("this user cannot make a time namespace");
    assert_continued(run(A_DAY_LATER SUBJECT "%s", scenario));
    assert_restarted(run(TOOL "restart 0.img && rm *.img"));
    assert_continued(run(SUBJECT "%s", scenario));
    assert_restarted(run(A_DAY_LATER TOOL "restart 0.img"));
}

Test(process, clocks_run_on_whatever_the_new_kernels_say)
{
    move_between_clocks("clocks");
}

Test(process, deadlines_hold_whatever_the_new_kernels_clock_says)
{
    move_between_clocks("sleeps 1");
}

Test(process, the_wrappers_take_effect_in_a_library_that_is_loaded_late)
{
    assert_success(run("cc -shared -fPIC -Wl,-z,now '" PROGRAMS "/plugin.c' -o before.so && "
                       "cp before.so after.so"));
    assert_continued(run("python3 '" PROGRAMS "/late.py' '" SAVER_FOLDER "/libsaver.so'"));
    assert_restarted(run(TOOL "restart 0.img"));
}

/* The loader then searches libc first. */
Test(process, the_wrappers_take_effect_in_a_library_that_only_another_needs)
{
    assert_success(run("cd '" PROGRAMS
                       "' && cc -D_GNU_SOURCE -shared -fPIC subject.c threads.c vectors.c "
                       "-o '%s/libsubject.so'" WITH_SAVER,
                       scratch_dir()));
    assert_success(run("cc -L. -lsubject -Wl,-rpath,$PWD"));
    assert_continued(run("./a.out calls_on_threads"));
    restart_each(1);
}

Test(process, the_program_and_its_libraries_may_be_gone)
{
    assert_success(run("mkdir old && cp " SUBJECT
                       "old && cp $(ldd old/subject | grep -o '/[^ ]*') old && "
                       "cc -shared -fPIC '" PROGRAMS "/plugin.c' -o old/plugin.so"));
    assert_continued(
        run("old/ld-linux* --library-path old old/subject loaded_library old/plugin.so"));
    assert_restarted(run("rm -r old && " TOOL "restart 0.img"));
}

Test(process, a_static_program_comes_back)
{
    assert_success(
        run("cd '" PROGRAMS "' && cc -D_GNU_SOURCE -I'" SOURCE_DIR "' -static saver.c subject.c "
            "identity.c threads.c time.c vectors.c ../../support/static_isal.c '" BUILD_DIR
            "/.libs/libfsp.a' " STATIC_FLAGS " -o '%s/static'",
            scratch_dir()));
    const char *scenarios[] = {"calls_on_threads", "clocks", "busy_threads 1", "ids", "cpu_clocks"};
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        assert_continued(run("rm -f ?.img; ./static %s && rm -f 1.img", scenarios[i]));
        restart_each(1);
    }
}

static void check_language(const char *compiler, const char *source)
{
    assert_success(run("%s -O1 -fopenmp '" PROGRAMS "/%s'" WITH_SAVER, compiler, source));
    assert_continued(run("OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive ./a.out"));
    restart_each(5);
}

Test(process, cxx_with_exceptions_and_futures_comes_back)
{
    check_language("g++", "language.cc");
}

Test(process, fortran_with_openmp_and_scratch_files_comes_back)
{
    check_language("gfortran", "language.f90");
}

/* On aarch64 glibc cannot hide a feature, so tests/aarch64/lab changes the emulated processor. */
#ifdef __x86_64__
Test(process, a_lesser_cpu_is_refused_unless_the_job_was_prepared)
{
    const char *lesser = "GLIBC_TUNABLES=glibc.cpu.hwcaps=-POPCNT,-SSE4_1";
    assert_continued(run(SUBJECT "nothing"));
    assert_one_error(assert_status(run("%s " TOOL "restart 0.img", lesser), 1),
                     "this CPU lacks SSE4_1,POPCNT, which");
    assert_one_error(run("%s " TOOL "check 0.img", lesser), "this CPU lacks");
    assert_restarted(
        run("%s FARSPAN_UNUSED_CPU_FEATURES='popcnt, SSE4_1' " TOOL "restart 0.img", lesser));
    assert_continued(run("rm 0.img; %s " SUBJECT "nothing", lesser));
    assert_restarted(run("%s " TOOL "restart 0.img", lesser));
}
#endif

/* Such an image does not ask for AVX2, so the library must not use it either. */
Test(process, reductions_do_without_a_feature_that_is_hidden_from_glibc)
{
    if (!fsp_cpu_has_wide_vectors())
        cr_skip_test("this CPU has no AVX2 to hide");
    assert_success(run("cc -D_GNU_SOURCE -I'" SOURCE_DIR "' '" PROGRAMS "/reduction.c' '" BUILD_DIR
                       "/.libs/libfsp.a'"));
    const char *usual = assert_success(run("./a.out"))->out;
    cr_assert_str_eq(run("./a.out")->out, usual);
    cr_assert_str_neq(assert_success(run("GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 ./a.out"))->out,
                      usual);
}

#if FSP_ASSERTIONS
Test(process, an_allocation_while_threads_are_frozen_is_caught)
{
    const struct command *saved = run("ulimit -c 0; " SUBJECT "allocates_while_frozen; exit $?");
    cr_assert_eq(saved->status, 128 + SIGABRT);
    cr_assert(strstr(saved->err, "malloc was called where nothing may be allocated"));
}
#endif
