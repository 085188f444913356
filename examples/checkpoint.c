/* A program needs no code to be checkpointed, but it may choose the moment. This one does so half
 * way through estimating pi, and a restart does the second half again, on any transport.
 *
 *     oshcc -O2 checkpoint.c -o checkpoint
 *     oshrun -np 4 --checkpoint-dir ck ./checkpoint
 *     farspan restart ck --transport iwarp */
#include <farspan.h>
#include <shmem.h>
#include <stdio.h>

enum {
    SLICES = 10000000
};

/* Our part of the area under 4 / (1 + x^2), whose whole from 0 to 1 is pi. */
static double integrate(int first_slice, int end_slice)
{
    const int ranks = shmem_n_pes();
    double area = 0;
    for (int slice = first_slice + shmem_my_pe(); slice < end_slice; slice += ranks) {
        const double x = (slice + 0.5) / SLICES;
        area += 4 / (1 + x * x) / SLICES;
    }
    return area;
}

int main(void)
{
    static double area, pi;

    shmem_init();
    area = integrate(0, SLICES / 2);

    /* Every rank calls. The call returns now, and once more in every restart. */
    const int outcome = farspan_checkpoint();
    if (shmem_my_pe() == 0) {
        if (outcome == FARSPAN_CONTINUED)
            puts("checkpoint taken");
        else if (outcome == FARSPAN_RESTARTED)
            printf("restarted on %s\n", farspan_transport(shmem_n_pes() - 1));
        else
            puts("going on without a checkpoint");
    }

    area += integrate(SLICES / 2, SLICES);
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &pi, &area, 1);
    if (shmem_my_pe() == 0)
        printf("pi is about %.8f\n", pi);
    shmem_finalize();
    return 0;
}
