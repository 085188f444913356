/* Sorts a team's members by their hosts. */
#include "runtime/collectives/groups.h"

#include <stdlib.h>

#include "base/memory.h"

static void group_by_host(struct fsp_groups *groups, const struct fsp_team *team,
                          const struct fsp_host_map *map)
{
    uint32_t *numbers = fsp_allocate_zeroed(map->host_count, sizeof *numbers); /* from 1 */
    for (uint32_t member = 0; member < team->size; member++) {
        uint32_t *number = &numbers[map->host_of[fsp_team_rank_of(team, member)]];
        if (*number == 0)
            *number = ++groups->count;
        groups->group_of[member] = *number - 1;
    }
    free(numbers);
}

static void group_singly(struct fsp_groups *groups, uint32_t size)
{
    groups->count = size;
    for (uint32_t member = 0; member < size; member++)
        groups->group_of[member] = member;
}

static void list_members(struct fsp_groups *groups, uint32_t size)
{
    struct {
        uint32_t members;
        uint32_t runs;
    } *tallies = fsp_allocate_zeroed(groups->count, sizeof *tallies);
    for (uint32_t member = 0; member < size; member++) {
        const uint32_t group = groups->group_of[member];
        groups->place_of[member] = tallies[group].members++;
        tallies[group].runs += member == 0 || groups->group_of[member - 1] != group;
    }
    groups->fewest_members = size;
    for (uint32_t group = 0; group < groups->count; group++) {
        groups->fewest_members = FSP_MIN(groups->fewest_members, tallies[group].members);
        groups->starts[group + 1] = groups->starts[group] + tallies[group].members;
        groups->most_runs = FSP_MAX(groups->most_runs, tallies[group].runs);
    }
    for (uint32_t member = 0; member < size; member++) {
        groups->place_of[member] += groups->starts[groups->group_of[member]];
        groups->members[groups->place_of[member]] = member;
    }
    free(tallies);
}

struct fsp_groups *fsp_groups_form(const struct fsp_team *team)
{
    const size_t size = team->size;
    const struct fsp_host_map *map = fsp_hosts_numbered(team->host_map);
    struct fsp_groups *groups =
        fsp_allocate_zeroed(1, sizeof *groups + (4 * size + 1) * sizeof *groups->lists);
    groups->members = groups->lists;
    groups->group_of = groups->members + size;
    groups->place_of = groups->group_of + size;
    groups->starts = groups->place_of + size;

    group_by_host(groups, team, map);
    /* On one host with a core each, members are quickest all talking at once. Without, each message
     * may cost a switch of process, and one group sends the fewest. */
    if (groups->count == 1 && (!map->oversubscribed || size <= 2))
        group_singly(groups, team->size);
    list_members(groups, team->size);
    groups->own = groups->group_of[team->me];
    return groups;
}
