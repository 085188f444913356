/* Locks. One half of the program's `long` is the tail of the queue, on one rank; the other half is
 * each rank's own. */
#include "frontend/shmem/access.h"
#include "frontend/shmem/lock.h"
#include "frontend/shmem/state.h"

/* Steps of the golden ratio spread an array of locks evenly over the ranks, padded or not. */
static uint32_t home_of(struct fsp_remote place)
{
    const uint64_t hash = place.offset / sizeof(long) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return (uint32_t)(hash * fsp_size >> 32);
}

struct fsp_remote fsp_shmem_lock_tail(const char *call, const void *word, size_t width)
{
    fsp_job_require_running(call);
    struct fsp_remote tail = fsp_shmem_word(call, "lock", word, width, fsp_rank, FSP_WRITE);
    tail.rank = home_of(tail);
    return tail;
}

FSP_INLINE struct fsp_lock lock_at(const char *call, long *word)
{
    const struct fsp_remote tail = fsp_shmem_lock_tail(call, word, sizeof *word);
    return (struct fsp_lock){tail, (_Atomic uint32_t *)word + 1, fsp_shmem_threaded};
}

ROUTINE(void, shmem_set_lock, long *lock)
{
    const struct fsp_lock found = lock_at(__func__, lock);
    fsp_lock_acquire(__func__, &found);
}

ROUTINE(int, shmem_test_lock, long *lock)
{
    const struct fsp_lock found = lock_at(__func__, lock);
    return !fsp_lock_try(__func__, &found);
}

ROUTINE(void, shmem_clear_lock, long *lock)
{
    const struct fsp_lock found = lock_at(__func__, lock);
    fsp_quiet(&fsp_default_context);
    fsp_lock_release(__func__, &found);
}
