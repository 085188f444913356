/* Refuses a restart by name before anything is loaded or changed. */
#include "runtime/checkpoint/image/fitness.h"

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

enum fsp_status fsp_path_map(const char *const *maps, const char *saved, char path[PATH_MAX])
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
    return FSP_OK;
}

static enum fsp_status cannot_find(const char *what, const char *path)
{
    if (errno == ENOENT)
        return fsp_fail(FSP_UNSUPPORTED, "the %s %s is missing" MAP_HINT, what, path);
    return fsp_fail(FSP_UNSUPPORTED, "cannot use the %s %s: %m", what, path);
}

enum fsp_status fsp_file_find(const struct fsp_image *image, const struct fsp_file_record *file,
                              const char *const *maps, char path[PATH_MAX])
{
    FSP_TRY(fsp_path_map(maps, image->text + file->path, path));
    struct stat status;
    if (file->kind == FSP_FILE_PATH)
        return stat(path, &status) == 0 ? FSP_OK : cannot_find("open file or folder", path);

    const bool input = file->kind == FSP_FILE_INPUT;
    const char *what = input ? "input file" : "output file";
    if (stat(path, &status) != 0 || access(path, input ? R_OK : W_OK) != 0)
        return cannot_find(what, path);
    if (!S_ISREG(status.st_mode))
        return fsp_fail(FSP_UNSUPPORTED, "the %s %s is no longer a file", what, path);
    if (input && !fsp_input_is_unchanged(file, path, &status))
        return fsp_fail(FSP_UNSUPPORTED, "the input file %s has changed since the checkpoint",
                        path);
    if ((uint64_t)status.st_size < file->size)
        return fsp_fail(FSP_UNSUPPORTED,
                        "the output file %s has shrunk since the checkpoint, from %lu bytes to %ld",
                        path, file->size, status.st_size);
    if (!input && file->optional && !fsp_log_has_only_grown(file, path))
        return fsp_fail(FSP_UNSUPPORTED, "the log %s has been rewritten", path);
    return FSP_OK;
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
    for (uint32_t i = 0; i < image->process->file_count; i++)
        if (image->files[i].kind <= FSP_FILE_PATH && !image->files[i].optional)
            FSP_TRY(fsp_file_find(image, &image->files[i], maps, path));
    return FSP_OK;
}
