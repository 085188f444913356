/* The job's changes since a checkpoint, from the logs of all its processes. */
#pragma once

#include "base/memory.h"
#include "base/status.h"
#include "undo/format.h"

struct fsp_read_log {
    char *path; /* less its suffix, which is how the names of its kept files begin */
    const struct fsp_undo_header *header;
    size_t size;
    uint64_t epoch;
    bool may_be_short; /* its host may have failed before all of it was durable */
};

/* A record, with those that name it if it is a FILE record. */
struct fsp_event {
    const struct fsp_undo_record *record;
    const struct fsp_read_log *log;
    FSP_ARRAY(const struct fsp_undo_record *) changes;
    int64_t time; /* its place in the order */
};

struct fsp_undo_history {
    FSP_ARRAY(struct fsp_read_log *) logs;
    FSP_ARRAY(struct fsp_event) events; /* those that have a path, oldest first */
};

/* Which records are this process's to undo. */
struct fsp_undo_history_scope {
    bool shared; /* those on file systems that all hosts see */
    bool (*takes_host)(const void *context, const char *boot); /* those on that host's own disks */
    const void *context;
};

/* Reads `epoch` and all later ones. FSP_INVALID if they are damaged or incomplete. */
enum fsp_status fsp_undo_history_read(struct fsp_undo_history *history, const char *folder,
                                      uint64_t epoch, const struct fsp_undo_history_scope *scope);

void fsp_undo_history_free(struct fsp_undo_history *history);

/* The path of the file that holds what a record kept. The caller frees it. */
char *fsp_undo_history_kept_path(const struct fsp_read_log *log,
                                 const struct fsp_undo_record *record);
