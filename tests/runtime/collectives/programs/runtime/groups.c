/* Teams of any shape, and the groups within them. */
#include "runtime/collectives/groups.h"
#include "am/rma.h"
#include "job.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/symmetric.h"

enum {
    LONG_SUM = 2100, /* words */
    SUM_IN_PIECES = 8200,
};

uint32_t place_ranks(enum placement placement, uint32_t width)
{
    uint32_t *host_of = calloc(RANKS, sizeof *host_of);
    uint32_t hosts = 0;
    unsigned seed = width;
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        const uint32_t drawn = (uint32_t)rand_r(&seed) % width;
        host_of[rank] = placement == IN_BLOCKS     ? rank / width
                        : placement == ROUND_ROBIN ? rank % width
                                                   : FSP_MIN(drawn, hosts);
        hosts = FSP_MAX(hosts, host_of[rank] + 1);
    }
    fsp_hosts_record(host_of, true);
    free(host_of);
    return hosts;
}

static void check_barrier(struct fsp_team *team, uint64_t *arrivals)
{
    const struct fsp_remote counter = fsp_symmetric_require("test", "", arrivals, 8, 0, FSP_WRITE);
    const struct fsp_atomic arrive = {FSP_ATOMIC_ADD, 8, 1, 0};
    const uint64_t round = fsp_atomic_fetch(&fsp_default_context, counter, &arrive) / RANKS;
    fsp_barrier("barrier", team);
    const struct fsp_atomic look = {FSP_ATOMIC_LOAD, 8, 0, 0};
    CHECK(fsp_atomic_fetch(&fsp_default_context, counter, &look) >= (round + 1) * RANKS);
}

/* Returns the shape of the fold, which must not depend on the length. */
static uint64_t check_reductions(struct fsp_team *team, struct fold *folds, size_t count)
{
    const size_t counts[] = {1, 3, count / 10, count};
    uint64_t shape = 0;
    for (size_t i = 0; i < FSP_COUNT_OF(counts); i++) {
        for (size_t j = 0; j < counts[i]; j++)
            folds[j] = own_fold(team);
        if (i == 1)
            fsp_request_wait(
                fsp_reduce_start("reduce", team, folds, folds, counts[i], &join_folds));
        else
            fsp_reduce("reduce", team, folds, folds, counts[i], &join_folds);
        shape = i ? shape : folds[0].shape;
        for (size_t j = 0; j < counts[i]; j++)
            CHECK(is_whole(team, folds[j]) && folds[j].shape == shape);
    }
    return shape;
}

static void check_sums(uint64_t *words, size_t count)
{
    const struct fsp_operator sum = fsp_operator_for(FSP_SUM, FSP_UINT64);
    const uint64_t all = (UINT64_C(1) << RANKS) - 1, earlier = (UINT64_C(1) << ME) - 1;
    const uint64_t expected[] = {all, all, all, 2 * earlier + 1, earlier};
    for (size_t kind = 0; kind < FSP_COUNT_OF(expected); kind++) {
        uint64_t *dest = (kind + count) % 2 ? words : words + count;
        for (size_t i = 0; i < count; i++)
            words[i] = (i + 1) << ME;
        if (kind == 0)
            fsp_reduce("reduce", &fsp_world, dest, words, count, &sum);
        else if (kind == 1)
            fsp_request_wait(fsp_reduce_start("reduce", &fsp_world, dest, words, count, &sum));
        else if (kind == 2)
            fsp_request_wait(
                fsp_reduce_to_root_start("root", &fsp_world, dest, words, count, &sum, 1));
        else
            (kind == 3 ? fsp_scan_inclusive : fsp_scan_exclusive)("scan", &fsp_world, dest, words,
                                                                  count, &sum);
        for (size_t i = 0; i < count && (kind != 2 || ME == 1); i++)
            CHECK(dest[i] == (i + 1) * expected[kind]);
    }
}

/* Returns a hash of the shapes of this member's two prefixes. */
static uint64_t check_scans(struct fold *folds, size_t count)
{
    struct fold *before = folds + count;
    for (size_t i = 0; i < count; i++)
        folds[i] = own_fold(&fsp_world);
    fsp_scan_exclusive("scan", &fsp_world, before, folds, count, &join_folds);
    fsp_scan_inclusive("scan", &fsp_world, folds, folds, count, &join_folds);
    for (size_t i = 0; i < count; i++) {
        CHECK(folds[i].first == 0 && folds[i].last == ME && folds[i].shape == folds->shape);
        CHECK(before[i].first == 0 && before[i].last + (ME > 0) == ME &&
              before[i].shape == before->shape);
    }
    return folds->shape * 7 + before->shape;
}

/* Rank r gives `scale` words, times r % 3 if they may differ. Long ones are read in place. */
static void check_gather(uint32_t *words, size_t scale, bool differ, bool may_block)
{
    const size_t own = differ ? scale * (ME % 3) : scale;
    for (size_t i = 0; i < own; i++)
        words[i] = (uint32_t)i * RANKS + ME;
    if (may_block)
        (differ ? fsp_collect : fsp_gather_all)("gather", &fsp_world, words, words,
                                                own * sizeof *words);
    else
        fsp_request_wait(
            fsp_gather_all_start("gather", &fsp_world, words, words, own * sizeof *words));
    for (uint32_t rank = 0; rank < RANKS; rank++)
        for (size_t i = 0; i < (differ ? scale * (rank % 3) : scale); i++)
            CHECK(*words++ == i * RANKS + rank);
}

static void check_all_to_all(uint32_t *words, size_t block)
{
    for (size_t i = 0; i < RANKS * block; i++)
        words[i] = (uint32_t)i * RANKS + ME;
    fsp_all_to_all("all to all", &fsp_world, words, words, block * sizeof *words);
    for (size_t i = 0; i < RANKS * block; i++)
        CHECK(words[i] == (ME * block + i % block) * RANKS + i / block);
}

SCENARIO(groups_of_any_shape_give_the_same_results)
{
    const size_t count = 2000;
    const uint32_t widths[] = {1, 2, 3, 5, 12, RANKS};
    struct fold *folds = fsp_heap_allocate(2 * count * sizeof *folds, 1);
    uint64_t *arrivals = fsp_heap_allocate_zeroed(sizeof *arrivals);
    uint32_t *words = fsp_heap_allocate(count * RANKS * sizeof *words, 1);
    uint64_t *sums = fsp_heap_allocate(2 * SUM_IN_PIECES * sizeof *sums, 1);
    const uint64_t shape = check_reductions(&fsp_world, folds, count);
    const uint64_t prefixes = check_scans(folds, 1);
    CHECK(check_scans(folds, 3) == prefixes && check_scans(folds, count / 10) == prefixes);
    for (size_t i = 0; i < FSP_COUNT_OF(widths) * PLACEMENT_COUNT; i++) {
        const uint32_t hosts = place_ranks(i % PLACEMENT_COUNT, widths[i / PLACEMENT_COUNT]);
        check_barrier(&fsp_world, arrivals);
        CHECK(fsp_groups_of(&fsp_world)->count == hosts);
        check_barrier(&fsp_world, arrivals);
        CHECK(check_reductions(&fsp_world, folds, count) == shape);
        CHECK(check_scans(folds, i % 2 ? count / 10 : 1) == prefixes);
        check_sums(sums, (i == 6 ? SUM_IN_PIECES : LONG_SUM) - i % 2);
        if (i % 4 == 0)
            check_sums(sums, 1);
        for (unsigned kind = 0; kind < 6; kind++)
            check_gather(words, kind & 1 ? count : 1, kind & 2, kind < 4);
        check_all_to_all(words, 1 + i % 4);
        for (uint32_t root = 0; root < RANKS; root++) {
            uint32_t heard = ME;
            fsp_broadcast("broadcast", &fsp_world, &heard, &heard, sizeof heard, root);
            CHECK(heard == root);
        }
    }
}

SCENARIO(groups_change_once_every_member_knows_the_new_hosts)
{
    place_ranks(IN_BLOCKS, 1);
    fsp_barrier("barrier", &fsp_world);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        CHECK(fsp_groups_of(&fsp_world)->count == RANKS);
        if (rank == ME)
            place_ranks(ROUND_ROBIN, 2);
        fsp_barrier("barrier", &fsp_world);
    }
    CHECK(fsp_groups_of(&fsp_world)->count == 2);
}

/* The test that runs this has put half of the ranks on each host. */
SCENARIO(groups_follow_the_hosts)
{
    const struct fsp_groups *groups = fsp_groups_of(&fsp_world);
    CHECK(groups->count == 2 && fsp_group_leader(groups, 1) == RANKS / 2);
    struct fsp_team *alternating =
        fsp_team_split_colour("split", &fsp_world, 0, (int32_t)(ME % (RANKS / 2)));
    struct fold fold = own_fold(alternating);
    fsp_reduce("reduce", alternating, &fold, &fold, 1, &join_folds);
    CHECK(is_whole(alternating, fold));
    groups = fsp_groups_of(alternating);
    CHECK(groups->count == 2 && groups->own == alternating->me % 2);
    fsp_team_destroy(alternating);
}

static int32_t colour_of(uint32_t rank)
{
    return rank == 4 ? -1 : (int32_t)(rank * rank % 5 % 2);
}

static int32_t key_of(uint32_t rank)
{
    return -(int32_t)(rank % 3);
}

SCENARIO(colours_make_teams)
{
    struct fsp_team *team = fsp_team_split_colour("split", &fsp_world, colour_of(ME), key_of(ME));
    CHECK(!team == (colour_of(ME) < 0));
    if (!team)
        return;
    uint32_t *ranks = calloc(team->size, sizeof *ranks);
    fsp_gather_all("gather", team, ranks, &ME, sizeof *ranks);
    uint32_t member = 0;
    for (int32_t key = -2; key <= 0; key++)
        for (uint32_t rank = 0; rank < RANKS; rank++)
            if (colour_of(rank) == colour_of(ME) && key_of(rank) == key)
                CHECK(ranks[member] == rank && fsp_team_member_of(team, rank) == member++);
    CHECK(member == team->size);

    struct fsp_team *reversed =
        fsp_team_split_slice("split", team, (struct fsp_slice){team->size - 1, -1, team->size});
    struct fold fold = own_fold(reversed);
    fsp_scan_inclusive("scan", reversed, &fold, &fold, 1, &join_folds);
    CHECK(fold.first == 0 && fold.last == team->size - 1 - team->me);
    free(ranks);
    fsp_team_destroy(reversed);
    fsp_team_destroy(team);
}
