/* A set of paths that only grows, so it needs no lock. Paths that do not fit are not rewound. */
#include "runtime/checkpoint/image/appended.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "runtime/checkpoint/image/io.h"

struct entry {
    _Atomic(const char *) path;
    _Atomic off_t first_size; /* or -1, if it was opened with O_APPEND */
};

static char text[128 * FSP_KIB];
static atomic_size_t text_used;
static struct entry entries[1024];

static void note_path(const char *path, off_t first_size)
{
    const size_t size = strlen(path) + 1;
    const char *copy = NULL;
    for (struct entry *entry = entries; entry < entries + FSP_COUNT_OF(entries); entry++) {
        const char *known = entry->path;
        if (!known && !copy) {
            const size_t at = atomic_fetch_add(&text_used, size);
            if (at + size > sizeof text)
                return;
            copy = memcpy(text + at, path, size);
        }
        const bool added = !known && atomic_compare_exchange_strong(&entry->path, &known, copy);
        if (!added && strcmp(known, path) != 0)
            continue;
        if (added || first_size < 0)
            entry->first_size = first_size;
        return;
    }
}

void fsp_appended_note(int fd, bool appends)
{
    const int saved_errno = errno;
    char path[1024] = ""; /* the caller's stack may be small */
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0 &&
        (size_t)readlink(fsp_descriptor_link(fd).path, path, sizeof path) < sizeof path &&
        !fsp_starts_with(path, "/proc/") && !fsp_starts_with(path, "/sys/"))
        note_path(path, appends ? -1 : status.st_size);
    errno = saved_errno;
}

enum fsp_status fsp_each_appended_file(fsp_log_visitor *visit, void *context)
{
    struct stat status;
    for (size_t i = 0; i < FSP_COUNT_OF(entries) && entries[i].path; i++)
        if (stat(entries[i].path, &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_size != entries[i].first_size)
            FSP_TRY(visit(context, entries[i].path, &status));
    return FSP_OK;
}

void fsp_appended_rename(const char *(*new_path)(const char *path))
{
    for (size_t i = 0; i < FSP_COUNT_OF(entries) && entries[i].path; i++)
        entries[i].path = new_path(entries[i].path) ?: entries[i].path;
}
