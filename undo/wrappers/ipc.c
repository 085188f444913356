/* POSIX shared memory and named semaphores. They are files, which libc reaches by inner calls. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/os/io.h"
#include "image/linking/real.h"
#include "undo/log/state.h"
#include "undo/record/mappings.h"

#define FOLDER "/dev/shm/"
#define SEMAPHORE "sem."

struct path {
    char text[sizeof FOLDER + NAME_MAX];
};

/* False leaves the call to libc: nothing is being recorded, or libc will refuse the name. */
static bool find(const char *prefix, const char *name, struct path *path)
{
    name += strspn(name, "/");
    return fsp_undo_is_recording() && name[0] && !strchr(name, '/') &&
           snprintf(path->text, sizeof path->text, FOLDER "%s%s", prefix, name) <
               (int)sizeof path->text;
}

static int remove_object(const struct path *path)
{
    const int result = __wrap_unlink(path->text);
    if (result != 0 && errno == EPERM)
        errno = EACCES; /* as POSIX asks */
    return result;
}

int __wrap_shm_open(const char *name, int flags, mode_t mode)
{
    struct path path;
    return find("", name, &path) ? __wrap_open(path.text, flags | O_NOFOLLOW | O_CLOEXEC, mode)
                                 : REAL(shm_open)(name, flags, mode);
}

int __wrap_shm_unlink(const char *name)
{
    struct path path;
    return find("", name, &path) ? remove_object(&path) : REAL(shm_unlink)(name);
}

/* Nobody may see the name before the semaphore behind it is whole. */
static bool create_semaphore(const struct path *path, mode_t mode, unsigned value)
{
    sem_t semaphore = {0};
    if (sem_init(&semaphore, true, value) != 0)
        return false;
    const int fd = __wrap_open(FOLDER, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0)
        return false;
    const bool is_made = __wrap_write(fd, &semaphore, sizeof semaphore) == sizeof semaphore &&
                         __wrap_linkat(AT_FDCWD, fsp_descriptor_link(fd).path, AT_FDCWD, path->text,
                                       AT_SYMLINK_FOLLOW) == 0;
    const int cause = errno;
    __wrap_close(fd);
    errno = cause;
    return is_made;
}

sem_t *__wrap_sem_open(const char *name, int flags, ...)
{
    va_list values;
    va_start(values, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(values, mode_t) : 0;
    const unsigned value = flags & O_CREAT ? va_arg(values, unsigned) : 0;
    va_end(values);

    struct path path;
    if (!find(SEMAPHORE, name, &path))
        return REAL(sem_open)(name, flags, mode, value);
    if (flags & O_CREAT && !create_semaphore(&path, mode, value) &&
        (errno != EEXIST || flags & O_EXCL))
        return SEM_FAILED;
    const int fd = __wrap_open(path.text, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return SEM_FAILED;
    fsp_undo_mapped(fd, 0, sizeof(sem_t), PROT_WRITE, MAP_SHARED);
    __wrap_close(fd);
    return REAL(sem_open)(name, 0);
}

int __wrap_sem_unlink(const char *name)
{
    struct path path;
    return find(SEMAPHORE, name, &path) ? remove_object(&path) : REAL(sem_unlink)(name);
}
