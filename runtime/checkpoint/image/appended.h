/* The files that the program may be appending to. Many programs keep a log open only while
 * they add a line, and a restart must rewind that too. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/status.h"

enum fsp_opening {
    FSP_OPENED_TO_APPEND,
    FSP_OPENED_EMPTY, /* as for a log's heading */

    /* Fortran appends by seeking, and opens even its inputs for writing, so such a file counts only
     * once its size has changed. */
    FSP_OPENED_TO_UPDATE,
    FSP_OPENINGS,
};

/* Safe in any thread and in a signal handler. */
void fsp_appended_note(int fd, enum fsp_opening opening);

typedef enum fsp_status fsp_log_visitor(void *context, const char *path, const struct stat *status,
                                        enum fsp_opening opening);
enum fsp_status fsp_each_appended_file(fsp_log_visitor *visit, void *context);

/* After a restart, when files may have moved: gives each path to `new_path`, and keeps the result
 * unless it is null. */
void fsp_appended_rename(const char *(*new_path)(const char *path));
