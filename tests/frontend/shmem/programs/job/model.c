/* Seeded random programs against a model. Every rank draws every rank's operations, applies them
 * all to its model of the job's memory, and issues its own.
 *
 * No result depends on timing. In a round, one bank is only read. The other has a slot for each
 * writer, which fences between its writes. Counters take only operations that commute. */
#include "job.h"
#include "tests/support/repeat.h"

enum {
    MOST_PES = 9,
    SLOT = 3000, /* words: more than a batch holds */
    BANK = MOST_PES * SLOT,
    COUNTERS = 8,
    ROUNDS = 12,
    STEPS = 40,
};

struct memory {
    uint64_t banks[2][BANK];
    uint64_t sums[COUNTERS];
    uint64_t parities[COUNTERS];
};

/* One operation. The offsets are of words in a bank. */
struct step {
    bool is_mine;
    int pe; /* as the context numbers it */
    struct memory *model;
    size_t offset;
    size_t count;
    uint64_t value;
    bool blocks;
    uint64_t *buffer;   /* its own until the round ends */
    uint64_t *expected; /* what that must then hold */
};

static struct memory models[MOST_PES];
static struct memory *real;
static shmem_ctx_t ctx;
static int written; /* the bank */
static uint64_t seed;

static uint64_t draw(uint64_t limit)
{
    seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (seed >> 24) % limit;
}

static void fill(const struct step *step, size_t stride)
{
    for (size_t i = 0; i < step->count; i++) {
        step->model->banks[written][step->offset + i * stride] = step->value + i;
        if (step->is_mine)
            step->buffer[i] = step->expected[i] = step->value + i;
    }
}

static void put(struct step step)
{
    uint64_t *dest = &real->banks[written][step.offset];
    fill(&step, 1);
    if (step.is_mine)
        (step.blocks ? shmem_ctx_uint64_put : shmem_ctx_uint64_put_nbi)(ctx, dest, step.buffer,
                                                                        step.count, step.pe);
}

static void put_strided(struct step step)
{
    step.count = (step.count + 2) / 3;
    fill(&step, 3);
    if (step.is_mine)
        shmem_iput(ctx, &real->banks[written][step.offset], step.buffer, 3, 1, step.count, step.pe);
}

static void put_with_signal(struct step step)
{
    fill(&step, 1);
    step.model->sums[0] += step.value;
    if (step.is_mine)
        (step.blocks ? shmem_ctx_uint64_put_signal : shmem_ctx_uint64_put_signal_nbi)(
            ctx, &real->banks[written][step.offset], step.buffer, step.count, &real->sums[0],
            step.value, SHMEM_SIGNAL_ADD, step.pe);
}

static void get(struct step step)
{
    if (!step.is_mine)
        return;
    memcpy(step.expected, &step.model->banks[!written][step.offset], step.count * sizeof(uint64_t));
    (step.blocks ? shmem_ctx_uint64_get : shmem_ctx_uint64_get_nbi)(
        ctx, step.buffer, &real->banks[!written][step.offset], step.count, step.pe);
}

static void get_strided(struct step step)
{
    if (!step.is_mine)
        return;
    const size_t count = (step.count + 1) / 2;
    for (size_t i = 0; i < count; i++)
        step.expected[i] = step.model->banks[!written][step.offset + 2 * i];
    shmem_iget(ctx, step.buffer, &real->banks[!written][step.offset], 1, 2, count, step.pe);
}

static void swap(struct step step)
{
    uint64_t *modelled = &step.model->banks[written][step.offset];
    uint64_t *word = &real->banks[written][step.offset];
    if (step.is_mine) {
        step.expected[0] = *modelled;
        if (step.blocks)
            step.buffer[0] = shmem_atomic_compare_swap(ctx, word, *modelled, step.value, step.pe);
        else
            shmem_atomic_swap_nbi(ctx, step.buffer, word, step.value, step.pe);
    }
    *modelled = step.value;
}

static void count(struct step step)
{
    for (size_t i = 0; i < step.count % 50; i++) {
        step.model->sums[i % COUNTERS] += step.value;
        step.model->parities[i % COUNTERS] ^= step.value + i;
        if (step.is_mine) {
            shmem_atomic_add(ctx, &real->sums[i % COUNTERS], step.value, step.pe);
            shmem_atomic_xor(ctx, &real->parities[i % COUNTERS], step.value + i, step.pe);
        }
    }
}

static void run_steps(int actor, int round, shmem_team_t team)
{
    static void (*const kinds[])(struct step) = {put, put,         put_strided, put_with_signal,
                                                 get, get_strided, swap,        count};
    static uint64_t buffers[STEPS][SLOT];
    static uint64_t expected[STEPS][SLOT];
    for (int i = 0; i < STEPS; i++) {
        const int target = (int)draw(PES);
        struct step step = {actor == ME, shmem_team_translate_pe(SHMEM_TEAM_WORLD, target, team),
                            &models[target], .buffer = buffers[i], .expected = expected[i]};
        const size_t room = draw(2) ? SLOT : 8; /* small ones often overlap */
        step.count = 1 + draw(room);
        step.offset = (size_t)(actor + round) % MOST_PES * SLOT + draw(room - step.count + 1);
        step.value = draw(UINT64_MAX) << 20;
        step.blocks = draw(2);
        kinds[draw(sizeof kinds / sizeof *kinds)](step);
        if (step.is_mine)
            shmem_ctx_fence(ctx);
    }
    if (actor == ME) {
        shmem_ctx_quiet(ctx);
        CHECK(memcmp(buffers, expected, sizeof buffers) == 0);
    }
}

static void check_collectives_on_a_random_team(void)
{
    const int start = (int)draw(PES);
    const int stride = 1 + (int)draw(3);
    const int size = 1 + (int)draw((PES - 1 - start) / stride + 1);
    const int root = (int)draw(size);
    shmem_team_t team;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, NULL, 0, &team) == 0);
    if (team == SHMEM_TEAM_INVALID)
        return;
    static uint64_t sum, copy, all[MOST_PES];
    shmem_sum_reduce(team, &sum, real->sums, 1);
    shmem_fcollect(team, all, real->sums, 1);
    shmem_broadcast(team, &copy, real->parities, 1, root);
    for (int member = 0; member < size; member++) {
        CHECK(all[member] == models[start + member * stride].sums[0]);
        sum -= all[member];
    }
    CHECK(sum == 0 && copy == models[start + root * stride].parities[0]);
    shmem_team_destroy(team);
}

SCENARIO(random_programs_match_the_model)
{
    static struct memory in_statics;
    CHECK(PES <= MOST_PES);
    seed = arguments[0] ? strtoull(arguments[0], NULL, 0) : 1;
    real = seed % 2 ? &in_statics : shmem_calloc(1, sizeof *real);
    shmem_team_t backwards;
    shmem_ctx_t own;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, PES - 1, -1, PES, NULL, 0, &backwards) == 0);
    CHECK(shmem_team_create_ctx(backwards, 0, &own) == 0);
    for (int round = 0; round < ROUNDS || is_asked_for_more(); round++) {
        written = round % 2;
        ctx = draw(2) ? own : SHMEM_CTX_DEFAULT;
        for (int actor = 0; actor < PES; actor++)
            run_steps(actor, round, ctx == own ? backwards : SHMEM_TEAM_WORLD);
        shmem_sync_all();
        CHECK(memcmp(real, &models[ME], sizeof *real) == 0);
        check_collectives_on_a_random_team();
        shmem_sync_all();
    }
}
