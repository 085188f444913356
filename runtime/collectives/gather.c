/* Gathering to all, in place: up a tree in each group, by Bruck's algorithm among the leaders, and
 * down a tree again. So each byte enters a host once. Until the leaders have them all, the blocks
 * lie in the order of the members' places in the groups. */
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "runtime/collectives/groups.h"
#include "runtime/collectives/request.h"

/* Block i starts at offsets[i], or without that list at i * length. */
struct blocks {
    char *base;
    const size_t *offsets;
    size_t length;
};

struct byte_span {
    char *start;
    size_t length;
};

/* The blocks of a run of groups, in two spans because it may pass the last and go on from the
 * first. */
struct run {
    struct byte_span head;
    struct byte_span tail;
};

static size_t offset_of(const struct blocks *blocks, uint32_t index)
{
    return blocks->offsets ? blocks->offsets[index] : index * blocks->length;
}

static struct byte_span span_of(const struct blocks *blocks, uint32_t first, uint32_t end)
{
    const size_t offset = offset_of(blocks, first);
    return (struct byte_span){blocks->base + offset, offset_of(blocks, end) - offset};
}

static struct run run_of(const struct blocks *blocks, const struct fsp_groups *groups,
                         uint32_t first, uint32_t count)
{
    const uint32_t before_wrap = FSP_MIN(count, groups->count - first);
    return (struct run){span_of(blocks, groups->starts[first], groups->starts[first + before_wrap]),
                        span_of(blocks, 0, groups->starts[count - before_wrap])};
}

/* Up a binomial tree, in which each member holds the blocks from its own onwards. */
static void gather_in_group(struct fsp_exchange *exchange, const struct fsp_groups *groups,
                            const struct blocks *blocks)
{
    const uint32_t place = groups->place_of[exchange->team->me];
    const uint32_t index = fsp_group_index_of(groups, exchange->team->me);
    const uint32_t end = groups->starts[groups->own + 1];
    uint32_t edge = 1;
    for (; !(index & edge) && place + edge < end; edge *= 2) {
        const struct byte_span in = span_of(blocks, place + edge, FSP_MIN(place + 2 * edge, end));
        fsp_exchange_receive(exchange, groups->members[place + edge], in.start, in.length);
    }
    const struct byte_span held = span_of(blocks, place, FSP_MIN(place + edge, end));
    if (index > 0)
        fsp_exchange_offer(exchange, fsp_group_mates(groups)[index & (index - 1)], held.start,
                           held.length);
}

static uint32_t leader_before(const struct fsp_groups *groups, uint32_t distance)
{
    return fsp_group_leader(groups, (groups->own + groups->count - distance) % groups->count);
}

/* Each leader holds the blocks of `held` groups, from its own onwards. */
static void gather_among_leaders(struct fsp_exchange *exchange, const struct fsp_groups *groups,
                                 const struct blocks *blocks, bool has_offered_own)
{
    for (uint32_t held = 1; held < groups->count; held *= 2) {
        const uint32_t count = FSP_MIN(held, groups->count - held);
        const uint32_t from = (groups->own + held) % groups->count;
        const struct run out = run_of(blocks, groups, groups->own, count);
        const struct run in = run_of(blocks, groups, from, count);
        if (held > 1 || !has_offered_own) {
            const uint32_t to = leader_before(groups, held);
            fsp_exchange_offer(exchange, to, out.head.start, out.head.length);
            fsp_exchange_offer(exchange, to, out.tail.start, out.tail.length);
        }
        const uint32_t sender = fsp_group_leader(groups, from);
        fsp_exchange_receive(exchange, sender, in.head.start, in.head.length);
        fsp_exchange_receive(exchange, sender, in.tail.start, in.tail.length);
    }
}

/* Returns memory to free once the steps have been taken. */
static void *put_in_order(struct fsp_exchange *exchange, const struct fsp_groups *groups,
                          const struct blocks *by_member)
{
    const uint32_t size = exchange->team->size;
    const size_t total = offset_of(by_member, size);
    char *copy = fsp_allocate(total);
    fsp_exchange_settle(exchange);
    fsp_exchange_copy(exchange, copy, by_member->base, total);
    const char *next = copy;
    for (uint32_t place = 0; place < size; place++) {
        const uint32_t member = groups->members[place];
        const struct byte_span block = span_of(by_member, member, member + 1);
        fsp_exchange_copy(exchange, block.start, next, block.length);
        next += block.length;
    }
    return copy;
}

static void spread_in_group(struct fsp_exchange *exchange, const struct fsp_groups *groups,
                            struct byte_span all)
{
    const uint32_t *mates = fsp_group_mates(groups);
    const struct fsp_branch branch = fsp_group_branch(groups, exchange->team->me);
    if (exchange->team->me != mates[0])
        fsp_exchange_receive(exchange, mates[branch.parent], all.start, all.length);
    for (uint32_t child = branch.first_child; child < branch.end_of_children; child++)
        fsp_exchange_offer(exchange, mates[child], all.start, all.length);
}

/* Returns memory to free once the steps have been taken, or null. */
static void *take_steps(struct fsp_exchange *exchange, const struct blocks *by_member,
                        const struct blocks *by_place, const void *source)
{
    struct fsp_team *team = exchange->team;
    const struct fsp_groups *groups = fsp_groups_of(team);
    const uint32_t place = groups->place_of[team->me];
    const struct byte_span all = span_of(by_place, 0, team->size);
    const struct byte_span own = span_of(by_place, place, place + 1);
    if (fsp_spans_overlap(source, own.length, all.start, all.length)) {
        fsp_exchange_copy(exchange, own.start, source, own.length);
        source = own.start;
    }
    /* A member that is alone offers the source, so that it need not wait for the local copy. */
    const bool is_alone = fsp_group_size(groups, groups->own) == 1;
    if (is_alone && groups->count > 1)
        fsp_exchange_offer(exchange, leader_before(groups, 1), source, own.length);
    fsp_exchange_copy(exchange, own.start, source, own.length);

    void *scratch = NULL;
    gather_in_group(exchange, groups, by_place);
    if (team->me == fsp_group_leader(groups, groups->own)) {
        gather_among_leaders(exchange, groups, by_place, is_alone);
        if (groups->most_runs > 1)
            scratch = put_in_order(exchange, groups, by_member);
    }
    spread_in_group(exchange, groups, all);
    fsp_exchange_settle(exchange);
    return scratch;
}

static void gather(const char *call, struct fsp_team *team, const struct blocks *by_member,
                   const struct blocks *by_place, const void *source)
{
    if (offset_of(by_member, team->size) == 0)
        return;
    struct fsp_exchange exchange;
    fsp_exchange_begin(&exchange, call, team, FSP_GATHER, NULL);
    free(take_steps(&exchange, by_member, by_place, source));
}

struct fsp_request *fsp_gather_all_start(const char *call, struct fsp_team *team, void *dest,
                                         const void *source, size_t length)
{
    const struct blocks blocks = {.base = dest, .length = length};
    struct fsp_exchange *exchange = fsp_request_begin(call, team, FSP_GATHER, NULL);
    return fsp_request_launch(exchange,
                              length ? take_steps(exchange, &blocks, &blocks, source) : NULL);
}

void fsp_gather_all(const char *call, struct fsp_team *team, void *dest, const void *source,
                    size_t length)
{
    const struct blocks blocks = {.base = dest, .length = length};
    gather(call, team, &blocks, &blocks, source);
}

void fsp_collect(const char *call, struct fsp_team *team, void *dest, const void *source,
                 size_t length)
{
    size_t *offsets = fsp_allocate_zeroed(2 * ((size_t)team->size + 1), sizeof *offsets);
    size_t *places = offsets + team->size + 1;
    fsp_gather_all(call, team, offsets + 1, &length, sizeof length);
    const uint32_t *members = fsp_groups_of(team)->members;
    for (uint32_t place = 0; place < team->size; place++)
        places[place + 1] = places[place] + offsets[members[place] + 1];
    for (uint32_t member = 1; member <= team->size; member++)
        offsets[member] += offsets[member - 1];
    if (!dest && offsets[team->size])
        fsp_fatal("%s: dest is a null pointer", call);
    gather(call, team, &(struct blocks){.base = dest, .offsets = offsets},
           &(struct blocks){.base = dest, .offsets = places}, source);
    free(offsets);
}
