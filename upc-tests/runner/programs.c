/* Compiles and runs each program in language/ and library/. What upcc writes must draw no warning.
 */
#include <stdlib.h>

#include "upc-tests/runner/upcc.h"

#define PROGRAMS UPC_TESTS "/{language,library}/*.upc"

static void compile(const struct test_file *file, const char *options)
{
    assert_success(run(UPCC " -Wall -Wextra -Werror %s '%s' -o program", options, file->path));
}

static void assert_passes(const struct test_file *file, int threads, const char *transport)
{
    const struct command *job =
        assert_success(run("upcrun -n %d --transport %s --heap-size 256M ./program # %s", threads,
                           transport, file->path));
    cr_assert_str_eq(job->out, "passed\n", "%s printed: %s", file->path, job->out);
}

ParameterizedTestParameters(programs, pass_with_dynamic_threads)
{
    return files_matching(PROGRAMS);
}

ParameterizedTest(struct test_file *file, programs, pass_with_dynamic_threads)
{
    compile(file, "-O2");
    assert_passes(file, 1, "shm");
    assert_passes(file, 3, "shm");
    assert_passes(file, 3, "iwarp");
    for (int threads = 2; getenv("FSP_TEST_FULL") && threads <= 8; threads += 3) {
        assert_passes(file, threads, "shm");
        assert_passes(file, threads, "iwarp");
    }
}

ParameterizedTestParameters(programs, pass_with_static_threads)
{
    return files_matching(PROGRAMS);
}

ParameterizedTest(struct test_file *file, programs, pass_with_static_threads)
{
    compile(file, "-g -T 4");
    assert_passes(file, 4, "shm");
}
