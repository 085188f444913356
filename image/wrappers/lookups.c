/* Calls that only look at a path, which may be under /proc. */
#include <string.h>

#include "base/compiler.h"
#include "image/linking/real.h"
#include "image/wrappers/proc_path.h"

#define DEFINE_LOOKUP(type, name, parameters, ...) \
    type __wrap_##name parameters                  \
    {                                              \
        FSP_TRANSLATE_PROC_PATH(path);             \
        return REAL(name)(__VA_ARGS__);            \
    }

/* clang-format off */
DEFINE_LOOKUP(int, access, (const char *path, int mode), path, mode)
DEFINE_LOOKUP(int, eaccess, (const char *path, int mode), path, mode)
DEFINE_LOOKUP(int, euidaccess, (const char *path, int mode), path, mode)
DEFINE_LOOKUP(int, faccessat, (int folder, const char *path, int mode, int flags),
              folder, path, mode, flags)
DEFINE_LOOKUP(int, stat, (const char *path, struct stat *status), path, status)
DEFINE_LOOKUP(int, stat64, (const char *path, struct stat64 *status), path, status)
DEFINE_LOOKUP(int, lstat, (const char *path, struct stat *status), path, status)
DEFINE_LOOKUP(int, lstat64, (const char *path, struct stat64 *status), path, status)
DEFINE_LOOKUP(int, fstatat, (int folder, const char *path, struct stat *status, int flags),
              folder, path, status, flags)
DEFINE_LOOKUP(int, fstatat64, (int folder, const char *path, struct stat64 *status, int flags),
              folder, path, status, flags)
DEFINE_LOOKUP(int, __xstat, (int version, const char *path, struct stat *status),
              version, path, status)
DEFINE_LOOKUP(int, __lxstat, (int version, const char *path, struct stat *status),
              version, path, status)
DEFINE_LOOKUP(int, __fxstatat,
              (int version, int folder, const char *path, struct stat *status, int flags),
              version, folder, path, status, flags)
WRAPPER_ALIAS(__xstat64, __xstat);
WRAPPER_ALIAS(__lxstat64, __lxstat);
WRAPPER_ALIAS(__fxstatat64, __fxstatat);
DEFINE_LOOKUP(int, statx,
              (int folder, const char *path, int flags, unsigned mask, struct statx *status),
              folder, path, flags, mask, status)
DEFINE_LOOKUP(int, chdir, (const char *path), path)
DEFINE_LOOKUP(DIR *, opendir, (const char *path), path)
DEFINE_LOOKUP(int, scandir,
              (const char *path, struct dirent ***list, int (*filter)(const struct dirent *),
               int (*compare)(const struct dirent **, const struct dirent **)),
              path, list, filter, compare)
DEFINE_LOOKUP(int, scandir64,
              (const char *path, struct dirent64 ***list, int (*filter)(const struct dirent64 *),
               int (*compare)(const struct dirent64 **, const struct dirent64 **)),
              path, list, filter, compare)
DEFINE_LOOKUP(char *, canonicalize_file_name, (const char *path), path)
DEFINE_LOOKUP(char *, realpath, (const char *path, char *resolved), path, resolved)
DEFINE_LOOKUP(char *, __realpath_chk, (const char *path, char *resolved, size_t room),
              path, resolved, room)
/* clang-format on */

static ssize_t give_link(const char *target, char *text, size_t size)
{
    size = FSP_MIN(size, strlen(target));
    memcpy(text, target, size);
    return (ssize_t)size;
}

ssize_t __wrap_readlinkat(int folder, const char *path, char *text, size_t size)
{
    FSP_TRANSLATE_PROC_PATH(path);
    if (size > 0 && fsp_is_noted_executable(path))
        return give_link(path, text, size);
    if (size == 0 || !fsp_runs_restored_code() || strcmp(path, "/proc/self") != 0)
        return REAL(readlinkat)(folder, path, text, size);
    char name[16];
    snprintf(name, sizeof name, "%d", __wrap_getpid());
    return give_link(name, text, size);
}

ssize_t __wrap_readlink(const char *path, char *text, size_t size)
{
    return __wrap_readlinkat(AT_FDCWD, path, text, size);
}

/* libc is left to report an overflow. */
ssize_t __wrap___readlinkat_chk(int folder, const char *path, char *text, size_t size, size_t room)
{
    return size > room ? REAL(__readlinkat_chk)(folder, path, text, size, room)
                       : __wrap_readlinkat(folder, path, text, size);
}

ssize_t __wrap___readlink_chk(const char *path, char *text, size_t size, size_t room)
{
    return __wrap___readlinkat_chk(AT_FDCWD, path, text, size, room);
}
