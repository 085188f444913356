/* Tells whether a file still holds what it did, though it may have been copied or touched. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "runtime/checkpoint/image/format.h"

/* Covers all of a file of up to 64 MiB, and that much of a larger one. Does not allocate. */
uint64_t fsp_fingerprint(int fd, uint64_t size);

/* Covers the last few lines before `size`. Fails if they cannot be read. */
bool fsp_fingerprint_end(int fd, uint64_t size, uint64_t *fingerprint);

/* Whether the file at `path` matches this input or output as far as its saved size. */
bool fsp_has_fingerprint(const struct fsp_file_record *file, const char *path);

/* An inode number passes to a new file once the old one is removed; a time of birth does not. */
void fsp_output_note_birth(struct fsp_file_record *file, const char *path);
bool fsp_output_is_same_file(const struct fsp_file_record *file, const char *path);

int64_t fsp_modification_time(const struct stat *status);
bool fsp_input_is_unchanged(const struct fsp_file_record *file, const char *path,
                            const struct stat *status);
