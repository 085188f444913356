/* Nothing is protected here. That keeps the freeze short, and spares the pages that change all the
 * time one more fault. They are compared again for the next image. */
#include "image/save/changes.h"

#include "base/arch/processor.h"
#include "image/capture/segments.h"

static void skip_to(struct fsp_session *session, uint64_t place)
{
    fsp_ledger_drop(&session->capture.ledger, session->next_place, place);
    session->next_place = place;
}

enum fsp_status fsp_changes_take(struct fsp_session *session, uint64_t place, const char *bytes,
                                 size_t size)
{
    skip_to(session, place);
    session->next_place += size;
    return fsp_capture_take(&session->capture, place, bytes, size);
}

typedef enum fsp_status page_read(const struct fsp_page_reader *reader, uint64_t place,
                                  size_t *size, const char **bytes);

/* The pages up to `end` stay as the ledger has them, unless they are dirty. */
static enum fsp_status keep_up_to(struct fsp_session *session, uint64_t end, page_read *read)
{
    const uint64_t start = session->next_place;
    session->next_place = end;
    return fsp_capture_take_dirty(&session->capture, start, end,
                                  &(struct fsp_page_reader){read, session});
}

static enum fsp_status read_in_place(const struct fsp_page_reader *reader, uint64_t place,
                                     size_t *size, const char **bytes)
{
    (void)reader, (void)size;
    *bytes = (const char *)place;
    return FSP_OK;
}

/* For what may be a guard page, or lie past the end of its file. */
static enum fsp_status read_or_take_zeros(const struct fsp_page_reader *reader, uint64_t place,
                                          size_t *size, const char **bytes)
{
    struct fsp_session *session = reader->context;
    FSP_TRY(fsp_session_read(session, place, size, bytes));
    if (!*bytes)
        *bytes = memset(session->buffer, 0, *size);
    return FSP_OK;
}

static enum fsp_status take_unclean(void *context, const struct fsp_page_range *range)
{
    struct fsp_session *session = context;
    FSP_TRY(keep_up_to(session, range->start, read_in_place));
    if (range->categories & FSP_PAGE_IS_PRESENT)
        return fsp_changes_take(session, range->start, (const char *)range->start,
                                range->end - range->start);
    if (!(range->categories & FSP_PAGE_IS_SWAPPED)) {
        skip_to(session, range->end);
        return FSP_OK;
    }
    if (range->categories & FSP_PAGE_IS_WRITTEN)
        FSP_TRY(fsp_ledger_suspect(&session->capture.ledger, range->start, range->end));
    return keep_up_to(session, range->end, read_or_take_zeros);
}

enum fsp_status fsp_changes_of_anonymous(struct fsp_session *session,
                                         const struct fsp_region_record *region)
{
    const uint64_t end = region->start + region->size;
    if (!session->in_private_memory.holds)
        return FSP_AGAIN;
    skip_to(session, region->start);
    const enum fsp_status status = fsp_scan(session->page_map, FSP_SCAN_UNCLEAN, false,
                                            region->start, end, take_unclean, session);
    if (status == FSP_UNSUPPORTED && session->next_place == region->start)
        return FSP_AGAIN;
    return status == FSP_OK ? keep_up_to(session, end, read_in_place) : status;
}

enum fsp_status fsp_changes_of_file(struct fsp_session *session,
                                    const struct fsp_region_record *region,
                                    const struct fsp_listed_mapping *mapping)
{
    if (region->size != mapping->region.size || !fsp_mapping_is_pristine(mapping) ||
        !fsp_stamps_renew(&session->stamps, mapping, session->page_map))
        return FSP_AGAIN;
    skip_to(session, region->start);
    return keep_up_to(session, region->start + region->size, read_or_take_zeros);
}

/* Touching a hole would fill it, and touching a protected page would raise a signal. */
static bool can_be_read_in_place(const char *start, size_t size)
{
    unsigned char resident[FSP_LEAF_PAGES];
    if ((uintptr_t)start % fsp_page_size() || size % fsp_page_size() ||
        FSP_KERNEL(SYS_mincore, (long)start, (long)size, (long)resident) != 0)
        return false;
    for (size_t i = 0; i < size / fsp_page_size(); i++)
        if (!(resident[i] & 1))
            return false;
    return FSP_KERNEL(SYS_madvise, (long)start, (long)size, MADV_POPULATE_READ) == 0;
}

/* The mapping saves a copy, which for a long run is worth two calls. */
static enum fsp_status read_segment(const struct fsp_page_reader *reader, uint64_t place,
                                    size_t *size, const char **bytes)
{
    struct fsp_session *session = reader->context;
    *bytes = (const char *)fsp_segment_at(session, place)->memory.base + fsp_offset_at(place);
    return *size >= sizeof session->buffer && can_be_read_in_place(*bytes, *size)
               ? FSP_OK
               : fsp_session_read_segment(session, place, size, bytes);
}

/* The program may have mapped something else over a part of it. */
static bool is_mapped_whole(const struct fsp_session *session, uint32_t index)
{
    const struct fsp_description *description = &session->writer->description;
    const struct fsp_image_segment *memory = &session->segments[index].memory;
    uint64_t size = 0;
    for (const struct fsp_region_record *region = description->regions;
         region < description->regions + description->process.region_count; region++)
        if (region->file == index && region->flags & FSP_REGION_SHARED &&
            region->start - region->offset == (uintptr_t)memory->base)
            size += region->size;
    return size == memory->size;
}

static enum fsp_status read_segment_file(const struct fsp_page_reader *reader, uint64_t place,
                                         size_t *size, const char **bytes)
{
    return fsp_session_read_segment(reader->context, place, size, bytes);
}

enum fsp_status fsp_changes_of_segment(struct fsp_session *session, uint32_t index)
{
    if (index >= session->segment_count)
        return FSP_AGAIN;
    if (session->writer->description.files[index].inode != session->segments[index].inode)
        return fsp_fail(FSP_FAILED, "the program has replaced descriptor %d, which holds a segment",
                        session->segments[index].memory.fd);
    skip_to(session, fsp_file_place(index));
    return keep_up_to(session, fsp_file_place(index) + session->segments[index].memory.size,
                      is_mapped_whole(session, index) ? read_segment : read_segment_file);
}

static uint64_t place_of(const struct fsp_session *session, uintptr_t address)
{
    for (uint32_t i = 0; i < session->segment_count; i++) {
        const uintptr_t offset = address - (uintptr_t)session->segments[i].memory.base;
        if (offset < session->segments[i].memory.size)
            return fsp_file_place(i) + offset;
    }
    return address;
}

static enum fsp_status suspect_pinned(struct fsp_session *session, const struct iovec *range)
{
    const uint64_t place = place_of(session, (uintptr_t)range->iov_base);
    return fsp_ledger_suspect(&session->capture.ledger, fsp_align_down(place, FSP_IMAGE_PAGE),
                              fsp_align_up(place + range->iov_len, FSP_IMAGE_PAGE));
}

enum fsp_status fsp_changes_begin(struct fsp_session *session)
{
    session->next_place = 0;
    for (size_t i = 0; i < session->request->pinned_count; i++)
        FSP_TRY(suspect_pinned(session, &session->request->pinned[i]));
    return fsp_segments_collect(session, false);
}

void fsp_changes_end(struct fsp_session *session)
{
    skip_to(session, FSP_LAST_PLACE);
    fsp_stamps_sweep(&session->stamps, true);
}
