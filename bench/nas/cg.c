/* NAS CG: an eigenvalue of a sparse matrix, by inverse iteration with conjugate gradients.
 *
 * Every rank owns a share of each vector. The ranks form a grid, and a rank's block of the matrix
 * has the rows that its grid row owns and the columns that its grid column owns. So a product
 * spreads the vector along grid columns and sums the results along grid rows. */
#include "cg_matrix.h"
#include "nas.h"

#include <math.h>
#include <shmem.h>
#include <stdlib.h>

enum {
    GRADIENT_STEPS = 25
};

static const struct problem {
    struct matrix_shape shape;
    int iterations;
    double zeta;
} problems[CLASS_COUNT] = {
    [CLASS_S] = {{1400, 7, 10}, 15, 8.5971775078648},
    [CLASS_W] = {{7000, 8, 12}, 15, 10.362595087124},
    [CLASS_A] = {{14000, 11, 20}, 15, 17.130235054029},
    [CLASS_B] = {{75000, 13, 60}, 75, 22.712745482631},
};

/* Symmetric memory that peers fill, with a count of their deliveries. Nobody delivers twice before
 * its contents have been used, because a reduction lies between any two products. */
struct inbox {
    long delivered;
    long awaited;
    _Alignas(64) double data[];
};

struct matrix {
    size_t order;
    int grid_rows;
    int grid_columns;
    int row_leader;    /* first rank of our grid row */
    struct range mine; /* our share of a vector */
    struct block block;
    struct inbox *operand;  /* the vector, where our block has columns */
    struct inbox *partials; /* a part of our share of the product from each rank of our grid row */
    double *outgoing;
};

/* Our shares of the vectors, under the names that NAS gives them. */
struct vectors {
    size_t count;
    double *x, *z, *r, *p, *q;
};

static struct inbox *inbox_create(size_t count)
{
    return nas_symmetric(1, sizeof(struct inbox) + count * sizeof(double));
}

static void deliver(struct inbox *inbox, size_t offset, const double *data, size_t count, int rank)
{
    shmem_putmem(inbox->data + offset, data, count * sizeof *data, rank);
    shmem_fence();
    shmem_long_atomic_inc(&inbox->delivered, rank);
}

static void await_deliveries(struct inbox *inbox, int count)
{
    inbox->awaited += count;
    shmem_long_wait_until(&inbox->delivered, SHMEM_CMP_GE, inbox->awaited);
}

/* The grid that is nearest to a square moves the least data. */
static int choose_grid_columns(void)
{
    int columns = (int)sqrt(nas_ranks);
    while (nas_ranks % columns != 0)
        columns--;
    return columns;
}

static struct matrix matrix_create(const struct matrix_shape *shape)
{
    const size_t order = shape->order;
    const int columns = choose_grid_columns();
    struct matrix matrix = {
        .order = order,
        .grid_rows = nas_ranks / columns,
        .grid_columns = columns,
        .row_leader = nas_rank - nas_rank % columns,
        .mine = nas_share(order, nas_rank),
        .outgoing = nas_private(nas_largest_share(order), sizeof(double)),
    };
    matrix.operand = inbox_create(order);
    matrix.partials = inbox_create((size_t)columns * nas_largest_share(order));

    const struct range rows = {nas_share(order, matrix.row_leader).begin,
                               nas_share(order, matrix.row_leader + columns - 1).end};
    bool *has_column = nas_private(order, sizeof *has_column);
    for (int rank = nas_rank % columns; rank < nas_ranks; rank += columns)
        for (size_t i = nas_share(order, rank).begin; i < nas_share(order, rank).end; i++)
            has_column[i] = true;
    matrix.block = block_generate(shape, rows, has_column);
    free(has_column);
    return matrix;
}

/* Here and below, each rank starts with its successor, so that no target has a queue. */
static void spread_operand(const struct matrix *matrix, const double *vector)
{
    for (int step = 1; step <= matrix->grid_rows; step++)
        deliver(matrix->operand, matrix->mine.begin, vector, length(matrix->mine),
                (nas_rank + step * matrix->grid_columns) % nas_ranks);
    await_deliveries(matrix->operand, matrix->grid_rows);
}

/* Each rank's rows leave as soon as they are done, and travel while the next are computed. */
static void exchange_partials(const struct matrix *matrix)
{
    const size_t first_row = nas_share(matrix->order, matrix->row_leader).begin;
    const size_t our_slot = (size_t)(nas_rank - matrix->row_leader);

    for (int step = 1; step <= matrix->grid_columns; step++) {
        const int owner = matrix->row_leader + (nas_rank + step) % matrix->grid_columns;
        const struct range share = nas_share(matrix->order, owner);
        const struct range rows = {share.begin - first_row, share.end - first_row};
        block_multiply(&matrix->block, rows, matrix->operand->data, matrix->outgoing);
        deliver(matrix->partials, our_slot * length(rows), matrix->outgoing, length(rows), owner);
    }
    await_deliveries(matrix->partials, matrix->grid_columns);
}

static void multiply(const struct matrix *matrix, const double *vector, double *product)
{
    const size_t count = length(matrix->mine);

    spread_operand(matrix, vector);
    exchange_partials(matrix);
    for (size_t i = 0; i < count; i++) {
        product[i] = 0;
        for (size_t slot = 0; slot < (size_t)matrix->grid_columns; slot++)
            product[i] += matrix->partials->data[slot * count + i];
    }
}

static double dot(const double *left, const double *right, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += left[i] * right[i];
    return nas_sum(sum);
}

/* Solves A z = x approximately, and returns the norm of x - A z. */
static double solve(const struct matrix *matrix, const struct vectors *v)
{
    for (size_t i = 0; i < v->count; i++) {
        v->z[i] = 0;
        v->p[i] = v->r[i] = v->x[i];
    }
    double rho = dot(v->r, v->r, v->count);

    for (int step = 0; step < GRADIENT_STEPS; step++) {
        multiply(matrix, v->p, v->q);
        const double alpha = rho / dot(v->p, v->q, v->count);
        for (size_t i = 0; i < v->count; i++) {
            v->z[i] += alpha * v->p[i];
            v->r[i] -= alpha * v->q[i];
        }
        const double previous_rho = rho;
        rho = dot(v->r, v->r, v->count);
        const double beta = rho / previous_rho;
        for (size_t i = 0; i < v->count; i++)
            v->p[i] = v->r[i] + beta * v->p[i];
    }

    multiply(matrix, v->z, v->q);
    for (size_t i = 0; i < v->count; i++)
        v->r[i] = v->x[i] - v->q[i];
    return sqrt(dot(v->r, v->r, v->count));
}

static double find_eigenvalue(const struct problem *problem, const struct matrix *matrix,
                              const struct vectors *v)
{
    double zeta = 0;

    nas_say("iteration  residual  zeta");
    for (int iteration = 1; iteration <= problem->iterations; iteration++) {
        const double residual = solve(matrix, v);
        zeta = problem->shape.shift + 1 / dot(v->x, v->z, v->count);
        nas_say("%9d  %.2e  %.13f", iteration, residual, zeta);

        const double norm = sqrt(dot(v->z, v->z, v->count));
        for (size_t i = 0; i < v->count; i++)
            v->x[i] = v->z[i] / norm;
    }
    return zeta;
}

static double count_operations(const struct problem *problem)
{
    const size_t per_row = problem->shape.nonzeros * (problem->shape.nonzeros + 1);
    const size_t per_iteration = 6 + per_row + GRADIENT_STEPS * (5 + per_row);
    return 2.0 * problem->iterations * (double)(problem->shape.order * per_iteration);
}

int main(int argc, char **argv)
{
    const struct problem *problem = &problems[nas_start("CG", argc, argv)];
    struct matrix matrix = matrix_create(&problem->shape);
    const size_t count = length(matrix.mine);
    double *all = nas_private(5 * count, sizeof *all);
    const struct vectors vectors = {
        count, all, all + count, all + 2 * count, all + 3 * count, all + 4 * count};

    for (size_t i = 0; i < count; i++)
        vectors.x[i] = 1;
    solve(&matrix, &vectors); /* untimed: touches every page and opens every connection */

    nas_start_timer();
    const double zeta = find_eigenvalue(problem, &matrix, &vectors);
    const double seconds = nas_stop_timer();

    free(all);
    free(matrix.outgoing);
    block_free(&matrix.block);
    return nas_finish(&(struct nas_result){
        .size = {problem->shape.order},
        .iterations = problem->iterations,
        .seconds = seconds,
        .operations = count_operations(problem),
        .operation_type = "floating point",
        .verified = nas_agrees(zeta, problem->zeta, 1e-10),
    });
}
