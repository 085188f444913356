/* Calls that open a file, and may create or empty it. */
#include "undo/wrappers/open.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/random.h>

#include "base/os/io.h"
#include "image/linking/real.h"
#include "image/wrappers/proc_path.h"
#include "undo/record/changes.h"
#include "undo/record/writes.h"

static int open_at(int folder, const char *path, int flags, mode_t mode)
{
    FSP_TRANSLATE_PROC_PATH(path);
    struct fsp_change change = {0};
    fsp_change_open(&change, folder, path, flags);
    const int fd =
        fsp_change_end(&change, folder == AT_FDCWD ? REAL(open)(path, flags, mode)
                                                   : REAL(openat)(folder, path, flags, mode));
    fsp_descriptor_opened(fd);
    return fd;
}

#define DEFINE_OPEN(name, parameters, folder)                                     \
    int __wrap_##name parameters                                                  \
    {                                                                             \
        va_list values;                                                           \
        va_start(values, flags);                                                  \
        const bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE; \
        const mode_t mode = creates ? va_arg(values, mode_t) : 0;                 \
        va_end(values);                                                           \
        return open_at(folder, path, flags, mode);                                \
    }

DEFINE_OPEN(open, (const char *path, int flags, ...), AT_FDCWD)
DEFINE_OPEN(openat, (int folder, const char *path, int flags, ...), folder)
WRAPPER_ALIAS(open64, open);
WRAPPER_ALIAS(openat64, openat);

/* libc ends a fortified program that creates a file with no mode. */
int __wrap___openat_2(int folder, const char *path, int flags)
{
    return flags & O_CREAT ? REAL(__openat_2)(folder, path, flags)
                           : open_at(folder, path, flags, 0);
}
WRAPPER_ALIAS(__openat64_2, __openat_2);

int __wrap___open_2(const char *path, int flags)
{
    return __wrap___openat_2(AT_FDCWD, path, flags);
}
WRAPPER_ALIAS(__open64_2, __open_2);

int __wrap_creat(const char *path, mode_t mode)
{
    return open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}
WRAPPER_ALIAS(creat64, creat);

static void empty_file(int folder, const char *path)
{
    const int fd = openat(folder, path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return;
    (void)!__wrap_truncate(fsp_descriptor_link(fd).path, 0);
    close(fd);
}

bool fsp_change_ahead(int folder, const char *path, int flags, mode_t mode)
{
    if (!fsp_undo_is_recording())
        return false;
    const int saved_errno = errno;
    struct stat status;
    const int lookup = flags & (O_EXCL | O_NOFOLLOW) ? AT_SYMLINK_NOFOLLOW : 0;
    const bool exists = fstatat(folder, path, &status, lookup) == 0;
    const int fd = !exists && flags & O_CREAT ? open_at(folder, path, flags | O_CLOEXEC, mode) : -1;
    if (fd >= 0)
        __wrap_close(fd);
    const bool empties =
        exists && S_ISREG(status.st_mode) && (flags & (O_TRUNC | O_EXCL)) == O_TRUNC;
    if (empties && folder == AT_FDCWD)
        (void)!__wrap_truncate(path, 0);
    else if (empties)
        empty_file(folder, path);
    errno = saved_errno;
    return fd >= 0;
}

struct stream_mode {
    char text[64];
};

static const char *prepare_stream(const char *path, const char *mode, struct stream_mode *room)
{
    if (!path || (mode[0] != 'w' && mode[0] != 'a'))
        return mode;
    const char *exclusive = memchr(mode, 'x', strcspn(mode, ","));
    const int flags =
        O_WRONLY | O_CREAT | (mode[0] == 'w' ? O_TRUNC : 0) | (exclusive ? O_EXCL : 0);
    if (!fsp_change_ahead(AT_FDCWD, path, flags, DEFFILEMODE) || !exclusive)
        return mode;
    snprintf(room->text, sizeof room->text, "%.*s%s", (int)(exclusive - mode), mode, exclusive + 1);
    return room->text;
}

static FILE *opened(FILE *stream)
{
    if (stream)
        fsp_descriptor_opened(fileno(stream));
    return stream;
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    FSP_TRANSLATE_PROC_PATH(path);
    struct stream_mode room;
    return opened(REAL(fopen)(path, prepare_stream(path, mode, &room)));
}
WRAPPER_ALIAS(fopen64, fopen);

FILE *__wrap_freopen(const char *path, const char *mode, FILE *stream)
{
    FSP_TRANSLATE_PROC_PATH(path);
    struct stream_mode room;
    if (fsp_undo_is_recording() && __fwriting(stream))
        fflush(stream); /* libc would, before it empties the file */
    if (!path && mode[0] == 'w')
        fsp_change_ahead(AT_FDCWD, fsp_descriptor_link(fileno(stream)).path, O_TRUNC, 0);
    return opened(REAL(freopen)(path, prepare_stream(path, mode, &room), stream));
}
WRAPPER_ALIAS(freopen64, freopen);

/* The name must be in the log before the file exists, so libc cannot be the one to pick it. */
static int make_unique(char *template, int suffix_length, int flags, bool is_folder)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    unsigned char random[sizeof "XXXXXX" - 1];
    const ssize_t start = (ssize_t)(strlen(template) - sizeof random) - suffix_length;
    if (suffix_length < 0 || start < 0 || strspn(template + start, "X") < sizeof random) {
        errno = EINVAL;
        return -1;
    }
    for (int tries = 0; tries < TMP_MAX && getrandom(random, sizeof random, 0) > 0; tries++) {
        for (size_t i = 0; i < sizeof random; i++)
            template[(size_t)start + i] = letters[random[i] % (sizeof letters - 1)];
        const int result = is_folder ? __wrap_mkdir(template, S_IRWXU)
                                     : open_at(AT_FDCWD, template,
                                               (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL,
                                               S_IRUSR | S_IWUSR);
        if (result >= 0 || errno != EEXIST)
            return result;
    }
    return -1;
}

int __wrap_mkostemps(char *template, int suffix_length, int flags)
{
    return fsp_undo_is_recording() ? make_unique(template, suffix_length, flags, false)
                                   : REAL(mkostemps)(template, suffix_length, flags);
}
WRAPPER_ALIAS(mkostemps64, mkostemps);

int __wrap_mkostemp(char *template, int flags)
{
    return __wrap_mkostemps(template, 0, flags);
}
WRAPPER_ALIAS(mkostemp64, mkostemp);

int __wrap_mkstemps(char *template, int suffix_length)
{
    return __wrap_mkostemps(template, suffix_length, 0);
}
WRAPPER_ALIAS(mkstemps64, mkstemps);

int __wrap_mkstemp(char *template)
{
    return __wrap_mkostemps(template, 0, 0);
}
WRAPPER_ALIAS(mkstemp64, mkstemp);

char *__wrap_mkdtemp(char *template)
{
    if (!fsp_undo_is_recording())
        return REAL(mkdtemp)(template);
    return make_unique(template, 0, 0, true) == 0 ? template : NULL;
}
