/* Files and /proc through bare system calls: stdio would allocate. */
#include "base/os/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* glibc's other name for open, which no wrapper stands in front of. */
extern int open_unwrapped(const char *path, int flags, ...) __asm__("__open");

size_t fsp_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        errno = 0;
        const ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            break;
    }
    return done;
}

size_t fsp_read_file_at(const char *path, void *bytes, size_t size, uint64_t offset)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return 0;
    const size_t got = fsp_read_at(fd, bytes, size, offset);
    close(fd);
    return got;
}

bool fsp_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        errno = ENOSPC;
        const ssize_t put =
            pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (put > 0)
            done += (size_t)put;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

int fsp_open_unnoted(const char *path, int flags)
{
    return open_unwrapped(path, flags | O_CLOEXEC, 0600);
}

bool fsp_sync_folder_of(const char *path)
{
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool synced = fsync(fd) == 0 || errno == EINVAL; /* some file systems need none */
    close(fd);
    return synced;
}

size_t fsp_read_text(char *text, size_t size, const char *path_format, ...)
{
    char path[128];
    va_list values;
    va_start(values, path_format);
    vsnprintf(path, sizeof path, path_format, values);
    va_end(values);

    const int fd = fsp_open_unnoted(path, O_RDONLY);
    const size_t length = fd < 0 ? 0 : fsp_read_at(fd, text, size - 1, 0);
    if (fd >= 0)
        close(fd);
    text[length] = '\0';
    return length;
}

uint64_t fsp_read_number(const char *path, uint64_t otherwise)
{
    char text[24];
    return fsp_read_text(text, sizeof text, "%s", path) ? strtoull(text, NULL, 10) : otherwise;
}

bool fsp_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

const char *fsp_path_within(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

bool fsp_is_renamed_by_nfs(const char *path)
{
    const char *name = strrchr(path, '/');
    if (!name || !fsp_starts_with(name, "/.nfs"))
        return false;
    name += strlen("/.nfs");
    const size_t digits = strspn(name, "0123456789abcdef");
    return digits >= 16 && !name[digits];
}

const char *fsp_field(const char *text, const char *key)
{
    while (!fsp_starts_with(text, key)) {
        text = strchr(text, '\n');
        if (!text++)
            return "";
    }
    text += strlen(key);
    return text + strspn(text, " \t");
}

uint64_t fsp_number_field(const char *text, const char *key, int base)
{
    return strtoull(fsp_field(text, key), NULL, base);
}

enum fsp_status fsp_each_line(const char *path, enum fsp_status (*visit)(void *context, char *line),
                              void *context)
{
    const int fd = fsp_open_unnoted(path, O_RDONLY);
    if (fd < 0)
        return fsp_fail(FSP_FAILED, "cannot open %s: %m", path);

    char text[4 * PATH_MAX];
    size_t held = 0;
    ssize_t got = 0;
    enum fsp_status status = FSP_OK;
    while (status == FSP_OK && (got = read(fd, text + held, sizeof text - held)) > 0) {
        char *line = text;
        char *const end = text + held + got;
        for (char *stop; status == FSP_OK && (stop = memchr(line, '\n', (size_t)(end - line)));
             line = stop + 1) {
            *stop = '\0';
            status = visit(context, line);
        }
        held = (size_t)(end - line);
        memmove(text, line, held);
    }
    if (status == FSP_OK && (got < 0 || held > 0))
        status = fsp_fail(FSP_FAILED, "cannot read all of %s", path);
    close(fd);
    return status;
}

struct fsp_descriptor_link fsp_descriptor_link(int fd)
{
    struct fsp_descriptor_link link;
    snprintf(link.path, sizeof link.path, FSP_DESCRIPTOR_FOLDER "/%d", fd);
    return link;
}
