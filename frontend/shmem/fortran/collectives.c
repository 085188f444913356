/* Fortran: collectives on active sets. As in C, pSync and pWrk are never touched. */
#include "frontend/shmem/fortran/fortran.h"
#include "frontend/shmem/team.h"

#define SET_PARAMETERS const int *PE_start, const int *logPE_stride, const int *PE_size
#define SET *PE_start, *logPE_stride, *PE_size

FORTRAN(void, shmem_barrier, SET_PARAMETERS, void *pSync)
{
    pshmem_barrier(SET, pSync);
}

#define DEFINE_COLLECTIVE(name, twin)                                                              \
    FORTRAN(void, shmem_##name, void *dest, const void *source, const int *nelems, SET_PARAMETERS, \
            void *pSync)                                                                           \
    {                                                                                              \
        pshmem_##twin(dest, source, fsp_fortran_count(nelems), SET, pSync);                        \
    }

/* A size of 4 or 8 counts bytes, and one of 32 or 64 bits. */
#define DEFINE_SIZED(size, bits)                                                               \
    DEFINE_COLLECTIVE(collect##size, collect##bits)                                            \
    DEFINE_COLLECTIVE(fcollect##size, fcollect##bits)                                          \
    FORTRAN(void, shmem_broadcast##size, void *dest, const void *source, const int *nelems,    \
            const int *PE_root, SET_PARAMETERS, void *pSync)                                   \
    {                                                                                          \
        pshmem_broadcast##bits(dest, source, fsp_fortran_count(nelems), *PE_root, SET, pSync); \
    }
DEFINE_SIZED(4, 32)
DEFINE_SIZED(8, 64)
DEFINE_SIZED(32, 32)
DEFINE_SIZED(64, 64)

#define DEFINE_ALL_TO_ALL(bits)                                                                  \
    DEFINE_COLLECTIVE(alltoall##bits, alltoall##bits)                                            \
    FORTRAN(void, shmem_alltoalls##bits, void *dest, const void *source, const int *dst,         \
            const int *sst, const int *nelems, SET_PARAMETERS, void *pSync)                      \
    {                                                                                            \
        pshmem_alltoalls##bits(dest, source, *dst, *sst, fsp_fortran_count(nelems), SET, pSync); \
    }
DEFINE_ALL_TO_ALL(32)
DEFINE_ALL_TO_ALL(64)

#define DEFINE_REDUCTION(name, operation, element)                                           \
    FORTRAN(void, shmem_##name##_to_all, void *dest, const void *source, const int *nreduce, \
            SET_PARAMETERS, void *pWrk, void *pSync)                                         \
    {                                                                                        \
        (void)pWrk;                                                                          \
        (void)pSync;                                                                         \
        fsp_shmem_reduce_to_all("shmem_" #name "_to_all", dest, source, *nreduce,            \
                                (struct fsp_shmem_active_set){SET}, operation, element);     \
    }
#define DEFINE_ARITHMETIC(type, element)           \
    DEFINE_REDUCTION(type##_sum, FSP_SUM, element) \
    DEFINE_REDUCTION(type##_prod, FSP_PRODUCT, element)
#define DEFINE_ORDERED(type, element)                  \
    DEFINE_ARITHMETIC(type, element)                   \
    DEFINE_REDUCTION(type##_max, FSP_MAXIMUM, element) \
    DEFINE_REDUCTION(type##_min, FSP_MINIMUM, element)
#define DEFINE_INTEGER(type, element)              \
    DEFINE_ORDERED(type, element)                  \
    DEFINE_REDUCTION(type##_and, FSP_AND, element) \
    DEFINE_REDUCTION(type##_or, FSP_OR, element)   \
    DEFINE_REDUCTION(type##_xor, FSP_XOR, element)

DEFINE_INTEGER(int4, FSP_INT32)
DEFINE_INTEGER(int8, FSP_INT64)
DEFINE_ORDERED(real4, FSP_FLOAT)
DEFINE_ORDERED(real8, FSP_DOUBLE)
DEFINE_ORDERED(real16, FSP_QUAD)
DEFINE_ARITHMETIC(comp4, FSP_COMPLEX_FLOAT)
DEFINE_ARITHMETIC(comp8, FSP_COMPLEX_DOUBLE)
