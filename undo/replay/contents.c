/* Plans the steps that give one file its old bytes, size, mode and time. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/os/io.h"
#include "base/text/units.h"
#include "image/format/fingerprint.h"
#include "undo/copy.h"
#include "undo/replay/ownership.h"
#include "undo/replay/planner.h"

/* How long after a log's last sync a write of its process's can reach a server: Linux writes dirty
 * pages back within 35 s. */
#define WRITEBACK (60 * FSP_SECOND)

enum {
    PIECE_SIZE = 16 << 10
};

struct patch {
    struct fsp_extent extent;
    const struct fsp_change_record *saved;
};

struct restoration {
    struct fsp_planner *planner;
    const struct fsp_file_story *story;
    const struct fsp_undo_record *oldest; /* FILE record, or null */
    struct stat status;
    struct fsp_changed_file file;
    FSP_ARRAY(struct fsp_change_record) saves; /* oldest first */
    FSP_ARRAY(struct patch) patches;           /* where it differs from them */
    struct fsp_extents foreign;
};

static int compare_oldest_first(const void *one, const void *other)
{
    const int64_t first = ((const struct fsp_change_record *)one)->record->time;
    const int64_t second = ((const struct fsp_change_record *)other)->record->time;
    return (first > second) - (first < second);
}

static void gather(struct restoration *restoration)
{
    const struct fsp_file_story *story = restoration->story;
    struct fsp_changed_file *file = &restoration->file;
    for (size_t i = 0; i < story->events.count; i++) {
        const struct fsp_event *event = story->events.items[i];
        if (!restoration->oldest || event->record->time < restoration->oldest->time)
            restoration->oldest = event->record;
        file->lacks_logs |=
            event->log->may_be_short &&
            fsp_modification_time(&restoration->status) < event->log->header->synced + WRITEBACK;
        for (size_t j = 0; j < event->changes.count; j++) {
            const struct fsp_change_record change = {event->changes.items[j], event->log};
            if (change.record->kind == FSP_UNDO_SAVED)
                FSP_APPEND(restoration->saves, change);
            else
                FSP_APPEND(file->changes, change);
        }
    }
    if (restoration->saves.count > 0)
        qsort(restoration->saves.items, restoration->saves.count, sizeof *restoration->saves.items,
              compare_oldest_first);
    file->size = (uint64_t)restoration->status.st_size;
    file->old_size = story->created || !restoration->oldest ? 0 : restoration->oldest->size;
    file->trusted = story->is_copy;
}

static const char *current_path(const struct restoration *restoration)
{
    return restoration->story->staged ?: restoration->story->source;
}

static void add_step(const struct restoration *restoration, struct fsp_undo_step step)
{
    step.path = step.path ?: current_path(restoration);
    fsp_plan_add(restoration->planner->plan, step);
}

/* Returns whether the job has done no more than that. */
static bool restore_mode(const struct restoration *restoration)
{
    const mode_t mode = restoration->status.st_mode & ALLPERMS;
    bool is_the_jobs = false;
    size_t count = 0;
    for (size_t i = 0; i < restoration->file.changes.count; i++) {
        const struct fsp_undo_record *record = restoration->file.changes.items[i].record;
        count += record->kind == FSP_UNDO_MODE;
        is_the_jobs |= record->kind == FSP_UNDO_MODE && record->mode == mode;
    }
    if (is_the_jobs && mode != (restoration->oldest->mode & ALLPERMS))
        add_step(restoration, (struct fsp_undo_step){FSP_STEP_MODE,
                                                     .mode = restoration->oldest->mode & ALLPERMS});
    return count > 0 && count == restoration->file.changes.count;
}

static void add_patch(struct restoration *restoration, const struct fsp_change_record *saved,
                      uint64_t start, uint64_t end)
{
    struct patch *last = restoration->patches.items + restoration->patches.count;
    if (restoration->patches.count > 0 && last[-1].saved == saved && last[-1].extent.end == start)
        last[-1].extent.end = end;
    else if (start < end)
        FSP_APPEND(restoration->patches, ((struct patch){{start, end}, saved}));
}

/* `kept` is the descriptor of the file that has the old bytes, or -1 if the record has them. */
static void compare(struct restoration *restoration, const struct fsp_change_record *saved,
                    int kept, struct fsp_extent extent)
{
    const int fd = restoration->file.fd;
    const uint64_t base = saved->record->offset;
    const uint64_t end = FSP_MAX(extent.start, FSP_MIN(extent.end, restoration->file.size));
    char now[PIECE_SIZE];
    char piece[PIECE_SIZE];
    for (uint64_t at = extent.start; at < end; at += sizeof now) {
        if (kept >= 0)
            at = FSP_MIN(fsp_next_data(fd, at, end),
                         base + fsp_next_data(kept, at - base, end - base));
        size_t last = FSP_MIN(sizeof now, end - at);
        const char *old = kept < 0 ? (char *)fsp_undo_payload(saved->record) + (at - base) : piece;
        size_t first = 0;
        if (fsp_read_at(fd, now, last, at) == last &&
            (kept < 0 || fsp_read_at(kept, piece, last, at - base) == last)) {
            if (memcmp(now, old, last) == 0)
                continue;
            while (now[first] == old[first])
                first++;
            while (now[last - 1] == old[last - 1])
                last--;
        }
        add_patch(restoration, saved, at + first, at + last);
    }
    add_patch(restoration, saved, end, extent.end);
}

static enum fsp_status open_kept(const struct fsp_change_record *saved, int *fd)
{
    *fd = -1;
    if (!saved->record->kept)
        return FSP_OK;
    char *path = fsp_undo_history_kept_path(saved->log, saved->record);
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    const enum fsp_status status =
        *fd >= 0 && (uint64_t)lseek(*fd, 0, SEEK_END) == saved->record->size
            ? FSP_OK
            : fsp_fail(FSP_INVALID, "%s is missing or short", path);
    free(path);
    return status;
}

/* Each byte that the job has touched goes back to the oldest copy of it. */
static enum fsp_status find_patches(struct restoration *restoration)
{
    struct fsp_extents touched = {0};
    struct fsp_extents covered = {0};
    fsp_find_touched(&restoration->file, &touched);
    enum fsp_status status = FSP_OK;
    for (size_t i = 0; status == FSP_OK && i < restoration->saves.count; i++) {
        const struct fsp_change_record *saved = &restoration->saves.items[i];
        const uint64_t start = saved->record->offset;
        const uint64_t end = FSP_MIN(start + saved->record->size, restoration->file.old_size);
        int kept;
        status = open_kept(saved, &kept);
        for (struct fsp_extent gap = {.end = start};
             status == FSP_OK && fsp_extents_next_gap(&covered, gap.end, end, &gap);)
            for (struct fsp_extent part = {.end = gap.start};
                 fsp_extents_next(&touched, part.end, gap.end, &part);)
                compare(restoration, saved, kept, part);
        fsp_extents_add(&covered, start, end);
        if (kept >= 0)
            close(kept);
    }
    fsp_extents_free(&touched);
    fsp_extents_free(&covered);
    return status;
}

struct displaced {
    char *path;
    uint64_t start; /* the offset in the file of its first byte */
    uint64_t bytes;
};

static void keep(const struct restoration *restoration, struct displaced *displaced, uint64_t start,
                 uint64_t end)
{
    end = FSP_MIN(end, restoration->file.size);
    if (start >= end)
        return;
    if (!displaced->path)
        displaced->path = fsp_planner_displaced_path(restoration->planner, restoration->story->name,
                                                     displaced->start);
    displaced->bytes += end - start;
    add_step(restoration,
             (struct fsp_undo_step){FSP_STEP_KEEP, .path = displaced->path,
                                    .offset = start - displaced->start, .size = end - start,
                                    .from = current_path(restoration), .from_offset = start});
}

static void restore_patch(const struct restoration *restoration, const struct patch *patch)
{
    const struct fsp_undo_record *record = patch->saved->record;
    const struct fsp_read_log *log = patch->saved->log;
    char *from = record->kept ? fsp_undo_history_kept_path(log, record)
                              : fsp_text("%s" FSP_UNDO_LOG_SUFFIX, log->path);
    const ptrdiff_t base =
        record->kept ? 0 : (const char *)fsp_undo_payload(record) - (const char *)log->header;
    add_step(restoration,
             (struct fsp_undo_step){FSP_STEP_PATCH, .offset = patch->extent.start,
                                    .size = patch->extent.end - patch->extent.start, .from = from,
                                    .from_offset =
                                        (uint64_t)base + patch->extent.start - record->offset});
    free(from);
}

/* Others' bytes come back from the displaced copy, so that this can be done twice. */
static void close_up(const struct restoration *restoration, const struct displaced *displaced)
{
    const struct fsp_changed_file *file = &restoration->file;
    uint64_t size = file->old_size;
    for (struct fsp_extent part = {0};
         fsp_extents_next(&restoration->foreign, part.end, UINT64_MAX, &part);
         size += part.end - part.start)
        if (part.start != size)
            add_step(restoration,
                     (struct fsp_undo_step){FSP_STEP_PATCH, .offset = size,
                                            .size = part.end - part.start, .from = displaced->path,
                                            .from_offset = part.start - displaced->start});
    add_step(restoration, (struct fsp_undo_step){FSP_STEP_RESIZE, .offset = file->size,
                                                 .size = size, .from = displaced->path,
                                                 .from_offset = file->size - displaced->start});
}

static uint64_t count_cut_bytes(const struct restoration *restoration)
{
    uint64_t bytes = 0;
    for (struct fsp_extent gap = {.end = restoration->file.old_size};
         fsp_extents_next_gap(&restoration->foreign, gap.end, restoration->file.size, &gap);)
        bytes += gap.end - gap.start;
    return bytes;
}

static void restore_bytes(const struct restoration *restoration)
{
    const struct fsp_changed_file *file = &restoration->file;
    const char *name = restoration->story->name;
    const uint64_t cut = count_cut_bytes(restoration);
    struct displaced displaced = {.start = file->old_size};
    for (size_t i = 0; i < restoration->patches.count; i++)
        displaced.start = FSP_MIN(displaced.start, restoration->patches.items[i].extent.start);
    for (size_t i = 0; i < restoration->patches.count; i++) {
        const struct patch *patch = &restoration->patches.items[i];
        keep(restoration, &displaced, patch->extent.start, patch->extent.end);
        restore_patch(restoration, patch);
    }
    if (cut > 0)
        keep(restoration, &displaced, file->old_size, file->size);
    if (cut > 0 || file->size < file->old_size)
        close_up(restoration, &displaced);

    if (restoration->patches.count > 0)
        fsp_planner_tell(restoration->planner, "put %s back as it was at the checkpoint%s%s", name,
                         displaced.path ? "; the newer bytes are kept in " : "",
                         displaced.path ?: "");
    else if (cut > 0)
        fsp_planner_tell(
            restoration->planner,
            "cut %s, written after the checkpoint, from %s%s; the bytes are kept in %s",
            fsp_format_size(cut).text,
            restoration->foreign.tree ? "among others' lines in " : "the end of ", name,
            displaced.path);
    free(displaced.path);
}

static bool has_change(const struct fsp_changed_file *file,
                       bool (*is_it)(const struct fsp_undo_record *))
{
    for (size_t i = 0; i < file->changes.count; i++)
        if (is_it(file->changes.items[i].record))
            return true;
    return false;
}

/* A mapping that outlives a checkpoint opens the next log with its range, but without the old
 * bytes, which are in its process's image. After the file's first epoch, that image is of a newer
 * checkpoint than the one to go back to. */
static bool was_mapped_at_checkpoint(const struct fsp_file_story *story)
{
    uint64_t first_epoch = UINT64_MAX;
    for (size_t i = 0; i < story->events.count; i++)
        first_epoch = FSP_MIN(first_epoch, story->events.items[i]->log->epoch);
    for (size_t i = 0; i < story->events.count; i++) {
        const struct fsp_event *event = story->events.items[i];
        if (event->log->epoch == first_epoch && event->changes.count > 0 &&
            event->changes.items[0]->kind == FSP_UNDO_OPAQUE)
            return true;
    }
    return false;
}

static bool is_to_contents(const struct fsp_undo_record *record)
{
    return record->kind != FSP_UNDO_MODE && record->kind != FSP_UNDO_TIMES;
}

static bool is_not_an_append(const struct fsp_undo_record *record)
{
    return is_to_contents(record) && !(record->flags & (FSP_UNDO_APPEND | FSP_UNDO_AT_END));
}

static enum fsp_status restore(struct restoration *restoration, bool *is_shared)
{
    const struct fsp_file_story *story = restoration->story;
    struct fsp_changed_file *file = &restoration->file;
    if (!story->created && restore_mode(restoration))
        return FSP_OK;
    /* A log that somebody has emptied holds nothing of the job's. */
    if (file->size == 0 && (story->created || (has_change(file, is_to_contents) &&
                                               !has_change(file, is_not_an_append))))
        return FSP_OK;
    /* The job has at most set its mode and time, and somebody has since changed it. */
    if (!story->created && !has_change(file, is_to_contents) && file->size != file->old_size &&
        !file->lacks_logs)
        return FSP_OK;
    file->fd = open(story->source, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->fd < 0 && errno == EACCES && story->created) /* so nobody else has used it */
        return FSP_OK;
    if (file->fd < 0)
        return fsp_planner_refuse(story->name, strerror(errno));
    FSP_TRY(find_patches(restoration));

    if (restoration->patches.count > 0 || file->size != file->old_size) {
        const char *obstacle = fsp_find_foreign(file, &restoration->foreign);
        if (obstacle)
            return fsp_planner_refuse(story->name, obstacle);
        *is_shared = restoration->foreign.tree;
        if (story->created && !*is_shared)
            return FSP_OK;
        restore_bytes(restoration);
    }
    if (!*is_shared && restoration->oldest &&
        restoration->oldest->modified != fsp_modification_time(&restoration->status))
        add_step(restoration,
                 (struct fsp_undo_step){FSP_STEP_TIME,
                                        .offset = (uint64_t)restoration->oldest->modified});
    if (was_mapped_at_checkpoint(story))
        add_step(restoration, (struct fsp_undo_step){.kind = FSP_STEP_MAPPED});
    return FSP_OK;
}

enum fsp_status fsp_plan_contents(struct fsp_planner *planner, const struct fsp_file_story *story,
                                  bool *is_shared)
{
    struct restoration restoration = {planner, story, .file.fd = -1};
    *is_shared = false;
    if (lstat(story->source, &restoration.status) != 0)
        return fsp_planner_refuse(story->name, strerror(errno));
    gather(&restoration);
    const enum fsp_status status = restore(&restoration, is_shared);
    if (restoration.file.fd >= 0)
        close(restoration.file.fd);
    fsp_extents_free(&restoration.foreign);
    free(restoration.file.changes.items);
    free(restoration.saves.items);
    free(restoration.patches.items);
    return status;
}
