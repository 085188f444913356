/* The directories of the undo folder. */
#include "undo/epochs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/io.h"
#include "base/os/listing.h"
#include "undo/format.h"

#define STOPPED "stopped"

struct fsp_undo_path fsp_undo_path_in(const char *folder, const char *format, ...)
{
    struct fsp_undo_path path;
    const size_t length =
        (size_t)snprintf(path.text, sizeof path.text, "%s/" FSP_UNDO_FOLDER "/", folder);
    va_list values;
    va_start(values, format);
    if (length < sizeof path.text)
        vsnprintf(path.text + length, sizeof path.text - length, format, values);
    va_end(values);
    return path;
}

struct fsp_epoch_name fsp_epoch_name(uint64_t epoch)
{
    struct fsp_epoch_name name;
    snprintf(name.text, sizeof name.text, "%06" PRIu64, epoch);
    return name;
}

static struct fsp_undo_path path_of(const char *folder, uint64_t epoch, const char *name)
{
    return fsp_undo_path_in(folder, "%s%s%s", fsp_epoch_name(epoch).text, *name ? "/" : "", name);
}

struct span {
    uint64_t after;
    uint64_t first;
    uint64_t last;
};

static enum fsp_status widen(void *context, const char *name)
{
    struct span *span = context;
    char *end;
    const uint64_t epoch = strtoull(name, &end, 10);
    if (!*end && epoch > span->after) {
        span->first = span->first ? FSP_MIN(span->first, epoch) : epoch;
        span->last = FSP_MAX(span->last, epoch);
    }
    return FSP_OK;
}

static struct span find_span(const char *folder, uint64_t after)
{
    struct span span = {.after = after};
    fsp_each_name(fsp_undo_path_in(folder, ".").text, widen, &span);
    return span;
}

uint64_t fsp_epoch_next(const char *folder, uint64_t epoch)
{
    return find_span(folder, epoch).first;
}

uint64_t fsp_epoch_last(const char *folder)
{
    return find_span(folder, 0).last;
}

static bool create_file(const char *path, size_t size)
{
    static const char zeros[FSP_UNDO_FAULT_SIZE];
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return false;
    const bool written = fsp_write_at(fd, zeros, size, 0);
    close(fd);
    return written && fsp_sync_folder_of(path);
}

enum fsp_status fsp_epoch_create(const char *folder, uint64_t after, uint64_t *epoch)
{
    *epoch = FSP_MAX(after, fsp_epoch_last(folder)) + 1;
    const struct fsp_undo_path directory = path_of(folder, *epoch, "");
    mkdir(fsp_undo_path_in(folder, "%s", "").text, S_IRWXU);
    if (mkdir(directory.text, S_IRWXU) == 0 &&
        create_file(path_of(folder, *epoch, FSP_UNDO_FAULT).text, FSP_UNDO_FAULT_SIZE) &&
        fsp_sync_folder_of(directory.text))
        return FSP_OK;
    const int cause = errno;
    fsp_undo_remove_directory(directory.text);
    errno = cause;
    return fsp_fail(FSP_FAILED, "cannot create %s: %m", directory.text);
}

enum fsp_status fsp_epoch_adopt(const char *folder, const char *early)
{
    const struct fsp_undo_path path = path_of(folder, FSP_FIRST_EPOCH, early);
    return create_file(path.text, 0) ? FSP_OK
                                     : fsp_fail(FSP_FAILED, "cannot create %s: %m", path.text);
}

struct walk {
    const char *folder;
    const char *directory;
    fsp_epoch_visitor *visit;
    void *context;
};

static enum fsp_status visit_file(void *context, const char *name)
{
    const struct walk *walk = context;
    if (!fsp_starts_with(name, FSP_UNDO_EARLY))
        return walk->visit(walk->context, walk->directory, name);
    const struct fsp_undo_path early = fsp_undo_path_in(walk->folder, "%s", name);
    struct walk inner = {walk->folder, early.text, walk->visit, walk->context};
    return access(early.text, F_OK) == 0 ? fsp_each_name(early.text, visit_file, &inner) : FSP_OK;
}

enum fsp_status fsp_epoch_each_file(const char *folder, uint64_t epoch, fsp_epoch_visitor *visit,
                                    void *context)
{
    const struct fsp_undo_path directory = path_of(folder, epoch, "");
    return fsp_each_name(directory.text, visit_file,
                         &(struct walk){folder, directory.text, visit, context});
}

static enum fsp_status stop_at_change(void *context, const char *directory, const char *name)
{
    (void)context;
    char path[PATH_MAX];
    char fault = '\0';
    snprintf(path, sizeof path, "%s/%s", directory, name);
    if (strcmp(name, FSP_UNDO_FAULT) == 0)
        fsp_read_file_at(path, &fault, 1, 0);
    return fault || strstr(name, FSP_UNDO_LOG_SUFFIX) || strstr(name, FSP_UNDO_WITNESS_SUFFIX)
               ? FSP_AGAIN
               : FSP_OK;
}

bool fsp_epoch_has_changes(const char *folder, uint64_t epoch)
{
    return fsp_epoch_each_file(folder, epoch, stop_at_change, NULL) == FSP_AGAIN;
}

void fsp_epoch_mark_stopped(const char *folder, uint64_t epoch)
{
    create_file(path_of(folder, epoch, STOPPED).text, 0);
}

bool fsp_epoch_is_stopped(const char *folder, uint64_t epoch)
{
    return access(path_of(folder, epoch, STOPPED).text, F_OK) == 0 &&
           !fsp_epoch_next(folder, epoch);
}

static enum fsp_status remove_file(void *directory, const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", (const char *)directory, name) < PATH_MAX)
        remove(path);
    return FSP_OK;
}

/* Witnesses go first, or a kill would leave one whose log seems lost. */
static enum fsp_status remove_if_witness(void *directory, const char *name)
{
    return strstr(name, FSP_UNDO_WITNESS_SUFFIX) ? remove_file(directory, name) : FSP_OK;
}

void fsp_undo_remove_directory(const char *path)
{
    fsp_each_name(path, remove_if_witness, (void *)(uintptr_t)path);
    fsp_each_name(path, remove_file, (void *)(uintptr_t)path);
    rmdir(path);
}

static enum fsp_status remove_if_early(void *folder, const char *name)
{
    if (fsp_starts_with(name, FSP_UNDO_EARLY))
        fsp_undo_remove_directory(fsp_undo_path_in(folder, "%s", name).text);
    return FSP_OK;
}

static enum fsp_status remove_record(void *context, const char *name)
{
    const struct walk *walk = context;
    remove_if_early((void *)(uintptr_t)walk->folder, name);
    if (strcmp(name, FSP_UNDO_FAULT) == 0 || strcmp(name, STOPPED) == 0)
        return FSP_OK;
    return remove_file((void *)(uintptr_t)walk->directory, name);
}

void fsp_epoch_empty(const char *folder, uint64_t epoch)
{
    struct fsp_undo_path directory = path_of(folder, epoch, "");
    fsp_each_name(directory.text, remove_if_witness, directory.text);
    fsp_each_name(directory.text, remove_record,
                  &(struct walk){.folder = folder, .directory = directory.text});
}

void fsp_epoch_remove(const char *folder, uint64_t epoch)
{
    fsp_epoch_empty(folder, epoch);
    fsp_undo_remove_directory(path_of(folder, epoch, "").text);
}

/* Early directories that no job adopted go with the first epoch. */
void fsp_epochs_remove_before(const char *folder, uint64_t epoch)
{
    for (uint64_t old = 0; (old = fsp_epoch_next(folder, old)) && old < epoch;) {
        fsp_epoch_remove(folder, old);
        if (old == FSP_FIRST_EPOCH)
            fsp_each_name(fsp_undo_path_in(folder, ".").text, remove_if_early,
                          (void *)(uintptr_t)folder);
    }
}

void fsp_epochs_remove_all(const char *folder)
{
    fsp_epochs_remove_before(folder, UINT64_MAX);
    fsp_undo_remove_directory(fsp_undo_path_in(folder, "%s", "").text);
}
