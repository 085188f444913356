/* A note is a file, which appears whole by being renamed. */
#include "tests/conduit/meeting.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "tests/support/scenario.h"

static const char *meeting_folder;
static uint32_t own_rank;
static uint32_t notes_posted;

void meeting_start(const char *folder, uint32_t rank)
{
    meeting_folder = folder;
    own_rank = rank;
}

uint32_t meeting_post(const void *note, size_t size)
{
    char draft[PATH_MAX], path[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/draft.%u", meeting_folder, own_rank);
    snprintf(path, sizeof path, "%s/%u.%u", meeting_folder, notes_posted, own_rank);
    const int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    CHECK(fd >= 0 && write(fd, note, size) == (ssize_t)size && close(fd) == 0);
    CHECK(rename(draft, path) == 0);
    return notes_posted++;
}

bool meeting_read(uint32_t number, uint32_t rank, void *note, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u.%u", meeting_folder, number, rank);
    const int fd = open(path, O_RDONLY);
    if (fd < 0)
        return false;
    const bool whole = read(fd, note, size) == (ssize_t)size;
    close(fd);
    return whole;
}

void meeting_remove(const char *folder)
{
    DIR *notes = opendir(folder);
    CHECK(notes);
    for (const struct dirent *note; (note = readdir(notes));)
        unlinkat(dirfd(notes), note->d_name, 0);
    closedir(notes);
    CHECK(rmdir(folder) == 0);
}
