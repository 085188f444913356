/* Reductions. Unless the operator is exact, every algorithm groups the operands as a hypercube does
 * that joins its dimensions from the lowest up, and keeps them in the members' order. */
#include <stdlib.h>

#include "am/dialogue.h"
#include "base/memory.h"
#include "runtime/collectives/folding.h"
#include "runtime/collectives/halving.h"
#include "runtime/collectives/request.h"

#define LONGEST_FOLDED (16 * FSP_KIB)
#define MOST_FOLDED_BY_A_GROUP (64 * FSP_KIB) /* a vector for each run of its members */
#define SWAPPED_AT_ONCE FSP_MIB

struct reduction {
    struct fsp_exchange *exchange;
    size_t count;
    size_t length;
    char *dest;
    const char *own; /* this member's values so far: the source, and later `dest` or scratch */
    char *scratch;
};

static void absorb(struct reduction *reduction, uint32_t member)
{
    fsp_exchange_combine(reduction->exchange, member, reduction->dest, reduction->own,
                         reduction->count);
    reduction->own = reduction->dest;
}

/* The scratch memory has three areas of `room` bytes: for the parts that come in, and by turns for
 * those that this member holds before and after. */
static void fold_parts(struct reduction *reduction, const struct fsp_fold *fold, size_t room)
{
    struct fsp_exchange *exchange = reduction->exchange;
    const size_t length = reduction->length;
    char *incoming = reduction->scratch;
    char *stack = incoming + (reduction->own == incoming + room ? 2 * room : room);
    fsp_exchange_receive(exchange, fold->member, incoming, fold->their_parts * length);

    const char *next[] = {reduction->own, incoming};
    char *top = stack;
    for (uint32_t i = 0; i < fold->own_parts + fold->their_parts; i++, top += length) {
        const struct fsp_fold_move move = fold->moves[i];
        fsp_exchange_copy(exchange, top, next[move.is_theirs], length);
        next[move.is_theirs] += length;
        for (uint8_t join = 0; join < move.joins; join++, top -= length)
            fsp_exchange_join(exchange, top - length, top, reduction->count);
    }
    reduction->own = stack;
}

/* An exact operator joins any two parts, siblings or not, so it never holds more than one. */
static size_t length_of_parts(const struct reduction *reduction, uint32_t parts)
{
    return (reduction->exchange->op->is_exact ? 1 : parts) * reduction->length;
}

static void take_fold(struct reduction *reduction, const struct fsp_fold *fold, size_t room)
{
    const size_t held = length_of_parts(reduction, fold->own_parts);
    if (fold->is_mutual && reduction->own == reduction->dest)
        fsp_exchange_send(reduction->exchange, fold->member, reduction->own, held);
    else if (fold->is_mutual)
        fsp_exchange_offer(reduction->exchange, fold->member, reduction->own, held);
    if (room == 0 || (fold->own_parts + fold->their_parts == 2 && fold->resulting_parts == 1))
        absorb(reduction, fold->member);
    else
        fold_parts(reduction, fold, room);
}

/* The fewest rounds, each with whole vectors, and only the leaders use the network: see folding.h.
 */
static void reduce_short(struct reduction *reduction)
{
    struct fsp_exchange *exchange = reduction->exchange;
    const struct fsp_folding *plan = fsp_folding_of(exchange->team);
    const size_t length = reduction->length;
    const size_t room = exchange->op->is_exact ? 0 : plan->most_parts * length;
    if (room > 0)
        reduction->scratch = fsp_allocate(3 * room);
    for (uint32_t i = 0; i < plan->fold_count; i++)
        take_fold(reduction, &plan->folds[i], room);
    if (plan->collector == FSP_NO_MEMBER) {
        fsp_exchange_copy(exchange, reduction->dest, reduction->own, length);
    } else {
        fsp_exchange_offer(exchange, plan->collector, reduction->own,
                           length_of_parts(reduction, plan->final_parts));
        fsp_exchange_receive(exchange, plan->announcer, reduction->dest, length);
    }
    if (plan->follower != FSP_NO_MEMBER)
        fsp_exchange_offer(exchange, plan->follower, reduction->dest, length);
    const struct fsp_groups *groups = fsp_groups_of(exchange->team);
    const struct fsp_branch branch = fsp_group_branch(groups, exchange->team->me);
    for (uint32_t child = branch.first_child; child < branch.end_of_children; child++)
        fsp_exchange_offer(exchange, fsp_group_mates(groups)[child], reduction->dest, length);
}

static bool is_short(struct fsp_team *team, const struct fsp_operator *op, size_t length)
{
    return length <= LONGEST_FOLDED &&
           (op->is_exact || length * fsp_groups_of(team)->most_runs <= MOST_FOLDED_BY_A_GROUP);
}

/* Two members move as many bytes by swapping whole vectors as by halving them, in half the rounds.
 * In place, a piece of the result waits in scratch memory until the partner has read the values. */
static void reduce_two(struct reduction *reduction)
{
    struct fsp_exchange *exchange = reduction->exchange;
    const uint32_t partner = exchange->team->me ^ 1;
    const size_t size = exchange->op->element_size;
    const size_t most = FSP_MIN(reduction->count, FSP_MAX(SWAPPED_AT_ONCE / size, 1));
    if (reduction->own == reduction->dest)
        reduction->scratch = fsp_allocate(most * size);
    for (size_t done = 0; done < reduction->count; done += most) {
        const size_t count = FSP_MIN(most, reduction->count - done);
        const char *own = reduction->own + done * size;
        char *dest = reduction->dest + done * size;
        fsp_exchange_offer(exchange, partner, own, count * size);
        fsp_exchange_combine(exchange, partner, reduction->scratch ? reduction->scratch : dest, own,
                             count);
        if (reduction->scratch) {
            fsp_exchange_settle(exchange);
            fsp_exchange_copy(exchange, dest, reduction->scratch, count * size);
        }
    }
}

void *fsp_exchange_reduce(struct fsp_exchange *exchange, void *dest, const void *source,
                          size_t count)
{
    struct fsp_team *team = exchange->team;
    struct reduction reduction = {.exchange = exchange,
                                  .count = count,
                                  .length = count * exchange->op->element_size,
                                  .dest = dest,
                                  .own = source};
    if (count == 0)
        return NULL;
    if (team->size == 1 || fsp_overlap(dest, source, reduction.length)) {
        fsp_exchange_copy(exchange, dest, source, reduction.length);
        reduction.own = dest;
    }
    if (is_short(team, exchange->op, reduction.length))
        reduce_short(&reduction);
    else if (team->size == 2)
        reduce_two(&reduction);
    else
        fsp_reduce_by_halving(exchange, dest, reduction.own, count);
    fsp_exchange_settle(exchange);
    return reduction.scratch;
}

void fsp_reduce(const char *call, struct fsp_team *team, void *dest, const void *source,
                size_t count, const struct fsp_operator *op)
{
    if (count == 0)
        return;
    FSP_DIALOGUE_IF(op->is_builtin && count * op->element_size <= LONGEST_FOLDED);
    struct fsp_exchange exchange;
    fsp_exchange_begin(&exchange, call, team, FSP_REDUCTION, op);
    if (count * op->element_size <= FSP_FLAG_CAPACITY &&
        is_short(team, op, count * op->element_size))
        fsp_exchange_make_meeting(&exchange);
    free(fsp_exchange_reduce(&exchange, dest, source, count));
    fsp_groups_adopt(team, exchange.vote);
}

struct fsp_request *fsp_reduce_start(const char *call, struct fsp_team *team, void *dest,
                                     const void *source, size_t count,
                                     const struct fsp_operator *op)
{
    struct fsp_exchange *exchange = fsp_request_begin(call, team, FSP_REDUCTION, op);
    return fsp_request_launch(exchange, fsp_exchange_reduce(exchange, dest, source, count));
}

/* The tree ends at member 0 whoever the root is, to keep the operands in order. */
struct fsp_request *fsp_reduce_to_root_start(const char *call, struct fsp_team *team, void *dest,
                                             const void *source, size_t count,
                                             const struct fsp_operator *op, uint32_t root)
{
    struct fsp_exchange *exchange = fsp_request_begin(call, team, FSP_ROOTED_REDUCTION, op);
    if (count == 0)
        return fsp_request_launch(exchange, NULL);
    const size_t length = count * op->element_size;
    void *scratch = fsp_allocate(length);
    fsp_exchange_pace(exchange, length);
    const void *result = fsp_reduce_to_first(exchange, scratch, source, count);
    if (team->me == 0 && root == 0)
        fsp_exchange_copy(exchange, dest, result, length);
    else if (team->me == 0)
        fsp_exchange_send(exchange, root, result, length);
    else if (team->me == root)
        fsp_exchange_receive(exchange, 0, dest, length);
    fsp_exchange_settle(exchange);
    return fsp_request_launch(exchange, scratch);
}
