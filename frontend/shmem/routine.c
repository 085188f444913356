/* The messages of the checks in routine.h. */
#include "frontend/shmem/routine.h"

void fsp_shmem_refuse_count(const char *call, size_t count, size_t size)
{
    if (count > PTRDIFF_MAX)
        fsp_fatal("%s: the count is negative (%td)", call, (ptrdiff_t)count);
    fsp_fatal("%s: %zu elements of %zu bytes are more than any object holds", call, count, size);
}
