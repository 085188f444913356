/* The ranks copy in rounds, and in step, so that none gathers changes while it waits for the rest.
 */
#include "runtime/checkpoint/copy_ahead.h"

#include <stdatomic.h>

#include "am/self.h"
#include "base/host/resources.h"
#include "image/image.h"
#include "runtime/control/coordinator.h"
#include "runtime/memory/sharing.h"
#include "runtime/topology/topology.h"

enum {
    MOST_ROUNDS = 8
};

static atomic_bool may_have_child; /* at some time since the last report */

/* A quarter is left for the program to grow into. */
uint64_t fsp_checkpoint_spare_memory(void)
{
    return fsp_memory_available() / 4 * 3 / (fsp_local_rank_count() ?: fsp_size);
}

void fsp_checkpoint_note_fork(void)
{
    may_have_child = true;
}

enum fsp_status fsp_checkpoint_report_stores(void)
{
    if (atomic_exchange(&may_have_child, false) && fsp_sharing_has_aliases()) {
        if (fsp_image_check_children() != FSP_OK)
            may_have_child = true;
        fsp_image_doubt_stores();
    }
    return fsp_image_report_stores();
}

static struct fsp_vote agree(enum fsp_status status, uint64_t amount)
{
    struct fsp_vote vote = fsp_vote_of(status, amount);
    fsp_coordinator_agree(&vote);
    return vote;
}

struct fsp_vote fsp_checkpoint_share_code(void)
{
    const struct fsp_vote written = agree(fsp_image_write_common(), 0);
    return written.status == FSP_OK ? agree(fsp_image_adopt_common(), 0) : written;
}

struct fsp_vote fsp_checkpoint_copy_ahead(void)
{
    for (int round = 1;; round++) {
        struct fsp_vote vote = agree(fsp_checkpoint_report_stores(), 0);
        if (vote.status != FSP_OK)
            return vote;
        bool wants_more;
        const enum fsp_status status = fsp_image_copy_ahead(&wants_more);
        vote = agree(status, wants_more);
        if (vote.status != FSP_OK || vote.sum == 0 || round == MOST_ROUNDS)
            return vote;
    }
}
