/* How a wrapper is declared, and how it reaches the function that it wraps. */
#pragma once

#include <aio.h>
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

#include "image/linking/stand_ins.h"

/* libc declares these only to fortified builds. */
char *__realpath_chk(const char *path, char *resolved, size_t room);
ssize_t __readlink_chk(const char *path, char *text, size_t size, size_t room);
ssize_t __readlinkat_chk(int folder, const char *path, char *text, size_t size, size_t room);
int __poll_chk(struct pollfd *fds, nfds_t count, int milliseconds, size_t room);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *span, const sigset_t *mask,
                size_t room);
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int folder, const char *path, int flags);
int __openat64_2(int folder, const char *path, int flags);
int __dprintf_chk(int fd, int level, const char *format, ...);
int __vdprintf_chk(int fd, int level, const char *format, va_list values);
int __vasprintf_chk(char **text, int level, const char *format, va_list values);

enum fsp_wrapped {
#define WRAPPER(name) FSP_WRAPPED_##name,
#include "image/wrappers/wrappers.def"
#undef WRAPPER
    FSP_WRAPPED_COUNT,
};

#define WRAPPER(name) __attribute__((visibility("default"))) __typeof__(name) __wrap_##name;
#include "image/wrappers/wrappers.def"
#undef WRAPPER

/* For a function's twin with 64-bit offsets, which on these processors is the same function. */
#define WRAPPER_ALIAS(twin, name) \
    __asm__(".globl __wrap_" #twin "\n.set __wrap_" #twin ", __wrap_" #name)

/* libc's function; or null, if this version has none. */
void *fsp_libc_function(enum fsp_wrapped function);

/* The same, or else its stand-in. */
void *fsp_real(enum fsp_wrapped function);

#define REAL(name) ((__typeof__(name) *)fsp_real(FSP_WRAPPED_##name))
