/* NAS IS: ranks small integer keys, that is, finds for each how many keys are less.
 *
 * Every rank groups its keys into buckets by their high bits. The buckets are dealt out so that
 * all ranks have about as many keys, and each rank gets its own from everyone and counts them. */
#include "nas.h"

#include <shmem.h>
#include <stdlib.h>
#include <string.h>

enum {
    ITERATIONS = 10,
    PROBES = 5,
    LOG_BUCKETS = 10,
    BUCKETS = 1 << LOG_BUCKETS
};

/* In iteration i, the key at `index` has `less + drift * (i - lag)` keys below it. */
struct probe {
    size_t index;
    long less;
    long drift;
    long lag;
};

static const struct problem {
    int log_keys;
    int key_bits;
    struct probe probes[PROBES];
} problems[CLASS_COUNT] = {
    [CLASS_S] = {16,
                 11,
                 {{48427, 0, 1, 0},
                  {17148, 18, 1, 0},
                  {23627, 346, 1, 0},
                  {62548, 64917, -1, 0},
                  {4431, 65463, -1, 0}}},
    [CLASS_W] = {20,
                 16,
                 {{357773, 1249, 1, 2},
                  {934767, 11698, 1, 2},
                  {875723, 1039987, -1, 0},
                  {898999, 1043896, -1, 0},
                  {404505, 1048018, -1, 0}}},
    [CLASS_A] = {23,
                 19,
                 {{2112377, 104, 1, 1},
                  {662041, 17523, 1, 1},
                  {5336171, 123928, 1, 1},
                  {3642833, 8288932, -1, 1},
                  {4250760, 8388264, -1, 1}}},
    [CLASS_B] = {25,
                 21,
                 {{41869, 33422937, -1, 0},
                  {812306, 10244, 1, 0},
                  {5102857, 59149, 1, 0},
                  {18232239, 33135281, -1, 0},
                  {26860214, 99, 1, 0}}},
};

struct sorter {
    const struct problem *problem;
    size_t total;
    int bucket_shift;

    /* The keys that we generated. Peers read the last two arrays, which are symmetric. */
    struct range indices;
    uint32_t *keys;
    uint32_t *bucketed;
    uint32_t *bucket_start;

    /* The keys that we rank: all whose values lie in `values`. */
    struct range values;
    size_t lesser_keys; /* how many the ranks before us have */
    uint32_t *received;
    size_t received_count;
    size_t received_capacity;
    uint32_t *less; /* less[i] of the received keys are below values.begin + i */
};

/* Summed over all ranks, in one reduction. */
enum {
    CENSUS_BUCKET_SIZES = 0,
    CENSUS_PROBED_KEYS = BUCKETS,
    CENSUS_LENGTH = BUCKETS + PROBES
};

static struct sorter sorter_create(const struct problem *problem)
{
    const size_t total = (size_t)1 << problem->log_keys;
    const size_t value_count = (size_t)1 << problem->key_bits;
    struct sorter sorter = {
        .problem = problem,
        .total = total,
        .bucket_shift = problem->key_bits - LOG_BUCKETS,
        .indices = nas_share(total, nas_rank),
        .keys = nas_private(nas_largest_share(total), sizeof(uint32_t)),
        .less = nas_private(value_count + 1, sizeof(uint32_t)),
    };
    sorter.bucketed = nas_symmetric(nas_largest_share(total), sizeof(uint32_t));
    sorter.bucket_start = nas_symmetric(BUCKETS + 1, sizeof(uint32_t));

    uint64_t state = nas_skip(NAS_SEED, 4 * sorter.indices.begin);
    for (size_t i = 0; i < length(sorter.indices); i++) {
        double sum = 0;
        for (int draw = 0; draw < 4; draw++)
            sum += nas_random(&state);
        sorter.keys[i] = (uint32_t)(sum / 4 * (double)value_count);
    }
    return sorter;
}

static void set_key(struct sorter *sorter, int index, int value)
{
    if (contains(sorter->indices, (size_t)index))
        sorter->keys[(size_t)index - sorter->indices.begin] = (uint32_t)value;
}

/* Sets below[i], for i from 0 to `bins`, to the number of keys whose bin is less than i. */
static void count_below(const uint32_t *keys, size_t count, size_t least_key, int shift,
                        uint32_t *below, size_t bins)
{
    memset(below, 0, (bins + 1) * sizeof *below);
    for (size_t i = 0; i < count; i++)
        below[((keys[i] - least_key) >> shift) + 1]++;
    for (size_t bin = 0; bin < bins; bin++)
        below[bin + 1] += below[bin];
}

static void fill_buckets(struct sorter *sorter)
{
    const size_t count = length(sorter->indices);
    const int shift = sorter->bucket_shift;
    uint32_t next[BUCKETS];

    count_below(sorter->keys, count, 0, shift, sorter->bucket_start, BUCKETS);
    memcpy(next, sorter->bucket_start, sizeof next);
    for (size_t i = 0; i < count; i++) {
        const uint32_t key = sorter->keys[i];
        sorter->bucketed[next[key >> shift]++] = key;
    }
}

static void take_census(const struct sorter *sorter, double *census)
{
    for (size_t i = 0; i < BUCKETS; i++)
        census[CENSUS_BUCKET_SIZES + i] = sorter->bucket_start[i + 1] - sorter->bucket_start[i];
    for (size_t i = 0; i < PROBES; i++) {
        const size_t index = sorter->problem->probes[i].index;
        census[CENSUS_PROBED_KEYS + i] =
            contains(sorter->indices, index) ? sorter->keys[index - sorter->indices.begin] : 0;
    }
    nas_sum_each(census, CENSUS_LENGTH);
}

/* A bucket goes to the rank in whose share of the sorted keys it starts. */
static struct range claim_buckets(struct sorter *sorter, const double *bucket_sizes)
{
    size_t bucket = 0;
    size_t keys_before = 0;

    while (bucket < BUCKETS && keys_before < sorter->indices.begin)
        keys_before += (size_t)bucket_sizes[bucket++];
    const size_t first = bucket;
    sorter->lesser_keys = keys_before;
    while (bucket < BUCKETS && keys_before < sorter->indices.end)
        keys_before += (size_t)bucket_sizes[bucket++];

    sorter->values = (struct range){first << sorter->bucket_shift, bucket << sorter->bucket_shift};
    return (struct range){first, bucket};
}

static void make_room(struct sorter *sorter, size_t count)
{
    if (sorter->received && count <= sorter->received_capacity)
        return;
    free(sorter->received);
    sorter->received_capacity = count + count / 8;
    sorter->received = nas_private(sorter->received_capacity, sizeof *sorter->received);
}

/* Two rounds of gets: where our buckets lie on each rank, and then their keys. */
static void get_buckets(struct sorter *sorter, struct range buckets)
{
    struct {
        uint32_t begin;
        uint32_t end;
    } *parts = nas_private((size_t)nas_ranks, sizeof *parts);

    for (int rank = 0; rank < nas_ranks; rank++) {
        shmem_get32_nbi(&parts[rank].begin, &sorter->bucket_start[buckets.begin], 1, rank);
        shmem_get32_nbi(&parts[rank].end, &sorter->bucket_start[buckets.end], 1, rank);
    }
    shmem_quiet();

    sorter->received_count = 0;
    for (int rank = 0; rank < nas_ranks; rank++)
        sorter->received_count += parts[rank].end - parts[rank].begin;
    make_room(sorter, sorter->received_count);

    /* Each rank starts with its successor, so that no target has a queue. */
    uint32_t *next = sorter->received;
    for (int step = 1; step <= nas_ranks; step++) {
        const int rank = (nas_rank + step) % nas_ranks;
        const size_t count = parts[rank].end - parts[rank].begin;
        if (count > 0)
            shmem_get32_nbi(next, sorter->bucketed + parts[rank].begin, count, rank);
        next += count;
    }
    shmem_quiet();
    free(parts);
}

static int count_right_probes(const struct sorter *sorter, const double *probed_keys, int iteration)
{
    int right = 0;
    for (size_t i = 0; i < PROBES; i++) {
        const struct probe *probe = &sorter->problem->probes[i];
        const size_t key = (size_t)probed_keys[i];
        if (!contains(sorter->values, key))
            continue;
        const size_t less = sorter->lesser_keys + sorter->less[key - sorter->values.begin];
        right += (long)less == probe->less + probe->drift * (iteration - probe->lag);
    }
    return right;
}

/* Returns how many probes fell to this rank and came out as NAS says. */
static int rank_keys(struct sorter *sorter, int iteration)
{
    double census[CENSUS_LENGTH];

    set_key(sorter, iteration, iteration);
    set_key(sorter, iteration + ITERATIONS, (1 << sorter->problem->key_bits) - iteration);
    fill_buckets(sorter);
    take_census(sorter, census);

    shmem_barrier_all();
    get_buckets(sorter, claim_buckets(sorter, census + CENSUS_BUCKET_SIZES));
    shmem_barrier_all();

    count_below(sorter->received, sorter->received_count, sorter->values.begin, 0, sorter->less,
                length(sorter->values));
    return count_right_probes(sorter, census + CENSUS_PROBED_KEYS, iteration);
}

static double sum_of_keys(const uint32_t *keys, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += keys[i];
    return nas_sum((double)sum);
}

/* Places the keys as they were ranked. They must ascend, across ranks too, with none lost. */
static bool ranking_sorts_the_keys(struct sorter *sorter)
{
    const size_t count = sorter->received_count;
    uint32_t *sorted = nas_private(count, sizeof *sorted);
    size_t misplaced = 0;

    for (size_t i = 0; i < count; i++) {
        const uint32_t key = sorter->received[i];
        sorted[sorter->less[key - sorter->values.begin]++] = key;
    }
    for (size_t i = 0; i < count; i++)
        misplaced += !contains(sorter->values, sorted[i]) || (i > 0 && sorted[i - 1] > sorted[i]);

    const bool ordered = nas_sum((double)misplaced) == 0;
    const bool complete = nas_sum((double)count) == (double)sorter->total;
    const double sum_before = sum_of_keys(sorter->keys, length(sorter->indices));
    const double sum_after = sum_of_keys(sorted, count);
    free(sorted);
    return ordered && complete && sum_before == sum_after;
}

int main(int argc, char **argv)
{
    struct sorter sorter = sorter_create(&problems[nas_start("IS", argc, argv)]);
    int right_probes = 0;

    rank_keys(&sorter, 1); /* untimed: touches every page and opens every connection */

    nas_start_timer();
    for (int iteration = 1; iteration <= ITERATIONS; iteration++)
        right_probes += rank_keys(&sorter, iteration);
    const double seconds = nas_stop_timer();

    right_probes = (int)nas_sum(right_probes);
    const bool sorted = ranking_sorts_the_keys(&sorter);
    nas_say("partial verification: %d of %d probes right", right_probes, PROBES * ITERATIONS);
    nas_say("full verification: keys %s", sorted ? "in order" : "lost or out of order");

    free(sorter.keys);
    free(sorter.received);
    free(sorter.less);
    return nas_finish(&(struct nas_result){
        .size = {sorter.total},
        .iterations = ITERATIONS,
        .seconds = seconds,
        .operations = ITERATIONS * (double)sorter.total,
        .operation_type = "keys ranked",
        .verified = sorted && right_probes == PROBES * ITERATIONS,
    });
}
