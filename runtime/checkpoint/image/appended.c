/* A set of paths that only grows, so it needs no lock. Paths that do not fit are not rewound. */
#include "runtime/checkpoint/image/appended.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "runtime/checkpoint/image/io.h"

static char text[128 * FSP_KIB];
static atomic_size_t text_used;
static _Atomic(const char *) paths[1024];

static void note_path(const char *path)
{
    const size_t size = strlen(path) + 1;
    const char *copy = NULL;
    for (size_t i = 0; i < FSP_COUNT_OF(paths); i++) {
        const char *known = paths[i];
        if (!known && !copy) {
            const size_t at = atomic_fetch_add(&text_used, size);
            if (at + size > sizeof text)
                return;
            copy = memcpy(text + at, path, size);
        }
        if ((!known && atomic_compare_exchange_strong(&paths[i], &known, copy)) ||
            strcmp(known, path) == 0)
            return;
    }
}

void fsp_appended_note(int fd)
{
    const int saved_errno = errno;
    char path[1024]; /* the caller's stack may be small */
    const ssize_t length = readlink(fsp_descriptor_link(fd).path, path, sizeof path);
    if (length > 0 && (size_t)length < sizeof path && path[0] == '/') {
        path[length] = '\0';
        if (!fsp_starts_with(path, "/proc/") && !fsp_starts_with(path, "/sys/"))
            note_path(path);
    }
    errno = saved_errno;
}

enum fsp_status fsp_each_appended_file(enum fsp_status (*visit)(void *context, const char *path),
                                       void *context)
{
    for (size_t i = 0; i < FSP_COUNT_OF(paths); i++)
        if (paths[i])
            FSP_TRY(visit(context, paths[i]));
    return FSP_OK;
}

void fsp_appended_rename(const char *(*new_path)(const char *path))
{
    for (size_t i = 0; i < FSP_COUNT_OF(paths) && paths[i]; i++)
        paths[i] = new_path(paths[i]) ?: paths[i];
}
