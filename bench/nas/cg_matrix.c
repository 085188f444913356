/* Builds blocks of CG's matrix: the sum of w[i] x[i] x[i]' over random sparse vectors x[i], with
 * weights that fall geometrically from 1 to 0.1, plus (0.1 - shift) on the diagonal. */
#include "cg_matrix.h"

#include <math.h>
#include <stdlib.h>

#define SMALLEST_WEIGHT 0.1

enum {
    MOST_ENTRIES = 16
};

struct sparse_vector {
    double weight;
    size_t count;
    uint32_t index[MOST_ENTRIES];
    double value[MOST_ENTRIES];
};

/* A vector's part in a row of the matrix: `scale` times itself. */
struct term {
    const struct sparse_vector *vector;
    double scale;
    struct term *next;
};

/* A row while it is summed: dense values, and a bit for each that is in use. */
struct dense_row {
    size_t words;
    uint64_t *used;
    double *value;
};

/* Where the entry for `index` is, or would be added. */
static size_t position_of(const struct sparse_vector *vector, size_t index)
{
    size_t position = 0;
    while (position < vector->count && vector->index[position] != index)
        position++;
    return position;
}

static void set_entry(struct sparse_vector *vector, size_t index, double value)
{
    const size_t position = position_of(vector, index);
    if (position == vector->count)
        vector->count++;
    vector->index[position] = (uint32_t)index;
    vector->value[position] = value;
}

/* Indices are drawn below a power of two and misses are dropped, so nobody can skip ahead in the
 * sequence: every rank draws every vector. */
static struct sparse_vector *draw_vectors(const struct matrix_shape *shape)
{
    struct sparse_vector *vectors = nas_private(shape->order, sizeof *vectors);
    const double span = exp2(ceil(log2((double)shape->order)));
    uint64_t state = nas_skip(NAS_SEED, 1);

    for (size_t i = 0; i < shape->order; i++) {
        struct sparse_vector *vector = &vectors[i];
        while (vector->count < shape->nonzeros) {
            const double value = nas_random(&state);
            const size_t index = (size_t)(span * nas_random(&state));
            if (index < shape->order && position_of(vector, index) == vector->count)
                set_entry(vector, index, value);
        }
        set_entry(vector, i, 0.5);
        vector->weight = pow(SMALLEST_WEIGHT, (double)i / (double)shape->order);
    }
    return vectors;
}

/* Chains each row's terms from `first_term`, out of `pool`. Returns how many there are in all. */
static size_t list_terms(const struct sparse_vector *vectors, size_t order, struct range rows,
                         struct term **first_term, struct term *pool)
{
    size_t count = 0;
    for (const struct sparse_vector *vector = vectors; vector < vectors + order; vector++) {
        for (size_t k = 0; k < vector->count; k++) {
            if (!contains(rows, vector->index[k]))
                continue;
            struct term **first = &first_term[vector->index[k] - rows.begin];
            pool[count] = (struct term){vector, vector->weight * vector->value[k], *first};
            *first = &pool[count++];
        }
    }
    return count;
}

static void add_to_row(struct dense_row *row, size_t column, double value)
{
    row->used[column / 64] |= UINT64_C(1) << column % 64;
    row->value[column] += value;
}

/* Moves the row to the end of the block, in order of column, and leaves it empty. */
static void append_row(struct block *block, struct dense_row *row, const bool *has_column)
{
    size_t end = block->row_start[block->rows];
    for (size_t word = 0; word < row->words; word++) {
        for (; row->used[word]; row->used[word] &= row->used[word] - 1) {
            const size_t column = word * 64 + (size_t)__builtin_ctzll(row->used[word]);
            if (has_column[column]) {
                block->column[end] = (uint32_t)column;
                block->value[end++] = row->value[column];
            }
            row->value[column] = 0;
        }
    }
    block->row_start[++block->rows] = end;
}

struct block block_generate(const struct matrix_shape *shape, struct range rows,
                            const bool *has_column)
{
    const size_t entries_per_vector = shape->nonzeros + 1;
    struct sparse_vector *vectors = draw_vectors(shape);
    struct term *pool = nas_private(shape->order * entries_per_vector, sizeof *pool);
    struct term **first_term = nas_private(length(rows), sizeof(struct term *));
    const size_t terms = list_terms(vectors, shape->order, rows, first_term, pool);

    struct block block = {
        .row_start = nas_private(length(rows) + 1, sizeof *block.row_start),
        .column = nas_private(terms * entries_per_vector, sizeof *block.column),
        .value = nas_private(terms * entries_per_vector, sizeof *block.value),
    };
    struct dense_row row = {.words = shape->order / 64 + 1};
    row.used = nas_private(row.words, sizeof *row.used);
    row.value = nas_private(shape->order, sizeof *row.value);

    for (size_t i = rows.begin; i < rows.end; i++) {
        add_to_row(&row, i, SMALLEST_WEIGHT - shape->shift);
        for (const struct term *term = first_term[i - rows.begin]; term; term = term->next)
            for (size_t k = 0; k < term->vector->count; k++)
                add_to_row(&row, term->vector->index[k], term->scale * term->vector->value[k]);
        append_row(&block, &row, has_column);
    }

    free(row.value);
    free(row.used);
    free(first_term);
    free(pool);
    free(vectors);
    return block;
}

void block_multiply(const struct block *block, struct range rows, const double *vector,
                    double *product)
{
    const uint32_t *column = block->column;
    const double *value = block->value;

    for (size_t i = rows.begin; i < rows.end; i++) {
        const size_t end = block->row_start[i + 1];
        size_t k = block->row_start[i];
        /* Two sums, so that an addition need not wait for the one before. */
        double even = 0;
        double odd = 0;
        for (; k + 1 < end; k += 2) {
            even += value[k] * vector[column[k]];
            odd += value[k + 1] * vector[column[k + 1]];
        }
        if (k < end)
            even += value[k] * vector[column[k]];
        product[i - rows.begin] = even + odd;
    }
}

void block_free(struct block *block)
{
    free(block->row_start);
    free(block->column);
    free(block->value);
}
