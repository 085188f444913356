/* The allocation functions (UPC 1.3, 7.2.2). */
#include "base/log.h"
#include "frontend/upc/barrier.h"
#include "frontend/upc/heap.h"
#include "runtime/collectives/collectives.h"

/* Between blocks, where malloc has a header. Published programs write an element out of bounds,
 * and rely on hitting no other block. */
#define GAP ((size_t)16)

static farspan_upc_pointer allocate_blocks(size_t nblocks, size_t nbytes)
{
    const size_t rounds = nblocks / fsp_size + (nblocks % fsp_size != 0);
    size_t size;
    if (__builtin_mul_overflow(rounds, nbytes, &size) || size == 0)
        return FSP_UPC_NULL;
    return fsp_upc_allocate_global(size);
}

farspan_upc_pointer upc_global_alloc(size_t nblocks, size_t nbytes)
{
    fsp_job_require_running(__func__);
    return allocate_blocks(nblocks, nbytes);
}

farspan_upc_pointer upc_all_alloc(size_t nblocks, size_t nbytes)
{
    struct {
        farspan_upc_pointer block;
        size_t nblocks, nbytes;
    } first = {FSP_UPC_NULL, nblocks, nbytes};
    fsp_upc_require_collective(__func__);
    if (fsp_rank == 0)
        first.block = allocate_blocks(nblocks, nbytes);
    fsp_broadcast(__func__, &fsp_world, &first, &first, sizeof first, 0);
    if (first.nblocks != nblocks || first.nbytes != nbytes)
        fsp_fatal("%s: the arguments are (%zu, %zu) here, but (%zu, %zu) on thread 0", __func__,
                  nblocks, nbytes, first.nblocks, first.nbytes);
    return first.block;
}

farspan_upc_pointer upc_alloc(size_t nbytes)
{
    fsp_job_require_running(__func__);
    if (nbytes == 0 || nbytes > SIZE_MAX - GAP)
        return FSP_UPC_NULL;
    return fsp_upc_allocate_local(nbytes + GAP);
}

farspan_upc_pointer upc_local_alloc(size_t nblocks, size_t nbytes)
{
    size_t size;
    return __builtin_mul_overflow(nblocks, nbytes, &size) ? FSP_UPC_NULL : upc_alloc(size);
}

void upc_free(farspan_upc_pointer ptr)
{
    if (ptr.address)
        fsp_upc_free(__func__, ptr);
}

void upc_all_free(farspan_upc_pointer ptr)
{
    fsp_upc_require_collective(__func__);
    if (ptr.address)
        fsp_upc_free_together(__func__, ptr);
}
