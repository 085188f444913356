/* The steps of a checkpoint, in the one order that is safe:
 *
 *   1. While all runs: make room, agree that every rank is ready, and copy most of the memory.
 *   2. Drain the conduits, with the threads still running, since one may hold malloc's lock.
 *   3. Freeze, copy the rest, thaw. Ranks may share memory and files, so they do each step
 * together. The checkpoint is of this instant, and the undo log's next epoch begins here.
 *   4. While the program runs on, write the images out, make them durable and commit.
 *
 * With local storage, a second copy is made before the commit, and old checkpoints stay until the
 * new one has been drained. A job that is to stop commits before it thaws, so that it does nothing
 * twice. */
#include "runtime/checkpoint/take.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "am/huge_pages.h"
#include "am/open.h"
#include "am/placement.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/os/io.h"
#include "runtime/bootstrap/bootstrap.h"
#include "runtime/bootstrap/mpi.h"
#include "runtime/checkpoint/commit.h"
#include "runtime/checkpoint/copy_ahead.h"
#include "runtime/checkpoint/culprit.h"
#include "runtime/checkpoint/footprint.h"
#include "runtime/checkpoint/local/depot.h"
#include "runtime/checkpoint/precheck.h"
#include "runtime/checkpoint/recording.h"
#include "runtime/checkpoint/restart/peer_mappings.h"
#include "runtime/checkpoint/restart/rejoin.h"
#include "runtime/checkpoint/room.h"
#include "runtime/checkpoint/setup.h"
#include "runtime/checkpoint/streams/input.h"
#include "runtime/checkpoint/streams/unsent.h"
#include "runtime/control/abort.h"
#include "runtime/control/coordinator.h"
#include "runtime/memory/sharing.h"
#include "runtime/opening.h"
#include "runtime/own_descriptors.h"
#include "runtime/state.h"
#include "undo/epochs.h"
#include "undo/record.h"

/* For the tests: compares each image with the memory of the frozen rank. */
#define AUDIT_VARIABLE "FSP_AUDIT_CHECKPOINTS"

/* What a rank that has prepared its image adds to the vote. */
#define CANNOT_TRACK UINT64_C(1)
#define CLOSES_CONDUITS (UINT64_C(1) << 21)
#define IS_OBSTRUCTED (UINT64_C(1) << 42)

/* What a rank adds to the vote on a failure that another attempt may get round. */
#define FOLDER_IS_FULL UINT64_C(1)
#define DEPOT_HAS_FAILED (UINT64_C(1) << 32)

static uint32_t last_opening; /* of the conduits, at the last checkpoint */
static bool was_refused;      /* the last checkpoint met something that cannot be saved */

struct attempt {
    struct fsp_store *store;
    bool stops;
    bool keeps_conduits;
    uint64_t trouble;
    uint64_t sequence;
    uint64_t epoch;
    struct fsp_vote vote; /* the latest */
    int64_t paused_at;
    int64_t standstill;
    struct fsp_commit commit;

    struct fsp_path image;
    struct fsp_path previous;
    struct fsp_path common;
    struct fsp_image_segment segments[FSP_SEGMENT_COUNT];
    struct fsp_image_range *peer_mappings;
    struct fsp_own_descriptors omitted;
    struct fsp_image_request request;
    struct fsp_image_outcome outcome;
};

static bool agree(struct attempt *attempt, fsp_agreement *by, enum fsp_status status,
                  uint64_t amount)
{
    attempt->vote = fsp_vote_of(status, amount);
    by(&attempt->vote);
    return attempt->vote.status == FSP_OK;
}

static void blame_folder(struct attempt *attempt, int error)
{
    if (fsp_is_disk_full(error))
        attempt->trouble = FOLDER_IS_FULL;
}

static enum fsp_status make_directory(struct attempt *attempt, uint64_t *sequence)
{
    const struct fsp_store *store = attempt->store;
    FSP_TRY(fsp_store_check(store));
    const enum fsp_status status = fsp_folder_begin(store->folder.text, store->latest, sequence);
    blame_folder(attempt, status == FSP_OK ? 0 : errno);
    return status;
}

static enum fsp_status choose_paths(struct attempt *attempt)
{
    const char *depot = fsp_depot_path();
    const char *home = depot ?: attempt->store->folder.text;
    const enum fsp_stage stage = depot ? FSP_COMMITTED : FSP_PARTIAL;
    attempt->image = fsp_folder_image(home, attempt->sequence, stage, fsp_rank);
    attempt->previous = fsp_folder_image(home, attempt->store->latest, FSP_COMMITTED, fsp_rank);
    attempt->common = fsp_folder_common(home, attempt->sequence, stage);
    if (!depot || fsp_depot_begin(attempt->sequence, &attempt->common) == FSP_OK)
        return FSP_OK;
    attempt->trouble = DEPOT_HAS_FAILED;
    return FSP_FAILED;
}

static enum fsp_status prepare_image(struct attempt *attempt, struct fsp_image_progress progress)
{
    const struct fsp_store *store = attempt->store;
    FSP_TRY(choose_paths(attempt));
    for (size_t id = 0; id < FSP_SEGMENT_COUNT; id++) {
        const struct fsp_segment *segment = &fsp_segments[id];
        attempt->segments[id] =
            (struct fsp_image_segment){segment->base, segment->size, segment->fd};
    }
    attempt->omitted = fsp_own_descriptors();
    const bool incremental = store->latest && fsp_settings.checkpoint_incremental;
    attempt->request = (struct fsp_image_request){
        .path = attempt->image.text,
        .previous = incremental ? attempt->previous.text : NULL,
        .is_independent = fsp_settings.checkpoint_keep > 1,
        .common = attempt->common.text,
        /* The hosts' copies are never trimmed, and so are written with less waste. */
        .room = fsp_depot_path() ? (struct fsp_image_room){.bytes = UINT64_MAX}
                                 : fsp_room_find(attempt->store),
        .spare_memory = fsp_checkpoint_spare_memory,
        .pins_memory = fsp_memory_is_pinned(),
        .is_audited =
            !attempt->stops && fsp_environment_get(fsp_store_environment(store), AUDIT_VARIABLE),
        .compress = fsp_settings.checkpoint_compress,
        .tag = fsp_manifest_tag(store->job, attempt->sequence, fsp_rank),
        .segments = attempt->segments,
        .segment_count = FSP_COUNT_OF(attempt->segments),
        .omitted_descriptors = attempt->omitted.numbers,
        .omitted_count = FSP_COUNT_OF(attempt->omitted.numbers),
        .is_disposable_descriptor = fsp_is_conduits_descriptor,
        .is_disposable_mapping = fsp_is_conduits_mapping,
        .is_unchecked = fsp_undo_is_excluded,
        .find_other_name = fsp_undo_find_other_name,
        .progress = progress,
    };
    return fsp_image_prepare(&attempt->request);
}

/* The libraries of an adapter, and of Xen, let go of more when closed than when abandoned. */
static uint64_t describe_readiness(const struct attempt *attempt)
{
    const bool closes = attempt->stops && (fsp_memory_is_pinned() || fsp_transport_is_open("xen"));
    return (fsp_image_can_track() ? 0 : CANNOT_TRACK) + (closes ? CLOSES_CONDUITS : 0) +
           (was_refused && fsp_precheck_finds_obstacle() ? IS_OBSTRUCTED : 0);
}

/* Copying ahead would only delay a stop, and be wasted on a checkpoint that is likely to fail. */
static bool work_ahead(struct attempt *attempt, uint64_t readiness)
{
    attempt->keeps_conduits = readiness % IS_OBSTRUCTED < CLOSES_CONDUITS;

    /* When a conduit unmaps a peer, the kernel forgets what was written there. */
    attempt->request.tracks_segments = readiness % IS_OBSTRUCTED == 0;
    if (last_opening != fsp_job_openings)
        fsp_image_doubt_memory();
    last_opening = fsp_job_openings;

    if (readiness >= IS_OBSTRUCTED)
        return true;
    if (fsp_size > 1)
        attempt->vote = fsp_checkpoint_share_code();
    if (attempt->vote.status == FSP_OK && !attempt->stops)
        attempt->vote = fsp_checkpoint_copy_ahead();
    return attempt->vote.status == FSP_OK;
}

static enum fsp_status finish_image(struct attempt *attempt, bool keep)
{
    const enum fsp_status status = fsp_image_finish(keep);
    if (!fsp_depot_path())
        blame_folder(attempt, fsp_image_cost().write_error);
    else if (fsp_image_cost().write_error)
        attempt->trouble = DEPOT_HAS_FAILED;
    return status;
}

static bool get_ready(struct attempt *attempt, struct fsp_image_progress progress)
{
    uint64_t sequence = 0;
    if (!attempt->stops)
        fsp_huge_pages_catch_up();
    fsp_huge_pages_defer(true);
    fsp_depot_prepare(attempt->store);
    attempt->commit = fsp_commit_begin(attempt->store, attempt->stops);
    enum fsp_status status = fsp_mpi_check_checkpoint();
    if (status == FSP_OK && fsp_rank == 0)
        status = make_directory(attempt, &sequence);
    if (!agree(attempt, fsp_coordinator_agree, status, sequence))
        return false;
    attempt->sequence = attempt->commit.sequence = attempt->vote.sum;

    attempt->vote = fsp_recording_open_epoch(attempt->store, fsp_coordinator_agree);
    if (attempt->vote.status != FSP_OK) {
        attempt->trouble = attempt->vote.status == FSP_AGAIN ? FOLDER_IS_FULL : 0;
        return false;
    }
    attempt->epoch = attempt->commit.epoch = attempt->vote.sum;

    status = prepare_image(attempt, progress);
    if (agree(attempt, fsp_coordinator_agree, status,
              status == FSP_OK ? describe_readiness(attempt) : 0) &&
        work_ahead(attempt, attempt->vote.sum))
        return true;
    finish_image(attempt, false);
    return false;
}

static void pause_job(struct attempt *attempt)
{
    /* See fsp_sharing_promise. Settling needs the peers' conduits, so none may rest before. */
    agree(attempt, fsp_coordinator_agree, FSP_OK, fsp_sharing_hold());
    if (attempt->vote.sum > 0) {
        fsp_sharing_settle();
        agree(attempt, fsp_coordinator_agree, FSP_OK, 0);
    }
    attempt->paused_at = fsp_now();
    (attempt->keeps_conduits ? fsp_am_pause : fsp_am_close)();
    attempt->peer_mappings = fsp_peer_mappings_list(&attempt->request.reservation_count);
    attempt->request.reservations = attempt->peer_mappings;
    attempt->request.pinned = fsp_pinned_ranges(&attempt->request.pinned_count);
    fsp_footprint_note_devices();
}

/* A program that starts one command after another comes to rest at its next communication. */
static void await_children(int64_t patience)
{
    const struct timespec nap = fsp_timespec(FSP_MILLISECOND);
    for (const int64_t deadline = fsp_after(patience);
         fsp_now() < deadline && fsp_image_check_children() != FSP_OK;)
        nanosleep(&nap, NULL);
}

static void thaw(struct attempt *attempt)
{
    fsp_recording_begin_epoch(attempt->store, attempt->epoch);
    fsp_image_thaw();
}

static void communicate_again(struct attempt *attempt)
{
    const bool is_new_process = attempt->outcome.restarted;
    if (attempt->keeps_conduits && is_new_process)
        fsp_footprint_abandon();
    if ((attempt->keeps_conduits && !is_new_process ? fsp_am_resume() : fsp_job_open_conduits()) !=
        FSP_OK)
        fsp_fatal("%s", fsp_reason());
    fsp_sharing_release();
    attempt->standstill = fsp_now() - attempt->paused_at;
    free(attempt->peer_mappings);
}

static enum fsp_status freeze_and_save(struct attempt *attempt)
{
    enum fsp_status status = fsp_image_freeze() ?: fsp_recording_end_epoch();
    if (status == FSP_OK)
        status = fsp_checkpoint_report_stores();
    fsp_bootstrap_barrier();
    fsp_input_note();
    const enum fsp_status output = fsp_unsent_save(attempt->sequence);
    status = status == FSP_OK ? output : status;
    if (status == FSP_OK && fsp_abort_has_begun())
        return fsp_fail(FSP_FAILED, "the job is ending");
    return fsp_culprit_add(status == FSP_OK ? fsp_image_save(&attempt->outcome) : status);
}

static enum fsp_status commit(struct attempt *attempt, uint64_t bytes, uint64_t *oldest_kept)
{
    const struct fsp_store *store = attempt->store;
    errno = 0;
    const enum fsp_status status = fsp_commit_make(&attempt->commit, bytes);
    if (status != FSP_OK) {
        blame_folder(attempt, errno);
        return status;
    }
    if (attempt->stops || !fsp_depot_path())
        *oldest_kept =
            fsp_folder_retire(store->folder.text, attempt->sequence, fsp_settings.checkpoint_keep);
    return FSP_OK;
}

static bool make_second_copy(struct attempt *attempt, fsp_agreement *by)
{
    if (attempt->stops)
        fsp_room_make_for_drain(attempt->store);
    const enum fsp_status status =
        fsp_depot_secure(attempt->store, attempt->sequence, attempt->stops);
    if (status == FSP_AGAIN)
        attempt->trouble = FOLDER_IS_FULL;
    else if (status != FSP_OK && !attempt->stops)
        attempt->trouble = DEPOT_HAS_FAILED;
    return agree(attempt, by, status, 0);
}

/* `saved` is how this rank's save went. Returns whether the checkpoint now exists. */
static bool conclude(struct attempt *attempt, fsp_agreement *by, struct fsp_vote saved)
{
    if (fsp_rank == 0)
        fsp_commit_expect(&attempt->commit);
    const enum fsp_status synced = finish_image(attempt, saved.status == FSP_OK);
    attempt->vote =
        saved.status == FSP_OK ? fsp_vote_of(synced, fsp_image_cost().written_bytes) : saved;
    if (attempt->vote.status == FSP_OK && fsp_depot_path())
        fsp_receipt_write(attempt->store->folder.text, attempt->sequence, fsp_rank,
                          attempt->vote.sum);
    by(&attempt->vote);
    const uint64_t bytes = attempt->vote.sum;
    if (attempt->vote.status != FSP_OK || (fsp_depot_path() && !make_second_copy(attempt, by))) {
        fsp_commit_expect(NULL);
        return false;
    }

    uint64_t oldest_kept = 0;
    const enum fsp_status status = fsp_rank == 0 ? commit(attempt, bytes, &oldest_kept) : FSP_OK;
    if (!agree(attempt, by, status, oldest_kept))
        return false;
    attempt->store->latest = attempt->sequence;
    attempt->store->latest_epoch = attempt->epoch;
    fsp_room_learn(fsp_image_cost().full_bytes);
    fsp_room_drop_retired(attempt->store, by, attempt->vote.sum);
    attempt->vote.sum = bytes;
    return true;
}

static struct fsp_taken end_with(const struct attempt *attempt, enum fsp_taken_end end)
{
    fsp_huge_pages_defer(false);
    if (fsp_rank == 0 && attempt->sequence)
        fsp_folder_sweep(attempt->store->folder.text);
    fsp_depot_tidy(attempt->store);
    return (struct fsp_taken){end, attempt->sequence, attempt->vote, attempt->standstill};
}

static enum fsp_taken_end come_back(struct attempt *attempt, enum fsp_status (*rejoin)(void))
{
    struct fsp_store *store = attempt->store;
    store->epoch = attempt->epoch;
    fsp_rejoin(store, attempt->sequence, attempt->outcome.environment, rejoin);
    attempt->epoch = store->latest_epoch;
    thaw(attempt);
    communicate_again(attempt);
    fsp_rejoin_conclude(attempt->sequence, attempt->outcome.environment);
    return FSP_TAKEN_RESTARTED;
}

static enum fsp_taken_end commit_and_stay(struct attempt *attempt, struct fsp_vote saved)
{
    if (!conclude(attempt, fsp_agree_by_launcher, saved)) {
        thaw(attempt);
        communicate_again(attempt);
        return FSP_TAKEN_FAILED;
    }
    if (fsp_rank == 0)
        fsp_epoch_mark_stopped(attempt->store->folder.text, attempt->epoch);
    return FSP_TAKEN_FROZEN;
}

static enum fsp_taken_end go_on(struct attempt *attempt, struct fsp_vote saved)
{
    fsp_bootstrap_barrier();
    thaw(attempt);
    communicate_again(attempt);
    return conclude(attempt, fsp_coordinator_agree, saved) ? FSP_TAKEN_CONTINUED : FSP_TAKEN_FAILED;
}

static enum fsp_taken_end try_once(struct attempt *attempt, int64_t patience,
                                   struct fsp_image_progress progress,
                                   enum fsp_status (*rejoin)(void))
{
    if (!get_ready(attempt, progress))
        return FSP_TAKEN_FAILED;
    pause_job(attempt);
    await_children(patience);
    const struct fsp_vote saved = fsp_vote_of(freeze_and_save(attempt), 0);
    if (attempt->outcome.restarted)
        return come_back(attempt, rejoin);
    return attempt->stops ? commit_and_stay(attempt, saved) : go_on(attempt, saved);
}

/* Returns whether another attempt may work. */
static bool get_round_trouble(struct attempt *attempt)
{
    const struct fsp_vote failure = attempt->vote;
    agree(attempt, fsp_coordinator_agree, FSP_OK, attempt->trouble);
    if (attempt->vote.sum < DEPOT_HAS_FAILED)
        return attempt->vote.sum > 0 &&
               (fsp_room_trim_all(attempt->store) || fsp_room_give_up_old(attempt->store));
    if (fsp_rank == 0)
        fsp_log_for_job("warning: images will go straight to %s: rank %u: %s",
                        attempt->store->folder.text, failure.rank, failure.reason);
    fsp_depot_close(attempt->store);
    return true;
}

struct fsp_vote fsp_checkpoint_drain(struct fsp_store *store)
{
    if (!fsp_depot_is_undrained(store))
        return fsp_vote_of(FSP_OK, 0);
    fsp_room_make_for_drain(store);
    struct fsp_vote drained = fsp_depot_drain(store);
    while (drained.status == FSP_AGAIN && fsp_room_trim_all(store))
        drained = fsp_depot_drain(store);
    if (drained.status != FSP_OK)
        return drained;
    const char *folder = store->folder.text;
    struct attempt attempt = {.store = store, .sequence = store->latest};
    agree(&attempt, fsp_coordinator_agree, FSP_OK,
          fsp_rank == 0 ? fsp_folder_retire(folder, store->latest, fsp_settings.checkpoint_keep)
                        : 0);
    fsp_room_drop_retired(store, fsp_coordinator_agree, attempt.vote.sum);
    end_with(&attempt, FSP_TAKEN_CONTINUED);
    return drained;
}

/* One that cannot be drained would keep all later ones out. */
static void give_up_undrained(struct fsp_store *store, bool is_folder_full)
{
    struct attempt attempt = {.store = store};
    struct fsp_manifest manifest = {0};
    if (fsp_rank == 0) {
        fsp_folder_read_manifest(store->folder.text, store->latest, &manifest);
        fsp_folder_withdraw(store->folder.text, store->latest);
    }
    agree(&attempt, fsp_coordinator_agree, FSP_OK, manifest.previous);
    store->latest = attempt.vote.sum;
    if (is_folder_full)
        fsp_room_give_up_old(store);
}

struct fsp_taken fsp_checkpoint_take(struct fsp_store *store, bool stop, int64_t patience,
                                     struct fsp_image_progress progress,
                                     enum fsp_status (*rejoin)(void))
{
    const struct fsp_vote drained = fsp_checkpoint_drain(store);
    if (drained.status == FSP_AGAIN || drained.status == FSP_INVALID)
        give_up_undrained(store, drained.status == FSP_AGAIN);
    else if (drained.status != FSP_OK)
        return (struct fsp_taken){FSP_TAKEN_FAILED, .vote = drained};
    for (;;) {
        struct attempt attempt = {.store = store, .stops = stop};
        const struct fsp_taken taken =
            end_with(&attempt, try_once(&attempt, patience, progress, rejoin));
        was_refused = taken.vote.status == FSP_UNSUPPORTED;
        if (taken.end != FSP_TAKEN_FAILED || !get_round_trouble(&attempt))
            return taken;
    }
}
