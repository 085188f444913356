/* Files and folders of /proc that describe a process or a thread. Those of this process and of
 * other ranks are opened again under the ids that a restart has given. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os/io.h"
#include "base/os/pid.h"
#include "image/image.h"
#include "image/objects/objects.h"
#include "image/process/virtual_ids.h"
#include "image/save/notes.h"
#include "image/threads/threads.h"

struct proc_file {
    int fd;
    int flags;
    off_t offset;
    bool is_own;
    pid_t name;       /* of another process, as the program knows it */
    uint64_t started; /* when that did, since its id may pass to a stranger */
    char path[];
};

/* The id after `start` in `*path`, which moves past it; or zero. */
static pid_t take_id(const char **path, const char *start)
{
    if (!fsp_starts_with(*path, start))
        return 0;
    char *rest;
    const pid_t id = (pid_t)strtol(*path + strlen(start), &rest, 10);
    if (id <= 0)
        return 0;
    *path = rest;
    return id;
}

bool fsp_is_process_path(const char *path)
{
    return take_id(&path, "/proc/") != 0;
}

/* Zero if there is no such process. */
static uint64_t start_time_of(pid_t id)
{
    char path[32];
    char text[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", id);
    const int fd = fsp_open_unnoted(path, O_RDONLY);
    if (fd < 0)
        return 0;
    fsp_read_at(fd, text, sizeof text - 1, 0);
    close(fd);
    const char *field = strrchr(text, ')');
    for (int number = 2; field && number < 22; number++) /* as in proc(5) */
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

static enum fsp_status note(int fd)
{
    char path[PATH_MAX] = "";
    if (readlink(fsp_descriptor_link(fd).path, path, sizeof path - 1) < 0)
        return fsp_fail(FSP_FAILED, "cannot examine descriptor %d: %m", fd);
    struct proc_file *file = fsp_note_add(FSP_NOTE_PROC_FILE, sizeof *file + strlen(path) + 1);
    if (!file)
        return FSP_FAILED;
    const pid_t id = take_id(&(const char *){path}, "/proc/");
    *file = (struct proc_file){
        .fd = fd,
        .flags = fcntl(fd, F_GETFL),
        .offset = lseek(fd, 0, SEEK_CUR),
        .is_own = id == fsp_kernel_pid(),
        .name = fsp_peer_name(id),
        .started = start_time_of(id),
    };
    memcpy(file->path, path, strlen(path) + 1);
    return FSP_OK;
}

/* A descriptor that cannot be opened again stays one on which reads fail, as they do once a thread
 * has ended. */
static void open_again(const struct proc_file *file, const char *path)
{
    const int fd = fsp_open_unnoted(path, file->flags & ~O_NOFOLLOW);
    if (fd < 0)
        return;
    if (file->offset > 0)
        lseek(fd, file->offset, SEEK_SET);
    fsp_object_install(fd, file->fd, path);
}

/* A path is "/proc/ID/rest" or "/proc/ID/task/ID/rest", and the first id may be a thread's too. */
static enum fsp_status restore(void)
{
    FSP_EACH_NOTE(const struct proc_file, file, FSP_NOTE_PROC_FILE) {
        const char *rest = file->path;
        const pid_t id = take_id(&rest, "/proc/");
        const pid_t thread = take_id(&rest, "/task/");
        const pid_t owner = file->is_own ? fsp_kernel_pid() : fsp_threads_new_id(id);
        char path[PATH_MAX];
        if (thread)
            snprintf(path, sizeof path, "/proc/%d/task/%d%s", owner, fsp_threads_new_id(thread),
                     rest);
        else
            snprintf(path, sizeof path, "/proc/%d%s", owner, rest);
        if (owner)
            open_again(file, path);
        else if (start_time_of(id) == file->started)
            open_again(file, file->path);
    }
    return FSP_OK;
}

/* Of a peer's threads, only the main one can be found. */
void fsp_image_follow_peers(void)
{
    FSP_EACH_NOTE(const struct proc_file, file, FSP_NOTE_PROC_FILE) {
        const char *rest = file->path;
        const pid_t id = take_id(&rest, "/proc/");
        const pid_t thread = take_id(&rest, "/task/");
        const pid_t peer = fsp_peer_id(file->name);
        if (file->is_own || !peer || fsp_threads_new_id(id) || (thread && thread != id))
            continue;
        char path[PATH_MAX];
        if (thread)
            snprintf(path, sizeof path, "/proc/%d/task/%d%s", peer, peer, rest);
        else
            snprintf(path, sizeof path, "/proc/%d%s", peer, rest);
        open_again(file, path);
        fsp_object_renew_copies(file->fd);
    }
}

const struct fsp_object_type fsp_proc_file_type = {.note = note, .restore = restore};
