/* Heat spreads round a ring. Each rank has an arc of it, and in each step sends its end cells to
 * its neighbours' halos with put-with-signal. No step needs a barrier.
 *
 *     oshcc -O2 stencil.c -lm -o stencil && oshrun -np 4 ./stencil */
#include <math.h>
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>

enum {
    CELLS = 64, /* on each rank */
    STEPS = 1000
};

/* A neighbour can be one step ahead and no more, so two arcs that take turns are enough. */
static struct arc {
    double cell[1 + CELLS + 1]; /* with a halo at each end */
    uint64_t halos_received;
} arcs[2];

static void exchange_halos(struct arc *arc, uint64_t turn)
{
    const int ranks = shmem_n_pes();
    const int left = (shmem_my_pe() + ranks - 1) % ranks;
    const int right = (shmem_my_pe() + 1) % ranks;

    shmem_double_put_signal(&arc->cell[CELLS + 1], &arc->cell[1], 1, &arc->halos_received, 1,
                            SHMEM_SIGNAL_ADD, left);
    shmem_double_put_signal(&arc->cell[0], &arc->cell[CELLS], 1, &arc->halos_received, 1,
                            SHMEM_SIGNAL_ADD, right);
    shmem_signal_wait_until(&arc->halos_received, SHMEM_CMP_GE, 2 * (turn + 1));
}

int main(void)
{
    static double error, greatest_error;

    shmem_init();
    const int before = shmem_my_pe() * CELLS;
    const double angle = 2 * M_PI / (shmem_n_pes() * CELLS);

    for (int i = 1; i <= CELLS; i++)
        arcs[0].cell[i] = sin(angle * (before + i));

    for (uint64_t step = 0; step < STEPS; step++) {
        struct arc *now = &arcs[step % 2];
        struct arc *next = &arcs[1 - step % 2];
        exchange_halos(now, step / 2);
        for (int i = 1; i <= CELLS; i++)
            next->cell[i] = (now->cell[i - 1] + 2 * now->cell[i] + now->cell[i + 1]) / 4;
    }

    /* A sine wave keeps its shape and fades at a known rate, so we can check every cell. */
    const double height = pow((1 + cos(angle)) / 2, STEPS);
    for (int i = 1; i <= CELLS; i++)
        error = fmax(error, fabs(arcs[STEPS % 2].cell[i] - height * sin(angle * (before + i))));
    shmem_double_max_reduce(SHMEM_TEAM_WORLD, &greatest_error, &error, 1);
    if (shmem_my_pe() == 0)
        printf("after %d steps the wave is %.6f high, and no cell is off by more than %.0e\n",
               STEPS, height, greatest_error);

    shmem_finalize();
    return greatest_error < 1e-12 ? 0 : 1;
}
