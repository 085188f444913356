/* Decides how much an image may rely on: the ledger if memory allows, and tracking if the kernel
 * does. Whatever is in doubt is read again. */
#include "image/capture/session.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/os/io.h"

/* From here on, reading smaps takes milliseconds. */
#define LARGE_PROCESS (128 * FSP_MIB)

enum fsp_status fsp_session_enter(struct fsp_session *session)
{
    if ((session->page_map = fsp_page_map_open()) < 0)
        return fsp_fail(FSP_FAILED, "cannot open " FSP_PROC "pagemap: %m");
    if ((session->memory = open(FSP_PROC "mem", O_RDONLY | O_CLOEXEC)) >= 0)
        return FSP_OK;
    fsp_fail(FSP_FAILED, "cannot open " FSP_PROC "mem: %m");
    close(session->page_map);
    return FSP_FAILED;
}

void fsp_session_leave(struct fsp_session *session)
{
    close(session->memory);
    close(session->page_map);
}

enum fsp_status fsp_session_list_mappings(struct fsp_session *session)
{
    return session->is_large && session->tracker.is_open && session->rounds > 0
               ? fsp_mappings_update(&session->mappings, session->page_map)
               : fsp_mappings_read(&session->mappings);
}

enum fsp_status fsp_session_read(struct fsp_session *session, uint64_t address, size_t *size,
                                 const char **bytes)
{
    const size_t got = fsp_read_at(session->memory, session->buffer,
                                   FSP_MIN(*size, sizeof session->buffer), address);
    if (got == 0 && errno != EIO)
        return fsp_fail(FSP_FAILED, "cannot read the memory at %#lx: %m", address);
    *size = got ?: FSP_IMAGE_PAGE;
    *bytes = got ? session->buffer : NULL;
    return FSP_OK;
}

enum fsp_status fsp_session_read_segment(struct fsp_session *session, uint64_t place, size_t *size,
                                         const char **bytes)
{
    const int fd = fsp_segment_at(session, place)->memory.fd;
    *size = FSP_MIN(*size, sizeof session->buffer);
    *bytes = session->buffer;
    return fsp_read_at(fd, session->buffer, *size, fsp_offset_at(place)) == *size
               ? FSP_OK
               : fsp_fail(FSP_FAILED, "cannot read descriptor %d: %m", fd);
}

static void distrust(struct fsp_session *session)
{
    session->in_private_memory.holds = false;
    session->in_own_segments.holds = false;
    session->in_other_segments.holds = false;
    session->stamps.count = 0;
}

/* Returns the bytes that they hold. One whose descriptor has become something else is an ordinary
 * file, and so are those after it. */
static uint64_t find_segments(struct fsp_session *session)
{
    const struct fsp_image_request *request = session->request;
    uint64_t bytes = 0;
    size_t count = 0;
    session->can_track_segments = true;
    for (size_t i = 0; i < request->segment_count && session->can_track_segments; i++) {
        struct fsp_own_segment segment = {.memory = request->segments[i]};
        struct stat status;
        if (segment.memory.fd < 0)
            continue;
        session->can_track_segments = count < FSP_MOST_SEGMENTS &&
                                      fstat(segment.memory.fd, &status) == 0 &&
                                      readlink(fsp_descriptor_link(segment.memory.fd).path,
                                               segment.name, sizeof segment.name - 1) > 0 &&
                                      fsp_starts_with(segment.name, "/memfd:") &&
                                      (uint64_t)status.st_size >= segment.memory.size;
        if (!session->can_track_segments)
            break;
        segment.inode = status.st_ino;
        session->in_own_segments.holds &= segment.inode == session->segments[count].inode;
        session->segments[count++] = segment;
        bytes += (uint64_t)status.st_blocks * 512;
    }
    session->segment_count = count;
    return bytes;
}

static uint64_t private_bytes(void)
{
    char status[FSP_STATUS_SIZE];
    fsp_read_text(status, sizeof status, FSP_PROC "status");
    return (fsp_number_field(status, "RssAnon:", 10) + fsp_number_field(status, "RssFile:", 10) +
            fsp_number_field(status, "VmSwap:", 10)) *
           FSP_KIB;
}

static bool choose_key(struct fsp_digest_key *key)
{
    for (size_t done = 0; done < sizeof *key;) {
        const ssize_t got = getrandom((char *)key + done, sizeof *key - done, GRND_NONBLOCK);
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

static bool keep_ledger(struct fsp_session *session, uint64_t bytes)
{
    struct fsp_capture *capture = &session->capture;
    uint64_t (*spare_memory)(void) = session->request->spare_memory;
    fsp_ledger_recall(&capture->ledger);
    const bool has_room =
        !session->ledger_has_failed &&
        (!spare_memory || fsp_ledger_growth(&capture->ledger, bytes) <= spare_memory());
    if (!has_room)
        fsp_ledger_clear(&capture->ledger);
    if (capture->ledger.leaf_count > 0)
        return true;
    distrust(session);
    capture->chains.has_kept = capture->chains.is_unproven = false;
    return has_room && choose_key(&capture->key);
}

enum fsp_status fsp_session_begin(struct fsp_session *session,
                                  const struct fsp_image_request *request,
                                  struct fsp_writer *writer)
{
    session->request = request;
    session->writer = writer;
    session->rounds = 0;
    session->splits_before_round = 0;
    fsp_splits_use(&session->tracker);
    session->is_frozen = false;
    session->is_busy = session->has_had_last_round = false;
    session->common_bytes = 0;
    session->capture.progress = request->progress;
    session->capture.bytes_done = session->capture.bytes_expected = 0;
    FSP_TRY(fsp_session_enter(session));

    const uint64_t bytes = find_segments(session) + private_bytes();
    session->is_large = bytes >= LARGE_PROCESS;
    session->has_ledger = keep_ledger(session, bytes);
    session->ledger_has_failed = false;
    session->is_tracking = session->has_ledger && !fsp_pages_may_be_pinned(request->pins_memory) &&
                           fsp_tracker_open(&session->tracker, session->page_map);
    if (!session->is_tracking)
        session->in_private_memory.holds = false;
    session->can_track_segments &= session->is_tracking && !session->cannot_report;
    if (session->has_ledger)
        fsp_capture_begin(&session->capture, request, writer);
    fsp_session_leave(session);
    return FSP_OK;
}

/* After a failure, some process may have learnt of writes and told nobody. */
uint64_t fsp_session_end(struct fsp_session *session, bool is_kept)
{
    fsp_splits_join(&session->splits, &session->tracker);
    if (!is_kept)
        distrust(session);
    if (!session->has_ledger)
        return session->writer->size;
    const uint64_t full_bytes = fsp_capture_end(&session->capture, is_kept);
    session->ledger_has_failed = session->capture.ledger.has_failed;
    fsp_ledger_lend(&session->capture.ledger);
    return full_bytes;
}
