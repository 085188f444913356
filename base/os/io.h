/* Reading and writing files, and the kernel's text under /proc, with no allocation and no lock. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/status.h"

/* Returns how many bytes it read: fewer at the end of the file, with errno zero, or on an error. */
size_t fsp_read_at(int fd, void *bytes, size_t size, uint64_t offset);
size_t fsp_read_file_at(const char *path, void *bytes, size_t size, uint64_t offset);

/* Sets errno if it fails. */
bool fsp_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

static inline bool fsp_is_disk_full(int error)
{
    return error == ENOSPC || error == EDQUOT;
}

/* Opens close-on-exec, past the wrappers. One that it
 * creates is for its owner alone. */
int fsp_open_unnoted(const char *path, int flags);

/* Makes the names in the folder that holds `path` durable. Sets errno if it fails. */
bool fsp_sync_folder_of(const char *path);

/* Reads the start of a file as a string, which is empty if that fails. Returns its length. */
FSP_PRINTF(3, 4) size_t fsp_read_text(char *text, size_t size, const char *path_format, ...);

/* The decimal number with which a file starts, or `otherwise` if it cannot be read. */
uint64_t fsp_read_number(const char *path, uint64_t otherwise);

/* What follows `key` at the start of a line, past blanks; or an empty string. */
const char *fsp_field(const char *text, const char *key);
uint64_t fsp_number_field(const char *text, const char *key, int base);

bool fsp_starts_with(const char *text, const char *start);

/* The rest of `path` if it is `folder` or lies in it, and otherwise null. */
const char *fsp_path_within(const char *path, const char *folder);

/* NFS renames a removed file that is open, to ".nfs" and a long number. */
bool fsp_is_renamed_by_nfs(const char *path);

/* Calls `visit` with each line, less its newline, until one call fails. */
enum fsp_status fsp_each_line(const char *path, enum fsp_status (*visit)(void *context, char *line),
                              void *context);

enum {
    FSP_STATUS_SIZE = 16384 /* for /proc/PID/status, which lists the user's groups */
};

/* /proc/self is empty once the main thread has exited. */
#define FSP_PROC "/proc/thread-self/"
#define FSP_DESCRIPTOR_FOLDER FSP_PROC "fd"

struct fsp_descriptor_link {
    char path[48];
};

struct fsp_descriptor_link fsp_descriptor_link(int fd);
