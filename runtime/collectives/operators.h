/* What a reduction does to its elements. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum fsp_element {
    FSP_INT8,
    FSP_INT16,
    FSP_INT32,
    FSP_INT64,
    FSP_UINT8,
    FSP_UINT16,
    FSP_UINT32,
    FSP_UINT64,
    FSP_FLOAT,
    FSP_DOUBLE,
    FSP_LONG_DOUBLE,
    FSP_QUAD, /* IEEE binary128: Fortran's REAL*16 */
    FSP_COMPLEX_FLOAT,
    FSP_COMPLEX_DOUBLE,
    FSP_ELEMENT_COUNT,
};

/* The element that a C type is. */
/* clang-format off */
#define FSP_ELEMENT_OF(type)              \
    _Generic((type)0,                     \
        char: CHAR_MIN < 0 ? FSP_INT8 : FSP_UINT8, \
        signed char: FSP_INT8,            \
        short: FSP_INT16,                 \
        int: FSP_INT32,                   \
        long: FSP_INT64,                  \
        long long: FSP_INT64,             \
        unsigned char: FSP_UINT8,         \
        unsigned short: FSP_UINT16,       \
        unsigned: FSP_UINT32,             \
        unsigned long: FSP_UINT64,        \
        unsigned long long: FSP_UINT64,   \
        float: FSP_FLOAT,                 \
        double: FSP_DOUBLE,               \
        long double: FSP_LONG_DOUBLE,     \
        float _Complex: FSP_COMPLEX_FLOAT, \
        double _Complex: FSP_COMPLEX_DOUBLE)
/* clang-format on */

/* Integers have them all, and wrap. Reals lack the bitwise ones; complex numbers, MIN and MAX too.
 */
enum fsp_operation {
    FSP_SUM,
    FSP_PRODUCT,
    FSP_MINIMUM,
    FSP_MAXIMUM,
    FSP_AND,
    FSP_OR,
    FSP_XOR,
    FSP_OPERATION_COUNT,
};

/* result[i] = left[i] op right[i]. `result` may be `left` or `right`, but overlaps neither in part.
 */
typedef void fsp_combiner(void *result, const void *left, const void *right, size_t count,
                          void *data);

/* It is associative, and need not commute: unless it is exact, `left` comes from lower members. */
struct fsp_operator {
    fsp_combiner *combine;
    size_t element_size;
    void *data;
    bool is_builtin; /* else it runs the program's code, which never sees a peer's memory */
    bool is_exact;   /* operands give the same bits in any order and grouping, as integers do */
};

/* The fastest one for this processor. Its `combine` is null if the element lacks the operation. */
struct fsp_operator fsp_operator_for(enum fsp_operation operation, enum fsp_element element);
