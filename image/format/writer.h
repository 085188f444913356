/* Writes an image file: pages as they come, the table among or after them, and the description
 * last. Nothing here allocates. */
#pragma once

#include "base/arch/cpu.h"
#include "image/format/description.h"
#include "image/format/table.h"

#define FSP_CHUNK_SIZE (FSP_CHUNK_PAGES * FSP_IMAGE_PAGE)

/* Begins as zeros, in memory that stays out of the image. */
struct fsp_writer {
    const char *path;
    struct fsp_image_room room;
    uint64_t (*spare_memory)(void); /* null unless the file takes memory */
    uint64_t size_in_memory;        /* up to which it is known to fit */
    int error;
    int fd;
    uint64_t identity;
    uint64_t size;
    uint64_t size_sent_to_disk;
    uint64_t pages_stored;
    uint64_t pages_listed;
    struct fsp_description description;

    /* Hears where each stored page has gone. If it is null, the page is listed at once. */
    void (*placed)(void *context, const struct fsp_page_record *page);
    void *context;

    uint32_t block_pages;
    struct fsp_table_block block;

    uint32_t chunk_pages;
    struct fsp_page_record chunk_records[FSP_CHUNK_PAGES];
    _Alignas(FSP_SMALLEST_PAGE) char chunk[FSP_CHUNK_SIZE];
    char packed[FSP_CHUNK_SIZE];

    char patch[FSP_CHUNK_SIZE]; /* neighbouring pages that replace stored ones */
    uint64_t patch_offset;
    size_t patch_size;

    struct ZSTD_CCtx_s *zstd;
    char zstd_memory[2 * FSP_MIB];
};

static inline bool fsp_page_is_zeros(const char *page)
{
    return page[0] == 0 && memcmp(page, page + 1, FSP_IMAGE_PAGE - 1) == 0;
}

/* If it succeeds, fsp_writer_close must follow. FSP_AGAIN if the file exists. */
enum fsp_status fsp_writer_create(struct fsp_writer *writer, const char *path,
                                  const struct fsp_image_request *request);

/* Adds a page to the file, by the next flush at the latest. */
enum fsp_status fsp_writer_store(struct fsp_writer *writer, uint64_t place, uint64_t checksum,
                                 const char *page);

/* Stores all but the pages of zeros. They may change meanwhile, as some do even in a frozen
 * process.
 */
enum fsp_status fsp_writer_store_run(struct fsp_writer *writer, uint64_t place, const char *bytes,
                                     size_t size);

/* Overwrites a page that was stored uncompressed. */
enum fsp_status fsp_writer_replace(struct fsp_writer *writer, uint64_t offset, const char *page);

enum fsp_status fsp_writer_flush(struct fsp_writer *writer);

/* Adds a record to the table. Places must ascend. */
enum fsp_status fsp_writer_list(struct fsp_writer *writer, const struct fsp_page_record *page);

enum fsp_status fsp_writer_complete(struct fsp_writer *writer);

/* Makes the file durable, or removes it. */
enum fsp_status fsp_writer_close(struct fsp_writer *writer, bool keep);
