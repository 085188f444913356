/* A checkpoint tracks mappings as it listed them. If a listed range ends within a newer mapping,
 * the kernel cuts that in two, which mremap refuses. The parts join again once neither is tracked,
 * unless both were first touched while they were apart. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Around listing the anonymous mappings and tracking them. New mappings wait for the end, so
 * nothing in between may take a lock. One thread at a time. */
void fsp_cuts_begin(void);
void fsp_cuts_end(void);

/* For any thread, before it makes a mapping and after. The second call returns when the mapping
 * is whole and no such list is older than it. Keeps errno. */
uint32_t fsp_cuts_before_mapping(void);
void fsp_cuts_after_mapping(uint32_t before, void *address, size_t size);

/* Ends the tracking of a range, and returns false if this process tracks none. It does so through a
 * hook, since the library that children preload has the wrappers but no tracker. */
bool fsp_cuts_mend(void *address, size_t size);
typedef bool fsp_untracker(void *address, size_t size);
void fsp_cuts_set_untracker(fsp_untracker *function);
