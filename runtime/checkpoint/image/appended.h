/* The files that the program may be appending to. Many programs keep a log open only while
 * they add a line, and a restart must rewind that too. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/status.h"

/* Safe in any thread and in a signal handler. Fortran appends by seeking, and opens even its inputs
 * for writing, so a file without O_APPEND counts only once its size has changed. */
void fsp_appended_note(int fd, bool appends);

typedef enum fsp_status fsp_log_visitor(void *context, const char *path, const struct stat *status);
enum fsp_status fsp_each_appended_file(fsp_log_visitor *visit, void *context);

/* After a restart, when files may have moved: gives each path to `new_path`, and keeps the result
 * unless it is null. */
void fsp_appended_rename(const char *(*new_path)(const char *path));
