/* Until the job has its folder, a rank records into an early directory of its own. */
#include "runtime/checkpoint/recording.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/io.h"
#include "base/paths/install.h"
#include "base/paths/shared_fs.h"
#include "base/settings.h"
#include "image/files/inherited.h"
#include "runtime/bootstrap/bootstrap.h"
#include "runtime/checkpoint/setup.h"
#include "runtime/checkpoint/store/owner.h"
#include "runtime/control/abort.h"
#include "undo/epochs.h"
#include "undo/record.h"

static struct fsp_path library;
static bool is_between_epochs;

static void find_library(void)
{
    fsp_install_find(FSP_INSTALL_HELPERS, FSP_UNDO_LIBRARY, library.text);
    fsp_undo_preload_in_children(library.text);
}

/* A failure is met again, and reported, at the job's start. */
void fsp_recording_load(void)
{
    if (!getenv(FSP_FOLDER_VARIABLE) && !getenv(FSP_UNDO_VARIABLE))
        return;
    fsp_inherited_take_stock();
    if (fsp_settings_load(environ) != FSP_OK || fsp_image_probe() != FSP_OK)
        return;
    find_library();
    if (!fsp_undo_start_as_child() && fsp_settings.checkpoint_dir)
        fsp_undo_start_early(fsp_settings.checkpoint_dir, fsp_random_id());
}

/* Rank 0 reads its clock between two agreements, and so between the others' two readings. A clock
 * that shows otherwise is off by at least the difference. */
static void align_clock(int64_t before, fsp_agreement *by)
{
    struct fsp_vote vote = {.sum = fsp_launch.rank == 0 ? (uint64_t)fsp_undo_clock() : 0};
    by(&vote);
    const int64_t after = fsp_undo_clock();
    const int64_t theirs = (int64_t)vote.sum;
    fsp_undo_shift_clock(theirs - FSP_MAX(before, FSP_MIN(theirs, after)));
}

/* A checkpoint that keeps failing would leave a directory each time. */
static void prune(const struct fsp_store *store)
{
    const char *folder = store->folder.text;
    for (uint64_t epoch = store->latest_epoch; (epoch = fsp_epoch_next(folder, epoch));)
        if (epoch != store->epoch && !fsp_epoch_has_changes(folder, epoch))
            fsp_epoch_remove(folder, epoch);
}

static struct fsp_vote open_epoch(const struct fsp_store *store, fsp_agreement *by)
{
    uint64_t epoch = 0;
    enum fsp_status status = FSP_OK;
    if (fsp_launch.rank == 0 &&
        fsp_epoch_create(store->folder.text, store->epoch, &epoch) != FSP_OK)
        status = fsp_is_disk_full(errno) ? FSP_AGAIN : FSP_FAILED;
    struct fsp_vote vote = fsp_vote_of(status, epoch);
    const int64_t before = fsp_undo_clock();
    by(&vote);
    align_clock(before, by);
    /* This host may remember that the name was missing, from an earlier run. */
    const struct fsp_undo_path path =
        fsp_undo_path_in(store->folder.text, "%s", fsp_epoch_name(vote.sum).text);
    if (vote.status == FSP_OK && access(path.text, F_OK) != 0)
        fsp_path_refresh(path.text);
    return vote;
}

struct fsp_vote fsp_recording_open_epoch(const struct fsp_store *store, fsp_agreement *by)
{
    if (fsp_launch.rank == 0)
        prune(store);
    return open_epoch(store, by);
}

static enum fsp_status join_first_epoch(const char *folder)
{
    if (!fsp_undo_has_started()) {
        find_library();
        FSP_TRY(fsp_undo_start_early(folder, fsp_random_id()));
    }
    return fsp_undo_join_first_epoch(folder);
}

struct fsp_vote fsp_recording_start(struct fsp_store *store)
{
    const char *folder = store->folder.text;
    for (uint64_t epoch = 0; fsp_launch.rank == 0 && (epoch = fsp_epoch_next(folder, epoch));)
        fsp_epoch_remove(folder, epoch);
    const struct fsp_vote opened = open_epoch(store, fsp_agree_by_launcher);
    store->epoch = store->latest_epoch = opened.sum;
    if (opened.status != FSP_OK)
        return opened;
    return fsp_vote_by_launcher(fsp_image_probe() == FSP_OK ? join_first_epoch(folder) : FSP_OK, 0);
}

struct fsp_vote fsp_recording_rejoin(struct fsp_store *store)
{
    const char *path = fsp_environment_get(store->environment, FSP_UNDO_LIBRARY_VARIABLE);
    if (path)
        snprintf(library.text, sizeof library.text, "%s", path);
    fsp_undo_move_to(store->folder.text);
    const struct fsp_vote opened = open_epoch(store, fsp_agree_by_launcher);
    store->latest_epoch = opened.sum;
    return opened;
}

enum fsp_status fsp_recording_end_epoch(void)
{
    FSP_TRY(fsp_undo_check_end());
    fsp_abort_withhold_output(true); /* a flush would now reach files unrecorded */
    fsp_undo_end_epoch();
    is_between_epochs = true;
    return FSP_OK;
}

void fsp_recording_begin_epoch(struct fsp_store *store, uint64_t epoch)
{
    store->epoch = epoch;
    if (!is_between_epochs)
        return;
    is_between_epochs = false;
    fsp_undo_begin_epoch(store->folder.text, epoch);
    fsp_abort_withhold_output(false);
}

void fsp_recording_drop_epochs(const struct fsp_store *store, uint64_t oldest_kept)
{
    const char *folder = store->folder.text;
    uint64_t oldest = store->latest;
    for (uint64_t older; !oldest_kept && (older = fsp_folder_newest(folder, oldest));)
        oldest = older;
    struct fsp_manifest manifest;
    if (fsp_folder_read_manifest(folder, oldest_kept ?: oldest, &manifest) == FSP_OK)
        fsp_epochs_remove_before(folder, manifest.epoch);
}
