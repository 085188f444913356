/* The built-in operators. Each is compiled twice, for plain and for wide vectors, and neither
 * fuses or reorders arithmetic, so they give the same bits. */
#include "runtime/collectives/operators.h"

#include "base/arch/abi.h"
#include "base/arch/vectors.h"

#ifdef __clang__ /* which warns of the types that have no vector form */
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

/* Integers wrap: adding and multiplying are done on unsigned types, no narrower than int. */
#define WRAPPING_SUM(a, b) (0U + (a) + (b))
#define WRAPPING_PRODUCT(a, b) (1U * (a) * (b))
#define SUM(a, b) ((a) + (b))
#define PRODUCT(a, b) ((a) * (b))
#define MINIMUM(a, b) ((b) < (a) ? (b) : (a))
#define MAXIMUM(a, b) ((b) > (a) ? (b) : (a))
#define AND(a, b) ((a) & (b))
#define OR(a, b) ((a) | (b))
#define XOR(a, b) ((a) ^ (b))

/* X(element, operation, type, formula) */
#define ORDERED(X, element, type) \
    X(element, MINIMUM, type, MINIMUM) X(element, MAXIMUM, type, MAXIMUM)
#define FLOATING(X, element, type) X(element, SUM, type, SUM) X(element, PRODUCT, type, PRODUCT)
#define REAL(X, element, type) FLOATING(X, element, type) ORDERED(X, element, type)
#define INTEGER(X, bits)                                     \
    ORDERED(X, INT##bits, int##bits##_t)                     \
    ORDERED(X, UINT##bits, uint##bits##_t)                   \
    X(UINT##bits, SUM, uint##bits##_t, WRAPPING_SUM)         \
    X(UINT##bits, PRODUCT, uint##bits##_t, WRAPPING_PRODUCT) \
    X(UINT##bits, AND, uint##bits##_t, AND)                  \
    X(UINT##bits, OR, uint##bits##_t, OR)                    \
    X(UINT##bits, XOR, uint##bits##_t, XOR)

#define FOR_EACH_OPERATOR(X)                   \
    INTEGER(X, 8)                              \
    INTEGER(X, 16)                             \
    INTEGER(X, 32)                             \
    INTEGER(X, 64)                             \
    REAL(X, FLOAT, float)                      \
    REAL(X, DOUBLE, double)                    \
    REAL(X, LONG_DOUBLE, long double)          \
    REAL(X, QUAD, fsp_quad)                    \
    FLOATING(X, COMPLEX_FLOAT, float _Complex) \
    FLOATING(X, COMPLEX_DOUBLE, double _Complex)

#define DEFINE_KERNEL(name, type, formula)                                                        \
    static void name(void *result, const void *left, const void *right, size_t count, void *data) \
    {                                                                                             \
        (void)data;                                                                               \
        _Pragma("omp simd") for (size_t i = 0; i < count; i++)                                    \
        {                                                                                         \
            const type a = ((const type *)left)[i];                                               \
            const type b = ((const type *)right)[i];                                              \
            ((type *)result)[i] = (type)formula(a, b);                                            \
        }                                                                                         \
    }
#define DEFINE_KERNELS(element, operation, type, formula)       \
    DEFINE_KERNEL(plain_##operation##_##element, type, formula) \
    FSP_WIDE_VECTORS DEFINE_KERNEL(wide_##operation##_##element, type, formula)
FOR_EACH_OPERATOR(DEFINE_KERNELS)

struct kernels {
    fsp_combiner *plain;
    fsp_combiner *wide;
    size_t element_size;
};

#define KERNELS_ENTRY(element, operation, type, formula)               \
    [FSP_##element][FSP_##operation] = {plain_##operation##_##element, \
                                        wide_##operation##_##element, sizeof(type)},
static const struct kernels table[FSP_ELEMENT_COUNT][FSP_OPERATION_COUNT] = {
    FOR_EACH_OPERATOR(KERNELS_ENTRY)};

struct fsp_operator fsp_operator_for(enum fsp_operation operation, enum fsp_element element)
{
    /* The sign matters only to comparisons. */
    if (element <= FSP_INT64 && operation != FSP_MINIMUM && operation != FSP_MAXIMUM)
        element += FSP_UINT8 - FSP_INT8;
    const struct kernels *kernels = &table[element][operation];
    return (struct fsp_operator){
        .combine = fsp_cpu_has_wide_vectors() ? kernels->wide : kernels->plain,
        .element_size = kernels->element_size,
        .is_builtin = true,
        .is_exact = element <= FSP_UINT64,
    };
}
