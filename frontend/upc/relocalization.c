/* The collectives that move data (UPC 1.3, 7.4.2). Those in which each thread moves just one block
 * are a single put or get, and the others are the runtime's. */
#include "frontend/upc/access.h"

#include <upc_collective.h>

#include "frontend/upc/barrier.h"
#include "runtime/collectives/collectives.h"

/* This thread's block of an area that has one on each. */
static void *own_block(const char *call, const char *argument, farspan_upc_pointer area,
                       size_t length)
{
    if (area.thread != 0)
        fsp_fatal("%s: %s must have affinity to thread 0, not %u", call, argument, area.thread);
    return fsp_upc_require_own(call, argument, area, length);
}

static size_t for_all_threads(const char *call, size_t nbytes)
{
    if (nbytes > SIZE_MAX / fsp_size)
        fsp_fatal("%s: nbytes is %zu, which is more than any memory holds", call, nbytes);
    return nbytes * fsp_size;
}

/* Block number MYTHREAD of an area on one thread. */
static struct fsp_remote own_slot(const char *call, const char *argument, farspan_upc_pointer area,
                                  size_t nbytes)
{
    return fsp_remote_plus(fsp_upc_require(call, argument, area, for_all_threads(call, nbytes)),
                           (int64_t)(nbytes * fsp_rank));
}

void upc_all_broadcast(farspan_upc_pointer dst, farspan_upc_pointer src, size_t nbytes,
                       upc_flag_t flags)
{
    fsp_upc_enter(__func__, flags, FSP_UPC_OWN_DATA);
    fsp_broadcast(__func__, &fsp_world, own_block(__func__, "dst", dst, nbytes),
                  fsp_upc_require_own(__func__, "src", src, nbytes), nbytes, src.thread);
    fsp_upc_leave(__func__, flags, FSP_UPC_OWN_DATA);
}

void upc_all_scatter(farspan_upc_pointer dst, farspan_upc_pointer src, size_t nbytes,
                     upc_flag_t flags)
{
    fsp_upc_enter(__func__, flags, FSP_UPC_ANY_DATA);
    fsp_upc_get(own_block(__func__, "dst", dst, nbytes), own_slot(__func__, "src", src, nbytes),
                nbytes);
    fsp_upc_leave(__func__, flags, FSP_UPC_ANY_DATA);
}

void upc_all_gather(farspan_upc_pointer dst, farspan_upc_pointer src, size_t nbytes,
                    upc_flag_t flags)
{
    fsp_upc_enter(__func__, flags, FSP_UPC_ANY_DATA);
    fsp_upc_put(own_slot(__func__, "dst", dst, nbytes), own_block(__func__, "src", src, nbytes),
                nbytes);
    fsp_upc_leave(__func__, flags, FSP_UPC_ANY_DATA);
}

void upc_all_gather_all(farspan_upc_pointer dst, farspan_upc_pointer src, size_t nbytes,
                        upc_flag_t flags)
{
    fsp_upc_enter(__func__, flags, FSP_UPC_OWN_DATA);
    fsp_gather_all(__func__, &fsp_world,
                   own_block(__func__, "dst", dst, for_all_threads(__func__, nbytes)),
                   own_block(__func__, "src", src, nbytes), nbytes);
    fsp_upc_leave(__func__, flags, FSP_UPC_OWN_DATA);
}

void upc_all_exchange(farspan_upc_pointer dst, farspan_upc_pointer src, size_t nbytes,
                      upc_flag_t flags)
{
    fsp_upc_enter(__func__, flags, FSP_UPC_OWN_DATA);
    const size_t length = for_all_threads(__func__, nbytes);
    fsp_all_to_all(__func__, &fsp_world, own_block(__func__, "dst", dst, length),
                   own_block(__func__, "src", src, length), nbytes);
    fsp_upc_leave(__func__, flags, FSP_UPC_OWN_DATA);
}

void upc_all_permute(farspan_upc_pointer dst, farspan_upc_pointer src, farspan_upc_pointer perm,
                     size_t nbytes, upc_flag_t flags)
{
    fsp_upc_enter(__func__, flags, FSP_UPC_ANY_DATA);
    const int thread = *(const int *)own_block(__func__, "perm", perm, sizeof thread);
    if ((uint32_t)thread >= fsp_size)
        fsp_fatal("%s: perm[%u] is %d, which is not a thread", __func__, fsp_rank, thread);
    own_block(__func__, "dst", dst, nbytes);
    dst.thread = (unsigned)thread;
    fsp_upc_put(fsp_upc_place_of(dst), own_block(__func__, "src", src, nbytes), nbytes);
    fsp_upc_leave(__func__, flags, FSP_UPC_ANY_DATA);
}
