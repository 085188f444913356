/* Maps the logs, checks every record, and puts them in order. */
#include "undo/replay/history.h"

#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/os/io.h"
#include "undo/epochs.h"

#define WAY_OUT                                                                            \
    "; to restart without undoing its changes, remove it and the " FSP_UNDO_WITNESS_SUFFIX \
    " file beside it"

struct reader {
    struct fsp_undo_history *history;
    const struct fsp_undo_history_scope *scope;
    char boot[FSP_BOOT_NAME_SIZE];
    uint64_t epoch;
};

static bool has_sound_paths(const struct fsp_undo_record *record)
{
    const char *path = fsp_undo_payload(record);
    const char *end = path + record->payload_size;
    for (int count = 1 + (record->kind == FSP_UNDO_RENAME) + !!(record->flags & FSP_UNDO_SIBLING);
         count > 0; count--) {
        if (path == end || *path != '/' || !(path = memchr(path, '\0', (size_t)(end - path))))
            return false;
        path++;
    }
    return true;
}

static bool is_sound(const struct fsp_undo_record *record, size_t room, size_t file_count)
{
    if (room < sizeof *record || fsp_undo_record_size(record->payload_size) > room ||
        record->kind >= FSP_UNDO_KINDS || record->payload_size > FSP_UNDO_WINDOW ||
        record->checksum != fsp_undo_checksum(record, record->kind))
        return false;
    if (fsp_undo_has_path(record))
        return has_sound_paths(record);
    return record->file >= 1 && record->file <= file_count &&
           (record->kind != FSP_UNDO_WRITE ||
            record->payload_size == sizeof(struct fsp_undo_run)) &&
           (record->kind != FSP_UNDO_SAVED || record->kept || record->payload_size == record->size);
}

static enum fsp_status read_records(struct reader *reader, const struct fsp_read_log *log,
                                    bool takes_local)
{
    struct fsp_undo_history *history = reader->history;
    FSP_ARRAY(size_t) files = {0}; /* each FILE record's event, or SIZE_MAX if it is not ours */
    uint64_t end = sizeof *log->header;
    for (uint64_t at = end; at + sizeof(struct fsp_undo_record) <= log->size;) {
        const struct fsp_undo_record *record = (const void *)((const char *)log->header + at);
        if (fsp_undo_window_ends_at(at, record)) {
            const uint64_t next = fsp_align_up(at + 1, FSP_UNDO_WINDOW);
            if (next - at > FSP_MIB) /* no record is so long, so the log ends here */
                break;
            at = next;
            continue;
        }
        if (!is_sound(record, log->size - at, files.count))
            break;
        end = at += fsp_undo_record_size(record->payload_size);
        const bool is_ours = record->flags & FSP_UNDO_LOCAL ? takes_local : reader->scope->shared;
        if (record->kind == FSP_UNDO_FILE)
            FSP_APPEND(files, is_ours ? history->events.count : SIZE_MAX);
        if (record->outcome == FSP_UNDO_FAILED)
            continue;
        if (fsp_undo_has_path(record) && is_ours)
            FSP_APPEND(history->events,
                       ((struct fsp_event){record, .log = log, .time = record->time}));
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): is_sound has checked `file` */
        else if (!fsp_undo_has_path(record) && files.items[record->file - 1] != SIZE_MAX)
            FSP_APPEND(history->events.items[files.items[record->file - 1]].changes, record);
    }
    free(files.items);
    if (end < log->header->durable)
        return fsp_fail(FSP_INVALID,
                        "%s" FSP_UNDO_LOG_SUFFIX " is damaged at byte %" PRIu64 WAY_OUT, log->path,
                        end);
    return FSP_OK;
}

static enum fsp_status map_log(struct fsp_read_log *log, const char *path)
{
    struct stat status;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fsp_fail(FSP_INVALID, "cannot open %s: %m", path);
    log->size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    const void *mapped = log->size ? mmap(NULL, log->size, PROT_READ, MAP_SHARED, fd, 0) : NULL;
    close(fd);
    if (mapped == MAP_FAILED)
        return fsp_fail(FSP_INVALID, "cannot read %s: %m", path);
    log->header = mapped;
    if (!mapped) /* its process died as it began */
        return FSP_OK;
    if (log->size < sizeof *log->header ||
        memcmp(log->header->magic, FSP_UNDO_MAGIC, sizeof log->header->magic) != 0)
        return fsp_fail(FSP_INVALID, "%s is damaged at its start" WAY_OUT, path);
    if (log->header->version > FSP_UNDO_VERSION)
        return fsp_fail(FSP_UNSUPPORTED, "%s is of version %u, from a later Farspan", path,
                        log->header->version);
    return FSP_OK;
}

static enum fsp_status read_log(struct reader *reader, const char *path, const char *name)
{
    const char *boot = strndupa(name, FSP_BOOT_NAME_SIZE - 1);
    const bool takes_local = reader->scope->takes_host(reader->scope->context, boot);
    if (!takes_local && !reader->scope->shared)
        return FSP_OK;
    struct fsp_read_log *log = fsp_allocate_zeroed(1, sizeof *log);
    FSP_APPEND(reader->history->logs, log);
    log->path = fsp_text("%.*s", (int)(strlen(path) - strlen(FSP_UNDO_LOG_SUFFIX)), path);
    log->epoch = reader->epoch;
    FSP_TRY(map_log(log, path));
    if (!log->header)
        return FSP_OK;
    log->may_be_short = !log->header->sealed && strcmp(boot, reader->boot) != 0;
    return read_records(reader, log, takes_local);
}

static enum fsp_status check_fault(const char *path)
{
    char text[FSP_UNDO_FAULT_SIZE] = "";
    fsp_read_file_at(path, text, sizeof text - 1, 0);
    return *text ? fsp_fail(FSP_INVALID, "%s; to restart all the same, remove %s", text, path)
                 : FSP_OK;
}

/* Without this, a log that is lost would pass for a process that changed nothing. */
static enum fsp_status check_witness(const char *path)
{
    const int stem = (int)(strlen(path) - strlen(FSP_UNDO_WITNESS_SUFFIX));
    char *log = fsp_text("%.*s" FSP_UNDO_LOG_SUFFIX, stem, path);
    char first;
    const enum fsp_status status =
        fsp_read_file_at(log, &first, 1, 0) == 1
            ? FSP_OK
            : fsp_fail(FSP_INVALID,
                       "%s is lost or empty, so its changes to files cannot be undone; to restart "
                       "all the same, remove %s",
                       log, path);
    free(log);
    return status;
}

static enum fsp_status read_file(void *reader, const char *directory, const char *name)
{
    char *path = fsp_text("%s/%s", directory, name);
    const enum fsp_status status = strcmp(name, FSP_UNDO_FAULT) == 0       ? check_fault(path)
                                   : strstr(name, FSP_UNDO_WITNESS_SUFFIX) ? check_witness(path)
                                   : strstr(name, FSP_UNDO_LOG_SUFFIX)
                                       ? read_log(reader, path, name)
                                       : FSP_OK;
    free(path);
    return status;
}

static int compare_events(const void *one, const void *other)
{
    const struct fsp_event *first = one;
    const struct fsp_event *second = other;
    if (first->time != second->time)
        return first->time < second->time ? -1 : 1;
    return (first->record > second->record) - (first->record < second->record);
}

static void sort_events(struct fsp_undo_history *history)
{
    if (history->events.count > 0)
        qsort(history->events.items, history->events.count, sizeof *history->events.items,
              compare_events);
}

/* The latest change to a name, and the inode that lost the name by it but lives on, or 0. */
struct name_change {
    const char *path;
    const struct fsp_event *event;
    uint64_t inode;
};

static int compare_paths(const void *one, const void *other)
{
    return strcmp(((const struct name_change *)one)->path,
                  ((const struct name_change *)other)->path);
}

static void note_name_change(void **names, struct name_change change)
{
    struct name_change *copy = fsp_allocate(sizeof *copy);
    *copy = change;
    struct name_change **known = tsearch(copy, names, compare_paths);
    if (!known)
        fsp_fatal("out of memory");
    if (*known != copy) {
        **known = change;
        free(copy);
    }
}

/* A name changes a sync later than its record's time. A FILE record that another process has made
 * in between has the old name, and so belongs before the change. */
static void place_overtaken_files(struct fsp_undo_history *history)
{
    void *names = NULL;
    for (size_t i = 0; i < history->events.count; i++) {
        struct fsp_event *event = &history->events.items[i];
        const struct fsp_undo_record *record = event->record;
        struct name_change change = {fsp_undo_path(record), event, 0};
        if (record->kind == FSP_UNDO_FILE) {
            struct name_change *const *latest = tfind(&change, &names, compare_paths);
            if (latest && (*latest)->inode == record->inode && (*latest)->event->log != event->log)
                event->time = (*latest)->event->time - 1;
            continue;
        }
        if (record->flags & FSP_UNDO_SIBLING ||
            (record->kept && !(record->flags & FSP_UNDO_COPIED)))
            change.inode = record->inode;
        note_name_change(&names, change);
        if (record->kind == FSP_UNDO_RENAME)
            note_name_change(&names,
                             (struct name_change){fsp_undo_payload(record), event, record->offset});
    }
    tdestroy(names, free);
}

enum fsp_status fsp_undo_history_read(struct fsp_undo_history *history, const char *folder,
                                      uint64_t epoch, const struct fsp_undo_history_scope *scope)
{
    struct reader reader = {history, scope, "", epoch - 1};
    fsp_boot_name(reader.boot);
    while ((reader.epoch = fsp_epoch_next(folder, reader.epoch)))
        FSP_TRY(fsp_epoch_each_file(folder, reader.epoch, read_file, &reader));
    sort_events(history);
    place_overtaken_files(history);
    sort_events(history);
    return FSP_OK;
}

void fsp_undo_history_free(struct fsp_undo_history *history)
{
    for (size_t i = 0; i < history->events.count; i++)
        free(history->events.items[i].changes.items);
    for (size_t i = 0; i < history->logs.count; i++) {
        struct fsp_read_log *log = history->logs.items[i];
        if (log->header)
            munmap((void *)(uintptr_t)log->header, log->size);
        free(log->path);
        free(log);
    }
    free(history->events.items);
    free(history->logs.items);
}

char *fsp_undo_history_kept_path(const struct fsp_read_log *log,
                                 const struct fsp_undo_record *record)
{
    return fsp_text("%s.%" PRIu64, log->path, record->kept);
}
