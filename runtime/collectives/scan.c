/* Scans, a piece at a time. Where the grouping of operands matters, it is that of a binary tree
 * over the members: a member's prefix joins the largest subtrees before it, from the left.
 *
 * The members form "blocks" of neighbours, about one for each host. A block's total goes up a
 * binomial tree to its first member, those members find their prefixes in a hypercube, and prefixes
 * go down the trees again. With blocks of any power of two, that groups the operands alike. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "runtime/collectives/folding.h"
#include "runtime/collectives/steps/exchange.h"

#define PIECE (64 * FSP_KIB)
#define LONGEST_PIPELINED FSP_KIB

struct blocks {
    const uint32_t *starts; /* by block, and then the team's size; null if all have `width` */
    uint32_t width;
    uint32_t count;
    uint32_t own;
};

struct scan {
    struct fsp_exchange *exchange;
    size_t count;
    size_t length;
    char *dest;        /* it serves for totals until the end */
    char *spare;       /* scratch memory that is not yet in use */
    const char *total; /* of the largest subtree that this member has heard from */
    char *prefix;      /* of all earlier members; null while none is known */
};

/* An exact operator can take the groups as they are, if their members are consecutive. */
static struct blocks blocks_of(struct fsp_team *team, const struct fsp_operator *op)
{
    const struct fsp_groups *groups = fsp_groups_of(team);
    if (op->is_exact && groups->most_runs == 1)
        return (struct blocks){
            .starts = groups->starts, .count = groups->count, .own = groups->own};
    const uint32_t width = fsp_cube_within(team->size / groups->count).size;
    return (struct blocks){NULL, width, (team->size + width - 1) / width, team->me / width};
}

static uint32_t start_of(const struct blocks *blocks, uint32_t block)
{
    return blocks->starts ? blocks->starts[block] : block * blocks->width;
}

static char *take_spare(struct scan *scan)
{
    return (scan->spare += scan->length) - scan->length;
}

static void join(const struct scan *scan, void *result, const void *left, const void *right)
{
    const struct fsp_operator *op = scan->exchange->op;
    op->combine(result, left, right, scan->count, op->data);
}

/* In each round, the two halves of a subtree trade their totals. The lower half needs the other's
 * only if more blocks follow. */
static void scan_blocks(struct scan *scan, const struct blocks *blocks)
{
    struct fsp_exchange *exchange = scan->exchange;
    char *earlier[32];
    uint32_t earlier_count = 0;
    for (uint32_t edge = 1; edge < blocks->count; edge *= 2) {
        if ((blocks->own ^ edge) >= blocks->count)
            continue;
        const uint32_t partner = start_of(blocks, blocks->own ^ edge);
        const bool is_upper = blocks->own & edge;
        const bool is_followed = (blocks->own | (2 * edge - 1)) + 1 < blocks->count;
        if (!is_upper || is_followed)
            fsp_exchange_offer(exchange, partner, scan->total, scan->length);
        if (!is_upper && !is_followed)
            continue;
        char *theirs = is_upper ? earlier[earlier_count++] = take_spare(scan) : scan->spare;
        fsp_exchange_receive(exchange, partner, theirs, scan->length);
        if (is_followed) {
            fsp_exchange_settle(exchange);
            join(scan, scan->dest, is_upper ? theirs : scan->total,
                 is_upper ? scan->total : theirs);
            scan->total = scan->dest;
        }
    }
    if (earlier_count > 0)
        scan->prefix = earlier[--earlier_count];
    while (earlier_count > 0)
        join(scan, scan->prefix, scan->prefix, earlier[--earlier_count]);
}

/* Takes in the subtree that begins `edge` members on, and later gives it its prefix. */
static void climb(struct scan *scan, const struct blocks *blocks, uint32_t edge)
{
    struct fsp_exchange *exchange = scan->exchange;
    const uint32_t me = exchange->team->me, index = me - start_of(blocks, blocks->own);
    const uint32_t end = FSP_MIN(start_of(blocks, blocks->own + 1), exchange->team->size);
    if (!(index & edge) && me + edge < end) {
        const char *before = scan->total;
        char *room = take_spare(scan);
        fsp_exchange_combine(exchange, me + edge, room, before, scan->count);
        scan->total = room;
        climb(scan, blocks, 2 * edge);
        if (scan->prefix)
            join(scan, room, scan->prefix, before);
        fsp_exchange_send(exchange, me + edge, scan->prefix ? room : before, scan->length);
    } else if (index > 0) {
        const uint32_t parent = me - (index & -index);
        fsp_exchange_offer(exchange, parent, scan->total, scan->length);
        scan->prefix = take_spare(scan);
        fsp_exchange_receive(exchange, parent, scan->prefix, scan->length);
    } else {
        scan_blocks(scan, blocks);
    }
}

/* Of the largest subtree that begins at `first` and ends by `end`. */
static uint32_t width_at(uint32_t first, uint32_t end)
{
    const uint32_t bits = first | fsp_cube_within(end - first).size;
    return bits & -bits;
}

/* Of the totals of the largest subtrees among the members from `first` to before `end`. */
static size_t length_of_run(const struct scan *scan, uint32_t first, uint32_t end)
{
    size_t length = 0;
    for (; first < end; first += width_at(first, end))
        length += scan->length;
    return length;
}

/* Turns the totals of two runs that meet at `middle` into those of one. */
static void merge_runs(const struct scan *scan, char *totals, uint32_t first, uint32_t middle,
                       uint32_t end)
{
    uint32_t widths[64], count = 0;
    for (const char *next = totals; first < end; next += scan->length) {
        uint32_t width = width_at(first, first < middle ? middle : end);
        char *top = memmove(totals + count * scan->length, next, scan->length);
        first += width;
        for (; count > 0 && widths[count - 1] == width && !(first & width); count--, width *= 2) {
            top -= scan->length;
            join(scan, top, top, top + scan->length);
        }
        widths[count++] = width;
    }
}

/* Recursive doubling, in which a run of members is sent as the totals of its subtrees. No member
 * waits for a later one, so short scans can follow each other as in a pipeline. */
static void pass_runs_up(struct scan *scan, char *held, char *sent)
{
    struct fsp_exchange *exchange = scan->exchange;
    const uint32_t me = exchange->team->me, size = exchange->team->size;
    uint32_t first = me;
    size_t length = 0;
    for (uint32_t distance = 1; distance < size; distance *= 2) {
        if (me + distance < size) {
            memcpy(mempcpy(sent, held, length), scan->total, scan->length);
            merge_runs(scan, sent, first, me, me + 1);
            fsp_exchange_send(exchange, me + distance, sent, length_of_run(scan, first, me + 1));
        }
        if (me >= distance) {
            const uint32_t earlier = first - FSP_MIN(first, distance);
            const size_t more = length_of_run(scan, earlier, first);
            memmove(held + more, held, length);
            fsp_exchange_receive(exchange, me - distance, held, more);
            merge_runs(scan, held, earlier, first, me);
            length = length_of_run(scan, first = earlier, me);
        }
    }
    for (size_t offset = scan->length; offset < length; offset += scan->length)
        join(scan, held, held, held + offset);
    scan->prefix = me > 0 ? held : NULL;
}

/* Whether rounds matter more than messages, and no host is spared any by blocks. */
static bool suits_a_pipeline(struct fsp_team *team, size_t length)
{
    const uint32_t groups = fsp_groups_of(team)->count;
    return length <= LONGEST_PIPELINED && (groups == 1 || groups == team->size);
}

static void scan_by_the_tree(struct fsp_exchange *exchange, char *dest, const char *own,
                             size_t count, bool exclusive)
{
    const size_t length = count * exchange->op->element_size;
    const size_t levels = 32 - (size_t)__builtin_clz(exchange->team->size);
    const bool is_pipelined = suits_a_pipeline(exchange->team, length);
    /* Either way needs two vectors for each level, or twice that, and one more for `own`. */
    const size_t room = (2 * levels + 1) * length;
    char *scratch = fsp_allocate((is_pipelined ? 2 * room : room) + length);
    struct scan scan = {exchange, count, length, dest, scratch, own, NULL};
    if (own == dest)
        scan.total = own = memcpy(take_spare(&scan), own, length);
    if (is_pipelined) {
        pass_runs_up(&scan, scan.spare, scan.spare + room);
    } else {
        const struct blocks blocks = blocks_of(exchange->team, exchange->op);
        climb(&scan, &blocks, 1);
        fsp_exchange_settle(exchange);
    }
    if (exclusive && !scan.prefix)
        memset(dest, 0, length);
    else if (exclusive || !scan.prefix)
        memcpy(dest, exclusive ? scan.prefix : own, length);
    else
        join(&scan, dest, scan.prefix, own);
    free(scratch);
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

/* After the round at distance d, a member's values cover the 2d members that end with it. That
 * takes the least work, but it groups the operands in its own way, and knows no hosts. */
static void scan_by_doubling(struct fsp_exchange *exchange, char *dest, const char *own,
                             size_t count, bool exclusive)
{
    const struct fsp_team *team = exchange->team;
    const size_t length = count * exchange->op->element_size;
    for (uint32_t distance = 1; distance < team->size; distance *= 2) {
        if (team->me + distance < team->size)
            fsp_exchange_send(exchange, team->me + distance, own, length);
        if (team->me >= distance) {
            fsp_exchange_combine(exchange, team->me - distance, dest, own, count);
            own = dest;
        }
    }
    fsp_exchange_copy(exchange, dest, own, length);
    if (exclusive)
        shift_up(exchange, dest, length);
}

/* Two operands can be grouped in only one way. */
static bool may_double(struct fsp_team *team, const struct fsp_operator *op, size_t length)
{
    return team->size <= 2 || (op->is_exact && (fsp_groups_of(team)->count == team->size ||
                                                suits_a_pipeline(team, length)));
}

static void scan(const char *call, struct fsp_team *team, char *dest, const char *source,
                 size_t count, const struct fsp_operator *op, bool exclusive)
{
    const size_t size = op->element_size;
    if (count * size == 0)
        return;
    if (dest != source && fsp_overlap(dest, source, count * size))
        source = memmove(dest, source, count * size);
    struct fsp_exchange exchange;
    fsp_exchange_begin(&exchange, call, team, FSP_SCAN, op);
    const size_t most = FSP_MAX(PIECE / size, 1);
    for (size_t done = 0; done < count; done += most) {
        const size_t piece = FSP_MIN(most, count - done);
        fsp_exchange_pace(&exchange, piece * size);
        (may_double(team, op, piece * size) ? scan_by_doubling : scan_by_the_tree)(
            &exchange, dest + done * size, source + done * size, piece, exclusive);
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
