/* A view is a shared mapping of a segment. The kernel forgets that a page was written through one
 * when it unmaps the page. That leaves an empty entry, which counts as written; but a huge page
 * leaves no trace. So the calls that can unmap one are watched, and if the kernel has split or
 * reclaimed any page by itself, everything is compared. */
#include "image/capture/segments.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/os/io.h"
#include "image/tracking/board.h"
#include "image/tracking/watches.h"

/* Beyond this, finding the holes in a range costs less than reading them. */
#define LONG_RANGE (32 * FSP_MIB)

struct scanner {
    struct fsp_session *session;
    bool is_for_own;
    bool protects;
    bool doubts;         /* that the kernel knows of every write */
    uint64_t splittable; /* bytes of huge pages */
    bool is_all_dirty[FSP_MOST_SEGMENTS];

    /* The view that is being scanned. */
    uint32_t segment;
    uint64_t origin; /* where offset 0 would be */
    uint64_t last_page;
    struct fsp_board board;
};

bool fsp_segments_offer_tracking(struct fsp_session *session)
{
    bool can = session->can_track_segments;
    for (size_t i = 0; can && i < session->segment_count; i++)
        can = fsp_board_create(session->segments[i].memory.fd, session->segments[i].memory.size);
    return can;
}

/* A page that has become a hole was known, and any other that matters holds data. */
static enum fsp_status suspect_data(struct fsp_session *session, uint32_t segment, uint64_t start,
                                    uint64_t end)
{
    struct fsp_ledger *ledger = &session->capture.ledger;
    const int fd = session->segments[segment].memory.fd;
    const uint64_t base = fsp_file_place(segment);
    fsp_ledger_doubt(ledger, base + start, base + end);
    while (start < end) {
        const off_t data = lseek(fd, (off_t)start, SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            break;
        const off_t hole = data < 0 ? -1 : lseek(fd, data, SEEK_HOLE);
        if (hole < 0)
            return fsp_fail(FSP_FAILED, "cannot read descriptor %d: %m", fd);
        start = (uint64_t)hole;
        FSP_TRY(fsp_ledger_suspect(ledger, base + (uint64_t)data, base + FSP_MIN(start, end)));
    }
    return FSP_OK;
}

static enum fsp_status mark(const void *context, uint64_t start, uint64_t end)
{
    struct scanner *scanner = (struct scanner *)(uintptr_t)context;
    struct fsp_session *session = scanner->session;
    const uint64_t size = session->segments[scanner->segment].memory.size;
    const uint64_t base = fsp_file_place(scanner->segment);
    end = FSP_MIN(end, size);
    if (start >= end)
        return FSP_OK;
    if (!scanner->is_for_own) {
        if (!scanner->board.mapping)
            FSP_TRY(fsp_board_open_beside(&scanner->board, scanner->last_page,
                                          scanner->last_page - scanner->origin, size));
        fsp_board_mark(&scanner->board, start, end);
    } else if (end - start == size) {
        scanner->is_all_dirty[scanner->segment] = true;
    } else if (!scanner->is_all_dirty[scanner->segment]) {
        return end - start > LONG_RANGE
                   ? suspect_data(session, scanner->segment, start, end)
                   : fsp_ledger_suspect(&session->capture.ledger, base + start, base + end);
    }
    return FSP_OK;
}

static enum fsp_status mark_written(void *context, const struct fsp_page_range *range)
{
    const struct scanner *scanner = context;
    return mark(scanner, range->start - scanner->origin, range->end - scanner->origin);
}

static enum fsp_status split(void *context, const struct fsp_page_range *range)
{
    struct scanner *scanner = context;
    struct fsp_session *session = scanner->session;
    if (range->end - range->start > scanner->splittable)
        return FSP_OK;
    scanner->splittable -= range->end - range->start;
    fsp_splits_add(&session->splits, &session->tracker, range->start, range->end);
    return mark_written(scanner, range);
}

static enum fsp_status scan_pages(struct scanner *scanner, uint64_t start, uint64_t end)
{
    const struct fsp_session *session = scanner->session;
    if (scanner->splittable > 0)
        FSP_TRY(
            fsp_scan(session->page_map, FSP_SCAN_WRITTEN_HUGE, false, start, end, split, scanner));
    return fsp_scan(session->page_map,
                    session->tracker.scans_holes ? FSP_SCAN_WRITTEN_OR_MIGRATING
                                                 : FSP_SCAN_WRITTEN_OR_UNMAPPED,
                    scanner->protects, start, end, mark_written, scanner);
}

/* Whatever parted a mapping in two has unmapped the huge page at that place. */
static enum fsp_status mark_border(struct scanner *scanner, uint64_t offset)
{
    const uint64_t span = fsp_page_size() * (fsp_page_size() / sizeof(uint64_t));
    const uint64_t size = scanner->session->segments[scanner->segment].memory.size;
    return offset < size ? mark(scanner, fsp_align_down(offset, span), fsp_align_up(offset, span))
                         : FSP_OK;
}

static enum fsp_status scan_view(struct scanner *scanner, const struct fsp_listed_mapping *view)
{
    const uint64_t size = scanner->session->segments[scanner->segment].memory.size;
    const uint64_t start = view->region.start;
    const uint64_t end = start + FSP_MIN(view->region.size, size - view->region.offset);
    scanner->origin = start - view->region.offset;
    scanner->last_page = end - fsp_page_size();

    uint64_t changed_start, changed_end;
    fsp_watches_take(scanner->origin, size, view->inode, &changed_start, &changed_end);
    enum fsp_status status = scan_pages(scanner, start, end);
    const bool is_new = status == FSP_UNSUPPORTED;
    if (is_new) {
        fsp_tracker_register(&scanner->session->tracker, start, end);
        status = scan_pages(scanner, start, end);
    }
    FSP_TRY(status == FSP_UNSUPPORTED ? FSP_OK : status);
    if (is_new || scanner->doubts)
        return mark(scanner, 0, size);
    FSP_TRY(mark(scanner, changed_start, changed_end));
    FSP_TRY(mark_border(scanner, start - scanner->origin));
    return mark_border(scanner, end - scanner->origin);
}

static enum fsp_status scan_if_view(void *context, char *line)
{
    struct scanner *scanner = context;
    const struct fsp_session *session = scanner->session;
    if (!strstr(line, "/memfd:"))
        return FSP_OK;
    const struct fsp_listed_mapping view = fsp_mapping_parse(line);
    for (uint32_t i = 0; i < session->segment_count; i++) {
        const struct fsp_own_segment *segment = &session->segments[i];
        if (!(view.region.flags & FSP_REGION_SHARED) || strcmp(view.name, segment->name) != 0 ||
            (view.inode == segment->inode) != scanner->is_for_own ||
            view.region.offset >= segment->memory.size)
            continue;
        scanner->segment = i;
        const enum fsp_status status = scan_view(scanner, &view);
        fsp_board_close(&scanner->board);
        return status;
    }
    return FSP_OK;
}

/* A number that changes whenever the kernel may have unmapped a page and left no trace. */
static uint64_t count_unmappings(struct fsp_session *session)
{
    static const char *const events[] = {"pgscan_anon ", "pswpout ", "zswpout ", "thp_split_page ",
                                         "thp_split_page_failed "};
    const char *counts = session->buffer;
    fsp_read_text(session->buffer, sizeof session->buffer, "/proc/vmstat");
    if (!counts[0])
        return (uint64_t)fsp_now();
    if (!session->tracker.scans_holes && fsp_number_field(counts, "thp_file_mapped ", 10) == 0)
        return 0;
    uint64_t sum =
        session->tracker.scans_holes ? fsp_number_field(counts, "thp_collapse_alloc ", 10) : 0;
    for (size_t i = 0; i < FSP_COUNT_OF(events); i++)
        sum += fsp_number_field(counts, events[i], 10);
    return sum;
}

/* The first round finds what was written before the checkpoint, which may well be at rest now.
 * Small pages need page tables, which may take a quarter of the spare memory. */
static uint64_t count_splittable(const struct scanner *scanner)
{
    const struct fsp_session *session = scanner->session;
    uint64_t (*spare_memory)(void) = session->request->spare_memory;
    if (!scanner->protects || session->rounds == 0)
        return 0;
    return spare_memory ? spare_memory() / 4 / sizeof(uint64_t) * fsp_page_size() : UINT64_MAX;
}

/* The events are counted after the scan, so that none slips in between. */
static enum fsp_status scan_views(struct scanner *scanner, struct fsp_trust *trust)
{
    scanner->doubts = !trust->holds;
    scanner->splittable = count_splittable(scanner);
    FSP_TRY(fsp_each_line(FSP_PROC "maps", scan_if_view, scanner));
    const uint64_t unmappings = count_unmappings(scanner->session);
    if (!scanner->doubts && unmappings != trust->unmappings) {
        scanner->doubts = true;
        FSP_TRY(fsp_each_line(FSP_PROC "maps", scan_if_view, scanner));
    }
    trust->unmappings = unmappings;
    if (scanner->protects)
        trust->holds = !fsp_pages_may_be_pinned(scanner->session->request->pins_memory);
    return FSP_OK;
}

enum fsp_status fsp_segments_report(struct fsp_session *session, bool protects)
{
    struct scanner scanner = {.session = session, .protects = protects};
    const enum fsp_status status = scan_views(&scanner, &session->in_other_segments);
    session->cannot_report |= status != FSP_OK;
    return status;
}

static enum fsp_status harvest(struct scanner *scanner)
{
    const struct fsp_image_segment *memory = &scanner->session->segments[scanner->segment].memory;
    FSP_TRY(fsp_board_open(&scanner->board, memory->fd, memory->size));
    const enum fsp_status status = fsp_board_harvest(&scanner->board, mark, scanner);
    fsp_board_close(&scanner->board);
    return status;
}

enum fsp_status fsp_segments_collect(struct fsp_session *session, bool protects)
{
    const bool tracks = session->request->tracks_segments;
    struct scanner scanner = {.session = session, .is_for_own = true, .protects = protects};
    if (tracks)
        FSP_TRY(scan_views(&scanner, &session->in_own_segments));
    else
        session->in_own_segments.holds = session->in_other_segments.holds = false;
    for (uint32_t i = 0; i < session->segment_count; i++) {
        scanner.segment = i;
        if (tracks)
            FSP_TRY(harvest(&scanner));
        if (!tracks || scanner.doubts || scanner.is_all_dirty[i])
            FSP_TRY(suspect_data(session, i, 0, session->segments[i].memory.size));
    }
    return FSP_OK;
}
