/* Hashes evenly spread samples of a file. */
#include "runtime/checkpoint/image/fingerprint.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "runtime/checkpoint/image/io.h"

enum {
    SAMPLE_SIZE = 64 << 10,
    MOST_SAMPLES = 1024,
};

static uint64_t count_samples(uint64_t size)
{
    return (size + SAMPLE_SIZE - 1) / SAMPLE_SIZE;
}

uint64_t fsp_fingerprint(int fd, uint64_t size)
{
    const uint64_t all = count_samples(size);
    const uint64_t taken = FSP_MIN(all, MOST_SAMPLES);
    _Alignas(4096) char sample[SAMPLE_SIZE]; /* the file may be open with O_DIRECT */
    uint64_t fingerprint = 0;
    for (uint64_t i = 0; i < taken; i++) {
        const uint64_t index = i ? i * (all - 1) / (taken - 1) : 0;
        const size_t got = fsp_read_at(fd, sample, sizeof sample, index * SAMPLE_SIZE);
        fingerprint =
            XXH3_64bits_withSeed(sample, FSP_MIN(got, size - index * SAMPLE_SIZE), fingerprint);
    }
    return fingerprint;
}

bool fsp_fingerprint_end(int fd, uint64_t size, uint64_t *fingerprint)
{
    char end[4096];
    const size_t wanted = FSP_MIN(size, sizeof end);
    if (fsp_read_at(fd, end, wanted, size - wanted) != wanted)
        return false;
    *fingerprint = XXH3_64bits(end, wanted);
    return true;
}

bool fsp_has_fingerprint(const struct fsp_file_record *file, const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    uint64_t end;
    const bool same = file->kind == FSP_FILE_INPUT
                          ? fsp_fingerprint(fd, file->size) == file->detail
                          : fsp_fingerprint_end(fd, file->size, &end) && end == file->detail;
    close(fd);
    return same;
}

static int64_t nanoseconds_of(int64_t seconds, int64_t nanoseconds)
{
    return (int64_t)((uint64_t)seconds * FSP_SECOND + (uint64_t)nanoseconds);
}

static bool find_birth(const char *path, int64_t *born)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) != 0 || !(status.stx_mask & STATX_BTIME))
        return false;
    *born = nanoseconds_of(status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
    return true;
}

void fsp_output_note_birth(struct fsp_file_record *file, const char *path)
{
    if (find_birth(path, &file->born))
        file->flags |= FSP_OUTPUT_HAS_BIRTH;
}

bool fsp_output_is_same_file(const struct fsp_file_record *file, const char *path)
{
    struct stat status;
    int64_t born;
    return stat(path, &status) == 0 && status.st_ino == file->inode &&
           (!(file->flags & FSP_OUTPUT_HAS_BIRTH) || !find_birth(path, &born) ||
            born == file->born);
}

int64_t fsp_modification_time(const struct stat *status)
{
    return nanoseconds_of(status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

bool fsp_input_is_unchanged(const struct fsp_file_record *file, const char *path,
                            const struct stat *status)
{
    if ((uint64_t)status->st_size != file->size)
        return false;
    /* Samples would miss most writes to a large file, so they vouch only for a copy of one. */
    if (count_samples(file->size) > MOST_SAMPLES && status->st_ino == file->inode)
        return fsp_modification_time(status) == file->modified;
    return fsp_has_fingerprint(file, path);
}
