/* Saves and restarts the programs in programs/. */
#pragma once

#include <criterion/criterion.h>

#include "tests/support/command.h"

#define PROGRAMS SOURCE_DIR "/tests/image/programs"
#define SUBJECT "'" BUILD_DIR "/tests/image/subject' "
#define TOOL "'" BUILD_DIR "/tests/image/tool' "
#define SAVER_FOLDER BUILD_DIR "/tests/image/.libs"
#define WITH_SAVER " -I'" SOURCE_DIR "' -L'" SAVER_FOLDER "' -Wl,-rpath,'" SAVER_FOLDER "' -lsaver "

/* For TestSuite's .init. */
void skip_unless_images_work(void);

/* The command succeeded, and its output ends with "continued" or "restarted". */
struct command *assert_continued(struct command *command);
struct command *assert_restarted(struct command *command);

/* Runs a scenario of the subject, and then restarts it from 0.img. Returns the restart. */
struct command *round_trip(const char *scenario);

/* Restarts from `image`, which must fail with this status and one error like `pattern`. */
void assert_restart_fails(const char *image, int status, const char *pattern);

long size_of(const char *path);
