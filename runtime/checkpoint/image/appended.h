/* The files that the program has opened for appending. Many programs keep a log open only while
 * they add a line, and a restart must rewind that too. */
#pragma once

#include "base/status.h"

/* Safe in any thread and in a signal handler. */
void fsp_appended_note(int fd);

enum fsp_status fsp_each_appended_file(enum fsp_status (*visit)(void *context, const char *path),
                                       void *context);

/* After a restart, when files may have moved: gives each path to `new_path`, and keeps the result
 * unless it is null. */
void fsp_appended_rename(const char *(*new_path)(const char *path));
