/* Tells whether an input file still holds what it did, though it may have been copied or touched.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "runtime/checkpoint/image/format.h"

/* Covers all of a file of up to 64 MiB, and that much of a larger one. Does not allocate. */
uint64_t fsp_fingerprint(int fd, uint64_t size);

/* Covers the last few lines before `size`. */
uint64_t fsp_fingerprint_of_end(int fd, uint64_t size);
bool fsp_log_has_only_grown(const struct fsp_file_record *file, const char *path);

int64_t fsp_modification_time(const struct stat *status);
bool fsp_input_is_unchanged(const struct fsp_file_record *file, const char *path,
                            const struct stat *status);
