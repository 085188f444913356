/* Reduction to all, and scans.
 *
 * Both algorithms for reductions work on a hypercube, and join its dimensions from the lowest up.
 * So they group the operands alike, and keep them in the members' order. */
#include <string.h>

#include "runtime/collectives/exchange.h"

#define LONGEST_DOUBLED (16 * FSP_KIB)
#define SCAN_PIECE (64 * FSP_KIB)

/* The largest cube within a team. The first `pairs` corners stand for two members each. */
struct cube {
    uint32_t size;
    uint32_t pairs;
    uint32_t corner; /* this member's */
};

struct reduction {
    struct fsp_exchange *exchange;
    struct cube cube;
    const struct fsp_operator *op;
    char *dest;
};

static struct cube cube_of(const struct fsp_team *team)
{
    const uint32_t size = UINT32_C(1) << (31 - __builtin_clz(team->size));
    const uint32_t pairs = team->size - size;
    return (struct cube){size, pairs, team->me < 2 * pairs ? team->me / 2 : team->me - pairs};
}

/* The member at the other end of one of this corner's edges. A pair's even member serves it. */
static uint32_t member_across(struct cube cube, uint32_t edge)
{
    const uint32_t corner = cube.corner ^ edge;
    return corner < cube.pairs ? 2 * corner : corner + cube.pairs;
}

/* Recursive doubling: the fewest rounds, each with the whole vector. */
static void reduce_short(const struct reduction *reduction, const char *own, size_t count)
{
    for (uint32_t edge = 1; edge < reduction->cube.size; edge *= 2) {
        const uint32_t partner = member_across(reduction->cube, edge);
        fsp_exchange_send(reduction->exchange, partner, own, count * reduction->op->element_size);
        fsp_exchange_combine(reduction->exchange, partner, reduction->dest, own, count,
                             reduction->op);
        own = reduction->dest;
    }
}

/* Rabenseifner's algorithm: partners each finish half of `count` elements from `first`, then swap.
 * A lent half is overwritten only with the partner's result, which proves that it has been read. */
static void reduce_long(const struct reduction *reduction, const char *own, size_t first,
                        size_t count, uint32_t edge)
{
    if (edge == reduction->cube.size)
        return;
    struct fsp_exchange *exchange = reduction->exchange;
    const size_t size = reduction->op->element_size;
    const uint32_t partner = member_across(reduction->cube, edge);
    const bool keeps_lower = !(reduction->cube.corner & edge);
    const size_t kept_count = keeps_lower ? count / 2 : count - count / 2;
    const size_t given_count = count - kept_count;
    const size_t kept = keeps_lower ? first : first + given_count;
    const size_t given = keeps_lower ? first + kept_count : first;
    char *dest = reduction->dest;

    fsp_exchange_lend(exchange, partner, own + given * size, given_count * size);
    fsp_exchange_combine(exchange, partner, dest + kept * size, own + kept * size, kept_count,
                         reduction->op);
    reduce_long(reduction, dest, kept, kept_count, edge * 2);
    fsp_exchange_lend(exchange, partner, dest + kept * size, kept_count * size);
    fsp_exchange_receive(exchange, partner, dest + given * size, given_count * size);
}

void fsp_reduce(const char *call, struct fsp_team *team, void *dest, const void *source,
                size_t count, const struct fsp_operator *op)
{
    const size_t length = count * op->element_size;
    if (length == 0)
        return;
    if (dest != source && (team->size == 1 || fsp_overlap(dest, source, length)))
        source = memmove(dest, source, length);

    struct fsp_exchange exchange;
    fsp_exchange_begin(&exchange, call, team, FSP_REDUCTION);
    const struct reduction reduction = {&exchange, cube_of(team), op, dest};
    const bool is_paired = team->me < 2 * reduction.cube.pairs;
    if (is_paired && team->me % 2 == 1) {
        fsp_exchange_lend(&exchange, team->me - 1, source, length);
        fsp_exchange_receive(&exchange, team->me - 1, dest, length);
    } else {
        if (is_paired)
            fsp_exchange_combine(&exchange, team->me + 1, dest, source, count, op);
        if (length <= LONGEST_DOUBLED)
            reduce_short(&reduction, is_paired ? dest : source, count);
        else
            reduce_long(&reduction, is_paired ? dest : source, 0, count, 1);
        if (is_paired)
            fsp_exchange_lend(&exchange, team->me + 1, dest, length);
    }
    fsp_exchange_settle(&exchange);
}

/* After the round at distance d, a member's values cover the 2d members that end with it. */
static void scan_piece(struct fsp_exchange *exchange, char *values, size_t count,
                       const struct fsp_operator *op)
{
    const struct fsp_team *team = exchange->team;
    for (uint32_t distance = 1; distance < team->size; distance *= 2) {
        if (team->me + distance < team->size)
            fsp_exchange_send(exchange, team->me + distance, values, count * op->element_size);
        if (team->me >= distance)
            fsp_exchange_combine(exchange, team->me - distance, values, values, count, op);
    }
}

static void shift_up(struct fsp_exchange *exchange, char *values, size_t length)
{
    const struct fsp_team *team = exchange->team;
    if (team->me + 1 < team->size)
        fsp_exchange_send(exchange, team->me + 1, values, length);
    if (team->me > 0)
        fsp_exchange_receive(exchange, team->me - 1, values, length);
    else
        memset(values, 0, length);
}

static void scan(const char *call, struct fsp_team *team, char *dest, const void *source,
                 size_t count, const struct fsp_operator *op, bool exclusive)
{
    const size_t size = op->element_size;
    if (count * size == 0)
        return;
    if (dest != source)
        memmove(dest, source, count * size);
    struct fsp_exchange exchange;
    fsp_exchange_begin(&exchange, call, team, FSP_SCAN);
    const size_t most = FSP_MAX(SCAN_PIECE / size, 1);
    for (size_t done = 0; done < count; done += most) {
        const size_t piece = FSP_MIN(most, count - done);
        fsp_exchange_pace(&exchange, piece * size);
        scan_piece(&exchange, dest + done * size, piece, op);
        if (exclusive)
            shift_up(&exchange, dest + done * size, piece * size);
    }
}

void fsp_scan_inclusive(const char *call, struct fsp_team *team, void *dest, const void *source,
                        size_t count, const struct fsp_operator *op)
{
    scan(call, team, dest, source, count, op, false);
}

void fsp_scan_exclusive(const char *call, struct fsp_team *team, void *dest, const void *source,
                        size_t count, const struct fsp_operator *op)
{
    scan(call, team, dest, source, count, op, true);
}
