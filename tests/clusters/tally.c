/* Every rank adds to every other's tally, round after round and at a gentle pace, until there is a
 * file named "finish". Then it verifies the tallies. */
#include <shmem.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    static long tally, sees_file, finished;
    shmem_init();
    const int me = shmem_my_pe(), ranks = shmem_n_pes();
    long expected = 0;
    for (long round = 1; !finished; round++) {
        for (int step = 1; step <= ranks; step++)
            shmem_long_atomic_add(&tally, round * (me + 1), (me + step) % ranks);
        expected += round * ranks * (ranks + 1) / 2;
        sees_file = me == 0 && access("finish", F_OK) == 0;
        shmem_long_max_reduce(SHMEM_TEAM_WORLD, &finished, &sees_file, 1);
        if (round == 1 && me == 0)
            puts("begun");
        usleep(20000);
    }
    shmem_barrier_all();
    if (tally != expected)
        shmem_global_exit(1);
    shmem_barrier_all();
    if (me == 0)
        puts("verified");
    shmem_finalize();
    return 0;
}
