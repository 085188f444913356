/* Groups: the members of a team that share a host, and so let the first of them, their leader,
 * speak for the rest. They need not be consecutive.
 *
 * Members must agree on the groups, and a restart may move them at any moment. So groups are only a
 * hint, with which every algorithm is right on any placement. They come from one of the job's host
 * maps, and change by a vote that rides on the messages of barriers and reductions: each
 * member names its newest map, and the lowest number wins. */
#pragma once

#include "base/tree.h"
#include "runtime/collectives/team.h"
#include "runtime/topology/hosts.h"

enum {
    FSP_VOTE_BITS = 12,
    FSP_GROUP_FAN = 8,
};

/* Groups are numbered in the order of their leaders. A "place" is an index into `members`. */
struct fsp_groups {
    uint32_t count;
    uint32_t own;            /* this member's group */
    uint32_t most_runs;      /* of consecutive members, in any one group */
    uint32_t fewest_members; /* of any group */
    uint32_t *members;       /* group after group, and in order within each */
    uint32_t *starts;        /* by group: the place of its leader; then the team's size */
    uint32_t *group_of;      /* by member */
    uint32_t *place_of;      /* by member */
    uint32_t lists[];        /* holds the four */
};

struct fsp_groups *fsp_groups_form(const struct fsp_team *team);

/* They last until the team next adopts a vote. */
static inline const struct fsp_groups *fsp_groups_of(struct fsp_team *team)
{
    if (FSP_UNLIKELY(!team->groups))
        team->groups = fsp_groups_form(team);
    return team->groups;
}

static inline uint32_t fsp_group_size(const struct fsp_groups *groups, uint32_t group)
{
    return groups->starts[group + 1] - groups->starts[group];
}

static inline uint32_t fsp_group_leader(const struct fsp_groups *groups, uint32_t group)
{
    return groups->members[groups->starts[group]];
}

/* The members of this one's group, and where one of them comes among those. */
static inline const uint32_t *fsp_group_mates(const struct fsp_groups *groups)
{
    return groups->members + groups->starts[groups->own];
}

static inline uint32_t fsp_group_index_of(const struct fsp_groups *groups, uint32_t mate)
{
    return groups->place_of[mate] - groups->starts[groups->own];
}

/* A member's part in the tree of its group, whose root is the leader. It counts in indices. */
static inline struct fsp_branch fsp_group_branch(const struct fsp_groups *groups, uint32_t mate)
{
    return fsp_branch_at(fsp_group_index_of(groups, mate), fsp_group_size(groups, groups->own),
                         FSP_GROUP_FAN);
}

/* This member's vote in the collective that is about to begin. */
static inline uint16_t fsp_groups_vote(void)
{
    return (uint16_t)FSP_MIN(fsp_hosts_now()->number, (1U << FSP_VOTE_BITS) - 1);
}

/* Every member calls it between the same two collectives, with the lowest of all votes. */
static inline void fsp_groups_adopt(struct fsp_team *team, uint16_t vote)
{
    if (FSP_UNLIKELY(vote > team->host_map)) {
        fsp_team_ungroup(team);
        team->host_map = vote;
    }
}
