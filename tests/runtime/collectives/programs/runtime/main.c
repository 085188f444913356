/* A program on the bare runtime, which the tests run as jobs. It runs each scenario that it is
 * given. */
#include "am/stats/counters.h"
#include "job.h"
#include "runtime/job.h"

static void join(void *result, const void *left, const void *right, size_t count, void *data)
{
    CHECK(data == &join_folds);
    for (size_t i = 0; i < count; i++) {
        const struct fold a = ((const struct fold *)left)[i];
        const struct fold b = ((const struct fold *)right)[i];
        CHECK(a.last + 1 == b.first);
        ((struct fold *)result)[i] = (struct fold){a.first, b.last, a.shape * 31 + b.shape * 1009};
    }
}

const struct fsp_operator join_folds = {
    .combine = join, .element_size = sizeof(struct fold), .data = (void *)&join_folds};

int main(int argc, char **argv)
{
    if (getenv("COUNTED_RANKS"))
        fsp_counters_start((uint32_t)strtoul(getenv("COUNTED_RANKS"), NULL, 10));
    fsp_job_start("start", 0);
    for (int i = 0; i + 1 < argc; i++)
        run_scenario(2, argv + i);
    fsp_job_finish("finish");
}
