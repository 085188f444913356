/* Barriers. Each group reports to its first member up a tree, those members meet, and the news goes
 * back down. */
#include <stdlib.h>

#include "am/dialogue.h"
#include "runtime/collectives/groups.h"
#include "runtime/collectives/request.h"
#include "runtime/control/finalize_notice.h"

#define MOST_UNCONFIRMED (4 * FSP_MIB)
#define LEAST_CHARGE (MOST_UNCONFIRMED / 256)

/* Dissemination: after the round at distance d, a leader has heard from the 2d - 1 before it. */
static void meet_other_leaders(struct fsp_exchange *exchange, const struct fsp_groups *groups)
{
    const uint32_t own = groups->own;
    for (uint32_t distance = 1; distance < groups->count; distance *= 2) {
        const uint32_t after =
            own + distance - (own + distance < groups->count ? 0 : groups->count);
        const uint32_t before = own - distance + (own < distance ? groups->count : 0);
        fsp_exchange_signal(exchange, fsp_group_leader(groups, after));
        fsp_exchange_await_signal(exchange, fsp_group_leader(groups, before));
    }
}

static void meet(struct fsp_exchange *exchange)
{
    struct fsp_team *team = exchange->team;
    const struct fsp_groups *groups = fsp_groups_of(team);
    const uint32_t *mates = fsp_group_mates(groups);
    const struct fsp_branch branch = fsp_group_branch(groups, team->me);
    for (uint32_t child = branch.first_child; child < branch.end_of_children; child++)
        fsp_exchange_await_signal(exchange, mates[child]);
    if (team->me == mates[0]) {
        meet_other_leaders(exchange, groups);
    } else {
        fsp_exchange_signal(exchange, mates[branch.parent]);
        fsp_exchange_await_signal(exchange, mates[branch.parent]);
    }
    for (uint32_t child = branch.first_child; child < branch.end_of_children; child++)
        fsp_exchange_signal(exchange, mates[child]);
    team->unconfirmed = 0;
}

void fsp_exchange_pace(struct fsp_exchange *exchange, size_t length)
{
    if (exchange->team->unconfirmed >= MOST_UNCONFIRMED) {
        meet(exchange);
        if (!exchange->schedule)
            fsp_groups_adopt(exchange->team, exchange->vote);
    }
    exchange->team->unconfirmed += FSP_MAX(length, LEAST_CHARGE);
}

void fsp_barrier(const char *call, struct fsp_team *team)
{
    FSP_DIALOGUE();
    struct fsp_exchange exchange;
    fsp_exchange_begin(&exchange, call, team, FSP_BARRIER, NULL);
    fsp_exchange_make_meeting(&exchange);
    meet(&exchange);
    fsp_groups_adopt(team, exchange.vote);
}

void fsp_barrier_finalize(const char *call)
{
    struct fsp_team all = {
        .me = fsp_world.me, .size = fsp_world.size, .stride = 1, .channel = FSP_CHANNEL_FINALIZE};
    fsp_finalize_notice_announce(call);
    fsp_barrier(call, &all);
    fsp_team_ungroup(&all);
}

struct fsp_request *fsp_barrier_start(const char *call, struct fsp_team *team)
{
    struct fsp_exchange *exchange = fsp_request_begin(call, team, FSP_BARRIER, NULL);
    meet(exchange);
    return fsp_request_launch(exchange, NULL);
}

static void merge_values(void *result, const void *left, const void *right, size_t count,
                         void *data)
{
    (void)count;
    (void)data;
    const struct fsp_barrier_value a = *(const struct fsp_barrier_value *)left;
    const struct fsp_barrier_value b = *(const struct fsp_barrier_value *)right;
    struct fsp_barrier_value *merged = result;
    if (a.kind == FSP_BARRIER_NAMED && b.kind == FSP_BARRIER_NAMED && a.value != b.value)
        *merged = (struct fsp_barrier_value){.kind = FSP_BARRIER_MISMATCH};
    else
        *merged = a.kind >= b.kind ? a : b;
}

static const struct fsp_operator merge = {
    .combine = merge_values, .element_size = sizeof(struct fsp_barrier_value), .is_builtin = true};

/* Members see a barrier end at different points, but all have by the start of the next. */
static struct fsp_barrier_value *begin_split_barrier(struct fsp_team *team,
                                                     struct fsp_barrier_value value)
{
    fsp_groups_adopt(team, team->split_barrier.vote);
    team->split_barrier.heard = value;
    return &team->split_barrier.heard;
}

void fsp_barrier_notify(const char *call, struct fsp_team *team, struct fsp_barrier_value value)
{
    struct fsp_barrier_value *heard = begin_split_barrier(team, value);
    struct fsp_exchange *exchange = fsp_request_begin(call, team, FSP_REDUCTION, &merge);
    fsp_exchange_make_split_barrier(exchange);
    team->split_barrier.request =
        fsp_request_launch(exchange, fsp_exchange_reduce(exchange, heard, heard, 1));
}

struct fsp_barrier_value fsp_barrier_notify_and_wait(const char *call, struct fsp_team *team,
                                                     struct fsp_barrier_value value)
{
    struct fsp_barrier_value *heard = begin_split_barrier(team, value);
    FSP_DIALOGUE();
    struct fsp_exchange exchange;
    fsp_exchange_begin(&exchange, call, team, FSP_REDUCTION, &merge);
    fsp_request_take_tags(&exchange);
    fsp_exchange_make_split_barrier(&exchange);
    free(fsp_exchange_reduce(&exchange, heard, heard, 1));
    team->split_barrier.vote = exchange.vote;
    return *heard;
}

struct fsp_barrier_value fsp_barrier_wait(struct fsp_team *team)
{
    if (team->split_barrier.request) {
        team->split_barrier.vote = fsp_request_finish(team->split_barrier.request);
        team->split_barrier.request = NULL;
    }
    return team->split_barrier.heard;
}

bool fsp_barrier_try(struct fsp_team *team, struct fsp_barrier_value *agreed)
{
    if (team->split_barrier.request && !fsp_request_test(team->split_barrier.request))
        return false;
    *agreed = fsp_barrier_wait(team);
    return true;
}
