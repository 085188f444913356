/* The specification's tables of types. LIST(X, extra) expands to X(name, type, extra) for each.
 *
 * A _DISTINCT list names no type twice, as generic selection and overloading need; the full list
 * adds the aliases. X should paste `name` at once: a program may have a macro called `size`. */
#ifndef FARSPAN_SHMEM_TYPES_H
#define FARSPAN_SHMEM_TYPES_H

__extension__ typedef float _Complex fsp_complex_float;
__extension__ typedef double _Complex fsp_complex_double;

/* clang-format off */

/* Parts */
#define FSP_SHMEM_SIGNED_WORDS(X, extra) \
    X(int, int, extra) X(long, long, extra) X(longlong, long long, extra)
#define FSP_SHMEM_UNSIGNED_WORDS(X, extra) \
    X(uint, unsigned int, extra) X(ulong, unsigned long, extra) \
    X(ulonglong, unsigned long long, extra)
#define FSP_SHMEM_UNSIGNED_SMALLS(X, extra) \
    X(uchar, unsigned char, extra) X(ushort, unsigned short, extra)
#define FSP_SHMEM_EXACT_SIGNED_WORDS(X, extra) X(int32, int32_t, extra) X(int64, int64_t, extra)
#define FSP_SHMEM_EXACT_UNSIGNED_WORDS(X, extra) \
    X(uint32, uint32_t, extra) X(uint64, uint64_t, extra)
#define FSP_SHMEM_EXACT_SIGNED_SMALLS(X, extra) X(int8, int8_t, extra) X(int16, int16_t, extra)
#define FSP_SHMEM_EXACT_UNSIGNED_SMALLS(X, extra) \
    X(uint8, uint8_t, extra) X(uint16, uint16_t, extra)
#define FSP_SHMEM_WORD_ALIASES(X, extra) \
    FSP_SHMEM_EXACT_SIGNED_WORDS(X, extra) FSP_SHMEM_EXACT_UNSIGNED_WORDS(X, extra) \
    X(size, size_t, extra) X(ptrdiff, ptrdiff_t, extra)
#define FSP_SHMEM_SHORTS(X, extra) X(short, short, extra) X(ushort, unsigned short, extra)
#define FSP_SHMEM_FLOATING_WORDS(X, extra) X(float, float, extra) X(double, double, extra)
#define FSP_SHMEM_REALS(X, extra) \
    FSP_SHMEM_FLOATING_WORDS(X, extra) X(longdouble, long double, extra)
#define FSP_SHMEM_COMPLEXES(X, extra) \
    X(complexf, fsp_complex_float, extra) X(complexd, fsp_complex_double, extra)

/* Standard RMA types, which are also those of the team reductions max and min */
#define FSP_SHMEM_RMA_DISTINCT(X, extra) \
    X(char, char, extra) X(schar, signed char, extra) X(short, short, extra) \
    FSP_SHMEM_UNSIGNED_SMALLS(X, extra) FSP_SHMEM_AMO_DISTINCT(X, extra) FSP_SHMEM_REALS(X, extra)
#define FSP_SHMEM_RMA_TYPES(X, extra) \
    FSP_SHMEM_RMA_DISTINCT(X, extra) FSP_SHMEM_EXACT_SIGNED_SMALLS(X, extra) \
    FSP_SHMEM_EXACT_UNSIGNED_SMALLS(X, extra) FSP_SHMEM_WORD_ALIASES(X, extra)

/* X(bits, bytes, extra), for shmem_put8 and its kin */
#define FSP_SHMEM_RMA_SIZES(X, extra) \
    X(8, 1, extra) X(16, 2, extra) X(32, 4, extra) X(64, 8, extra) X(128, 16, extra)

/* Standard AMO types */
#define FSP_SHMEM_AMO_DISTINCT(X, extra) \
    FSP_SHMEM_SIGNED_WORDS(X, extra) FSP_SHMEM_UNSIGNED_WORDS(X, extra)
#define FSP_SHMEM_AMO_TYPES(X, extra) \
    FSP_SHMEM_AMO_DISTINCT(X, extra) FSP_SHMEM_WORD_ALIASES(X, extra)

#define FSP_SHMEM_EXTENDED_AMO_DISTINCT(X, extra) \
    FSP_SHMEM_AMO_DISTINCT(X, extra) FSP_SHMEM_FLOATING_WORDS(X, extra)
#define FSP_SHMEM_EXTENDED_AMO_TYPES(X, extra) \
    FSP_SHMEM_AMO_TYPES(X, extra) FSP_SHMEM_FLOATING_WORDS(X, extra)

#define FSP_SHMEM_BITWISE_AMO_DISTINCT(X, extra) \
    FSP_SHMEM_UNSIGNED_WORDS(X, extra) FSP_SHMEM_EXACT_SIGNED_WORDS(X, extra)
#define FSP_SHMEM_BITWISE_AMO_TYPES(X, extra) \
    FSP_SHMEM_BITWISE_AMO_DISTINCT(X, extra) FSP_SHMEM_EXACT_UNSIGNED_WORDS(X, extra)

/* Waits and tests: the standard AMO types, and the short ones, which are deprecated */
#define FSP_SHMEM_WAIT_DISTINCT(X, extra) \
    FSP_SHMEM_AMO_DISTINCT(X, extra) FSP_SHMEM_SHORTS(X, extra)
#define FSP_SHMEM_WAIT_TYPES(X, extra) FSP_SHMEM_AMO_TYPES(X, extra) FSP_SHMEM_SHORTS(X, extra)

/* Team reductions: and, or, xor */
#define FSP_SHMEM_BITWISE_REDUCE_DISTINCT(X, extra) \
    FSP_SHMEM_BITWISE_AMO_DISTINCT(X, extra) FSP_SHMEM_UNSIGNED_SMALLS(X, extra) \
    FSP_SHMEM_EXACT_SIGNED_SMALLS(X, extra)
#define FSP_SHMEM_BITWISE_REDUCE_TYPES(X, extra) \
    FSP_SHMEM_BITWISE_REDUCE_DISTINCT(X, extra) FSP_SHMEM_EXACT_UNSIGNED_SMALLS(X, extra) \
    FSP_SHMEM_EXACT_UNSIGNED_WORDS(X, extra) X(size, size_t, extra)

/* Team reductions and scans: sum, prod */
#define FSP_SHMEM_ARITHMETIC_DISTINCT(X, extra) \
    FSP_SHMEM_RMA_DISTINCT(X, extra) FSP_SHMEM_COMPLEXES(X, extra)
#define FSP_SHMEM_ARITHMETIC_TYPES(X, extra) \
    FSP_SHMEM_RMA_TYPES(X, extra) FSP_SHMEM_COMPLEXES(X, extra)

/* Deprecated: fetch, set and swap; the other old atomics take FSP_SHMEM_SIGNED_WORDS */
#define FSP_SHMEM_OLD_EXTENDED_AMO_TYPES(X, extra) \
    FSP_SHMEM_SIGNED_WORDS(X, extra) FSP_SHMEM_FLOATING_WORDS(X, extra)

/* Deprecated: and, or, xor and wait; max and min; sum and prod */
#define FSP_SHMEM_OLD_INTEGER_TYPES(X, extra) \
    X(short, short, extra) FSP_SHMEM_SIGNED_WORDS(X, extra)
#define FSP_SHMEM_OLD_ORDERED_TYPES(X, extra) \
    FSP_SHMEM_OLD_INTEGER_TYPES(X, extra) FSP_SHMEM_REALS(X, extra)
#define FSP_SHMEM_OLD_ARITHMETIC_TYPES(X, extra) \
    FSP_SHMEM_OLD_ORDERED_TYPES(X, extra) FSP_SHMEM_COMPLEXES(X, extra)

/* clang-format on */
#endif
