/* Calls that change what is in a file. */
#include <errno.h>
#include <linux/fs.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "image/linking/real.h"
#include "image/tracking/cuts.h"
#include "image/tracking/watches.h"
#include "image/wrappers/expected_call.h"
#include "undo/record/changes.h"
#include "undo/record/mappings.h"
#include "undo/record/writes.h"

#define ONE_PART(bytes, size) &(struct iovec){(void *)(uintptr_t)(bytes), size}, 1

#define RETURN_RECORDED(call, offset, ...) \
    struct fsp_write record;               \
    return fsp_write_begin(&record, fd, offset, __VA_ARGS__) ? fsp_write_end(&record, call) : (call)

ssize_t __wrap_write(int fd, const void *bytes, size_t size)
{
    FSP_EXPECT_CALL(SYS_write, fd, bytes, size);
    RETURN_RECORDED(REAL(write)(fd, bytes, size), FSP_AT_POSITION, ONE_PART(bytes, size));
}

ssize_t __wrap_writev(int fd, const struct iovec *parts, int count)
{
    FSP_EXPECT_CALL(SYS_writev, fd, parts, count);
    RETURN_RECORDED(REAL(writev)(fd, parts, count), FSP_AT_POSITION, parts, count);
}

ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t at)
{
    RETURN_RECORDED(REAL(pwrite)(fd, bytes, size, at), at, ONE_PART(bytes, size));
}

ssize_t __wrap_pwritev(int fd, const struct iovec *parts, int count, off_t at)
{
    RETURN_RECORDED(REAL(pwritev)(fd, parts, count, at), at, parts, count);
}
WRAPPER_ALIAS(pwrite64, pwrite);
WRAPPER_ALIAS(pwritev64, pwritev);

ssize_t __wrap_pwritev2(int fd, const struct iovec *parts, int count, off_t at, int flags)
{
    struct fsp_write write = {fd, at, parts, count, .appends = flags & RWF_APPEND};
    for (int i = 0; i < count; i++)
        write.size += parts[i].iov_len;
    const bool recorded = fsp_write_matters(fd) && fsp_write_record(&write);
    const ssize_t result = REAL(pwritev2)(fd, parts, count, at, flags);
    return recorded ? fsp_write_end(&write, result) : result;
}
WRAPPER_ALIAS(pwritev64v2, pwritev2);

/* Callers ask for more than the source has, and a pipe may keep them waiting for any. */
static bool begin_transfer(struct fsp_write *write, int from, const off64_t *from_offset, int to,
                           const off64_t *to_offset, size_t size)
{
    struct stat source;
    if (!fsp_write_matters(to) || fstat(from, &source) != 0)
        return false;
    if (S_ISREG(source.st_mode) && source.st_size > 0) {
        const off_t at = from_offset ? *from_offset : lseek(from, 0, SEEK_CUR);
        size = FSP_MIN(size, (size_t)FSP_MAX(source.st_size - at, 0));
    }
    *write = (struct fsp_write){to, to_offset ? *to_offset : FSP_AT_POSITION, .size = size};
    return fsp_write_record(write);
}

ssize_t __wrap_sendfile(int to, int from, off_t *offset, size_t size)
{
    struct fsp_write write;
    return begin_transfer(&write, from, offset, to, NULL, size)
               ? fsp_write_end(&write, REAL(sendfile)(to, from, offset, write.size))
               : REAL(sendfile)(to, from, offset, size);
}
WRAPPER_ALIAS(sendfile64, sendfile);

ssize_t __wrap_copy_file_range(int from, off64_t *from_offset, int to, off64_t *to_offset,
                               size_t size, unsigned flags)
{
    struct fsp_write write;
    const bool recorded = begin_transfer(&write, from, from_offset, to, to_offset, size);
    const ssize_t result = REAL(copy_file_range)(from, from_offset, to, to_offset,
                                                 recorded ? write.size : size, flags);
    return recorded ? fsp_write_end(&write, result) : result;
}

/* The wait for the pipe comes first, since a recorded write holds off checkpoints. */
ssize_t __wrap_splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
                      unsigned flags)
{
    struct stat target;
    if (fsp_write_matters(to) && fstat(to, &target) == 0 && S_ISREG(target.st_mode) &&
        !(flags & SPLICE_F_NONBLOCK) && !(fcntl(from, F_GETFL) & O_NONBLOCK))
        poll(&(struct pollfd){.fd = from, .events = POLLIN}, 1, -1);
    struct fsp_write write;
    const bool recorded =
        begin_transfer(&write, from, from_offset, to, to_offset, FSP_MIN(size, FSP_MIB));
    const ssize_t result =
        REAL(splice)(from, from_offset, to, to_offset, recorded ? write.size : size, flags);
    return recorded ? fsp_write_end(&write, result) : result;
}

/* libc would write without a stream's table, or with one that no close is seen for. */
int __wrap___vdprintf_chk(int fd, int level, const char *format, va_list values)
{
    if (!fsp_write_matters(fd))
        return REAL(__vdprintf_chk)(fd, level, format, values);
    char *text;
    const int length = __vasprintf_chk(&text, level, format, values);
    if (length < 0)
        return length;
    ssize_t written = 0;
    for (ssize_t done = 0; done < length && written >= 0; done += written)
        written = __wrap_write(fd, text + done, (size_t)(length - done));
    free(text);
    return written < 0 ? -1 : length;
}

int __wrap_vdprintf(int fd, const char *format, va_list values)
{
    return __wrap___vdprintf_chk(fd, 0, format, values);
}

#define DEFINE_DPRINTF(name, parameters, level)                              \
    int __wrap_##name parameters                                             \
    {                                                                        \
        va_list values;                                                      \
        va_start(values, format);                                            \
        const int length = __wrap___vdprintf_chk(fd, level, format, values); \
        va_end(values);                                                      \
        return length;                                                       \
    }

DEFINE_DPRINTF(dprintf, (int fd, const char *format, ...), 0)
DEFINE_DPRINTF(__dprintf_chk, (int fd, int level, const char *format, ...), level)

static void change_range(int fd, off_t offset, uint64_t size)
{
    struct fsp_change change = {0};
    fsp_change_range(&change, fd, (uint64_t)offset, size);
    fsp_change_end(&change, 0);
}

/* libc's own threads do these writes. */
int __wrap_aio_write(struct aiocb *request)
{
    change_range(request->aio_fildes, request->aio_offset, request->aio_nbytes);
    return REAL(aio_write)(request);
}
WRAPPER_ALIAS(aio_write64, aio_write);

int __wrap_lio_listio(int mode, struct aiocb *const requests[], int count, struct sigevent *event)
{
    for (int i = 0; i < count; i++)
        if (requests[i] && requests[i]->aio_lio_opcode == LIO_WRITE)
            change_range(requests[i]->aio_fildes, requests[i]->aio_offset, requests[i]->aio_nbytes);
    return REAL(lio_listio)(mode, requests, count, event);
}
WRAPPER_ALIAS(lio_listio64, lio_listio);

/* cp shares blocks where it can. */
int __wrap_ioctl(int fd, unsigned long request, ...)
{
    va_list values;
    va_start(values, request);
    void *argument = va_arg(values, void *);
    va_end(values);
    if ((request != FICLONE && request != FICLONERANGE) || !fsp_undo_is_recording())
        return REAL(ioctl)(fd, request, argument);

    struct file_clone_range range = {.src_fd = (int)(intptr_t)argument};
    if (request == FICLONERANGE)
        range = *(const struct file_clone_range *)argument;
    struct stat source = {0};
    fstat((int)range.src_fd, &source);
    struct fsp_change change = {0};
    fsp_change_range(&change, fd, range.dest_offset,
                     range.src_length ?: (uint64_t)source.st_size - range.src_offset);
    return fsp_change_end(&change, REAL(ioctl)(fd, request, argument));
}

int __wrap_ftruncate(int fd, off_t size)
{
    struct fsp_change change = {0};
    fsp_change_size(&change, fd, size);
    return fsp_change_end(&change, REAL(ftruncate)(fd, size));
}
WRAPPER_ALIAS(ftruncate64, ftruncate);

int __wrap_fallocate(int fd, int mode, off_t offset, off_t size)
{
    struct fsp_change change = {0};
    if (mode & (FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE))
        fsp_change_range(&change, fd, (uint64_t)offset, UINT64_MAX);
    else if (mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE))
        fsp_change_range(&change, fd, (uint64_t)offset, (uint64_t)size);
    else if (!(mode & FALLOC_FL_KEEP_SIZE))
        fsp_change_growth(&change, fd, offset + size);
    return fsp_change_end(&change, REAL(fallocate)(fd, mode, offset, size));
}
WRAPPER_ALIAS(fallocate64, fallocate);

int __wrap_posix_fallocate(int fd, off_t offset, off_t size)
{
    struct fsp_change change = {0};
    fsp_change_growth(&change, fd, offset + size);
    return -fsp_change_end(&change, -REAL(posix_fallocate)(fd, offset, size));
}
WRAPPER_ALIAS(posix_fallocate64, posix_fallocate);

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *mapped = REAL(mmap)(address, size, protection, flags, fd, offset);
    if (mapped != MAP_FAILED)
        fsp_undo_mapped(fd, offset, size, protection, flags);
    return mapped;
}
WRAPPER_ALIAS(mmap64, mmap);

int __wrap_mprotect(void *address, size_t size, int protection)
{
    struct fsp_watched_change change;
    fsp_watches_before_change(&change, address, size);
    const int result = REAL(mprotect)(address, size, protection);
    fsp_watches_after_change(&change);
    if (result == 0 && protection & PROT_WRITE)
        fsp_undo_remapped(address, size);
    return result;
}

void *__wrap_mremap(void *address, size_t old_size, size_t size, int flags, ...)
{
    va_list values;
    va_start(values, flags);
    void *wanted = va_arg(values, void *);
    va_end(values);
    char *mapped = fsp_cuts_remap(address, old_size, size, flags, wanted);
    if (mapped != MAP_FAILED && size > old_size)
        fsp_undo_remapped(mapped + old_size, size - old_size);
    return mapped;
}
