/* Calls that change names, and those that change a file by its name. */
#include "image/linking/real.h"
#include "undo/record/changes.h"

/* `record` is a call of an fsp_change_* function on `&change`. */
#define DEFINE_CHANGE(name, parameters, arguments, record)    \
    int __wrap_##name parameters                              \
    {                                                         \
        struct fsp_change change = {0};                       \
        record;                                               \
        return fsp_change_end(&change, REAL(name) arguments); \
    }

DEFINE_CHANGE(mkdir, (const char *path, mode_t mode), (path, mode),
              fsp_change_create(&change, AT_FDCWD, path, S_IFDIR))
DEFINE_CHANGE(mkdirat, (int folder, const char *path, mode_t mode), (folder, path, mode),
              fsp_change_create(&change, folder, path, S_IFDIR))
DEFINE_CHANGE(mkfifo, (const char *path, mode_t mode), (path, mode),
              fsp_change_create(&change, AT_FDCWD, path, S_IFIFO))
DEFINE_CHANGE(mkfifoat, (int folder, const char *path, mode_t mode), (folder, path, mode),
              fsp_change_create(&change, folder, path, S_IFIFO))
DEFINE_CHANGE(mknod, (const char *path, mode_t mode, dev_t device), (path, mode, device),
              fsp_change_create(&change, AT_FDCWD, path, mode))
DEFINE_CHANGE(mknodat, (int folder, const char *path, mode_t mode, dev_t device),
              (folder, path, mode, device), fsp_change_create(&change, folder, path, mode))
DEFINE_CHANGE(__xmknod, (int version, const char *path, mode_t mode, dev_t *device),
              (version, path, mode, device), fsp_change_create(&change, AT_FDCWD, path, mode))
DEFINE_CHANGE(__xmknodat, (int version, int folder, const char *path, mode_t mode, dev_t *device),
              (version, folder, path, mode, device), fsp_change_create(&change, folder, path, mode))
DEFINE_CHANGE(symlink, (const char *target, const char *path), (target, path),
              fsp_change_create(&change, AT_FDCWD, path, S_IFLNK))
DEFINE_CHANGE(symlinkat, (const char *target, int folder, const char *path), (target, folder, path),
              fsp_change_create(&change, folder, path, S_IFLNK))
DEFINE_CHANGE(link, (const char *old, const char *path), (old, path),
              fsp_change_link(&change, AT_FDCWD, old, AT_FDCWD, path))
DEFINE_CHANGE(linkat, (int old_folder, const char *old, int folder, const char *path, int flags),
              (old_folder, old, folder, path, flags),
              fsp_change_link(&change, old_folder, old, folder, path))

DEFINE_CHANGE(unlink, (const char *path), (path), fsp_change_remove(&change, AT_FDCWD, path))
DEFINE_CHANGE(rmdir, (const char *path), (path), fsp_change_remove(&change, AT_FDCWD, path))
DEFINE_CHANGE(remove, (const char *path), (path), fsp_change_remove(&change, AT_FDCWD, path))
DEFINE_CHANGE(unlinkat, (int folder, const char *path, int flags), (folder, path, flags),
              fsp_change_remove(&change, folder, path))

DEFINE_CHANGE(rename, (const char *old, const char *path), (old, path),
              fsp_change_rename(&change, AT_FDCWD, old, AT_FDCWD, path, 0))
DEFINE_CHANGE(renameat, (int old_folder, const char *old, int folder, const char *path),
              (old_folder, old, folder, path),
              fsp_change_rename(&change, old_folder, old, folder, path, 0))
DEFINE_CHANGE(renameat2,
              (int old_folder, const char *old, int folder, const char *path, unsigned flags),
              (old_folder, old, folder, path, flags),
              fsp_change_rename(&change, old_folder, old, folder, path, flags))

DEFINE_CHANGE(truncate, (const char *path, off_t size), (path, size),
              fsp_change_size(&change, fsp_change_find(&change, AT_FDCWD, path, 0), size))
WRAPPER_ALIAS(truncate64, truncate);

DEFINE_CHANGE(fchmod, (int fd, mode_t mode), (fd, mode), fsp_change_mode(&change, fd, mode))
DEFINE_CHANGE(chmod, (const char *path, mode_t mode), (path, mode),
              fsp_change_mode(&change, fsp_change_find(&change, AT_FDCWD, path, 0), mode))
DEFINE_CHANGE(fchmodat, (int folder, const char *path, mode_t mode, int flags),
              (folder, path, mode, flags),
              fsp_change_mode(&change, fsp_change_find(&change, folder, path, flags), mode))

DEFINE_CHANGE(futimens, (int fd, const struct timespec times[2]), (fd, times),
              fsp_change_times(&change, fd))
DEFINE_CHANGE(futimes, (int fd, const struct timeval times[2]), (fd, times),
              fsp_change_times(&change, fd))
DEFINE_CHANGE(futimesat, (int folder, const char *path, const struct timeval times[2]),
              (folder, path, times),
              fsp_change_times(&change, path ? fsp_change_find(&change, folder, path, 0) : folder))
DEFINE_CHANGE(lutimes, (const char *path, const struct timeval times[2]), (path, times),
              fsp_change_times(&change,
                               fsp_change_find(&change, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW)))
DEFINE_CHANGE(utime, (const char *path, const struct utimbuf *times), (path, times),
              fsp_change_times(&change, fsp_change_find(&change, AT_FDCWD, path, 0)))
DEFINE_CHANGE(utimes, (const char *path, const struct timeval times[2]), (path, times),
              fsp_change_times(&change, fsp_change_find(&change, AT_FDCWD, path, 0)))
DEFINE_CHANGE(utimensat, (int folder, const char *path, const struct timespec times[2], int flags),
              (folder, path, times, flags),
              fsp_change_times(&change, fsp_change_find(&change, folder, path, flags)))
