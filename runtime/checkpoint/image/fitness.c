/* Refuses a restart by name before anything is loaded or changed. */
#include "runtime/checkpoint/image/fitness.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/settings.h"
#include "runtime/checkpoint/image/fingerprint.h"
#include "runtime/checkpoint/image/processor.h"

#define MAP_HINT "; if it has moved, use --map-path OLD=NEW"

/* Saved paths are absolute and have no links, "." or "..", but people type all of these. As much as
 * exists is resolved. The root comes out empty. */
static void resolve(const char *typed, size_t length, bool follow_links, char path[PATH_MAX])
{
    if (typed[0] == '/' || !getcwd(path, PATH_MAX) || !path[1])
        path[0] = '\0';
    for (size_t at = 0, size; at < length; at += size + 1) {
        size = FSP_MIN(strcspn(typed + at, "/"), length - at);
        char real[PATH_MAX];
        if (size == 2 && strncmp(typed + at, "..", 2) == 0)
            *(strrchr(path, '/') ?: path) = '\0';
        else if (size > 1 || (size == 1 && typed[at] != '.'))
            snprintf(path + strlen(path), PATH_MAX - strlen(path), "/%.*s", (int)size, typed + at);
        if (follow_links && realpath(path, real))
            snprintf(path, PATH_MAX, "%s", real[1] ? real : "");
    }
}

/* A folder's name may hold '=' too, so one that an absolute NEW follows is preferred. */
static const char *find_separator(const char *map)
{
    return strstr(map, "=/") ?: strchr(map, '=');
}

/* `by_name` says whether the OLD that applies is the whole path. */
static enum fsp_status map_path(const char *const *maps, const char *saved, char path[PATH_MAX],
                                bool *by_name)
{
    const char *best = NULL;
    size_t best_length = 0;
    for (; maps && *maps; maps++) {
        const char *separator = find_separator(*maps);
        if (!separator || separator == *maps || !separator[1])
            return fsp_fail(FSP_UNSUPPORTED, "the path map '%s' is not of the form OLD=NEW", *maps);
        for (int follow_links = 0; follow_links <= 1; follow_links++) {
            resolve(*maps, (size_t)(separator - *maps), follow_links, path);
            const size_t length = strlen(path);
            if (strncmp(saved, path, length) == 0 && (saved[length] == '/' || !saved[length]) &&
                length >= best_length) {
                best = separator + 1;
                best_length = length;
            }
        }
    }
    path[0] = '\0';
    if (best)
        resolve(best, strlen(best), true, path);
    const char *rest = path[0] || saved[best_length] ? saved + best_length : "/";
    const size_t room = PATH_MAX - strlen(path);
    if ((size_t)snprintf(path + strlen(path), room, "%s", rest) >= room)
        return fsp_fail(FSP_UNSUPPORTED, "the new path of %s is too long", saved);
    *by_name = !saved[best_length];
    return FSP_OK;
}

enum fsp_status fsp_path_map(const char *const *maps, const char *saved, char path[PATH_MAX])
{
    return map_path(maps, saved, path, &(bool){false});
}

static enum fsp_status cannot_find(const char *what, const char *path)
{
    if (errno == ENOENT)
        return fsp_fail(FSP_UNSUPPORTED, "the %s %s is missing" MAP_HINT, what, path);
    return fsp_fail(FSP_UNSUPPORTED, "cannot use the %s %s: %m", what, path);
}

/* Calls `is_wanted` with the path of each file in the folder of `path`, and leaves in `found` the
 * first that it wants. Unless `inode` is zero, only such files are offered. */
static bool find_beside(const char *path, ino_t inode,
                        bool (*is_wanted)(const void *context, const char *path),
                        const void *context, char found[PATH_MAX])
{
    const int length = (int)(basename(path) - path);
    snprintf(found, PATH_MAX, "%.*s.", length, path);
    DIR *folder = opendir(found);
    if (!folder)
        return false;
    bool wanted = false;
    for (const struct dirent *entry; !wanted && (entry = readdir(folder));)
        wanted = (!inode || entry->d_ino == inode) &&
                 snprintf(found, PATH_MAX, "%.*s%s", length, path, entry->d_name) < PATH_MAX &&
                 is_wanted(context, found);
    closedir(folder);
    return wanted;
}

struct input {
    const struct fsp_file_record *file;
    const char *saved_path;
};

static bool is_image_that_cuts(const void *context, const char *path)
{
    const struct input *input = context;
    struct fsp_image image;
    bool cuts = false;
    if (fsp_image_open(&image, path) == FSP_OK)
        for (uint32_t i = 0; i < image.process->file_count; i++)
            cuts |= image.files[i].kind == FSP_FILE_OUTPUT &&
                    image.files[i].size >= input->file->size &&
                    strcmp(image.text + image.files[i].path, input->saved_path) == 0;
    fsp_image_close(&image);
    return cuts;
}

/* It may have grown, if it is the output of a process that was saved with this one. */
static enum fsp_status check_input(const struct fsp_image *image,
                                   const struct fsp_file_record *file, const char *path,
                                   const struct stat *status)
{
    char writer[PATH_MAX];
    if (fsp_input_is_unchanged(file, path, status) ||
        ((uint64_t)status->st_size > file->size && fsp_has_fingerprint(file, path) &&
         find_beside(image->path, 0, is_image_that_cuts,
                     &(struct input){file, image->text + file->path}, writer)))
        return FSP_OK;
    return fsp_fail(FSP_UNSUPPORTED, "the input file %s has changed since the checkpoint", path);
}

static bool ends_as_saved(const struct fsp_file_record *file, const char *path)
{
    return !(file->optional || file->flags & FSP_OUTPUT_HAS_FINGERPRINT) ||
           fsp_has_fingerprint(file, path);
}

/* A file that is not appended to may have been updated in place, which a restart lets stand. */
static enum fsp_status check_output(const struct fsp_image *image,
                                    const struct fsp_file_record *file, const char *path,
                                    const struct stat *status, bool by_name)
{
    if ((uint64_t)status->st_size < file->size)
        return fsp_fail(FSP_UNSUPPORTED,
                        "the output file %s has shrunk since the checkpoint, from %lu bytes to %ld",
                        path, file->size, status->st_size);
    const bool in_place =
        fsp_output_is_same_file(file, path) && !(file->flags & FSP_OUTPUT_APPENDED);
    if (ends_as_saved(file, path) || (!file->optional && (in_place || by_name)))
        return FSP_OK;
    return fsp_fail(FSP_UNSUPPORTED,
                    "the output file %s has been replaced since the checkpoint; put the old one "
                    "back, or accept this one with --map-path %s=%s",
                    path, image->text + file->path, path);
}

/* A closed file that was never appended to is no log: programs keep the last result by renaming it.
 */
static bool is_rotated_copy(const void *output, const char *path)
{
    const struct fsp_file_record *file = output;
    struct stat status;
    return stat(path, &status) == 0 && ends_as_saved(file, path) &&
           (!file->optional || file->flags & FSP_OUTPUT_APPENDED ||
            (uint64_t)status.st_size > file->size);
}

/* The program would rotate its log again, and the new one would overwrite the old. */
static enum fsp_status check_not_renamed(const struct fsp_image *image,
                                         const struct fsp_file_record *file,
                                         const char *const *maps)
{
    char path[PATH_MAX];
    char renamed[PATH_MAX];
    bool by_name = false;
    FSP_TRY(map_path(maps, image->text + file->path, path, &by_name));
    if (by_name || file->size == 0 || fsp_output_is_same_file(file, path) ||
        (file->flags & FSP_OUTPUT_HAS_FINGERPRINT && fsp_has_fingerprint(file, path)) ||
        !find_beside(path, file->inode, is_rotated_copy, file, renamed))
        return FSP_OK;
    return fsp_fail(FSP_UNSUPPORTED,
                    "the output file %s has been renamed %s since the checkpoint; give it its old "
                    "name again",
                    path, basename(renamed));
}

enum fsp_status fsp_file_find(const struct fsp_image *image, const struct fsp_file_record *file,
                              const char *const *maps, char path[PATH_MAX])
{
    bool by_name = false;
    FSP_TRY(map_path(maps, image->text + file->path, path, &by_name));
    struct stat status;
    if (file->kind == FSP_FILE_PATH)
        return stat(path, &status) == 0 ? FSP_OK : cannot_find("open file or folder", path);

    const bool input = file->kind == FSP_FILE_INPUT;
    const char *what = input ? "input file" : "output file";
    if (stat(path, &status) != 0 || access(path, input ? R_OK : W_OK) != 0)
        return cannot_find(what, path);
    if (!S_ISREG(status.st_mode))
        return fsp_fail(FSP_UNSUPPORTED, "the %s %s is no longer a file", what, path);
    return input ? check_input(image, file, path, &status)
                 : check_output(image, file, path, &status, by_name);
}

static bool lists(const char *list, const char *name, size_t length)
{
    for (size_t size; list && *(list += strspn(list, ", \t\r\n")); list += size) {
        size = strcspn(list, ", \t\r\n");
        if (size == length && strncasecmp(list, name, length) == 0)
            return true;
    }
    return false;
}

static enum fsp_status check_processor(const char *needed)
{
    char present[FSP_CPU_FEATURES_SIZE];
    char missing[FSP_CPU_FEATURES_SIZE / 2] = "";
    fsp_cpu_features(present);
    for (size_t size; *(needed += strspn(needed, " ")); needed += size) {
        size = strcspn(needed, " ");
        const size_t used = strlen(missing);
        if (!lists(present, needed, size) && !lists(fsp_settings.unused_cpu_features, needed, size))
            snprintf(missing + used, sizeof missing - used, ",%.*s", (int)size, needed);
    }
    if (!missing[0])
        return FSP_OK;
    return fsp_fail(
        FSP_UNSUPPORTED,
        "this CPU lacks %s, which the saved program may be using; restart on a CPU like "
        "the first, or see \"Mixed CPUs\" in checkpoint-limits.md",
        missing + 1);
}

enum fsp_status fsp_image_check_fitness(const struct fsp_image *image, const char *const *maps)
{
    FSP_TRY(check_processor(image->text + image->process->cpu_features));
    char path[PATH_MAX];
    FSP_TRY(fsp_path_map(maps, image->text + image->process->folder, path));
    if (access(path, X_OK) != 0)
        return cannot_find("working directory", path);
    for (const struct fsp_file_record *file = image->files;
         file < image->files + image->process->file_count; file++) {
        if (file->kind == FSP_FILE_OUTPUT)
            FSP_TRY(check_not_renamed(image, file, maps));
        if (file->kind <= FSP_FILE_PATH && !file->optional)
            FSP_TRY(fsp_file_find(image, file, maps, path));
    }
    return FSP_OK;
}
