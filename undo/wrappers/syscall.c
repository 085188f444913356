/* Programs reach the kernel through syscall() where their libc once lacked a function. */
#include <stdarg.h>
#include <sys/syscall.h>

#include "image/linking/real.h"
#include "image/wrappers/syscall.h"
#include "undo/log/state.h"

#define INT(i) (int)arguments[i]
#define POINTER(i) (void *)arguments[i]
#define ROUTE(call, function, ...)                \
    case SYS_##call:                              \
        *result = __wrap_##function(__VA_ARGS__); \
        return true

/* If the call changes files, makes it through its wrapper. These are only the calls that every
 * processor has: the others have always had functions. */
static bool route(long number, const long arguments[6], long *result)
{
    if (!fsp_undo_is_recording())
        return false;
    switch (number) {
        ROUTE(openat, openat, INT(0), POINTER(1), INT(2), INT(3));
        ROUTE(close, close, INT(0));
        ROUTE(lseek, lseek, INT(0), arguments[1], INT(2));
        ROUTE(write, write, INT(0), POINTER(1), (size_t)arguments[2]);
        ROUTE(pwrite64, pwrite, INT(0), POINTER(1), (size_t)arguments[2], arguments[3]);
        ROUTE(ftruncate, ftruncate, INT(0), arguments[1]);
        ROUTE(fallocate, fallocate, INT(0), INT(1), arguments[2], arguments[3]);
        ROUTE(copy_file_range, copy_file_range, INT(0), POINTER(1), INT(2), POINTER(3),
              (size_t)arguments[4], (unsigned)arguments[5]);
        ROUTE(mkdirat, mkdirat, INT(0), POINTER(1), (mode_t)arguments[2]);
        ROUTE(unlinkat, unlinkat, INT(0), POINTER(1), INT(2));
        ROUTE(renameat2, renameat2, INT(0), POINTER(1), INT(2), POINTER(3), (unsigned)arguments[4]);
    default:
        return false;
    }
}

/* libc's own function takes six arguments likewise. */
long __wrap_syscall(long number, ...)
{
    long arguments[6];
    va_list values;
    va_start(values, number);
    for (size_t i = 0; i < FSP_COUNT_OF(arguments); i++)
        arguments[i] = va_arg(values, long);
    va_end(values);
    long result;
    return route(number, arguments, &result) ? result : fsp_syscall_translated(number, arguments);
}
