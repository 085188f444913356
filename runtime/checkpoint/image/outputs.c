/* An output is known by its last bytes, since its name may pass to another file. */
#include "runtime/checkpoint/image/outputs.h"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/checkpoint/image/appended.h"
#include "runtime/checkpoint/image/files.h"
#include "runtime/checkpoint/image/fingerprint.h"
#include "runtime/checkpoint/image/inherited.h"
#include "runtime/checkpoint/image/locks.h"

struct survey {
    struct fsp_description *description;
    const struct fsp_image_request *request;
};

/* Closing any descriptor drops the process's POSIX locks on the file, so a locked one is read
 * through the program's own, if that can read. */
static void fingerprint(struct fsp_file_record *file, const char *path)
{
    fsp_output_note_birth(file, path);
    const int locked = fsp_locks_find_posix(file->device, file->inode);
    const int fd = locked >= 0 ? locked : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (fsp_fingerprint_end(fd, file->size, &file->detail))
        file->flags |= FSP_OUTPUT_HAS_FINGERPRINT;
    if (file->optional)
        fdatasync(fd); /* the open ones are durable already */
    if (fd != locked)
        close(fd);
}

static bool is_open_but_omitted(const struct fsp_image_request *request, const struct stat *status)
{
    struct stat other;
    for (size_t i = 0; i < request->omitted_count; i++)
        if (fstat(request->omitted_descriptors[i], &other) == 0 && other.st_ino == status->st_ino &&
            other.st_dev == status->st_dev)
            return true;
    return false;
}

static bool is_described_output(const struct fsp_description *description,
                                const struct stat *status)
{
    for (const struct fsp_file_record *file = description->files;
         file < description->files + description->process.file_count; file++)
        if (file->kind == FSP_FILE_OUTPUT && file->inode == status->st_ino &&
            file->device == status->st_dev)
            return true;
    return false;
}

/* One that is open for reading keeps its record as an input too, and so is still checked. */
static enum fsp_status add_closed(void *context, const char *path, const struct stat *status,
                                  enum fsp_opening opening)
{
    const struct survey *survey = context;
    if (is_open_but_omitted(survey->request, status) || fsp_is_inherited_file(status) ||
        is_described_output(survey->description, status))
        return FSP_OK;
    struct fsp_file_record file = {
        .kind = FSP_FILE_OUTPUT,
        .optional = true,
        .flags = opening == FSP_OPENED_TO_APPEND ? FSP_OUTPUT_APPENDED : 0,
        .size = (uint64_t)status->st_size,
        .modified = fsp_modification_time(status),
        .device = status->st_dev,
        .inode = status->st_ino,
    };
    fingerprint(&file, path);
    uint32_t index;
    return file.flags & FSP_OUTPUT_HAS_FINGERPRINT
               ? fsp_files_add(survey->description, file, path, -1, &index)
               : FSP_OK;
}

enum fsp_status fsp_outputs_describe(struct fsp_description *description,
                                     const struct fsp_image_request *request)
{
    struct fsp_file_record *files = description->files;
    for (uint32_t i = 0; i < description->process.file_count; i++)
        if (files[i].kind == FSP_FILE_OUTPUT)
            fingerprint(&files[i], description->text + files[i].path);

    /* What is mapped may change anywhere, and a restart puts it back. */
    for (const struct fsp_region_record *region = description->regions;
         region < description->regions + description->process.region_count; region++)
        if (region->file != FSP_NO_FILE && region->flags & FSP_REGION_HAS_PAGES)
            files[region->file].flags = 0;
    return fsp_each_appended_file(add_closed, &(struct survey){description, request});
}
