/* How a routine of the Fortran binding is defined. Fortran passes every argument by address, and
 * its compilers put an underscore after a name. Default INTEGER, REAL and LOGICAL have 4 bytes. */
#pragma once

#include "frontend/shmem/routine.h"

/* As ROUTINE. No header declares these names, so it does that too. */
#define FORTRAN(result, name, ...)                                         \
    __attribute__((visibility("default"))) result name##_(__VA_ARGS__);    \
    __attribute__((visibility("default"))) result p##name##_(__VA_ARGS__); \
    ROUTINE(result, name##_, __VA_ARGS__)

typedef int32_t fsp_logical;

/* A count. A negative one becomes a size that the C routine reports as negative. */
static inline size_t fsp_fortran_count(const int *count)
{
    return (size_t)*count;
}
