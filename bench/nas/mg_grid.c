/* The operators of MG, and the exchange of ghosts that follows each. */
#include "mg_grid.h"

#include <math.h>
#include <shmem.h>
#include <string.h>

enum {
    LONGEST_ROW = (1 << MOST_LEVELS) + 2
};

static const double zeros[LONGEST_ROW];

static size_t plane_bytes(const struct grid *grid)
{
    return (grid->size + 2) * (grid->size + 2) * sizeof *grid->points;
}

/* Even shares give coarse plane j and the fine plane 2j + 1 on which it lies to the same rank. So
 * restriction and interpolation reach no further than the ghosts, for any number of ranks. */
struct grid grid_create(size_t size)
{
    struct grid grid = {.size = size, .planes = nas_share(size, nas_rank)};
    grid.points = nas_symmetric(nas_largest_share(grid.size) + 2, plane_bytes(&grid));
    return grid;
}

void grid_clear(const struct grid *grid)
{
    memset(grid->points, 0, (length(grid->planes) + 2) * plane_bytes(grid));
}

/* Fills the ghosts around one of our planes from its opposite sides. */
static void wrap_plane(const struct grid *grid, size_t z)
{
    const size_t size = grid->size;
    for (size_t y = 1; y <= size; y++) {
        double *row = grid_row(grid, y, z);
        row[0] = row[size];
        row[size + 1] = row[1];
    }
    memcpy(grid_row(grid, 0, z), grid_row(grid, size, z), (size + 2) * sizeof(double));
    memcpy(grid_row(grid, size + 1, z), grid_row(grid, 1, z), (size + 2) * sizeof(double));
}

static void put_plane_if_ours(const struct grid *grid, size_t plane, size_t ghost_z, int rank)
{
    if (contains(grid->planes, plane))
        shmem_putmem_nbi(grid_row(grid, 0, ghost_z),
                         grid_row(grid, 0, plane - grid->planes.begin + 1), plane_bytes(grid),
                         rank);
}

/* Where ranks outnumber planes, one plane is the ghost of many ranks. */
static void exchange_ghosts(const struct grid *grid)
{
    for (int rank = 0; rank < nas_ranks; rank++) {
        const struct range theirs = nas_share(grid->size, rank);
        put_plane_if_ours(grid, (theirs.begin + grid->size - 1) % grid->size, 0, rank);
        put_plane_if_ours(grid, theirs.end % grid->size, length(theirs) + 1, rank);
    }
    shmem_barrier_all();
}

static const double *base_row(const struct grid *base, size_t y, size_t z)
{
    return base ? grid_row(base, y, z) : zeros;
}

/* The eight rows around a row, summed once, since each sum serves three points. */
struct surroundings {
    const double *row;
    double beside[LONGEST_ROW];
    double diagonal[LONGEST_ROW];
};

static void survey(struct surroundings *restrict around, const struct grid *grid, size_t y,
                   size_t z)
{
    const size_t width = grid->size + 2;
    const double *below = grid_row(grid, y - 1, z - 1);
    const double *level = grid_row(grid, y - 1, z);
    const double *above = grid_row(grid, y - 1, z + 1);

    around->row = level + width;
    for (size_t x = 0; x < width; x++) {
        around->beside[x] = level[x] + level[2 * width + x] + below[width + x] + above[width + x];
        around->diagonal[x] = below[x] + below[2 * width + x] + above[x] + above[2 * width + x];
    }
}

static inline double weigh(struct stencil weight, const struct surroundings *around, size_t x)
{
    const double *row = around->row;
    const double *beside = around->beside;
    const double *diagonal = around->diagonal;
    return weight.centre * row[x] + weight.face * (row[x - 1] + row[x + 1] + beside[x]) +
           weight.edge * (beside[x - 1] + beside[x + 1] + diagonal[x]) +
           weight.corner * (diagonal[x - 1] + diagonal[x + 1]);
}

void grid_apply(const struct grid *result, const struct grid *base, const struct stencil *stencil,
                const struct grid *input)
{
    const struct stencil weight = *stencil;
    struct surroundings around;

    for (size_t z = 1; z <= length(result->planes); z++) {
        for (size_t y = 1; y <= result->size; y++) {
            double *row = grid_row(result, y, z);
            const double *start = base_row(base, y, z);
            survey(&around, input, y, z);
            for (size_t x = 1; x <= result->size; x++)
                row[x] = start[x] + weigh(weight, &around, x);
        }
        wrap_plane(result, z);
    }
    exchange_ghosts(result);
}

/* Counted from the lower ghosts, coarse point i lies on fine point 2i. But a fine slab that starts
 * at an odd plane is one plane ahead of that. */
static size_t planes_ahead(const struct grid *fine)
{
    return fine->planes.begin % 2;
}

void grid_restrict(const struct grid *coarse, const struct grid *fine)
{
    const struct stencil average = {1.0 / 2, 1.0 / 4, 1.0 / 8, 1.0 / 16};
    struct surroundings around;

    for (size_t z = 1; z <= length(coarse->planes); z++) {
        for (size_t y = 1; y <= coarse->size; y++) {
            double *row = grid_row(coarse, y, z);
            survey(&around, fine, 2 * y, 2 * z - planes_ahead(fine));
            for (size_t x = 1; x <= coarse->size; x++)
                row[x] = weigh(average, &around, 2 * x);
        }
        wrap_plane(coarse, z);
    }
    exchange_ghosts(coarse);
}

/* The coarse grid along fine row (y, z): the mean of four rows, some of which may be the same. */
static void blend_rows(double *restrict blend, const struct grid *coarse, size_t y, size_t z)
{
    const double *rows[4] = {
        grid_row(coarse, y / 2, z / 2),
        grid_row(coarse, (y + 1) / 2, z / 2),
        grid_row(coarse, y / 2, (z + 1) / 2),
        grid_row(coarse, (y + 1) / 2, (z + 1) / 2),
    };
    for (size_t x = 0; x <= coarse->size; x++)
        blend[x] = (rows[0][x] + rows[1][x] + rows[2][x] + rows[3][x]) / 4;
}

void grid_interpolate(const struct grid *fine, const struct grid *base, const struct grid *coarse)
{
    double blend[LONGEST_ROW];

    for (size_t z = 1; z <= length(fine->planes); z++) {
        for (size_t y = 1; y <= fine->size; y++) {
            double *row = grid_row(fine, y, z);
            const double *start = base_row(base, y, z);
            blend_rows(blend, coarse, y, z + planes_ahead(fine));
            for (size_t x = 1; x <= coarse->size; x++) {
                row[2 * x - 1] = start[2 * x - 1] + (blend[x - 1] + blend[x]) / 2;
                row[2 * x] = start[2 * x] + blend[x];
            }
        }
        wrap_plane(fine, z);
    }
    exchange_ghosts(fine);
}

double grid_norm(const struct grid *grid)
{
    double sum = 0;
    for (size_t z = 1; z <= length(grid->planes); z++) {
        for (size_t y = 1; y <= grid->size; y++) {
            const double *row = grid_row(grid, y, z);
            for (size_t x = 1; x <= grid->size; x++)
                sum += row[x] * row[x];
        }
    }
    return sqrt(nas_sum(sum) / (double)(grid->size * grid->size * grid->size));
}
