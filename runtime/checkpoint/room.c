/* Each rank answers for its own images, and rank 0 for the checkpoints as a whole. */
#include "runtime/checkpoint/room.h"

#include <inttypes.h>

#include "am/self.h"
#include "base/log.h"
#include "base/settings.h"
#include "runtime/checkpoint/recording.h"
#include "runtime/checkpoint/store/pruning.h"
#include "runtime/control/coordinator.h"

static uint64_t last_full_bytes;
static bool has_made_room; /* by trimming, for the attempt at hand */

void fsp_room_learn(uint64_t full_bytes)
{
    last_full_bytes = full_bytes;
    has_made_room = false;
}

static void trim_images(void *store)
{
    const char *folder = ((const struct fsp_store *)store)->folder.text;
    const uint64_t used = fsp_folder_usage(folder, fsp_rank);
    fsp_folder_trim_images(folder, fsp_rank);
    has_made_room |= fsp_folder_usage(folder, fsp_rank) < used;
}

struct fsp_image_room fsp_room_find(struct fsp_store *store)
{
    const uint64_t most = (fsp_settings.checkpoint_keep + UINT64_C(1)) * last_full_bytes;
    const uint64_t used = fsp_folder_usage(store->folder.text, fsp_rank);
    return (struct fsp_image_room){most - FSP_MIN(most, used), trim_images, store};
}

void fsp_room_make_for_drain(struct fsp_store *store)
{
    if (fsp_image_cost().written_bytes > fsp_room_find(store).bytes)
        trim_images(store);
}

bool fsp_room_trim_all(struct fsp_store *store)
{
    trim_images(store);
    struct fsp_vote vote = fsp_vote_of(FSP_OK, has_made_room);
    has_made_room = false;
    fsp_coordinator_agree(&vote);
    return vote.sum > 0;
}

void fsp_room_drop_retired(const struct fsp_store *store, fsp_agreement *by, uint64_t oldest_kept)
{
    if (oldest_kept > 0) {
        fsp_folder_drop_images(store->folder.text, oldest_kept, fsp_rank);
        by(&(struct fsp_vote){0});
    }
    if (fsp_rank == 0)
        fsp_recording_drop_epochs(store, oldest_kept);
}

static uint32_t count_kept(const char *folder)
{
    uint32_t count = 0;
    for (uint64_t sequence = FSP_ANY_SEQUENCE; (sequence = fsp_folder_newest(folder, sequence));)
        count++;
    return count;
}

bool fsp_room_give_up_old(const struct fsp_store *store)
{
    const char *folder = store->folder.text;
    const uint32_t count = fsp_rank == 0 ? count_kept(folder) : 0;
    const uint64_t oldest_kept =
        count > 1 ? fsp_folder_retire(folder, store->latest, (count + 1) / 2) : 0;
    const bool has_fewer = oldest_kept && count_kept(folder) < count;
    struct fsp_vote vote = fsp_vote_of(FSP_OK, has_fewer ? oldest_kept : 0);
    fsp_coordinator_agree(&vote);
    if (vote.sum == 0)
        return false;
    if (fsp_rank == 0)
        fsp_log_for_job("warning: the disk of %s is full, so the checkpoints before %" PRIu64
                        " make way for a new one",
                        folder, oldest_kept);
    fsp_room_drop_retired(store, fsp_coordinator_agree, vote.sum);

    /* A host keeps, and builds on, whatever it still finds in the folder. */
    if (fsp_rank == 0)
        fsp_folder_sweep(folder);
    fsp_coordinator_agree(&(struct fsp_vote){0});
    return true;
}
