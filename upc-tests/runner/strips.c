/* Which loops get strips. random.c and language/plain-loops.upc check what they compute. */
#include <string.h>

#include "base/compiler.h"
#include "upc-tests/runner/upcc.h"

#define FRAME                                                      \
    "#include <stdio.h>\n#include <upc.h>\n"                       \
    "shared [4096] double x[1048576 * THREADS];\n"                 \
    "shared [] double *shared parts[THREADS];\nshared int flag;\n" \
    "static double get(int i) { return i < 0 ? 0 : x[i]; }\n"      \
    "static int at(int i) { return 2 * i + 1; }\n"                 \
    "double f(int i, int n, double sum, const int *keys, shared double *p) {\n"

/* Whether a strip of the loop uses a view. */
static bool has_strips(const char *loop)
{
    write_file("loop.h", loop);
    write_file("loop.upc", FRAME "#include \"loop.h\"\nreturn sum; }\n");
    return strstr(assert_success(run(UPCC " --emit-c loop.upc"))->out, "farspan_view");
}

Test(strips, cover_the_common_forms_of_loops)
{
    static const char *const loops[] = {
        "do sum += x[i]; while (++i < n);",
        "while (i < n && x[i] > 0) i++;",
        "while (*p) p++;",
        "upc_forall (; i > n; i--; &x[i]) x[i] = 0;",
        "upc_forall (; i < n; i += 2; i / n) x[i] = 0;",
        "for (; i < 9999; i++) sum += parts[i / n][i % n];",
        "for (; i < n; i++) sum += x[i > 0 ? i - 1 : 0];",
        "for (; i < n; i++) sum += get(at(i));",
        "for (; i < n; i++) sum += p[keys[i]];",
        "for (; i < n; i++) if (flag) puts(\"\");",
    };
    for (size_t i = 0; i < FSP_COUNT_OF(loops); i++)
        cr_assert(has_strips(loops[i]), "%s", loops[i]);
}

Test(strips, do_not_delay_a_loop_that_waits)
{
    cr_assert(!has_strips("while (!flag) i++;"));
    cr_assert(!has_strips("for (;;) if (x[n] > 0) break;"));
}

Test(strips, refuse_a_scattered_access_beyond_shared_memory)
{
    write_file("wild.upc", "shared long a[100000 * THREADS];\nlong keys[100];\n"
                           "int main(void) {\nkeys[90] = MYTHREAD ? 0 : 1L << 40;\n"
                           "for (int i = 0; i < 100; i++) a[keys[i]] = i;\n}\n");
    assert_success(run(UPCC " wild.upc -o wild"));
    struct command *job = run("upcrun -n 2 ./wild");
    cr_assert(strstr(job->err, "shared write: 8 bytes at the pointer run past"), "%s", job->err);
    assert_status(job, 1);
}
