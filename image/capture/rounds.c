/* A page is protected before it is read, so a write that the read misses shows in the next scan.
 * The first round writes most to the disk, and later ones copy to memory, which is much faster. A
 * mapping may go at any moment, so everything is read through the kernel. */
#include "image/capture/rounds.h"

#include "base/clock.h"
#include "image/capture/segments.h"

/* A first round that has more than this to copy goes to the disk, if there will be others. */
#define LITTLE (32 * FSP_MIB)

/* The program can change only a little in a round this short. */
#define SHORT_ROUND (20 * FSP_MILLISECOND)

struct round {
    struct fsp_session *session;
    uint64_t hot_bytes;         /* passed over, because they have been written again already */
    uint64_t hot_in_huge_pages; /* of those, where one write may be all there was */
};

static enum fsp_status suspect_run(const void *context, uint64_t start, uint64_t end)
{
    const struct round *round = context;
    return fsp_ledger_suspect(&round->session->capture.ledger, start, end);
}

static enum fsp_status suspect_range(void *round, const struct fsp_page_range *range)
{
    return suspect_run(round, range->start, range->end);
}

/* A mapping that has moved is no longer registered, but some kernels leave its pages protected. */
static enum fsp_status scan_anonymous(struct round *round, uint64_t start, uint64_t end)
{
    const struct fsp_session *session = round->session;
    const int page_map = session->page_map;
    const bool protects = !session->is_busy;
    if (!session->is_tracking)
        return fsp_each_own_run(page_map, start, end, suspect_run, round);
    enum fsp_status status =
        fsp_scan(page_map, FSP_SCAN_WRITTEN, protects, start, end, suspect_range, round);
    if (status == FSP_OK && session->in_private_memory.holds)
        return FSP_OK;
    if (status == FSP_UNSUPPORTED) {
        fsp_tracker_register_listed(&session->tracker, start, end);
        status = fsp_scan(page_map, FSP_SCAN_WRITTEN, protects, start, end, suspect_range, round);
    }
    FSP_TRY(status == FSP_UNSUPPORTED ? FSP_OK : status);
    return fsp_scan(page_map, FSP_SCAN_TOUCHED, false, start, end, suspect_range, round);
}

static enum fsp_status find_changes(struct round *round)
{
    struct fsp_session *session = round->session;
    FSP_TRY(fsp_session_list_mappings(session));
    FSP_EACH_MAPPING(&session->mappings, mapping) {
        const struct fsp_region_record *region = &mapping->region;
        if (fsp_mapping_is_anonymous(mapping) && mapping->touched_bytes > 0)
            FSP_TRY(scan_anonymous(round, region->start, region->start + region->size));
    }
    fsp_mappings_find_open(&session->mappings);
    FSP_EACH_MAPPING(&session->mappings, mapping) {
        const struct fsp_region_record *region = &mapping->region;
        if (fsp_mapping_is_pristine(mapping) &&
            !fsp_stamps_renew(&session->stamps, mapping, session->page_map)) {
            fsp_ledger_doubt(&session->capture.ledger, region->start, region->start + region->size);
            FSP_TRY(fsp_mapping_each_run(mapping, suspect_run, round));
        }
    }
    fsp_stamps_sweep(&session->stamps, false);
    if (session->is_tracking && !session->is_busy)
        session->in_private_memory.holds = !fsp_pages_may_be_pinned(session->request->pins_memory);
    return fsp_segments_collect(session, !session->is_busy);
}

/* Writing such pages to the disk would be in vain. */
static bool is_hot(struct round *round, uint64_t address, size_t size)
{
    const struct fsp_session *session = round->session;
    const uint64_t start = fsp_align_down(address, fsp_page_size());
    const bool hot =
        session->is_tracking && session->capture.prefers_disk && size == sizeof session->buffer &&
        fsp_scan_count(session->page_map, FSP_SCAN_WRITTEN, start, start + size) > size / 2;
    if (!hot)
        return false;
    round->hot_bytes += size;
    round->hot_in_huge_pages +=
        fsp_scan_count(session->page_map, FSP_SCAN_WRITTEN_HUGE, start, start + size);
    return true;
}

static enum fsp_status read_unless_hot(const struct fsp_page_reader *reader, uint64_t place,
                                       size_t *size, const char **bytes)
{
    struct round *round = reader->context;
    struct fsp_session *session = round->session;
    *size = FSP_MIN(*size, sizeof session->buffer);
    if (place >> FSP_FILE_PLACE_SHIFT == 0)
        return is_hot(round, place, *size) ? FSP_OK : fsp_session_read(session, place, size, bytes);
    const uintptr_t base = (uintptr_t)fsp_segment_at(session, place)->memory.base;
    return session->request->tracks_segments && is_hot(round, base + fsp_offset_at(place), *size)
               ? FSP_OK
               : fsp_session_read_segment(session, place, size, bytes);
}

/* A file's pages are never protected, so they would all seem hot. */
static enum fsp_status read_file(const struct fsp_page_reader *reader, uint64_t place, size_t *size,
                                 const char **bytes)
{
    return fsp_session_read(reader->context, place, size, bytes);
}

/* The program may have grown since the last look, and so may an image that is kept in memory. */
static uint64_t find_staging_room(struct fsp_session *session)
{
    struct fsp_capture *capture = &session->capture;
    const uint64_t held = FSP_MAX(capture->staging_used, capture->staging_ready);
    const uint64_t spare =
        session->request->spare_memory ? session->request->spare_memory() : UINT64_MAX / 2;
    capture->staging_limit =
        session->rounds == 0 ? spare : FSP_MIN(capture->staging_limit, held + spare);
    return capture->staging_limit - FSP_MIN(capture->staging_limit, capture->staging_used);
}

static enum fsp_status copy_mapping(struct fsp_session *session,
                                    const struct fsp_listed_mapping *mapping,
                                    const struct fsp_page_reader *reader)
{
    struct fsp_page first = {NULL, mapping->region.start};
    const uint64_t end = first.place + mapping->region.size;
    if (!fsp_ledger_next_run(&session->capture.ledger, FSP_MARK_DIRTY, end, &first))
        return FSP_OK;
    if (fsp_mapping_is_anonymous(mapping))
        return fsp_capture_take_dirty(&session->capture, first.place, end, reader);
    if (!fsp_mapping_is_pristine(mapping))
        return FSP_OK;
    fsp_stamps_expose(&session->stamps, mapping, &session->tracker);
    return fsp_capture_take_dirty(&session->capture, first.place, end,
                                  &(struct fsp_page_reader){read_file, session});
}

static enum fsp_status copy_changes(struct round *round, bool is_bulk)
{
    struct fsp_session *session = round->session;
    struct fsp_capture *capture = &session->capture;
    const struct fsp_page_reader reader = {read_unless_hot, round};
    const uint64_t pending = fsp_ledger_count(&capture->ledger, FSP_MARK_DIRTY, FSP_MARK_STAGED);
    capture->prefers_disk = pending > find_staging_room(session) ||
                            (is_bulk && session->is_tracking && pending > LITTLE);
    capture->bytes_expected = capture->bytes_done + pending;
    round->hot_bytes = round->hot_in_huge_pages = 0;

    FSP_EACH_MAPPING(&session->mappings, mapping)
        FSP_TRY(copy_mapping(session, mapping, &reader));
    for (uint32_t i = 0; i < session->segment_count; i++)
        FSP_TRY(fsp_capture_take_dirty(capture, fsp_file_place(i),
                                       fsp_file_place(i) + session->segments[i].memory.size,
                                       &reader));
    capture->prefers_disk = false;
    session->is_busy |=
        round->hot_bytes > pending / 2 && round->hot_bytes > round->hot_in_huge_pages + pending / 4;
    return fsp_writer_flush(session->writer);
}

enum fsp_status fsp_rounds_copy(struct fsp_session *session, bool *wants_more)
{
    struct fsp_capture *capture = &session->capture;
    struct round round = {.session = session};
    const bool is_first = session->rounds == 0;
    const bool is_last = !session->is_tracking || session->is_busy;
    const uint64_t staged_before = capture->staging_used;
    const int64_t start = fsp_now();
    if (session->has_had_last_round)
        return FSP_OK;

    FSP_TRY(find_changes(&round));
    FSP_TRY(copy_changes(&round, is_first));
    const bool starts_afresh = fsp_chains_shed(&capture->chains, &capture->ledger, session->writer);
    if (starts_afresh)
        FSP_TRY(copy_changes(&round, true));

    const int64_t time = fsp_now() - start;
    const bool converges = is_first || starts_afresh || time < session->last_round_time / 2 ||
                           session->splits.count > session->splits_before_round;
    session->splits_before_round = session->splits.count;
    *wants_more = !is_last && (round.hot_bytes > 0 || (time > SHORT_ROUND && converges));
    session->last_round_time = time;
    session->has_had_last_round = is_last;
    session->rounds++;
    find_staging_room(session);

    /* The freeze is likely to need as many new slots as this round did. */
    if (!*wants_more && !is_first)
        fsp_capture_make_ready(capture,
                               is_last ? round.hot_bytes : capture->staging_used - staged_before);
    return FSP_OK;
}
