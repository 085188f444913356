/* glibc exports its list of streams, but no header declares it. */
#include "base/os/flush.h"

#include <stdint.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

void _IO_list_lock(void);
void _IO_list_unlock(void);
void *_IO_iter_begin(void);
void *_IO_iter_end(void);
void *_IO_iter_next(void *place);
FILE *_IO_iter_file(void *place);

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libgfortran's name */
extern void _gfortran_flush_i4(const int32_t *unit) __attribute__((weak, visibility("default")));

void fsp_flush_streams(void)
{
    _IO_list_lock();
    for (void *place = _IO_iter_begin(); place != _IO_iter_end(); place = _IO_iter_next(place)) {
        FILE *stream = _IO_iter_file(place);
        if (ftrylockfile(stream) != 0)
            continue;
        if (__fpending(stream) > 0)
            fflush_unlocked(stream);
        funlockfile(stream);
    }
    _IO_list_unlock();
}

void fsp_flush_fortran_units(void)
{
    if (!_gfortran_flush_i4)
        return;
    alarm(1);
    _gfortran_flush_i4(NULL);
    alarm(0);
}
