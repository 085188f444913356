/* A stream reaches the kernel through a table of functions. glibc has exported the tables and the
 * functions since 2.0, and each entry is checked before it is replaced. */
#include "undo/record/stdio.h"

#include <errno.h>
#include <stdio.h>

#include "base/elf/tables.h"
#include "image/files/loans.h"
#include "undo/record/writes.h"

extern uintptr_t _IO_file_jumps[];
extern uintptr_t _IO_wfile_jumps[];
ssize_t _IO_file_write(FILE *stream, const void *bytes, ssize_t size);
off64_t _IO_file_seek(FILE *stream, off64_t offset, int whence);
int _IO_file_close(FILE *stream);

static ssize_t stream_write(FILE *stream, const void *bytes, ssize_t size)
{
    ssize_t done = 0;
    while (done < size) {
        const struct iovec part = {(char *)(uintptr_t)bytes + done,
                                   FSP_MIN((size_t)(size - done), FSP_GIB)};
        struct fsp_write write;
        const bool recorded = fsp_write_begin(&write, stream->_fileno, FSP_AT_POSITION, &part, 1);
        const ssize_t written = _IO_file_write(stream, part.iov_base, (ssize_t)part.iov_len);
        if (recorded)
            fsp_write_end(&write, written);
        done += FSP_MAX(written, 0);
        if (written < (ssize_t)part.iov_len)
            break;
    }
    return done;
}

static off64_t stream_seek(FILE *stream, off64_t offset, int whence)
{
    const off64_t position = _IO_file_seek(stream, offset, whence);
    fsp_descriptor_moved(stream->_fileno);
    return position;
}

static int stream_close(FILE *stream)
{
    const int fd = stream->_fileno;
    fsp_descriptor_closed(fd);
    const int result = _IO_file_close(stream);
    fsp_loan_await((unsigned)fd, (unsigned)fd);
    return result;
}

bool fsp_stdio_hook(bool on)
{
    uintptr_t *const tables[] = {_IO_file_jumps, _IO_wfile_jumps};
    const struct {
        size_t entry;
        uintptr_t functions[2];
    } hooks[] = {
        {15, {(uintptr_t)_IO_file_write, (uintptr_t)stream_write}},
        {16, {(uintptr_t)_IO_file_seek, (uintptr_t)stream_seek}},
        {17, {(uintptr_t)_IO_file_close, (uintptr_t)stream_close}},
    };
    for (size_t table = 0; table < FSP_COUNT_OF(tables); table++) {
        for (size_t i = 0; i < FSP_COUNT_OF(hooks); i++) {
            uintptr_t *entry = &tables[table][hooks[i].entry];
            errno = ENOEXEC;
            if (*entry != hooks[i].functions[on] &&
                (*entry != hooks[i].functions[!on] ||
                 !fsp_elf_overwrite(entry, hooks[i].functions[on])))
                return false;
        }
    }
    return true;
}
