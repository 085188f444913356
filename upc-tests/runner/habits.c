/* What Makefiles, scripts and programs for other UPC compilers count on. */
#include <string.h>

#include "upc-tests/runner/upcc.h"

static void write_count(void)
{
    write_file("count.upc", "int printf(const char *, ...);\n"
                            "int main(void) { if (!MYTHREAD) printf(\"%d\\n\", THREADS); }\n");
}

TestSuite(habits, .init = write_count);

static void assert_prints(const char *line, const char *expected)
{
    cr_assert_str_eq(assert_success(run("%s", line))->out, expected, "%s", line);
}

Test(habits, static_threads_have_many_spellings)
{
    assert_prints("for t in --fixed-threads=2 '-fixed-threads 3' -fupc-threads-4 -fthreads-5; do "
                  "echo THREADS | upcc -E -P $t -; done; export UPCC_FIXED_THREADS=6; "
                  "echo THREADS | upcc -E -P -; export UPCC_FLAGS=\"-T 7 '-DX=1 + 1'\"; "
                  "echo THREADS X | upcc -E -P -; echo THREADS | upcc -E -P -T 8 -",
                  "2\n3\n4\n5\n6\n7 1 + 1\n8\n");
}

Test(habits, berkeleys_options_build_a_program_that_needs_no_count)
{
    const char *said =
        assert_success(run("upcc -v -opt -O -network=smp --network udp -pthreads -pthreads=2 "
                           "-pthreads 4 -extern-main -Wc,'-DA -fwrapv' -Wu,x -Wl,-g "
                           "-Wl,-Wl,-z,now -link-with=g++ -T=3 count.upc"))
            ->err;
    cr_assert(matches(said, " -O3 -fwrapv") && strstr(said, " -Wl,-g -Wl,-z,now"), "%s", said);
    assert_prints("test ! -e pt && upcrun -q -p 2 ./a.out && PATH=$PWD:$PATH upcrun a.out",
                  "3\n3\n");
    assert_one_error(run("upcc -link-with absent-linker count.upc"), "'absent-linker'");
    assert_one_error(run("upcc count.upc -network"), "-network needs a value");
    assert_one_error(run("upcc count.upc -shared-heap=lots"), "needs a size.*'lots'");
    assert_one_error(run("upcc count.upc -trace"), "not supported.*--profile");
}

Test(habits, work_may_stop_and_go_on_at_each_stage)
{
    assert_prints("upcc -E count.upc -o pre.upci && upcc -trans pre.upci && "
                  "upcc -smart-output pre.trans.c && upcrun -n 2 ./pre",
                  "2\n");
}

Test(habits, the_sources_folder_is_searched_last)
{
    assert_success(run("mkdir own first && echo 'enum { MINE };' >own/mine.h && "
                       "echo '#error' >own/both.h && touch first/both.h"));
    write_file("own/main.upc", "#include <mine.h>\n#include <both.h>\n"
                               "extern upc_atomicdomain_t *domain;\n#include <upc_atomic.h>\n"
                               "upc_atomicdomain_t *domain; int64_t x = MINE; uintptr_t y;\n");
    assert_success(run("upcc -Ifirst -Wall -Werror -c own/main.upc"));
}

Test(habits, main_may_be_plain_c)
{
    write_file("main.c", "#include <bupc_extern.h>\n#include <stdio.h>\n"
                         "int main(int argc, char **argv) { bupc_init(&argc, &argv);\n"
                         "if (bupc_extern_mythread()) printf(\"%d\\n\", bupc_extern_threads());\n"
                         "bupc_exit(0); }\n");
    assert_prints("cc -I\"$(upcc -print-include-dir)\" -c main.c && upcc -extern-main main.o && "
                  "upcrun -n 2 ./a.out",
                  "2\n");
    cr_assert_str_eq(run("FARSPAN_CXX=g++ upcc --network=udp --echo-var UPCR_LD && "
                         "FARSPAN_CC=gcc upcc -echo-var=UPCR_LD")
                         ->out,
                     "g++\ngcc\n");
    assert_one_error(run("upcc -echo-var UPCR_HOME"), "knows UPCR_CC, .* not 'UPCR_HOME'");
    assert_success(run("test \"$(upcc -print-file-name=libc.so)\" = "
                       "\"$(cc -print-file-name=libc.so)\""));
}

Test(habits, a_heap_size_only_ever_adds_room)
{
    skip_if_sanitized("a heap of terabytes");
    write_file("room.upc", "#include <stdlib.h>\n#include <upc.h>\n"
                           "int main(int argc, char **argv)\n"
                           "{ return !upc_alloc(strtoul(argv[argc - 1], NULL, 10) << 20); }\n");
    assert_success(run("upcc room.upc -o plain && upcc -shared-heap=3000000 room.upc -o large"));
    assert_status(run("upcrun -n 1 ./plain 2900000"), 1);
    assert_success(run("upcrun -n 1 ./large 2900000"));
    assert_success(run("upcrun -n 1 -shared-heap 3TB ./plain 2900000"));
    assert_success(run("upcrun -n 2 -shared-heap=1 ./plain 50"));
    assert_success(run("UPC_SHARED_HEAP_SIZE=9000TB upcrun -n 2 ./plain 50"));
}

Test(habits, upcrun_counts_hosts_where_oshrun_counts_ranks)
{
    assert_prints("upcrun -n 3 -N 1 -c 0 echo x && upcrun -n 1 -c 8 echo y", "x\nx\nx\ny\n");
    const char *said = assert_success(run("upcrun -n 4 -nodes 2 true"))->err;
    cr_assert(strstr(said, "4 ranks do not fit on 1 host at 2 each"), "%s", said);
    assert_one_error(run("upcrun -N 2 true"), "give their number with -n");
    assert_prints("upcrun -n 2 -localhost -nobind-threads -nopolite-sync echo z", "z\nz\n");
    assert_one_error(run("upcrun -n 1 -t echo z"), "-t is not supported");
}

Test(habits, a_crash_can_print_its_stack)
{
    write_file("crash.upc", "#include <stdlib.h>\nint main(void) { abort(); }\n");
    const struct command *job =
        run("upcc crash.upc && ulimit -c 0 && upcrun -n 1 -backtrace ./a.out");
    cr_assert(job->status == 134 &&
                  matches(job->err, "rank 0: the stack at the crash:(.|\n)*a\\.out\\("),
              "%s", job->err);
}

Test(habits, openmp_knows_the_threads_and_shares_a_forall)
{
    write_file("omp.upc",
               "shared [5] int a[100 * THREADS];\n"
               "int main(void) { int i, sum = 0;\n"
               "#pragma omp parallel for default(none) shared(a) \\\n"
               "    if (MYTHREAD < 9) num_threads(6 / THREADS)\n"
               "upc_forall (i = 0; i < 100 * THREADS; i++; &a[i]) a[i] += 1 + MYTHREAD;\n"
               "upc_barrier;\n"
               "for (i = 0; i < 100 * THREADS; i++) sum += a[i];\n"
               "return sum != 300; }\n");
    assert_success(run("upcc -fopenmp -Wall -Werror omp.upc && upcrun -n 2 ./a.out"));
    write_file("part.upc", "shared int n; void f(void) {\n#pragma omp parallel if (n > 1)\n;}\n");
    const char *said = assert_success(run("upcc -fopenmp -fsyntax-only part.upc"))->err;
    cr_assert(strstr(said, "only this thread's part of the shared 'n'"), "%s", said);
}

Test(habits, one_run_reports_each_error_but_not_what_follows_from_it)
{
    write_file("bad.upc", "shared int a[3];\n"
                          "struct s { size_type n; } one;\n"
                          "void f(shared int *p) {\n"
                          "    for (int i = 0; i < 3; i++) { p = p + p; one.n = a[i]; }\n"
                          "    if (absent) { p++; } else { p--; }\n"
                          "    absent = 1;\n"
                          "    for (int i = 0; i < 3; i++) p = &i;\n"
                          "}\n"
                          "int shared;\n");
    const char *said = assert_status(run("upcc -c bad.upc"), 1)->err;
    cr_assert(matches(said, ":1: e(.|\n)*:2: e(.|\n)*:4: e(.|\n)*:5: e(.|\n)*:7: e(.|\n)*:9: e") &&
                  count_of(said, "error:") == 6,
              "%s", said);
    said = assert_status(run("yes 'int shared;' | head -n 50 | upcc -c -"), 1)->err;
    cr_assert(count_of(said, "error:") == 20 && strstr(said, "stopping after 20"), "%s", said);
}

/* Only translated, since older compilers lack these. */
Test(habits, c23_is_read)
{
    write_file("new.upc", "typedef __typeof__(nullptr) nullptr_t;\n"
                          "constexpr int block = 4; enum size : short { TWO = 2 };\n"
                          "shared [block * TWO * sizeof(enum size) * true] bool a[THREADS];\n"
                          "static_assert(upc_blocksizeof(a) == 16);\n"
                          "alignas(alignof(long)) thread_local int t;\n"
                          "int f(...) { auto p = &a[1]; typeof_unqual(a[0]) copy = *p;\n"
                          "p = nullptr; return p == nullptr || copy; }\n");
    const char *text = assert_success(run("upcc -std=c2x --emit-c new.upc"))->out;
    cr_assert(matches(text, "static_assert\\([^=]*16[^=]*== 16\\)"), "%s", text);
}

/* clang has had them for longer than gcc. */
Test(habits, bit_precise_integers_keep_their_widths)
{
    skip_if_sanitized("a second compiler's runtime");
    write_file("bits.upc",
               "#include \"check.h\"\n"
               "typedef unsigned _BitInt(5) small; struct pair { char c; _BitInt(100) wide; };\n"
               "shared [(small)35 + sizeof(_BitInt(17))] small a[70 * THREADS];\n"
               "shared struct pair pairs[THREADS]; shared [] int numbers[32];\n"
               "_Static_assert(upc_blocksizeof(a) == 7, \"\");\n"
               "int main(void) { int sum = 0; small index = 30;\n"
               "upc_forall (int i = 0; i < 70 * THREADS; i++; &a[i]) a[i] = (small)i;\n"
               "pairs[NEXT_THREAD].wide = (_BitInt(100))1 << 90; numbers[1] = 1; upc_barrier;\n"
               "for (int i = 0; i < 64; i++) sum += numbers[index + (small)i];\n"
               "CHECK(sum == 2 && a[40] + a[31] == 7 && pairs[MYTHREAD].wide >> 89 == 2);\n"
               "return passed(); }\n");
    assert_prints("FARSPAN_CC=clang " UPCC " bits.upc && upcrun -n 2 ./a.out", "passed\n");
}

Test(habits, an_inline_function_needs_no_external_definition)
{
    write_file("twice.h", "#include <upc.h>\n#include <stdio.h>\ninline int64_t twice(int x);\n"
                          "inline int64_t twice(int x) { return 2 * x; }\n"
                          "inline int one(void) { return 1; }\n");
    write_file("other.upc", "#include \"twice.h\"\nextern int one(void);\n"
                            "int (*other(void))(void) { return twice(1) ? one : 0; }\n");
    write_file("main.upc", "#include \"twice.h\"\nint (*other(void))(void);\n"
                           "int main(void) { printf(\"%\" PRId64, twice(other() == one)); }\n");
    assert_prints("upcc -O0 -Wall -Wextra -Werror main.upc other.upc && ./a.out", "2");
}

/* A strip must not take `next` for its own, nor a thread read from the cache what another wrote.
 * ThreadSanitizer does not see OpenMP's locks. */
Test(habits, openmp_threads_share_variables_and_writes)
{
    write_file(
        "team.upc",
        "#include <omp.h>\n#include <unistd.h>\n#include \"check.h\"\n"
        "shared [64] int a[64 * THREADS]; omp_lock_t lock;\n"
        "int main(void) { int next = 64 * MYTHREAD, far = 64 * NEXT_THREAD + 50;\n"
        "omp_init_lock(&lock);\n"
        "#pragma omp parallel num_threads(2)\n"
        "{ for (int i = 0; i < 20; i++) {\n"
        "omp_set_lock(&lock); a[next++] = 1; a[far]++; omp_unset_lock(&lock); usleep(20); } }\n"
        "for (int i = 0; i < 40; i++) CHECK(a[64 * MYTHREAD + i] == 1 && a[far] == 40);\n"
        "return passed(); }\n");
    assert_prints(
        UPCC
        " -fopenmp team.upc && TSAN_OPTIONS=report_bugs=0 upcrun -n 2 --transport iwarp ./a.out",
        "passed\n");
}

Test(habits, extensions_may_take_upc_names)
{
    write_file("names.upc", "#include <upc.h>\nshared int x = 7;\nint main(void) { int y;\n"
                            "upc_handle_t handle = upc_memget_async(&y, &x, sizeof y);\n"
                            "upc_waitsync(handle); return y; }\n");
    assert_status(run("upcc -DBUPC_USE_UPC_NAMESPACE -Wall -Werror names.upc && ./a.out"), 7);
}
