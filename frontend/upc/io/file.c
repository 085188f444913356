/* UPC-IO's operations on whole files. Thread 0 makes each change that must happen only once. */
#include "frontend/upc/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "frontend/upc/barrier.h"
#include "runtime/collectives/collectives.h"

#define ACCESS_MODES (UPC_RDONLY | UPC_WRONLY | UPC_RDWR)
#define POINTER_MODES (UPC_INDIVIDUAL_FP | UPC_COMMON_FP)
#define OPTIONS \
    (UPC_APPEND | UPC_CREATE | UPC_EXCL | UPC_STRONG_CA | UPC_TRUNC | UPC_DELETE_ON_CLOSE)

static struct fsp_upc_file *open_files;

int fsp_upc_fail(int error)
{
    errno = error;
    return -1;
}

struct file_verdict {
    upc_off_t value, error;
};

static void merge_verdicts(void *result, const void *left, const void *right, size_t count,
                           void *data)
{
    (void)count, (void)data;
    const struct file_verdict a = *(const struct file_verdict *)left,
                              b = *(const struct file_verdict *)right;
    *(struct file_verdict *)result =
        (struct file_verdict){a.value + b.value, a.error ? a.error : b.error};
}

upc_off_t fsp_upc_agree(const char *call, upc_off_t value, int error)
{
    static const struct fsp_operator merge = {
        .combine = merge_verdicts, .element_size = sizeof(struct file_verdict), .is_builtin = true};
    struct file_verdict verdict = {value, error};
    fsp_reduce(call, &fsp_world, &verdict, &verdict, 1, &merge);
    return verdict.error ? fsp_upc_fail((int)verdict.error) : verdict.value;
}

/* On the result of a system call. */
static int agree_on(const char *call, int result)
{
    return (int)fsp_upc_agree(call, 0, result < 0 ? errno : 0);
}

struct fsp_upc_file *fsp_upc_find_file(const char *call, farspan_upc_pointer handle)
{
    fsp_upc_require_collective(call);
    struct fsp_upc_file *file = open_files;
    while (file && file->number != handle.address)
        file = file->next;
    if (!file)
        errno = EBADF;
    return file;
}

struct fsp_upc_file *fsp_upc_find_idle_file(const char *call, farspan_upc_pointer handle)
{
    struct fsp_upc_file *file = fsp_upc_find_file(call, handle);
    if (!file || !file->has_outcome)
        return file;
    errno = EBUSY;
    return NULL;
}

static char *copy_of(const char *text)
{
    return memcpy(fsp_allocate(strlen(text) + 1), text, strlen(text) + 1);
}

static void set_hint(struct fsp_upc_file *file, upc_hint_t hint)
{
    if (!hint.key || !hint.value)
        return;
    size_t i = 0;
    while (i < file->hint_count && strcmp(file->hints[i].key, hint.key) != 0)
        i++;
    if (i == file->hint_count) {
        file->hints = fsp_reallocate(file->hints, ++file->hint_count, sizeof *file->hints);
        file->hints[i] = (upc_hint_t){copy_of(hint.key), NULL};
    }
    char *old = (char *)file->hints[i].value;
    file->hints[i].value = copy_of(hint.value);
    free(old);
}

/* file_perm, in octal, is the one hint that has an effect. */
static mode_t permissions_for(const struct fsp_upc_file *file)
{
    for (size_t i = 0; i < file->hint_count; i++) {
        char *end;
        const unsigned long mode = strtoul(file->hints[i].value, &end, 8);
        if (strcmp(file->hints[i].key, "file_perm") == 0 && !*end && mode && mode <= ACCESSPERMS)
            return (mode_t)mode;
    }
    return DEFFILEMODE;
}

static void destroy(struct fsp_upc_file *file)
{
    const int error = errno;
    if (file->fd >= 0)
        close(file->fd);
    for (size_t i = 0; i < file->hint_count; i++) {
        free((char *)file->hints[i].key);
        free((char *)file->hints[i].value);
    }
    free(file->hints);
    free(file->name);
    free(file->path);
    free(file);
    errno = error;
}

static upc_off_t size_of(const struct fsp_upc_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 ? status.st_size : -1;
}

/* Thread 0 looks once all have come, and none goes on until it has. */
static upc_off_t agreed_size(const char *call, const struct fsp_upc_file *file)
{
    fsp_barrier(call, &fsp_world);
    const upc_off_t size = fsp_rank == 0 ? size_of(file) : 0;
    return fsp_upc_agree(call, size, size < 0 ? errno : 0);
}

static bool are_valid(int flags)
{
    return !(flags & ~(ACCESS_MODES | POINTER_MODES | OPTIONS)) &&
           __builtin_popcount(flags & ACCESS_MODES) == 1 &&
           __builtin_popcount(flags & POINTER_MODES) == 1 &&
           (flags & (UPC_EXCL | UPC_CREATE)) != UPC_EXCL &&
           (flags & (UPC_TRUNC | UPC_RDONLY)) != (UPC_TRUNC | UPC_RDONLY);
}

static int open_everywhere(const char *call, struct fsp_upc_file *file)
{
    const int flags = file->flags;
    const int mode = O_CLOEXEC | (flags & UPC_RDONLY   ? O_RDONLY
                                  : flags & UPC_WRONLY ? O_WRONLY
                                                       : O_RDWR);
    const int once = (flags & UPC_CREATE ? O_CREAT : 0) | (flags & UPC_EXCL ? O_EXCL : 0) |
                     (flags & UPC_TRUNC ? O_TRUNC : 0);
    if (fsp_upc_agree(call, 0, *file->name && are_valid(flags) ? 0 : EINVAL) < 0)
        return -1;
    if (fsp_rank == 0)
        file->fd = open(file->name, mode | once, permissions_for(file));
    if (agree_on(call, fsp_rank == 0 ? file->fd : 0) < 0)
        return -1;
    if (fsp_rank != 0)
        file->fd = open(file->name, mode);
    if (agree_on(call, file->fd) < 0)
        return -1;
    file->position = flags & UPC_APPEND ? agreed_size(call, file) : 0;
    return file->position < 0 ? -1 : 0;
}

/* The program may change its folder before the file is closed. */
static char *absolute_path(const char *name)
{
    char *folder = *name == '/' ? NULL : get_current_dir_name(), *path;
    if (asprintf(&path, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) < 0)
        fsp_fatal("out of memory");
    free(folder);
    return path;
}

farspan_upc_pointer upc_all_fopen(const char *fname, int flags, size_t numhints,
                                  const upc_hint_t *hints)
{
    static unsigned long count;
    fsp_upc_require_collective(__func__);
    struct fsp_upc_file *file = fsp_allocate(sizeof *file);
    *file = (struct fsp_upc_file){
        .number = ++count, .fd = -1, .flags = flags, .name = copy_of(fname ? fname : "")};
    for (size_t i = 0; hints && i < numhints; i++)
        set_hint(file, hints[i]);
    if (open_everywhere(__func__, file) < 0) {
        destroy(file);
        return FSP_UPC_NULL;
    }
    file->path = flags & UPC_DELETE_ON_CLOSE ? absolute_path(file->name) : NULL;
    file->lock = upc_all_lock_alloc();
    file->next = open_files;
    open_files = file;
    return (farspan_upc_pointer){.address = file->number};
}

/* A pipe or a terminal has nothing to make durable, and says EINVAL. */
static int sync_everywhere(const char *call, const struct fsp_upc_file *file)
{
    const bool failed = !(file->flags & UPC_RDONLY) && fdatasync(file->fd) < 0 && errno != EINVAL;
    return agree_on(call, failed ? -1 : 0);
}

int upc_all_fsync(farspan_upc_pointer fd)
{
    const struct fsp_upc_file *file = fsp_upc_find_idle_file(__func__, fd);
    return file ? sync_everywhere(__func__, file) : -1;
}

int upc_all_fclose(farspan_upc_pointer fd)
{
    struct fsp_upc_file *file = fsp_upc_find_idle_file(__func__, fd), **link = &open_files;
    if (!file)
        return -1;
    int error = sync_everywhere(__func__, file) < 0 ? errno : 0;
    if (file->path && fsp_rank == 0 && unlink(file->path) < 0 && !error)
        error = errno;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    upc_all_lock_free(file->lock);
    destroy(file);
    return (int)fsp_upc_agree(__func__, 0, error);
}

/* Every thread tries, because after upc_global_exit only one gets here. */
__attribute__((destructor)) static void delete_open_files(void)
{
    for (const struct fsp_upc_file *file = open_files; file; file = file->next)
        if (file->path && fsp_job_state != FSP_JOB_FORKED)
            unlink(file->path);
}

upc_off_t upc_all_fseek(farspan_upc_pointer fd, upc_off_t offset, int origin)
{
    struct fsp_upc_file *file = fsp_upc_find_idle_file(__func__, fd);
    if (!file)
        return -1;
    upc_off_t position = origin == UPC_SEEK_SET ? 0 : file->position;
    if (origin == UPC_SEEK_END)
        position = file->flags & UPC_COMMON_FP ? agreed_size(__func__, file) : size_of(file);
    if (position < 0)
        return -1;
    if (origin < UPC_SEEK_SET || origin > UPC_SEEK_END ||
        __builtin_add_overflow(position, offset, &position) || position < 0)
        return fsp_upc_fail(EINVAL);
    return file->position = position;
}

upc_off_t upc_all_fget_size(farspan_upc_pointer fd)
{
    const struct fsp_upc_file *file = fsp_upc_find_idle_file(__func__, fd);
    return file ? agreed_size(__func__, file) : -1;
}

int upc_all_fset_size(farspan_upc_pointer fd, upc_off_t size)
{
    const struct fsp_upc_file *file = fsp_upc_find_idle_file(__func__, fd);
    if (!file || sync_everywhere(__func__, file) < 0)
        return -1;
    return agree_on(__func__, fsp_rank == 0 ? ftruncate(file->fd, size) : 0);
}

int upc_all_fpreallocate(farspan_upc_pointer fd, upc_off_t size)
{
    const struct fsp_upc_file *file = fsp_upc_find_idle_file(__func__, fd);
    if (!file)
        return -1;
    fsp_barrier(__func__, &fsp_world); /* glibc may do it by writing, which would race */
    const int error = fsp_rank == 0 && size != 0 ? posix_fallocate(file->fd, 0, size) : 0;
    return (int)fsp_upc_agree(__func__, 0, error);
}

static int change_mode(struct fsp_upc_file *file, int off, int on)
{
    if (sync_everywhere("upc_all_fcntl", file) < 0)
        return -1;
    file->flags = (file->flags & ~off) | on;
    if (on & POINTER_MODES)
        file->position = 0;
    return 0;
}

int upc_all_fcntl(farspan_upc_pointer fd, int cmd, void *arg)
{
    struct fsp_upc_file *file = cmd == UPC_ASYNC_OUTSTANDING ? fsp_upc_find_file(__func__, fd)
                                                             : fsp_upc_find_idle_file(__func__, fd);
    if (!file)
        return -1;
    if (!arg && (cmd == UPC_GET_FN || cmd == UPC_GET_HINTS || cmd == UPC_SET_HINT))
        return fsp_upc_fail(EINVAL);
    switch (cmd) {
    case UPC_GET_CA_SEMANTICS:
        return file->flags & UPC_STRONG_CA;
    case UPC_SET_WEAK_CA_SEMANTICS:
        return change_mode(file, UPC_STRONG_CA, 0);
    case UPC_SET_STRONG_CA_SEMANTICS:
        return change_mode(file, 0, UPC_STRONG_CA);
    case UPC_GET_FP:
        return file->flags & POINTER_MODES;
    case UPC_SET_COMMON_FP:
        return change_mode(file, POINTER_MODES, UPC_COMMON_FP);
    case UPC_SET_INDIVIDUAL_FP:
        return change_mode(file, POINTER_MODES, UPC_INDIVIDUAL_FP);
    case UPC_GET_FL:
        return file->flags;
    case UPC_GET_FN:
        *(const char **)arg = file->name;
        return 0;
    case UPC_GET_HINTS:
        *(const upc_hint_t **)arg = file->hints;
        return (int)file->hint_count;
    case UPC_SET_HINT:
        set_hint(file, *(const upc_hint_t *)arg);
        return change_mode(file, 0, 0);
    case UPC_ASYNC_OUTSTANDING:
        return file->has_outcome;
    default:
        return fsp_upc_fail(EINVAL);
    }
}
