/* Reductions and scans, on teams and on active sets. */
#include "frontend/shmem/team.h"

typedef __typeof__(fsp_reduce) algorithm;

static FSP_NOINLINE int combine(const char *call, algorithm *run, struct fsp_team *team, void *dest,
                                const void *source, size_t count, enum fsp_operation operation,
                                enum fsp_element element)
{
    COMPARE_CALLS(call, team, "%zu elements", count);
    const struct fsp_operator op = fsp_operator_for(operation, element);
    const size_t length = fsp_shmem_bytes(call, count, op.element_size);
    fsp_shmem_require_buffer(call, "dest", dest, length);
    fsp_shmem_require_buffer(call, "source", source, length);
    run(call, team, dest, source, count, &op);
    return 0;
}

void fsp_shmem_reduce_to_all(const char *call, void *dest, const void *source, int count,
                             struct fsp_shmem_active_set set, enum fsp_operation operation,
                             enum fsp_element element)
{
    combine(call, fsp_reduce, fsp_shmem_active_team(call, set), dest, source, (size_t)count,
            operation, element);
}

#define OPERATION_and FSP_AND
#define OPERATION_or FSP_OR
#define OPERATION_xor FSP_XOR
#define OPERATION_max FSP_MAXIMUM
#define OPERATION_min FSP_MINIMUM
#define OPERATION_sum FSP_SUM
#define OPERATION_prod FSP_PRODUCT

#define DEFINE_ON_TEAM(routine, T, run, operation)                                          \
    ROUTINE(int, routine, shmem_team_t team, T *dest, const T *source, size_t nelems)       \
    {                                                                                       \
        return combine(__func__, run, fsp_shmem_team(__func__, team), dest, source, nelems, \
                       operation, FSP_ELEMENT_OF(T));                                       \
    }
#define DEFINE_REDUCE(name, T, op) \
    DEFINE_ON_TEAM(shmem_##name##_##op##_reduce, T, fsp_reduce, OPERATION_##op)
FSP_SHMEM_BITWISE_REDUCE_TYPES(DEFINE_REDUCE, and)
FSP_SHMEM_BITWISE_REDUCE_TYPES(DEFINE_REDUCE, or)
FSP_SHMEM_BITWISE_REDUCE_TYPES(DEFINE_REDUCE, xor)
FSP_SHMEM_RMA_TYPES(DEFINE_REDUCE, max)
FSP_SHMEM_RMA_TYPES(DEFINE_REDUCE, min)
FSP_SHMEM_ARITHMETIC_TYPES(DEFINE_REDUCE, sum)
FSP_SHMEM_ARITHMETIC_TYPES(DEFINE_REDUCE, prod)

#define DEFINE_SCANS(name, T, unused)                                         \
    DEFINE_ON_TEAM(shmem_##name##_sum_inscan, T, fsp_scan_inclusive, FSP_SUM) \
    DEFINE_ON_TEAM(shmem_##name##_sum_exscan, T, fsp_scan_exclusive, FSP_SUM)
FSP_SHMEM_ARITHMETIC_TYPES(DEFINE_SCANS, ~)

#define DEFINE_TO_ALL(name, T, op)                                                           \
    ROUTINE(void, shmem_##name##_##op##_to_all, T *dest, const T *source, int nreduce,       \
            ACTIVE_SET_PARAMETERS, T *pWrk, long *pSync)                                     \
    {                                                                                        \
        (void)pWrk;                                                                          \
        (void)pSync;                                                                         \
        fsp_shmem_reduce_to_all(__func__, dest, source, nreduce, ACTIVE_SET, OPERATION_##op, \
                                FSP_ELEMENT_OF(T));                                          \
    }
FSP_SHMEM_OLD_INTEGER_TYPES(DEFINE_TO_ALL, and)
FSP_SHMEM_OLD_INTEGER_TYPES(DEFINE_TO_ALL, or)
FSP_SHMEM_OLD_INTEGER_TYPES(DEFINE_TO_ALL, xor)
FSP_SHMEM_OLD_ORDERED_TYPES(DEFINE_TO_ALL, max)
FSP_SHMEM_OLD_ORDERED_TYPES(DEFINE_TO_ALL, min)
FSP_SHMEM_OLD_ARITHMETIC_TYPES(DEFINE_TO_ALL, sum)
FSP_SHMEM_OLD_ARITHMETIC_TYPES(DEFINE_TO_ALL, prod)
