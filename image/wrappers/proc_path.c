/* Rewrites /proc/NAME/..., /proc/NAME/task/NAME/... and the link to the executable. It needs
 * nothing of Farspan but virtual_ids.c and real.c. */
#include "image/wrappers/proc_path.h"

#include <limits.h>
#include <string.h>

#include "base/os/pid.h"
#include "image/linking/real.h"

enum {
    MOST_DIGITS = 9
};

static char executable[PATH_MAX];

void fsp_executable_note(void)
{
    if (executable[0] || REAL(readlink)("/proc/thread-self/exe", executable, PATH_MAX - 1) < 0)
        return;
    char *mark = strstr(executable, " (deleted)");
    if (mark)
        *mark = '\0';
}

bool fsp_is_noted_executable(const char *translated)
{
    return translated == executable;
}

static bool skip(const char **text, const char *start)
{
    const bool found = strncmp(*text, start, strlen(start)) == 0;
    *text += found ? strlen(start) : 0;
    return found;
}

/* Zero, and nothing is skipped, unless the next component is a number. */
static pid_t skip_number(const char **text)
{
    const size_t length = strspn(*text, "0123456789");
    if (length > MOST_DIGITS || ((*text)[length] != '/' && (*text)[length] != '\0'))
        return 0;
    pid_t number = 0;
    for (size_t i = 0; i < length; i++)
        number = 10 * number + *(*text)++ - '0';
    return number;
}

static char *put_number(char *text, pid_t number)
{
    pid_t unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit > 0; unit /= 10)
        *text++ = (char)('0' + number / unit % 10);
    return text;
}

const char *fsp_proc_path(const char *path, struct fsp_proc_path *room)
{
    const char *rest = path;
    room->holds_ids = false;
    if (!path || path[0] != '/' || !skip(&rest, "/proc/"))
        return path;
    const bool is_self = skip(&rest, "self") || skip(&rest, "thread-self");
    const pid_t process = is_self ? 0 : skip_number(&rest);
    const char *const after_process = rest;
    const pid_t thread = skip(&rest, "/task/") ? skip_number(&rest) : 0;
    if (!thread)
        rest = after_process;

    if (process || thread) {
        room->holds_ids = true;
        room->outer_hold = fsp_ids_hold();
    }
    const pid_t process_id = fsp_task_id(process);
    const bool is_own = is_self || process_id == fsp_kernel_pid();
    if (is_own && strcmp(rest, "/exe") == 0 && executable[0] && fsp_runs_restored_code())
        return executable;
    const pid_t thread_id = is_own || process_id != process ? fsp_task_id(thread) : thread;
    if ((process_id == process && thread_id == thread) ||
        strlen(rest) + sizeof "/proc/123456789/task/123456789" > sizeof room->text)
        return path;

    char *end = stpcpy(room->text, "/proc/");
    end = is_self ? stpcpy(end, "self") : put_number(end, process_id);
    if (thread)
        end = put_number(stpcpy(end, "/task/"), thread_id);
    memcpy(end, rest, strlen(rest) + 1);
    return room->text;
}
