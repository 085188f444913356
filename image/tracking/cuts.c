/* A sequence lock, whose readers are the threads that make mappings. */
#include "image/tracking/cuts.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/os/pid.h"
#include "base/sync.h"

static _Atomic uint32_t sequence; /* odd while a list is in use */
static _Atomic pid_t process;     /* the child of a fork has nobody to end that */
static FSP_THREAD_LOCAL bool is_lister;
static fsp_untracker *_Atomic untracker;

void fsp_cuts_begin(void)
{
    process = fsp_kernel_pid();
    is_lister = true;
    sequence++;
}

void fsp_cuts_end(void)
{
    sequence++;
    is_lister = false;
    fsp_futex_wake_all(&sequence);
}

uint32_t fsp_cuts_before_mapping(void)
{
    return sequence;
}

void fsp_cuts_after_mapping(uint32_t before, void *address, size_t size)
{
    const int saved_errno = errno;
    for (uint32_t now = sequence;
         (now != before || now % 2) && !is_lister && process == fsp_kernel_pid(); now = sequence) {
        if (now % 2)
            fsp_futex_wait(&sequence, now, FSP_FOREVER);
        else
            fsp_cuts_mend(address, size);
        before = now;
    }
    errno = saved_errno;
}

bool fsp_cuts_mend(void *address, size_t size)
{
    return untracker && untracker(address, size);
}

void fsp_cuts_set_untracker(fsp_untracker *function)
{
    untracker = function;
}
