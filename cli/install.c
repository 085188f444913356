/* Goes from this program's folder to another, the way that `configure` laid them out. */
#include "cli/install.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

static void cut_last_name(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
}

/* Steps over the next name in `*path`, and returns its length. */
static size_t next_name(const char **path)
{
    *path += strspn(*path, "/");
    const size_t length = strcspn(*path, "/");
    *path += length;
    return length;
}

static char *relocate(const char *configured)
{
    char here[PATH_MAX];
    if (!realpath("/proc/self/exe", here))
        fsp_fatal("cannot find where Farspan is installed: /proc/self/exe: %m");
    cut_last_name(here);

    bool shared = true;
    size_t length;
    for (const char *bin = CONFIGURED_BINDIR; (length = next_name(&bin)) > 0;) {
        const char *rest = configured;
        shared = shared && next_name(&rest) == length &&
                 memcmp(rest - length, bin - length, length) == 0;
        if (shared)
            configured = rest;
        else
            cut_last_name(here);
    }
    char *path;
    if (asprintf(&path, "%s%s", here, configured) < 0)
        fsp_fatal("out of memory");
    return path;
}

char *fsp_install_include_dir(void)
{
    return relocate(CONFIGURED_INCLUDEDIR);
}

char *fsp_install_library_dir(void)
{
    return relocate(CONFIGURED_LIBDIR);
}
