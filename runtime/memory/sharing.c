/* Aliases of peers' segments: second mappings of what a conduit has mapped, which stay when the
 * conduit closes. */
#include "runtime/memory/sharing.h"

#include <errno.h>

#include "am/placement.h"
#include "am/wait.h"
#include "base/assert.h"
#include "base/ipc/memfd.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/sync.h"
#include "runtime/memory/symmetric.h"
#include "runtime/state.h"
#include "runtime/topology/topology.h"

struct shared_peer {
    char *_Atomic alias[FSP_SEGMENT_COUNT];
    atomic_bool promised;
};

enum {
    PROMISE_BEGUN = 1,
    PROMISE_HELD = 2,
    PROMISE_SETTLED = 4,
};

static struct shared_peer *_Atomic peers; /* by rank; null until something is shared */
static _Atomic uint32_t promise_state;
static _Atomic uint32_t settled_opening;

/* Taken only inside the gate, so a checkpoint never finds an alias half made. */
static struct fsp_spinlock lock;

char *fsp_sharing_alias(uint32_t rank, enum fsp_segment_id segment)
{
    const struct shared_peer *table = peers;
    return table ? table[rank].alias[segment] : NULL;
}

bool fsp_sharing_has_aliases(void)
{
    for (uint32_t rank = 0; rank < fsp_size; rank++)
        for (enum fsp_segment_id id = 0; id < FSP_SEGMENT_COUNT; id++)
            if (fsp_sharing_alias(rank, id))
                return true;
    return false;
}

static char *record_alias(uint32_t rank, enum fsp_segment_id segment, char *mapping)
{
    FSP_ASSERT(fsp_gate_pass.inside);
    fsp_spinlock_take(&lock);
    if (!peers)
        peers = fsp_allocate_zeroed(fsp_size, sizeof(struct shared_peer));
    char *alias = peers[rank].alias[segment];
    if (!alias) {
        alias = fsp_memfd_map_again(mapping, fsp_segments[segment].size);
        peers[rank].alias[segment] = alias;
    }
    fsp_spinlock_release(&lock);
    return alias;
}

static char *find_or_make_alias(uint32_t rank, enum fsp_segment_id segment)
{
    char *alias = fsp_sharing_alias(rank, segment);
    if (alias || fsp_settings.relocatable || fsp_segments[segment].fd < 0)
        return alias;
    char *mapping = fsp_direct_connect((struct fsp_remote){rank, segment, 0});
    if (!mapping)
        return NULL;
    alias = record_alias(rank, segment, mapping);
    fsp_direct_end();
    if (!alias)
        fsp_fatal("cannot map the memory of rank %u: %m; %s", rank,
                  errno == EINVAL ? "under Valgrind, set FARSPAN_RELOCATABLE=1"
                                  : "lower FARSPAN_HEAP_SIZE");
    return alias;
}

void *fsp_sharing_pointer(struct fsp_remote place)
{
    if (place.rank == fsp_rank)
        return fsp_symmetric_local(place);
    char *alias = find_or_make_alias(place.rank, place.segment);
    return alias ? alias + place.offset : NULL;
}

void fsp_sharing_settle(void)
{
    for (uint32_t rank = 0; rank < fsp_size && !(promise_state & PROMISE_SETTLED); rank++) {
        if (rank == fsp_rank || !fsp_may_share_with(rank))
            continue;
        find_or_make_alias(rank, FSP_SEGMENT_STATICS);
        if (find_or_make_alias(rank, FSP_SEGMENT_HEAP) && !(promise_state & PROMISE_SETTLED))
            peers[rank].promised = true;
    }
    atomic_compare_exchange_strong(&settled_opening, &(uint32_t){0}, fsp_job_openings);
    promise_state |= PROMISE_SETTLED;
}

static bool try_to_begin_promise(void)
{
    uint32_t state = 0;
    return atomic_compare_exchange_strong(&promise_state, &state, PROMISE_BEGUN) ||
           state != PROMISE_HELD;
}

/* If one rank answered before a checkpoint and another after a restart on a new transport, they
 * would disagree. So a checkpoint that finds a promise begun anywhere settles it everywhere. */
uint32_t fsp_sharing_opening(void)
{
    if (!(promise_state & PROMISE_SETTLED)) {
        for (FSP_WAIT(wait); !try_to_begin_promise();)
            fsp_wait_step(&wait);
        fsp_sharing_settle();
    }
    return settled_opening;
}

bool fsp_sharing_promise(uint32_t rank)
{
    if (rank == fsp_rank)
        return true;
    fsp_sharing_opening();
    const struct shared_peer *table = peers;
    return table && table[rank].promised;
}

bool fsp_sharing_hold(void)
{
    return atomic_fetch_or(&promise_state, PROMISE_HELD) != 0;
}

void fsp_sharing_release(void)
{
    promise_state &= ~(uint32_t)PROMISE_HELD;
}
