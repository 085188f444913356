/* Finds a command's processes by the session that it was started in. */
#include "tests/support/leftovers.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define PATIENCE (60 * FSP_SECOND)

static bool lives_in_session(const char *stat_line, pid_t session)
{
    const char *after_name = strrchr(stat_line, ')');
    char state;
    pid_t its_session;
    return after_name && sscanf(after_name, ") %c %*d %*d %d", &state, &its_session) == 2 &&
           its_session == session && state != 'Z' && state != 'X';
}

/* Returns the start of a survivor's line in /proc, or null. */
static const char *find_survivor(pid_t session)
{
    static char line[128];
    bool found = false;
    glob_t paths;
    cr_assert(glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &paths) == 0);
    for (size_t i = 0; i < paths.gl_pathc && !found; i++) {
        FILE *file = fopen(paths.gl_pathv[i], "r");
        if (!file)
            continue;
        found = fgets(line, sizeof line, file) && lives_in_session(line, session);
        fclose(file);
    }
    globfree(&paths);
    return found ? line : NULL;
}

void assert_no_process_left(const struct command *command)
{
    const char *survivor = find_survivor(command->pid);
    cr_assert_null(survivor, "`%s` left a process: %s", command->line, survivor);
}

void await_no_process_left(const struct command *command)
{
    for (const int64_t began = fsp_now(); fsp_now() - began < PATIENCE; usleep(10000))
        if (!find_survivor(command->pid))
            return;
    assert_no_process_left(command);
}
