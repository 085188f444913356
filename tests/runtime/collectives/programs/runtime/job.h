/* What the runtime's scenarios share: an operator that shows any change in the order or grouping of
 * its operands. */
#pragma once

#include "runtime/collectives/collectives.h"
#include "tests/support/scenario.h"

#define ME fsp_world.me
#define RANKS fsp_world.size

/* The members first to last, folded in the way that `shape` is a hash of. */
struct fold {
    uint32_t first;
    uint32_t last;
    uint64_t shape;
};

/* It fails the job unless the left operand ends just before the right one. */
extern const struct fsp_operator join_folds;

enum placement {
    IN_BLOCKS,   /* of `width` ranks */
    ROUND_ROBIN, /* on `width` hosts */
    SCATTERED,   /* over at most as many */
    PLACEMENT_COUNT,
};

/* Does what a restart on other hosts would, wherever the ranks run. Returns how many it used. */
uint32_t place_ranks(enum placement placement, uint32_t width);

static inline struct fold own_fold(const struct fsp_team *team)
{
    return (struct fold){team->me, team->me, team->me + 1};
}

static inline bool is_whole(const struct fsp_team *team, struct fold fold)
{
    return fold.first == 0 && fold.last == team->size - 1;
}
