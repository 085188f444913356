/* Rabenseifner's algorithm, laid over the hosts. Partners in a hypercube halve the vector until
 * each has finished a slice of it, and then double the slices until each has them all.
 *
 * To cross between hosts, the vector is cut into "lanes", each of which has one "keeper" in every
 * group. The keepers double among themselves before their groups do, so the result enters a host
 * once. An exact operator halves in the groups and then in the lanes, so the operands leave a host
 * once too. Any other must halve over the whole team, whose cube is its fixed tree.
 *
 * Offered elements are overwritten only with the result, which proves that they have been read. */
#include "runtime/collectives/halving.h"

#include "runtime/collectives/folding.h"

#define NO_SLICE UINT32_MAX

/* Elements of the vector. */
struct slice {
    size_t first;
    size_t count;
};

/* Members that form a cube, and work on one slice. */
struct party {
    enum {
        WHOLE_TEAM,
        OWN_GROUP,
        OWN_LANE, /* its keepers, one for each group */
    } kind;
    struct fsp_cube cube;
    uint32_t index;  /* this member's */
    uint32_t corner; /* likewise */
    struct slice slice;
};

struct reduction {
    struct fsp_exchange *exchange;
    const struct fsp_groups *groups;
    char *dest;
    const char *own; /* this member's values so far: the source, and later `dest` */
    struct party team;
    struct party group;
    struct party lane;
    uint32_t lane_count; /* a power of two */
    bool is_keeper;
};

/* What a corner is left with, once it has halved `whole` into `pieces`. */
static struct slice slice_at(struct slice whole, uint32_t corner, uint32_t pieces)
{
    for (uint32_t edge = 1; edge < pieces; edge *= 2) {
        const size_t lower = whole.count / 2;
        whole = corner & edge ? (struct slice){whole.first + lower, whole.count - lower}
                              : (struct slice){whole.first, lower};
    }
    return whole;
}

static struct party party_of(unsigned kind, uint32_t size, uint32_t index, struct slice slice)
{
    const struct fsp_cube cube = fsp_cube_within(size);
    return (struct party){kind, cube, index, fsp_cube_corner_of(cube, index), slice};
}

static bool is_paired(const struct party *party)
{
    return party->index < 2 * party->cube.pairs;
}

static bool serves_a_corner(const struct party *party)
{
    return !is_paired(party) || party->index % 2 == 0;
}

static struct reduction reduction_of(struct fsp_exchange *exchange, void *dest, const void *own,
                                     size_t count, uint32_t lane_count)
{
    struct fsp_team *team = exchange->team;
    const struct fsp_groups *groups = fsp_groups_of(team);
    const struct slice whole = {0, count};
    const struct party group = party_of(OWN_GROUP, fsp_group_size(groups, groups->own),
                                        fsp_group_index_of(groups, team->me), whole);
    return (struct reduction){
        .exchange = exchange,
        .groups = groups,
        .dest = dest,
        .own = own,
        .team = party_of(WHOLE_TEAM, team->size, team->me, whole),
        .group = group,
        .lane = party_of(OWN_LANE, groups->count, groups->own,
                         slice_at(whole, group.corner, lane_count)),
        .lane_count = lane_count,
        .is_keeper = serves_a_corner(&group) && group.corner < lane_count,
    };
}

static uint32_t own_lane(const struct reduction *reduction)
{
    return reduction->group.corner & (reduction->lane_count - 1);
}

static uint32_t keeper_of(const struct fsp_groups *groups, uint32_t group, uint32_t lane)
{
    const struct fsp_cube cube = fsp_cube_within(fsp_group_size(groups, group));
    return groups->members[groups->starts[group] + fsp_cube_first_at(cube, lane)];
}

static uint32_t member_at(const struct reduction *reduction, const struct party *party,
                          uint32_t index)
{
    return party->kind == WHOLE_TEAM  ? index
           : party->kind == OWN_GROUP ? fsp_group_mates(reduction->groups)[index]
                                      : keeper_of(reduction->groups, index, own_lane(reduction));
}

static uint32_t server_of(const struct reduction *reduction, const struct party *party,
                          uint32_t corner)
{
    return member_at(reduction, party, fsp_cube_first_at(party->cube, corner));
}

static size_t bytes_in(const struct reduction *reduction, size_t count)
{
    return count * reduction->exchange->op->element_size;
}

static void offer(struct reduction *reduction, uint32_t to, struct slice slice)
{
    fsp_exchange_offer(reduction->exchange, to, reduction->own + bytes_in(reduction, slice.first),
                       bytes_in(reduction, slice.count));
}

static void receive(struct reduction *reduction, uint32_t from, struct slice slice)
{
    fsp_exchange_receive(reduction->exchange, from,
                         reduction->dest + bytes_in(reduction, slice.first),
                         bytes_in(reduction, slice.count));
    reduction->own = reduction->dest;
}

static void absorb(struct reduction *reduction, uint32_t from, struct slice slice)
{
    const size_t offset = bytes_in(reduction, slice.first);
    fsp_exchange_combine(reduction->exchange, from, reduction->dest + offset,
                         reduction->own + offset, slice.count);
    reduction->own = reduction->dest;
}

/* Returns whether this member serves a corner. If not, it has offered its values to one that does.
 */
static bool join_pair(struct reduction *reduction, const struct party *party)
{
    if (is_paired(party))
        (serves_a_corner(party) ? absorb : offer)(
            reduction, member_at(reduction, party, party->index ^ 1), party->slice);
    return serves_a_corner(party);
}

static void halve(struct reduction *reduction, const struct party *party)
{
    if (!join_pair(reduction, party))
        return;
    for (uint32_t edge = 1; edge < party->cube.size; edge *= 2) {
        const uint32_t across = party->corner ^ edge;
        const uint32_t partner = server_of(reduction, party, across);
        offer(reduction, partner, slice_at(party->slice, across, 2 * edge));
        absorb(reduction, partner, slice_at(party->slice, party->corner, 2 * edge));
    }
}

/* Each corner begins with its one of `pieces`, and each member ends with all. */
static void double_up(struct reduction *reduction, const struct party *party, uint32_t pieces)
{
    for (uint32_t edge = pieces / 2; edge > 0 && serves_a_corner(party); edge /= 2) {
        const uint32_t across = party->corner ^ edge;
        const uint32_t partner = server_of(reduction, party, across);
        offer(reduction, partner, slice_at(party->slice, party->corner, 2 * edge));
        receive(reduction, partner, slice_at(party->slice, across, 2 * edge));
    }
    if (is_paired(party))
        (serves_a_corner(party) ? offer : receive)(
            reduction, member_at(reduction, party, party->index ^ 1), party->slice);
}

/* Merges the slices of a party that has halved into fewer `pieces`. This member's goes to `heir`,
 * and it takes those of `own_piece`, if it has one. */
static void hand_over(struct reduction *reduction, const struct party *party, uint32_t pieces,
                      uint32_t heir, uint32_t own_piece)
{
    const uint32_t me = reduction->exchange->team->me, corners = party->cube.size;
    if (serves_a_corner(party) && heir != me)
        offer(reduction, heir, slice_at(party->slice, party->corner, corners));
    for (uint32_t corner = own_piece; corner < corners; corner += pieces) {
        const uint32_t holder = server_of(reduction, party, corner);
        if (holder != me)
            receive(reduction, holder, slice_at(party->slice, corner, corners));
    }
}

static void halve_by_hosts(struct reduction *reduction)
{
    const uint32_t lane = own_lane(reduction);
    halve(reduction, &reduction->group);
    hand_over(reduction, &reduction->group, reduction->lane_count,
              server_of(reduction, &reduction->group, lane),
              reduction->is_keeper ? lane : NO_SLICE);
    if (reduction->is_keeper)
        halve(reduction, &reduction->lane);
}

/* Leaves the slices where halve_by_hosts would. */
static void halve_in_order(struct reduction *reduction)
{
    const struct party *team = &reduction->team, *lane = &reduction->lane;
    const uint32_t lanes = reduction->lane_count;
    const uint32_t group = fsp_cube_first_at(lane->cube, team->corner / lanes % lane->cube.size);
    const bool has_piece = reduction->is_keeper && serves_a_corner(lane);
    halve(reduction, team);
    hand_over(reduction, team, lanes * lane->cube.size,
              keeper_of(reduction->groups, group, team->corner % lanes),
              has_piece ? lane->corner * lanes + own_lane(reduction) : NO_SLICE);
}

/* In a group with more corners than there are lanes, a lane goes down a tree from its keeper. */
static void spread_lane(struct reduction *reduction)
{
    const struct party *group = &reduction->group;
    const uint32_t lanes = reduction->lane_count, lane = own_lane(reduction);
    const struct fsp_branch branch =
        fsp_branch_at(group->corner / lanes, group->cube.size / lanes, FSP_GROUP_FAN);
    if (!reduction->is_keeper)
        receive(reduction, server_of(reduction, group, branch.parent * lanes + lane),
                reduction->lane.slice);
    for (uint32_t child = branch.first_child; child < branch.end_of_children; child++)
        offer(reduction, server_of(reduction, group, child * lanes + lane), reduction->lane.slice);
}

void fsp_reduce_by_halving(struct fsp_exchange *exchange, void *dest, const void *own, size_t count)
{
    const uint32_t lanes = fsp_cube_within(fsp_groups_of(exchange->team)->fewest_members).size;
    struct reduction reduction = reduction_of(exchange, dest, own, count, lanes);
    (exchange->op->is_exact ? halve_by_hosts : halve_in_order)(&reduction);
    if (reduction.is_keeper)
        double_up(&reduction, &reduction.lane, reduction.lane.cube.size);
    if (serves_a_corner(&reduction.group))
        spread_lane(&reduction);
    double_up(&reduction, &reduction.group, lanes);
}

/* Up a binomial tree. Returns whether this member is its root. */
static bool join_at_first(struct reduction *reduction, const struct party *party)
{
    if (!join_pair(reduction, party))
        return false;
    for (uint32_t edge = 1; edge < party->cube.size; edge *= 2) {
        const uint32_t partner = server_of(reduction, party, party->corner ^ edge);
        if (party->corner & edge) {
            offer(reduction, partner, party->slice);
            return false;
        }
        absorb(reduction, partner, party->slice);
    }
    return true;
}

const void *fsp_reduce_to_first(struct fsp_exchange *exchange, void *dest, const void *own,
                                size_t count)
{
    struct reduction reduction = reduction_of(exchange, dest, own, count, 1);
    if (!exchange->op->is_exact)
        join_at_first(&reduction, &reduction.team);
    else if (join_at_first(&reduction, &reduction.group))
        join_at_first(&reduction, &reduction.lane);
    return reduction.own;
}
