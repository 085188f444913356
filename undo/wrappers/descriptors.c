/* Calls that close, copy or move a descriptor, and so outdate what the recorder knows of it. */
#include <stdarg.h>

#include "image/files/loans.h"
#include "image/linking/real.h"
#include "undo/record/writes.h"

int __wrap_close(int fd)
{
    fsp_descriptor_closed(fd);
    const int result = REAL(close)(fd);
    fsp_loan_await((unsigned)fd, (unsigned)fd);
    return result;
}

int __wrap_close_range(unsigned first, unsigned last, int flags)
{
    fsp_descriptors_closed(first, last);
    const int result = REAL(close_range)(first, last, flags);
    fsp_loan_await(first, last);
    return result;
}

void __wrap_closefrom(int first)
{
    fsp_descriptors_closed((unsigned)first, UINT_MAX);
    REAL(closefrom)(first);
    fsp_loan_await((unsigned)first, UINT_MAX);
}

off_t __wrap_lseek(int fd, off_t offset, int whence)
{
    const off_t position = REAL(lseek)(fd, offset, whence);
    if (offset != 0 || whence != SEEK_CUR)
        fsp_descriptor_moved(fd);
    return position;
}
WRAPPER_ALIAS(lseek64, lseek);

static int copied(int fd, int copy)
{
    fsp_descriptor_shared(fd);
    fsp_descriptor_closed(copy);
    fsp_loan_await((unsigned)copy, (unsigned)copy);
    return copy;
}

int __wrap_dup(int fd)
{
    return copied(fd, REAL(dup)(fd));
}

int __wrap_dup2(int fd, int copy)
{
    return copied(fd, REAL(dup2)(fd, copy));
}

int __wrap_dup3(int fd, int copy, int flags)
{
    return copied(fd, REAL(dup3)(fd, copy, flags));
}

int __wrap_fcntl(int fd, int command, ...)
{
    va_list values;
    va_start(values, command);
    void *argument = va_arg(values, void *);
    va_end(values);
    const int result = REAL(fcntl)(fd, command, argument);
    if (command == F_SETFL)
        fsp_descriptor_reflagged(fd);
    return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? copied(fd, result) : result;
}
WRAPPER_ALIAS(fcntl64, fcntl);

/* With "a", it sets O_APPEND from inside libc. */
FILE *__wrap_fdopen(int fd, const char *mode)
{
    FILE *stream = REAL(fdopen)(fd, mode);
    fsp_descriptor_reflagged(fd);
    return stream;
}
