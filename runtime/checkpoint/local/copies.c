/* docs/checkpoint-storage.md gives the format of the list. A restart can do without it. */
#include "runtime/checkpoint/local/copies.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os/io.h"
#include "runtime/checkpoint/store/lock_file.h"
#include "undo/copy.h"
#include "undo/replay.h"

struct fsp_path fsp_copies_path(const char *folder, uint64_t sequence, enum fsp_stage stage,
                                const char *name)
{
    struct fsp_path path = fsp_folder_image(folder, sequence, stage, 0);
    char *last = basename(path.text);
    snprintf(last, sizeof path.text - (size_t)(last - path.text), "%s", name);
    return path;
}

struct fsp_path fsp_copies_base(const char *local, uint64_t folder_id)
{
    struct fsp_path path;
    snprintf(path.text, sizeof path.text, "%s/" FSP_DEPOTS_PREFIX "%016" PRIx64, local, folder_id);
    return path;
}

static enum fsp_status write_file(const char *path, const char *head, const char *rest)
{
    const int fd = fsp_open_unnoted(path, O_WRONLY | O_CREAT | O_TRUNC);
    const enum fsp_status status = fd >= 0 && fsp_write_at(fd, head, strlen(head), 0) &&
                                           fsp_write_at(fd, rest, strlen(rest), strlen(head)) &&
                                           fsync(fd) == 0
                                       ? FSP_OK
                                       : fsp_fail(FSP_FAILED, "cannot write %s: %m", path);
    if (fd >= 0)
        close(fd);
    return status;
}

enum fsp_status fsp_copies_write(const char *folder, uint64_t sequence,
                                 const struct fsp_copies *copies, const char *hosts,
                                 enum fsp_second_copy second)
{
    char head[PATH_MAX + 96];
    snprintf(head, sizeof head, "local %s\nfolder %016" PRIx64 "\nrun %016" PRIx64 "\n%s",
             copies->local.text, copies->folder_id, copies->run,
             second == FSP_COPY_WITH_PARTNER ? "" : "partners none\n");
    if (second != FSP_COPY_IN_FOLDER)
        FSP_TRY(
            write_file(fsp_copies_path(folder, sequence, FSP_PARTIAL, FSP_UNDRAINED).text, "", ""));
    return write_file(fsp_copies_path(folder, sequence, FSP_PARTIAL, FSP_COPIES).text, head, hosts);
}

struct reader {
    struct fsp_copies *copies;
    fsp_copies_visitor *visit;
    void *context;
    bool lacks_partners;
};

static enum fsp_status read_line(void *context, char *line)
{
    struct reader *reader = context;
    struct fsp_copies *copies = reader->copies;
    const char *key = strsep(&line, " ");
    if (!line)
        return FSP_OK;
    if (strcmp(key, "local") == 0 && *line == '/')
        fsp_folder_resolve(line, &copies->local);
    if (strcmp(key, "folder") == 0)
        copies->folder_id = strtoull(line, NULL, 16);
    if (strcmp(key, "run") == 0)
        copies->run = strtoull(line, NULL, 16);
    if (strcmp(key, "partners") == 0)
        reader->lacks_partners = strcmp(line, "none") == 0;
    if (strcmp(key, "host") != 0)
        return FSP_OK;
    const char *host = strsep(&line, " ");
    const char *partner = strsep(&line, " ");
    if (reader->visit && line)
        reader->visit(reader->context, host,
                      reader->lacks_partners || strcmp(partner, "-") == 0 ? NULL : partner, line);
    return reader->visit ? FSP_OK : FSP_AGAIN;
}

bool fsp_copies_read(const char *folder, uint64_t sequence, struct fsp_copies *copies,
                     fsp_copies_visitor *visit, void *context)
{
    *copies = (struct fsp_copies){.run = 0};
    fsp_each_line(fsp_copies_path(folder, sequence, FSP_COMMITTED, FSP_COPIES).text, read_line,
                  &(struct reader){copies, visit, context, false});
    return copies->run && *copies->local.text;
}

bool fsp_copies_are_undrained(const char *folder, uint64_t sequence)
{
    return access(fsp_copies_path(folder, sequence, FSP_COMMITTED, FSP_UNDRAINED).text, F_OK) == 0;
}

void fsp_copies_mark_drained(const char *folder, uint64_t sequence)
{
    unlink(fsp_copies_path(folder, sequence, FSP_COMMITTED, FSP_UNDRAINED).text);
}

static struct fsp_path receipt_of(const char *folder, uint64_t sequence, enum fsp_stage stage,
                                  uint32_t rank)
{
    char name[32];
    snprintf(name, sizeof name, "written-%u", rank);
    return fsp_copies_path(folder, sequence, stage, name);
}

/* It matters only while the job lives, so it need not be durable. */
void fsp_receipt_write(const char *folder, uint64_t sequence, uint32_t rank, uint64_t bytes)
{
    const struct fsp_path path = receipt_of(folder, sequence, FSP_PARTIAL, rank);
    const int fd = fsp_open_unnoted(path.text, O_WRONLY | O_CREAT);
    if (fd < 0)
        return;
    fsp_write_at(fd, &bytes, sizeof bytes, 0);
    close(fd);
}

void fsp_receipt_remove(const char *folder, uint64_t sequence, enum fsp_stage stage, uint32_t rank)
{
    unlink(receipt_of(folder, sequence, stage, rank).text);
}

uint64_t fsp_receipt_read(const char *folder, uint64_t sequence, uint32_t rank)
{
    const struct fsp_path path = receipt_of(folder, sequence, FSP_PARTIAL, rank);
    uint64_t bytes;
    return fsp_read_file_at(path.text, &bytes, sizeof bytes, 0) == sizeof bytes ? bytes : 0;
}

void fsp_copies_forget(const char *folder, uint64_t but_run)
{
    struct fsp_copies copies;
    for (uint64_t sequence = FSP_ANY_SEQUENCE; (sequence = fsp_folder_newest(folder, sequence));)
        if (fsp_copies_read(folder, sequence, &copies, NULL, NULL) && copies.run != but_run)
            unlink(fsp_copies_path(folder, sequence, FSP_COMMITTED, FSP_COPIES).text);
}

enum fsp_status fsp_copies_transfer(const char *from, const char *to)
{
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%.*sdraining-%016" PRIx64, (int)(basename(to) - to), to,
             fsp_random_id());
    if (fsp_copy_node(from, draft) && rename(draft, to) == 0 && fsp_sync_folder_of(to))
        return FSP_OK;
    const enum fsp_status status = fsp_fail(fsp_is_disk_full(errno) ? FSP_AGAIN : FSP_FAILED,
                                            "cannot copy %s to %s: %m", from, to);
    unlink(draft);
    return status;
}
