/* Runs in old code under a new launcher. All that it hears from the restart comes in variables, and
 * those are part of the checkpoint's format. Nothing here may allocate. */
#include "runtime/checkpoint/restart/rejoin.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "am/huge_pages.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/text/units.h"
#include "image/files/script.h"
#include "image/files/unlinked.h"
#include "runtime/bootstrap/bootstrap.h"
#include "runtime/checkpoint/local/depot.h"
#include "runtime/checkpoint/recording.h"
#include "runtime/checkpoint/restart/peer_ids.h"
#include "runtime/checkpoint/restart/peer_mappings.h"
#include "runtime/checkpoint/restart/shared_files.h"
#include "runtime/checkpoint/setup.h"
#include "runtime/checkpoint/store/identity.h"
#include "runtime/checkpoint/streams/input.h"
#include "runtime/checkpoint/streams/unsent.h"

/* How to communicate is chosen anew, and how to checkpoint stays unless the restart says otherwise.
 * What has shaped the process cannot change. */
static enum fsp_status reload_settings(char *const *environment)
{
    const struct fsp_settings saved = fsp_settings;
    FSP_TRY(fsp_settings_load(environment));
    if (!fsp_environment_get(environment, "FARSPAN_CHECKPOINT_EVERY"))
        fsp_settings.checkpoint_every = saved.checkpoint_every;
    if (!fsp_environment_get(environment, "FARSPAN_CHECKPOINT_KEEP"))
        fsp_settings.checkpoint_keep = saved.checkpoint_keep;
    if (!fsp_environment_get(environment, "FARSPAN_CHECKPOINT_INCREMENTAL"))
        fsp_settings.checkpoint_incremental = saved.checkpoint_incremental;
    if (!fsp_environment_get(environment, "FARSPAN_CHECKPOINT_COMPRESS"))
        fsp_settings.checkpoint_compress = saved.checkpoint_compress;
    fsp_settings.checkpoint_signal = saved.checkpoint_signal;
    fsp_settings.heap_size = saved.heap_size;
    fsp_settings.relocatable = saved.relocatable;
    return FSP_OK;
}

static enum fsp_status move_in(struct fsp_store *store, uint64_t sequence, char *const *environment)
{
    FSP_TRY(reload_settings(environment));
    const char *lock_text = fsp_environment_get(environment, FSP_LOCK_VARIABLE);
    uint32_t lock;
    if (!fsp_settings.checkpoint_dir || !lock_text || fsp_parse_count(lock_text, &lock) != FSP_OK)
        return fsp_fail(FSP_INVALID, "the restart did not hand over a checkpoint folder");
    FSP_TRY(fsp_folder_resolve(fsp_settings.checkpoint_dir, &store->folder));
    store->lock = (int)lock;
    store->watch = -1;
    /* A job that moves to another folder starts there with a full checkpoint. */
    store->latest = fsp_folder_newest(store->folder.text, sequence + 1);
    return FSP_OK;
}

static void step(enum fsp_status status)
{
    struct fsp_vote vote = fsp_vote_by_launcher(status, 0);
    fsp_checkpoint_require(&vote, "restart");
}

static void open_depot(const struct fsp_store *store)
{
    const struct fsp_vote vote = fsp_depot_open(store);
    if (vote.status != FSP_OK && fsp_launch.rank == 0)
        fsp_log_for_job("warning: images will go straight to %s: rank %u: %s", store->folder.text,
                        vote.rank, vote.reason);
}

static void restore_streams(uint64_t sequence, char *const *environment)
{
    bool was_cut = false;
    enum fsp_status status = fsp_input_restore();
    if (status == FSP_OK)
        status = fsp_unsent_rewind(sequence, &was_cut);
    const struct fsp_vote rewound = fsp_vote_by_launcher(status, was_cut);
    fsp_checkpoint_require(&rewound, "restart");
    step(fsp_unsent_print(sequence, rewound.sum > 0, environment));
}

static void tell_of_restart(uint64_t sequence)
{
    struct fsp_manifest manifest = {0};
    fsp_identity_describe(&manifest);
    fsp_log_for_job("resumed from checkpoint %" PRIu64 " of %s", sequence,
                    fsp_words_show(&manifest.command).text);
}

static int find_notices(char *const *environment)
{
    const char *text = fsp_environment_get(environment, FSP_NOTICES_VARIABLE);
    uint32_t fd;
    return text && fsp_parse_count(text, &fd) == FSP_OK ? (int)fd : STDERR_FILENO;
}

void fsp_rejoin_conclude(uint64_t sequence, char *const *environment)
{
    if (fsp_launch.rank == 0) {
        fsp_script_warn_if_gone(environment);
        tell_of_restart(sequence);
    }
    fsp_log_set_destination(STDERR_FILENO);
    const int notices = find_notices(environment);
    if (notices != STDERR_FILENO)
        close(notices);
}

void fsp_rejoin(struct fsp_store *store, uint64_t sequence, char *const *environment,
                enum fsp_status (*last)(void))
{
    store->environment = environment;
    fsp_log_set_destination(find_notices(environment));
    if (fsp_bootstrap_find(environment) != FSP_OK) {
        fsp_log("cannot restart: %s", fsp_reason());
        _exit(EXIT_FAILURE);
    }
    fsp_bootstrap_connect();
    fsp_bootstrap_next_epoch(); /* the restart has published names of its own */

    enum fsp_status status = move_in(store, sequence, environment);
    step(status == FSP_OK ? last() : status);
    open_depot(store);
    const struct fsp_vote named = fsp_peer_ids_restore();
    fsp_checkpoint_require(&named, "restart");
    fsp_image_follow_peers();
    fsp_huge_pages_forget_all();
    const struct fsp_vote tied = fsp_peer_mappings_restore();
    fsp_checkpoint_require(&tied, "restart");
    const struct fsp_vote shared = fsp_shared_files_restore();
    fsp_checkpoint_require(&shared, "restart");
    fsp_unlinked_restore_modes();
    const struct fsp_vote recorded = fsp_recording_rejoin(store);
    fsp_checkpoint_require(&recorded, "restart");
    if (!fsp_environment_get(environment, FSP_STOPPED_VARIABLE))
        step(fsp_image_roll_back_files(store->folder.text));
    restore_streams(sequence, environment);
    fsp_image_retake_locks();
    fsp_bootstrap_barrier(); /* or a rank that was waiting for a lock could win it */
}
