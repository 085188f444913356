/* How an OpenSHMEM routine is defined, and the checks that many share. */
#pragma once

#include <pshmem.h>

#include "base/compiler.h"
#include "base/log.h"

/* Begins the definition of a routine, and of its twin in the profiling interface:
 *
 *     ROUTINE(int, shmem_pe_accessible, int pe)
 *     {
 *
 * The plain name is weak, so that a tool can replace it even in a static link. The library itself
 * therefore calls only the twins. In the body, __func__ is the name for messages. */
#define ROUTINE(result, name, ...)                                 \
    extern __typeof__(name) p##name __attribute__((alias(#name))); \
    __attribute__((weak)) result(name)(__VA_ARGS__)

FSP_COLD _Noreturn void fsp_shmem_refuse_count(const char *call, size_t count, size_t size);

/* The bytes in `count` elements, unless they are more than any object has. */
FSP_INLINE size_t fsp_shmem_bytes(const char *call, size_t count, size_t size)
{
    size_t bytes;
    if (FSP_UNLIKELY(__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX))
        fsp_shmem_refuse_count(call, count, size);
    return bytes;
}

FSP_INLINE void fsp_shmem_require_pointer(const char *call, const char *argument,
                                          const void *pointer)
{
    if (FSP_UNLIKELY(!pointer))
        fsp_fatal("%s: %s is a null pointer", call, argument);
}
