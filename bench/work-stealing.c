/* Times the search of tree-search.h. Usage: work-stealing
 *
 * The number of trees grows with BENCH_SECS. The second figure is the ceiling: each PE searches
 * trees of its own, with no call. */
#include "job.h"

#include "tree-search.h"

static bool test_exists(const char *name)
{
    return strcmp(name, "work_stealing") == 0 || strcmp(name, "work_stealing_alone") == 0;
}

int main(int argc, char **argv)
{
    const struct effort effort = start_job(test_exists, argc, argv);
    const uint64_t trees = count_trees(effort.seconds);
    me = shmem_my_pe();
    pes = shmem_n_pes();
    shelf = symmetric_zeros(1, sizeof *shelf);
    unfinished = symmetric_zeros(1, sizeof *unfinished);

    long visited = 0, expected = 0;
    const double began = now();
    for (uint64_t tree = 0; tree < trees; tree++)
        visited += search_together(scramble(tree));
    const double took = now() - began;

    for (uint64_t tree = (uint64_t)me; tree < trees; tree += (uint64_t)pes)
        expected += search_alone(scramble(tree));
    const double rate_alone = (double)expected / (now() - began - took);
    const long nodes = total_of(visited);
    CHECK(nodes == total_of(expected));
    if (me == 0) {
        print_figure("work_stealing", (double)nodes / took / 1e6, "Mop/s");
        print_figure("work_stealing_alone", pes * rate_alone / 1e6, "Mop/s");
    }
    shmem_finalize();
    return 0;
}
