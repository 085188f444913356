/* What a restart does to a job, without the images: while the main thread is in collectives and
 * locks, another closes the conduits and opens different ones. */
#include <pthread.h>
#include <unistd.h>

#include "am/open.h"
#include "am/rma.h"
#include "job.h"
#include "runtime/job.h"
#include "runtime/lock.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/symmetric.h"
#include "runtime/opening.h"

enum {
    MOVES = 20,
    WORDS = 6000,
};

struct memory {
    uint32_t tail;
    uint64_t counter;
    uint64_t source[WORDS];
    uint64_t dest[WORDS];
    double reals[WORDS];
};

static atomic_bool has_settled;

static void *move_about(void *unused)
{
    unsigned seed = ME;
    for (int move = 0; move < MOVES; move++) {
        usleep((unsigned)rand_r(&seed) % 5000);
        fsp_am_close();
        fsp_settings.transport = move % 2 ? "shm" : "iwarp";
        fsp_settings.oversubscribed = move % 4 == 1 ? FSP_SWITCH_OFF : FSP_SWITCH_ON;
        CHECK(fsp_job_open_conduits() == FSP_OK);
        place_ranks((enum placement)(move % PLACEMENT_COUNT), 2 + (uint32_t)move % 2);
    }
    has_settled = true;
    return unused;
}

static void count_under_lock(struct memory *memory)
{
    const struct fsp_lock lock = {
        .tail = fsp_symmetric_require("test", "", &memory->tail, 4, 1, FSP_WRITE)};
    const struct fsp_remote counter =
        fsp_symmetric_require("test", "", &memory->counter, 8, 0, FSP_WRITE);
    uint64_t count;
    fsp_lock_acquire("lock", &lock);
    fsp_get(&fsp_default_context, &count, counter, sizeof count);
    count++;
    fsp_put(&fsp_default_context, counter, &count, sizeof count);
    fsp_quiet(&fsp_default_context);
    fsp_lock_release("unlock", &lock);
}

/* Doubles take other algorithms than integers. These sums are exact. */
static void sum_and_scan_reals(struct memory *memory, uint64_t round)
{
    const struct fsp_operator sum = fsp_operator_for(FSP_SUM, FSP_DOUBLE);
    const uint32_t operands = round % 2 ? RANKS : ME + 1;
    for (size_t i = 0; i < WORDS; i++)
        memory->reals[i] = (double)(round + i + ME);
    (round % 2 ? fsp_reduce : fsp_scan_inclusive)("sum", &fsp_world, memory->reals, memory->reals,
                                                  WORDS, &sum);
    for (size_t i = 0; i < WORDS; i++)
        CHECK((uint64_t)memory->reals[i] == (round + i) * operands + operands * (operands - 1) / 2);
}

static void sum_and_broadcast(struct memory *memory, uint64_t round)
{
    const struct fsp_operator sum = fsp_operator_for(FSP_SUM, FSP_UINT64);
    const size_t count = round % 2 ? WORDS : WORDS / 10;
    for (size_t i = 0; i < count; i++)
        memory->source[i] = round + i + ME;
    fsp_reduce("reduce", &fsp_world, memory->dest, memory->source, count, &sum);
    for (size_t i = 0; i < count; i++)
        CHECK(memory->dest[i] == (round + i) * RANKS + RANKS * (RANKS - 1) / 2);
    fsp_request_wait(fsp_broadcast_start("broadcast", &fsp_world, memory->dest, memory->source,
                                         count * sizeof(uint64_t), round % RANKS));
    for (size_t i = 0; i < count; i++)
        CHECK(memory->dest[i] == round + i + round % RANKS);
}

SCENARIO(transports_change_under_collectives_and_locks)
{
    struct memory *memory = fsp_heap_allocate_zeroed(sizeof *memory);
    const struct fsp_operator all = fsp_operator_for(FSP_AND, FSP_UINT8);
    pthread_t mover;
    CHECK(pthread_create(&mover, NULL, move_about, NULL) == 0);
    uint64_t round = 0;
    for (uint8_t done = false; !done; round++) {
        fsp_barrier_notify("notify", &fsp_world, (struct fsp_barrier_value){0});
        count_under_lock(memory);
        fsp_barrier_wait(&fsp_world);
        sum_and_broadcast(memory, round);
        sum_and_scan_reals(memory, round);
        done = has_settled;
        fsp_reduce("reduce", &fsp_world, &done, &done, 1, &all);
    }
    pthread_join(mover, NULL);
    CHECK(ME != 0 || memory->counter == round * RANKS);
}
