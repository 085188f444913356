/* The steps of a save, and where a restarted process comes back to life. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "base/os/allocation.h"
#include "image/capture/common.h"
#include "image/capture/rounds.h"
#include "image/capture/segments.h"
#include "image/files/files.h"
#include "image/files/inherited.h"
#include "image/files/locks.h"
#include "image/files/outputs.h"
#include "image/files/rollback.h"
#include "image/files/unlinked.h"
#include "image/linking/interpose.h"
#include "image/objects/objects.h"
#include "image/process/clocks.h"
#include "image/process/process.h"
#include "image/process/signals.h"
#include "image/process/usage.h"
#include "image/save/audit.h"
#include "image/save/contents.h"
#include "image/save/leftovers.h"
#include "image/save/notes.h"
#include "image/save/regions.h"
#include "image/save/save.h"
#include "image/threads/threads.h"
#include "image/tracking/cuts.h"
#include "image/tracking/watches.h"

/* Present if the program or the library was built with that sanitizer. */
extern void __asan_init(void) __attribute__((weak));
extern void __tsan_init(void) __attribute__((weak));
extern void __msan_init(void) __attribute__((weak));

/* A restart has neither. The session lasts from the first image on, and the writer for one. */
static struct fsp_session *session;
static struct fsp_writer *writer;

static bool is_captured;
static struct fsp_image_cost cost;
static const struct fsp_handover *volatile handover; /* from a restart to the thaw */

/* These keep terabytes of shadow memory, or run the program on a simulated processor. */
static const char *checker_in_use(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    if (__asan_init)
        return "AddressSanitizer";
    if (__tsan_init)
        return "ThreadSanitizer";
    if (__msan_init)
        return "MemorySanitizer";
    return preloaded && strstr(preloaded, "vgpreload_core") ? "Valgrind" : NULL;
}

enum fsp_status fsp_image_probe(void)
{
    int signal;
    FSP_TRY(fsp_stop_signal(&signal));
    if (checker_in_use())
        return fsp_fail(FSP_UNSUPPORTED, "cannot save a process that runs under %s",
                        checker_in_use());
    FSP_TRY(fsp_wrappers_interpose());
    fsp_watch_allocation();
    return fsp_process_probe();
}

static void release_writer(void)
{
    cost.write_error = writer->error;
    fsp_area_release(FSP_AREA_WRITER);
    writer = NULL;
}

enum fsp_status fsp_image_prepare(const struct fsp_image_request *request)
{
    is_captured = false;
    cost = (struct fsp_image_cost){0};
    FSP_TRY(fsp_image_probe());
    fsp_cuts_expect();
    if (!(session = fsp_area_reserve(FSP_AREA_SESSION, sizeof *session)) ||
        !(writer = fsp_area_reserve(FSP_AREA_WRITER, sizeof *writer)))
        return FSP_FAILED;
    if (fsp_writer_create(writer, request->path, request) == FSP_OK) {
        if (fsp_session_begin(session, request, writer) == FSP_OK)
            return FSP_OK;
        fsp_writer_close(writer, false);
    }
    release_writer();
    return FSP_FAILED;
}

bool fsp_save_owns_descriptor(int fd)
{
    return (writer && fd == writer->fd) || (session && fsp_tracker_owns(&session->tracker, fd));
}

bool fsp_image_can_track(void)
{
    return fsp_segments_offer_tracking(session);
}

void fsp_image_doubt_memory(void)
{
    session->in_private_memory.holds = session->in_own_segments.holds = false;
}

void fsp_image_doubt_stores(void)
{
    session->in_other_segments.holds = false;
}

static enum fsp_status leave_with(enum fsp_status status)
{
    fsp_session_leave(session);
    return status;
}

enum fsp_status fsp_image_write_common(void)
{
    if (!session->has_ledger)
        return FSP_OK;
    return fsp_session_enter(session) ?: leave_with(fsp_common_write(session));
}

enum fsp_status fsp_image_adopt_common(void)
{
    if (!session->has_ledger)
        return FSP_OK;
    return fsp_session_enter(session) ?: leave_with(fsp_common_adopt(session));
}

enum fsp_status fsp_image_report_stores(void)
{
    const bool protects = !session->is_frozen && !session->is_busy;
    if (!session->request->tracks_segments)
        return FSP_OK;
    return fsp_session_enter(session) ?: leave_with(fsp_segments_report(session, protects));
}

enum fsp_status fsp_image_copy_ahead(bool *wants_more)
{
    *wants_more = false;
    if (!session->has_ledger)
        return FSP_OK;
    return fsp_session_enter(session) ?: leave_with(fsp_rounds_copy(session, wants_more));
}

enum fsp_status fsp_image_freeze(void)
{
    session->is_frozen = true;
    return fsp_threads_freeze();
}

static _Noreturn void enter(const struct fsp_handover *given)
{
    handover = given;
    fsp_threads_recreate();
}

static FSP_NOINLINE enum fsp_status describe(struct fsp_thread *self)
{
    const struct fsp_image_request *request = session->request;
    struct fsp_description *description = &writer->description;
    description->process.tag = request->tag;
    description->process.entry = (uintptr_t)enter;
    description->process.thread_pointer = fsp_thread_pointer();
    FSP_TRY(fsp_threads_note(self, &description->process.threads));
    FSP_TRY(fsp_signals_note(fsp_threads_note_signals));
    FSP_TRY(fsp_process_note(description));
    FSP_TRY(fsp_files_describe(description, request, fsp_save_owns_descriptor));
    FSP_TRY(fsp_timerfd_settle_notes());
    FSP_TRY(fsp_notes_pin());
    FSP_TRY(fsp_session_enter(session) ?: leave_with(fsp_session_list_mappings(session)));
    FSP_TRY(fsp_regions_describe(description, request, &session->mappings));
    fsp_leftovers_note(&session->mappings);
    FSP_TRY(fsp_unlinked_note_uses(description));
    fsp_outputs_describe(description, request);
    fsp_usage_note();
    fsp_clocks_note();
    return FSP_OK;
}

static enum fsp_status write_directly(struct fsp_session *unused, uint64_t place, const char *bytes,
                                      size_t size)
{
    (void)unused;
    fsp_capture_advance(&session->capture, size);
    return fsp_writer_store_run(writer, place, bytes, size);
}

static enum fsp_status read_memory(void)
{
    struct fsp_capture *capture = &session->capture;
    if (session->rounds == 0)
        capture->bytes_expected = writer->description.expected_bytes;
    if (!session->has_ledger)
        return fsp_contents_read_all(session, write_directly);
    FSP_TRY(session->request->is_audited ? fsp_audit_read(session) : FSP_OK);
    FSP_TRY(fsp_contents_capture(session));

    /* Without rounds, the program has been waiting for the disk anyway. */
    if (session->rounds == 0) {
        FSP_TRY(fsp_writer_flush(writer));
        if (fsp_chains_shed(&capture->chains, &capture->ledger, writer))
            FSP_TRY(fsp_contents_capture(session));
    }
    return session->request->is_audited ? fsp_audit_read(session) : FSP_OK;
}

static FSP_NOINLINE enum fsp_status capture_process(struct fsp_image_outcome *outcome)
{
    FSP_TRY(fsp_session_enter(session) ?: leave_with(read_memory()));
    is_captured = true;
    *outcome = (struct fsp_image_outcome){0};
    return FSP_OK;
}

static FSP_NOINLINE enum fsp_status come_back(struct fsp_image_outcome *outcome)
{
    session = NULL;
    writer = NULL;
    fsp_areas_forget();
    fsp_watches_forget();
    if (fsp_threads_await_recreated())
        munmap(handover->scaffold, handover->scaffold_size);
    fsp_clocks_restore(handover->vdso);
    fsp_leftovers_unmap(handover);
    fsp_usage_restore();
    fsp_inherited_renew();
    if (fsp_process_restore() != FSP_OK || fsp_signals_restore(fsp_threads_new_id) != FSP_OK ||
        fsp_objects_restore() != FSP_OK || fsp_threads_resend_signals() != FSP_OK) {
        fsp_log("cannot restart: %s", fsp_reason());
        _exit(FSP_IMAGE_EXIT_REFUSED);
    }
    *outcome = (struct fsp_image_outcome){.restarted = true, .environment = handover->environment};
    return FSP_OK;
}

/* The image holds this frame as it is when the stack is copied, so it must not change after the
 * registers are saved. */
enum fsp_status fsp_image_save(struct fsp_image_outcome *outcome)
{
    struct fsp_thread self;
    FSP_TRY(describe(&self));
    return fsp_registers_save(&self.registers) ? come_back(outcome) : capture_process(outcome);
}

enum fsp_status fsp_image_roll_back_files(const char *folder)
{
    for (uint64_t i = 0; handover && i < handover->rollback_count; i++)
        FSP_TRY(fsp_roll_back_file(&handover->rollbacks[i], folder));
    return FSP_OK;
}

void fsp_image_retake_locks(void)
{
    if (handover)
        fsp_locks_retake();
}

void fsp_image_thaw(void)
{
    if (handover) {
        for (uint64_t i = 0; i < handover->rollback_count; i++)
            if (handover->rollbacks[i].contents)
                munmap(handover->rollbacks[i].contents, handover->rollbacks[i].size);
        handover = NULL;
    }
    fsp_notes_discard();
    fsp_threads_thaw();
}

static enum fsp_status complete(void)
{
    if (!session->has_ledger)
        return fsp_writer_complete(writer);
    FSP_TRY(fsp_capture_complete(&session->capture));
    FSP_TRY(fsp_writer_complete(writer));
    return session->request->is_audited ? fsp_audit_compare(session) : FSP_OK;
}

enum fsp_status fsp_image_finish(bool keep)
{
    if (!writer)
        return FSP_OK;
    keep &= is_captured;
    enum fsp_status status = keep ? complete() : FSP_OK;
    const enum fsp_status closed = fsp_writer_close(writer, keep && status == FSP_OK);
    status = status == FSP_OK ? closed : status;
    cost.written_bytes = writer->size + session->common_bytes;
    cost.full_bytes = fsp_session_end(session, keep && status == FSP_OK);
    fsp_audit_discard();
    release_writer();
    return status;
}

struct fsp_image_cost fsp_image_cost(void)
{
    return cost;
}
