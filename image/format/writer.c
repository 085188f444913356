/* Gathers new pages into chunks, and keeps the disk busy while more are read. */
#include "image/format/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>
#define ZSTD_STATIC_LINKING_ONLY /* for a context that never allocates */
#include <zstd.h>

#include "base/arch/abi.h"
#include "base/clock.h"
#include "base/host/resources.h"
#include "base/os/io.h"

#define WRITE_BEHIND (8 * FSP_MIB)

enum {
    ZSTD_LEVEL = 1
};

static enum fsp_status cannot_write(struct fsp_writer *writer)
{
    writer->error = errno;
    return fsp_fail(FSP_FAILED, "cannot write %s: %m", writer->path);
}

enum fsp_status fsp_writer_create(struct fsp_writer *writer, const char *path,
                                  const struct fsp_image_request *request)
{
    writer->path = path;
    writer->room = request->room;
    writer->size = sizeof(struct fsp_image_header);
    writer->identity = (uint64_t)fsp_now(); /* should the kernel have no randomness yet */
    (void)!getrandom(&writer->identity, sizeof writer->identity, GRND_NONBLOCK);
    writer->fd = fsp_open_unnoted(path, O_RDWR | O_CREAT | O_EXCL);
    if (writer->fd < 0) {
        writer->error = errno == EEXIST ? 0 : errno;
        return fsp_fail(writer->error ? FSP_FAILED : FSP_AGAIN, "cannot create %s: %m", path);
    }
    if (fsp_file_takes_memory(writer->fd))
        writer->spare_memory = request->spare_memory;
    if (request->compress)
        writer->zstd = ZSTD_initStaticCCtx(writer->zstd_memory, sizeof writer->zstd_memory);
    return FSP_OK;
}

static bool make_room(struct fsp_writer *writer)
{
    const struct fsp_image_room room = writer->room;
    writer->room.make = NULL;
    if (room.make)
        room.make(room.context);
    return room.make;
}

/* Such a file system may be larger than the memory that the job may have, and the kernel would then
 * kill the job. */
static bool fits_in_memory(struct fsp_writer *writer, size_t size)
{
    if (!writer->spare_memory || writer->size + size <= writer->size_in_memory)
        return true;
    const size_t step = FSP_MAX(size, WRITE_BEHIND);
    if (writer->spare_memory() < step) {
        errno = ENOSPC;
        return false;
    }
    writer->size_in_memory = writer->size + step;
    return true;
}

static enum fsp_status append(struct fsp_writer *writer, const void *bytes, size_t size)
{
    /* A write past this limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && writer->size + size > limit.rlim_cur)
        return fsp_fail(FSP_FAILED, "cannot write %s: File too large; raise `ulimit -f`",
                        writer->path);
    if (writer->size + size > writer->room.bytes)
        make_room(writer);
    while (!fits_in_memory(writer, size) || !fsp_write_at(writer->fd, bytes, size, writer->size))
        if (!fsp_is_disk_full(errno) || !make_room(writer))
            return cannot_write(writer);
    writer->size += size;

    const uint64_t full = fsp_align_down(writer->size, WRITE_BEHIND);
    if (full > writer->size_sent_to_disk) {
        sync_file_range(writer->fd, (off_t)writer->size_sent_to_disk,
                        (off_t)(full - writer->size_sent_to_disk), SYNC_FILE_RANGE_WRITE);
        writer->size_sent_to_disk = full;
    }
    return FSP_OK;
}

/* Returns the size of the packed chunk, or zero if packing gains nothing. */
static size_t pack(struct fsp_writer *writer, size_t size)
{
    char *frame = writer->packed + sizeof(uint64_t);
    const size_t frame_size = ZSTD_compressCCtx(writer->zstd, frame, size - sizeof(uint64_t),
                                                writer->chunk, size, ZSTD_LEVEL);
    if (ZSTD_isError(frame_size))
        return 0;
    const uint64_t checksum = XXH3_64bits(frame, frame_size);
    memcpy(writer->packed, &checksum, sizeof checksum);
    return sizeof checksum + frame_size;
}

static enum fsp_status write_block(struct fsp_writer *writer)
{
    struct fsp_description *description = &writer->description;
    if (writer->block_pages == 0)
        return FSP_OK;
    if (description->process.block_count == FSP_MOST_BLOCKS)
        return fsp_fail(FSP_UNSUPPORTED, "cannot save more than 4 TiB of one process");
    const size_t size = fsp_table_pack(&writer->block, writer->block_pages);
    description->blocks[description->process.block_count++] = (struct fsp_block_record){
        writer->size, XXH3_64bits(writer->block.packed, size), writer->block_pages, (uint32_t)size};
    writer->block_pages = 0;
    return append(writer, writer->block.packed, size);
}

enum fsp_status fsp_writer_list(struct fsp_writer *writer, const struct fsp_page_record *page)
{
    writer->pages_listed++;
    writer->block.pages[writer->block_pages++] = *page;
    return writer->block_pages == FSP_BLOCK_PAGES ? write_block(writer) : FSP_OK;
}

static enum fsp_status write_chunk(struct fsp_writer *writer)
{
    const uint32_t count = writer->chunk_pages;
    if (count == 0)
        return FSP_OK;
    const uint64_t offset = writer->size;
    const size_t packed_size = writer->zstd ? pack(writer, count * FSP_IMAGE_PAGE) : 0;
    writer->chunk_pages = 0;
    FSP_TRY(packed_size ? append(writer, writer->packed, packed_size)
                        : append(writer, writer->chunk, count * FSP_IMAGE_PAGE));
    writer->pages_stored += count;
    for (uint32_t slot = 0; slot < count; slot++) {
        struct fsp_page_record *page = &writer->chunk_records[slot];
        page->offset = offset + (packed_size ? 0 : slot * FSP_IMAGE_PAGE);
        page->chunk_size = (uint32_t)packed_size;
        page->slot = packed_size ? (uint16_t)slot : 0;
        if (writer->placed)
            writer->placed(writer->context, page);
        else
            FSP_TRY(fsp_writer_list(writer, page));
    }
    return FSP_OK;
}

static char *copy_to_chunk(struct fsp_writer *writer, const char *page)
{
    return memcpy(writer->chunk + writer->chunk_pages * FSP_IMAGE_PAGE, page, FSP_IMAGE_PAGE);
}

static enum fsp_status keep_copy(struct fsp_writer *writer, uint64_t place, uint64_t checksum)
{
    writer->chunk_records[writer->chunk_pages++] =
        (struct fsp_page_record){.place = place, .checksum = checksum};
    return writer->chunk_pages == FSP_CHUNK_PAGES ? write_chunk(writer) : FSP_OK;
}

enum fsp_status fsp_writer_store(struct fsp_writer *writer, uint64_t place, uint64_t checksum,
                                 const char *page)
{
    copy_to_chunk(writer, page);
    return keep_copy(writer, place, checksum);
}

enum fsp_status fsp_writer_store_run(struct fsp_writer *writer, uint64_t place, const char *bytes,
                                     size_t size)
{
    for (size_t at = 0; at < size; at += FSP_IMAGE_PAGE) {
        const char *copy = copy_to_chunk(writer, bytes + at);
        if (!fsp_page_is_zeros(copy))
            FSP_TRY(keep_copy(writer, place + at, XXH3_64bits(copy, FSP_IMAGE_PAGE)));
    }
    return FSP_OK;
}

static enum fsp_status write_patch(struct fsp_writer *writer)
{
    const size_t size = writer->patch_size;
    writer->patch_size = 0;
    return size == 0 || fsp_write_at(writer->fd, writer->patch, size, writer->patch_offset)
               ? FSP_OK
               : cannot_write(writer);
}

enum fsp_status fsp_writer_replace(struct fsp_writer *writer, uint64_t offset, const char *page)
{
    if (writer->patch_size == sizeof writer->patch ||
        offset != writer->patch_offset + writer->patch_size) {
        FSP_TRY(write_patch(writer));
        writer->patch_offset = offset;
    }
    memcpy(writer->patch + writer->patch_size, page, FSP_IMAGE_PAGE);
    writer->patch_size += FSP_IMAGE_PAGE;
    return FSP_OK;
}

enum fsp_status fsp_writer_flush(struct fsp_writer *writer)
{
    FSP_TRY(write_patch(writer));
    return write_chunk(writer);
}

/* Closes the gaps between the description's arrays, and returns its size. */
static size_t compact(struct fsp_description *description)
{
    const struct fsp_process_record *counts = &description->process;
    const struct fsp_image_range arrays[] = {
        {description->earlier, counts->earlier_count * sizeof *description->earlier},
        {description->blocks, counts->block_count * sizeof *description->blocks},
        {description->files, counts->file_count * sizeof *description->files},
        {description->descriptors, counts->descriptor_count * sizeof *description->descriptors},
        {description->regions, counts->region_count * sizeof *description->regions},
        {description->text, counts->text_size},
    };
    size_t size = sizeof *counts;
    for (size_t i = 0; i < FSP_COUNT_OF(arrays); i++) {
        memmove((char *)description + size, arrays[i].base, arrays[i].size);
        size += arrays[i].size;
    }
    return size;
}

enum fsp_status fsp_writer_complete(struct fsp_writer *writer)
{
    FSP_TRY(fsp_writer_flush(writer));
    FSP_TRY(write_block(writer));
    const size_t size = compact(&writer->description);
    struct fsp_image_header header = {
        .version = FSP_IMAGE_VERSION,
        .compressed = writer->zstd != NULL,
        .identity = writer->identity,
        .file_size = writer->size + size,
        .description_offset = writer->size,
        .description_checksum = XXH3_64bits(&writer->description, size),
        .machine = FSP_ELF_MACHINE,
        .page_size = (uint32_t)fsp_page_size(),
    };
    memcpy(header.magic, FSP_IMAGE_MAGIC, sizeof header.magic);
    header.checksum = XXH3_64bits(&header, offsetof(struct fsp_image_header, checksum));
    FSP_TRY(append(writer, &writer->description, size));

    /* Whoever finds the header may rely on the rest. */
    return fdatasync(writer->fd) == 0 && fsp_write_at(writer->fd, &header, sizeof header, 0)
               ? FSP_OK
               : cannot_write(writer);
}

enum fsp_status fsp_writer_close(struct fsp_writer *writer, bool keep)
{
    const char *path = writer->path;
    enum fsp_status status = FSP_OK;
    if (keep && (fsync(writer->fd) != 0 || !fsp_sync_folder_of(path)))
        status = cannot_write(writer);
    if (close(writer->fd) != 0 && keep && status == FSP_OK)
        status = cannot_write(writer);
    if (!keep || status != FSP_OK)
        unlink(path);
    return status;
}
