/* Barriers, whole and in two phases. Both take ceil(log2 n) rounds of one letter. */
#include <string.h>

#include "am/wait.h"
#include "runtime/collectives/exchange.h"

void fsp_barrier(const char *call, struct fsp_team *team)
{
    struct fsp_exchange exchange;
    fsp_exchange_begin(&exchange, call, team, FSP_BARRIER);
    fsp_exchange_meet(&exchange);
}

/* Dissemination may bring a member's value twice, which changes nothing. */
static struct fsp_barrier_value merge(struct fsp_barrier_value a, struct fsp_barrier_value b)
{
    if (a.kind == FSP_BARRIER_NAMED && b.kind == FSP_BARRIER_NAMED && a.value != b.value)
        return (struct fsp_barrier_value){.kind = FSP_BARRIER_MISMATCH};
    return a.kind >= b.kind ? a : b;
}

static void begin_round(struct fsp_team *team, uint32_t distance)
{
    team->split_barrier.distance = distance < team->size ? distance : 0;
    if (team->split_barrier.distance)
        fsp_mail_send(fsp_team_label(team, FSP_TAG_SPLIT_BARRIER, fsp_member_after(team, distance)),
                      0, &team->split_barrier.heard, sizeof team->split_barrier.heard);
}

static struct fsp_label awaited(const struct fsp_team *team)
{
    return fsp_team_label(team, FSP_TAG_SPLIT_BARRIER,
                          fsp_member_before(team, team->split_barrier.distance));
}

static void end_round(struct fsp_team *team, struct fsp_letter *letter)
{
    struct fsp_barrier_value theirs;
    memcpy(&theirs, letter->bytes, sizeof theirs);
    fsp_mail_discard(letter);
    team->split_barrier.heard = merge(team->split_barrier.heard, theirs);
    begin_round(team, team->split_barrier.distance * 2);
}

void fsp_barrier_notify(struct fsp_team *team, struct fsp_barrier_value value)
{
    team->split_barrier.heard = value;
    begin_round(team, 1);
}

bool fsp_barrier_try(struct fsp_team *team, struct fsp_barrier_value *agreed)
{
    while (team->split_barrier.distance) {
        struct fsp_letter *letter = fsp_mail_take(awaited(team));
        if (!letter) {
            fsp_poll_idle();
            letter = fsp_mail_take(awaited(team));
        }
        if (!letter)
            return false;
        end_round(team, letter);
    }
    *agreed = team->split_barrier.heard;
    return true;
}

struct fsp_barrier_value fsp_barrier_wait(const char *call, struct fsp_team *team)
{
    while (team->split_barrier.distance)
        end_round(team, fsp_mail_await(call, awaited(team)));
    return team->split_barrier.heard;
}
