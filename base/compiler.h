/* Compiler attributes and the few macros that every layer uses. */
#pragma once

#include <stddef.h>

#define FSP_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FSP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define FSP_INLINE static inline __attribute__((always_inline))
#define FSP_NOINLINE __attribute__((noinline))
#define FSP_COLD __attribute__((cold, noinline))
#define FSP_PRINTF(format_at, values_at) __attribute__((format(printf, format_at, values_at)))

/* Declared hidden, a variable is read without a trip through the global offset table. */
#define FSP_HIDDEN __attribute__((visibility("hidden")))

/* One instruction to reach, where the default model would call into the loader. */
#define FSP_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define FSP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FSP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FSP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define FSP_CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define FSP_KIB ((size_t)1 << 10)
#define FSP_MIB ((size_t)1 << 20)
#define FSP_GIB ((size_t)1 << 30)

/* `alignment` is a power of two. */
static inline size_t fsp_align_down(size_t value, size_t alignment)
{
    return value & ~(alignment - 1);
}

static inline size_t fsp_align_up(size_t value, size_t alignment)
{
    return fsp_align_down(value + alignment - 1, alignment);
}
