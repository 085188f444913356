/* CG's random sparse matrix, of which each rank builds and multiplies one block. */
#pragma once

#include "nas.h"

struct matrix_shape {
    size_t order;
    size_t nonzeros; /* random entries in each generating vector */
    double shift;
};

/* Compressed rows, counted from the block's first. Columns keep their global numbers. */
struct block {
    size_t rows;
    size_t *row_start;
    uint32_t *column;
    double *value;
};

/* The entries in `rows` whose columns are marked in `has_column`. */
struct block block_generate(const struct matrix_shape *shape, struct range rows,
                            const bool *has_column);

/* product = those of the block's rows, times vector */
void block_multiply(const struct block *block, struct range rows, const double *vector,
                    double *product);

void block_free(struct block *block);
