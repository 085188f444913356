/* Sets of paths that only grow, so they need no lock. Paths that do not fit are not rewound. */
#include "runtime/checkpoint/image/appended.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "runtime/checkpoint/image/io.h"

enum {
    MOST_PATHS = 1024,
    ANY_SIZE = -1,
};

struct entry {
    _Atomic(const char *) path;
    _Atomic off_t first_size;
};

/* One for each way to open a file, so that a flood of results leaves room for the logs. */
static struct set {
    struct entry entries[MOST_PATHS];
    char text[128 * FSP_KIB];
    atomic_size_t text_used;
} sets[FSP_OPENINGS];

static void note_path(struct set *set, const char *path, off_t first_size)
{
    const size_t size = strlen(path) + 1;
    const char *copy = NULL;
    for (struct entry *entry = set->entries; entry < set->entries + MOST_PATHS; entry++) {
        const char *known = entry->path;
        if (!known && !copy) {
            const size_t at = atomic_fetch_add(&set->text_used, size);
            if (at + size > sizeof set->text)
                return;
            copy = memcpy(set->text + at, path, size);
        }
        if (!known && atomic_compare_exchange_strong(&entry->path, &known, copy)) {
            entry->first_size = first_size;
            return;
        }
        if (strcmp(known, path) == 0)
            return;
    }
}

void fsp_appended_note(int fd, enum fsp_opening opening)
{
    struct set *set = &sets[opening];
    if (set->entries[MOST_PATHS - 1].path || set->text_used > sizeof set->text)
        return;
    const int saved_errno = errno;
    char path[1024] = ""; /* the caller's stack may be small */
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0 &&
        (size_t)readlink(fsp_descriptor_link(fd).path, path, sizeof path) < sizeof path &&
        !fsp_starts_with(path, "/proc/") && !fsp_starts_with(path, "/sys/"))
        note_path(set, path, opening == FSP_OPENED_TO_UPDATE ? status.st_size : ANY_SIZE);
    errno = saved_errno;
}

enum fsp_status fsp_each_appended_file(fsp_log_visitor *visit, void *context)
{
    struct stat status;
    for (enum fsp_opening opening = 0; opening < FSP_OPENINGS; opening++) {
        const struct entry *entries = sets[opening].entries;
        for (size_t i = 0; i < MOST_PATHS && entries[i].path; i++)
            if (stat(entries[i].path, &status) == 0 && S_ISREG(status.st_mode) &&
                status.st_size != entries[i].first_size)
                FSP_TRY(visit(context, entries[i].path, &status, opening));
    }
    return FSP_OK;
}

void fsp_appended_rename(const char *(*new_path)(const char *path))
{
    for (struct set *set = sets; set < sets + FSP_OPENINGS; set++)
        for (size_t i = 0; i < MOST_PATHS && set->entries[i].path; i++)
            set->entries[i].path = new_path(set->entries[i].path) ?: set->entries[i].path;
}
