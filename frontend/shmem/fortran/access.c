/* Fortran: puts, gets, atomics and waits. Each is the C routine for elements of the same size. */
#include "frontend/shmem/fortran/fortran.h"

#define DEFINE_MOVE(name, twin)                                                                   \
    FORTRAN(void, shmem_##name, void *dest, const void *source, const int *nelems, const int *pe) \
    {                                                                                             \
        pshmem_##twin(dest, source, fsp_fortran_count(nelems), *pe);                              \
    }
#define DEFINE_STRIDED_MOVE(name, twin)                                                         \
    FORTRAN(void, shmem_##name, void *dest, const void *source, const int *dst, const int *sst, \
            const int *nelems, const int *pe)                                                   \
    {                                                                                           \
        pshmem_##twin(dest, source, *dst, *sst, fsp_fortran_count(nelems), *pe);                \
    }

/* A name has a type before the verb, or a size after it. */
#define DEFINE_CONTIGUOUS(type, size, bits)             \
    DEFINE_MOVE(type##put##size, put##bits)             \
    DEFINE_MOVE(type##get##size, get##bits)             \
    DEFINE_MOVE(type##put##size##_nbi, put##bits##_nbi) \
    DEFINE_MOVE(type##get##size##_nbi, get##bits##_nbi)
#define DEFINE_RMA(type, size, bits)                  \
    DEFINE_CONTIGUOUS(type, size, bits)               \
    DEFINE_STRIDED_MOVE(type##iput##size, iput##bits) \
    DEFINE_STRIDED_MOVE(type##iget##size, iget##bits)

DEFINE_CONTIGUOUS(character_, , mem)
DEFINE_RMA(integer_, , 32)
DEFINE_RMA(logical_, , 32)
DEFINE_RMA(real_, , 32)
DEFINE_RMA(double_, , 64)
DEFINE_RMA(complex_, , 64)

/* Unlike in C, 4 and 8 count bytes. */
DEFINE_CONTIGUOUS(, mem, mem)
DEFINE_RMA(, 4, 32)
DEFINE_RMA(, 8, 64)
DEFINE_RMA(, 32, 32)
DEFINE_RMA(, 64, 64)
DEFINE_RMA(, 128, 128)
DEFINE_MOVE(put, put64)
DEFINE_MOVE(get, get64)

#define DEFINE_SWAP(name, twin, T)                                   \
    FORTRAN(T, shmem_##name, T *dest, const T *value, const int *pe) \
    {                                                                \
        return pshmem_##twin##_atomic_swap(dest, *value, *pe);       \
    }

#define DEFINE_EXTENDED_ATOMICS(type, twin, T)                                \
    DEFINE_SWAP(type##_swap, twin, T)                                         \
    FORTRAN(T, shmem_##type##_fetch, const T *source, const int *pe)          \
    {                                                                         \
        return pshmem_##twin##_atomic_fetch(source, *pe);                     \
    }                                                                         \
    FORTRAN(void, shmem_##type##_set, T *dest, const T *value, const int *pe) \
    {                                                                         \
        pshmem_##twin##_atomic_set(dest, *value, *pe);                        \
    }

#define DEFINE_ATOMICS(type, twin, T)                                                       \
    DEFINE_EXTENDED_ATOMICS(type, twin, T)                                                  \
    FORTRAN(void, shmem_##type##_add, T *dest, const T *value, const int *pe)               \
    {                                                                                       \
        pshmem_##twin##_atomic_add(dest, *value, *pe);                                      \
    }                                                                                       \
    FORTRAN(T, shmem_##type##_fadd, T *dest, const T *value, const int *pe)                 \
    {                                                                                       \
        return pshmem_##twin##_atomic_fetch_add(dest, *value, *pe);                         \
    }                                                                                       \
    FORTRAN(void, shmem_##type##_inc, T *dest, const int *pe)                               \
    {                                                                                       \
        pshmem_##twin##_atomic_inc(dest, *pe);                                              \
    }                                                                                       \
    FORTRAN(T, shmem_##type##_finc, T *dest, const int *pe)                                 \
    {                                                                                       \
        return pshmem_##twin##_atomic_fetch_inc(dest, *pe);                                 \
    }                                                                                       \
    FORTRAN(T, shmem_##type##_cswap, T *dest, const T *cond, const T *value, const int *pe) \
    {                                                                                       \
        return pshmem_##twin##_atomic_compare_swap(dest, *cond, *value, *pe);               \
    }

DEFINE_ATOMICS(int4, int32, int32_t)
DEFINE_ATOMICS(int8, int64, int64_t)
DEFINE_EXTENDED_ATOMICS(real4, float, float)
DEFINE_EXTENDED_ATOMICS(real8, double, double)
DEFINE_SWAP(swap, int32, int32_t)

#define DEFINE_WAITS(type, twin, T)                                                      \
    FORTRAN(void, shmem_##type##wait, T *ivar, const T *cmp_value)                       \
    {                                                                                    \
        pshmem_##twin##_wait_until(ivar, SHMEM_CMP_NE, *cmp_value);                      \
    }                                                                                    \
    FORTRAN(void, shmem_##type##wait_until, T *ivar, const int *cmp, const T *cmp_value) \
    {                                                                                    \
        pshmem_##twin##_wait_until(ivar, *cmp, *cmp_value);                              \
    }

DEFINE_WAITS(, int32, int32_t)
DEFINE_WAITS(int4_, int32, int32_t)
DEFINE_WAITS(int8_, int64, int64_t)
