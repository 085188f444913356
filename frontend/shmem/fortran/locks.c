/* Fortran: locks. An INTEGER has room only for the tail of the queue, so a rank's own word for a
 * lock is kept in a list for as long as it holds it. The binding has no threads. */
#include <stdlib.h>

#include "am/context.h"
#include "base/memory.h"
#include "frontend/shmem/fortran/fortran.h"
#include "frontend/shmem/lock.h"

struct held {
    LIST_ENTRY(held) link;
    const int32_t *word;
    _Atomic uint32_t turns;
    struct fsp_lock lock;
};

static LIST_HEAD(, held) held_locks;

static struct held *look_up(const char *call, const int32_t *word)
{
    struct held *held;
    LIST_FOREACH(held, &held_locks, link)
        if (held->word == word)
            return held;
    held = fsp_allocate_zeroed(1, sizeof *held);
    held->word = word;
    held->lock.tail = fsp_shmem_lock_tail(call, word, sizeof *word);
    held->lock.turns = &held->turns;
    LIST_INSERT_HEAD(&held_locks, held, link);
    return held;
}

static void forget_unless_held(struct held *held)
{
    if (held->turns == 0) {
        LIST_REMOVE(held, link);
        free(held);
    }
}

FORTRAN(void, shmem_set_lock, int32_t *lock)
{
    const char *call = "shmem_set_lock";
    fsp_lock_acquire(call, &look_up(call, lock)->lock);
}

FORTRAN(int, shmem_test_lock, int32_t *lock)
{
    const char *call = "shmem_test_lock";
    struct held *held = look_up(call, lock);
    const bool taken = fsp_lock_try(call, &held->lock);
    forget_unless_held(held);
    return !taken;
}

FORTRAN(void, shmem_clear_lock, int32_t *lock)
{
    const char *call = "shmem_clear_lock";
    struct held *held = look_up(call, lock);
    fsp_quiet(&fsp_default_context);
    fsp_lock_release(call, &held->lock);
    forget_unless_held(held);
}
