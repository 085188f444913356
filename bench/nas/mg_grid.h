/* MG's periodic cubic grids, cut into slabs of planes, and the operators on them.
 *
 * Every operator is collective. It writes one grid's own points, puts that grid's outer planes
 * into the neighbours' ghosts, and ends with a barrier. One barrier is enough, because no operator
 * reads the ghosts of the grid that it writes. */
#pragma once

#include "nas.h"

enum {
    MOST_LEVELS = 8
};

struct grid {
    size_t size;         /* points along an edge: a power of two */
    struct range planes; /* ours; on a coarse grid there may be none */
    double *points;      /* symmetric; a layer of ghosts surrounds our own */
};

/* Weights of a point itself and of its neighbours across a face, an edge and a corner. */
struct stencil {
    double centre;
    double face;
    double edge;
    double corner;
};

struct grid grid_create(size_t size);

/* A row of the slab. Our own points have x, y and z from 1 on; 0 is a ghost. */
static inline double *grid_row(const struct grid *grid, size_t y, size_t z)
{
    return grid->points + (z * (grid->size + 2) + y) * (grid->size + 2);
}

/* Zeroes our slab and our ghosts. It alone is local. */
void grid_clear(const struct grid *grid);

/* result = base + stencil(input). The base may be the result, or NULL for zero. */
void grid_apply(const struct grid *result, const struct grid *base, const struct stencil *stencil,
                const struct grid *input);

/* coarse = the weighted average of fine */
void grid_restrict(const struct grid *coarse, const struct grid *fine);

/* fine = base + the trilinear interpolation of coarse. The base is as for grid_apply. */
void grid_interpolate(const struct grid *fine, const struct grid *base, const struct grid *coarse);

/* The root mean square of all points. */
double grid_norm(const struct grid *grid);
