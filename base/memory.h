/* Allocation for state that the caller cannot do without: running out is a fatal error. */
#pragma once

#include <stddef.h>

__attribute__((malloc, returns_nonnull)) void *fsp_allocate(size_t size);
__attribute__((malloc, returns_nonnull)) void *fsp_allocate_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *fsp_reallocate(void *array, size_t count, size_t size);
