/* Counts the bytes that collectives move between hosts. */
#include "am/stats/counters.h"
#include "job.h"
#include "runtime/collectives/groups.h"
#include "runtime/memory/heap.h"

enum {
    LONG = 48 * 1024,
    SHORT = 8 * 1024,
};

enum operation {
    SUM,
    SHORT_SUM,
    ROOTED_SUM,
    SCAN,
    GATHER,
};

static void perform(enum operation operation, enum fsp_element element, char *vector)
{
    const struct fsp_operator sum = fsp_operator_for(FSP_SUM, element);
    const size_t count = (operation == SHORT_SUM ? SHORT : LONG) / sum.element_size;
    struct fsp_team *team = &fsp_world;
    if (operation == SUM || operation == SHORT_SUM)
        fsp_reduce("sum", team, vector, vector, count, &sum);
    else if (operation == ROOTED_SUM)
        fsp_request_wait(fsp_reduce_to_root_start("sum", team, vector, vector, count, &sum, 0));
    else if (operation == SCAN)
        fsp_scan_exclusive("scan", team, vector, vector, count, &sum);
    else
        fsp_request_wait(fsp_gather_all_start("gather", team, vector, vector, LONG / RANKS));
}

static uint64_t bytes_to_other_hosts(void)
{
    const uint32_t *host_of = fsp_hosts_now()->host_of;
    uint64_t bytes = 0;
    for (uint32_t rank = 0; rank < RANKS; rank++)
        bytes += host_of[rank] == host_of[ME] ? 0 : fsp_counters->peers[rank].bytes;
    return bytes;
}

/* In whole vectors, over all hosts. A few bytes more are for the messages of a rendezvous. */
static uint64_t count_crossings(enum operation operation, enum fsp_element element, char *vector)
{
    const struct fsp_operator sum = fsp_operator_for(FSP_SUM, FSP_UINT64);
    const uint64_t length = operation == SHORT_SUM ? SHORT : LONG;
    const uint64_t before = bytes_to_other_hosts();
    perform(operation, element, vector);
    uint64_t bytes = bytes_to_other_hosts() - before;
    fsp_reduce("count", &fsp_world, &bytes, &bytes, 1, &sum);
    return (bytes + length * 9 / 10) / length;
}

/* The least that any algorithm could do is one vector out of each host but one, and one into it. */
static void check_integers(uint64_t hosts, char *vector)
{
    CHECK(count_crossings(SUM, FSP_INT64, vector) == 2 * (hosts - 1));
    CHECK(count_crossings(SHORT_SUM, FSP_INT64, vector) <= 2 * hosts);
    CHECK(count_crossings(ROOTED_SUM, FSP_INT64, vector) == hosts - 1);
    CHECK(count_crossings(GATHER, FSP_INT64, vector) == hosts - 1);
}

/* The other figures depend on how many subtrees the hosts' borders cut. */
SCENARIO(few_vectors_cross_between_hosts)
{
    static const struct {
        enum placement placement;
        uint32_t width;
        uint64_t real_sum, integer_scan, real_scan;
    } cases[] = {
        {IN_BLOCKS, 4, 5, 3, 3},      {IN_BLOCKS, 6, 4, 1, 3},      {IN_BLOCKS, 3, 9, 5, 13},
        {IN_BLOCKS, 5, 7, 3, 7},      {IN_BLOCKS, 11, 4, 1, 2},     {ROUND_ROBIN, 2, 8, 12, 12},
        {ROUND_ROBIN, 3, 14, 21, 21}, {ROUND_ROBIN, 4, 14, 17, 17},
    };
    CHECK(RANKS == 12);
    char *vector = fsp_heap_allocate_zeroed(LONG);
    fsp_counters->is_counting = true;
    for (size_t i = 0; i < FSP_COUNT_OF(cases); i++) {
        const uint32_t hosts = place_ranks(cases[i].placement, cases[i].width);
        fsp_barrier("barrier", &fsp_world);
        check_integers(hosts, vector);
        CHECK(count_crossings(SUM, FSP_DOUBLE, vector) <= cases[i].real_sum);
        CHECK(count_crossings(SCAN, FSP_INT64, vector) <= cases[i].integer_scan);
        CHECK(count_crossings(SCAN, FSP_DOUBLE, vector) <= cases[i].real_scan);
    }
}
