/* NAS MG: V-cycles of multigrid on the Poisson problem A u = v, in a periodic cube. */
#include "mg_grid.h"
#include "nas.h"

#include <math.h>

enum {
    CHARGES = 10 /* of each sign */
};

static const struct stencil minus_laplacian = {8.0 / 3, 0, -1.0 / 6, -1.0 / 12};
static const struct stencil smoother_a = {-3.0 / 8, 1.0 / 32, -1.0 / 64, 0};
static const struct stencil smoother_b = {-3.0 / 17, 1.0 / 33, -1.0 / 61, 0};

static const struct problem {
    int levels;
    int iterations;
    const struct stencil *smoother;
    double residual_norm;
} problems[CLASS_COUNT] = {
    [CLASS_S] = {5, 4, &smoother_a, 0.5307707005734e-04},
    [CLASS_W] = {7, 4, &smoother_a, 0.6467329375339e-05},
    [CLASS_A] = {8, 4, &smoother_a, 0.2433365309069e-05},
    [CLASS_B] = {8, 20, &smoother_b, 0.1800564401355e-05},
};

/* Level 0 is the finest, and the last has two points along an edge. Below level 0, u is a
 * correction to the level above. */
struct hierarchy {
    struct grid v;
    struct grid u[MOST_LEVELS];
    struct grid r[MOST_LEVELS];
};

struct candidate {
    double score;
    double *point;
};

/* Keeps the best CHARGES candidates in descending order. One more slot takes the loser. */
static void consider(struct candidate *best, struct candidate candidate)
{
    size_t place = CHARGES;
    for (; place > 0 && best[place - 1].score < candidate.score; place--)
        best[place] = best[place - 1];
    best[place] = candidate;
}

/* Every point draws a random number. Those with the greatest get the charge +1, the least -1. */
static void place_charges(const struct grid *v, double charge)
{
    uint64_t state = nas_skip(NAS_SEED, v->planes.begin * v->size * v->size);
    struct candidate best[CHARGES + 1];

    for (size_t i = 0; i <= CHARGES; i++)
        best[i] = (struct candidate){-INFINITY, NULL};
    for (size_t z = 1; z <= length(v->planes); z++)
        for (size_t y = 1; y <= v->size; y++)
            for (size_t x = 1; x <= v->size; x++)
                consider(best,
                         (struct candidate){charge * nas_random(&state), grid_row(v, y, z) + x});

    /* No number is drawn twice, so each round has one winner. */
    const struct candidate *ours = best;
    for (int round = 0; round < CHARGES; round++)
        if (nas_max(ours->score) == ours->score && ours->point)
            *ours++->point = charge;
}

static void v_cycle(const struct problem *problem, const struct hierarchy *grids)
{
    const struct grid *u = grids->u;
    const struct grid *r = grids->r;
    const int coarsest = problem->levels - 1;

    for (int level = 1; level <= coarsest; level++)
        grid_restrict(&r[level], &r[level - 1]);
    grid_apply(&u[coarsest], NULL, problem->smoother, &r[coarsest]);

    for (int level = coarsest - 1; level >= 0; level--) {
        const bool finest = level == 0;
        grid_interpolate(&u[level], finest ? u : NULL, &u[level + 1]);
        grid_apply(&r[level], finest ? &grids->v : &r[level], &minus_laplacian, &u[level]);
        grid_apply(&u[level], &u[level], problem->smoother, &r[level]);
    }
}

/* Starts from a cleared u, and returns the norm of the last residual. */
static double solve(const struct problem *problem, const struct hierarchy *grids, int iterations)
{
    grid_apply(grids->r, &grids->v, &minus_laplacian, grids->u);
    for (int iteration = 0; iteration < iterations; iteration++) {
        v_cycle(problem, grids);
        grid_apply(grids->r, &grids->v, &minus_laplacian, grids->u);
    }
    return grid_norm(grids->r);
}

int main(int argc, char **argv)
{
    const struct problem *problem = &problems[nas_start("MG", argc, argv)];
    const size_t size = (size_t)1 << problem->levels;
    struct hierarchy grids = {.v = grid_create(size)};

    for (int level = 0; level < problem->levels; level++) {
        grids.u[level] = grid_create(size >> level);
        grids.r[level] = grid_create(size >> level);
    }
    place_charges(&grids.v, +1);
    place_charges(&grids.v, -1);

    solve(problem, &grids, 1); /* untimed: touches every page and opens every connection */
    grid_clear(grids.u);

    nas_start_timer();
    const double norm = solve(problem, &grids, problem->iterations);
    const double seconds = nas_stop_timer();

    nas_say("norm of the residual: %.13e", norm);
    return nas_finish(&(struct nas_result){
        .size = {size, size, size},
        .iterations = problem->iterations,
        .seconds = seconds,
        .operations = 58.0 * problem->iterations * (double)(size * size * size),
        .operation_type = "floating point",
        .verified = nas_agrees(norm, problem->residual_norm, 1e-8),
    });
}
