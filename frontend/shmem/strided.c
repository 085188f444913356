/* Strided and block-strided puts and gets. */
#include "am/rma.h"
#include "frontend/shmem/access.h"

/* As the program gives it: in elements. */
struct layout {
    ptrdiff_t dest_stride;
    ptrdiff_t source_stride;
    size_t block_size;
    size_t block_count;
};

/* Checks that the last block lies a distance from the first that addresses can express. */
static int64_t stride_in_bytes(const struct fsp_shmem_call *call, const char *argument,
                               ptrdiff_t stride, size_t count)
{
    int64_t bytes;
    int64_t reach;
    if (count == 1)
        return 0;
    if (__builtin_mul_overflow(stride, call->size, &bytes) ||
        __builtin_mul_overflow(bytes, count - 1, &reach) || reach == INT64_MIN)
        fsp_fatal("%s: %zu steps of %s %td reach beyond any object", call->name, count - 1,
                  argument, stride);
    return bytes;
}

/* Returns false if there is nothing to move. */
static bool to_bytes(const struct fsp_shmem_call *call, const struct layout *layout,
                     struct fsp_strides *strides)
{
    if (layout->block_count == 0 || layout->block_size == 0)
        return false;
    strides->count = layout->block_count;
    strides->length = fsp_shmem_bytes(call->name, layout->block_size, call->size);
    fsp_shmem_bytes(call->name, strides->count, strides->length);
    strides->to = stride_in_bytes(call, "dst", layout->dest_stride, strides->count);
    strides->from = stride_in_bytes(call, "sst", layout->source_stride, strides->count);
    return true;
}

/* Checks all that the blocks span. With a negative stride, that begins at the last one. */
static struct fsp_remote first_block(const char *call, const char *argument, const void *address,
                                     const struct fsp_strides *strides, uint32_t rank,
                                     enum fsp_access access)
{
    const int64_t stride = access == FSP_WRITE ? strides->to : strides->from;
    const int64_t reach = stride * (int64_t)(strides->count - 1);
    const int64_t back = FSP_MAX(-reach, 0);
    const size_t span = (size_t)FSP_MAX(reach, back) + strides->length;
    const void *lowest = (const void *)((uintptr_t)address - (uintptr_t)back);
    return fsp_remote_plus(fsp_shmem_place(call, argument, lowest, span, rank, access), back);
}

static FSP_SHARED void put_blocks(void *dest, const void *source, const struct layout *layout,
                                  int pe, shmem_ctx_t ctx, const struct fsp_shmem_call *call)
{
    const struct fsp_shmem_target target = fsp_shmem_target(call->name, ctx, pe);
    struct fsp_strides strides;
    if (!to_bytes(call, layout, &strides))
        return;
    const struct fsp_remote to =
        first_block(call->name, "dest", dest, &strides, target.rank, FSP_WRITE);
    fsp_shmem_require_pointer(call->name, "source", source);
    fsp_put_strided(target.stream, to, source, &strides);
}

static FSP_SHARED void get_blocks(void *dest, const void *source, const struct layout *layout,
                                  int pe, shmem_ctx_t ctx, const struct fsp_shmem_call *call)
{
    const struct fsp_shmem_target target = fsp_shmem_target(call->name, ctx, pe);
    struct fsp_strides strides;
    if (!to_bytes(call, layout, &strides))
        return;
    const struct fsp_remote from =
        first_block(call->name, "source", source, &strides, target.rank, FSP_READ);
    fsp_shmem_require_pointer(call->name, "dest", dest);
    fsp_get_strided(target.stream, dest, from, &strides);
}

#define DEFINE_STRIDED(strided, blocked, T, bytes, move)                                           \
    WITH_CTX(void, strided, (.size = (bytes)),                                                     \
             move(dest, source, &(struct layout){dst, sst, 1, nelems}, pe, ctx, &call), T *dest,   \
             const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe)                 \
    WITH_CTX(void, blocked, (.size = (bytes)),                                                     \
             move(dest, source, &(struct layout){dst, sst, bsize, nblocks}, pe, ctx, &call),       \
             T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, \
             int pe)

#define DEFINE_TYPED(name, T, unused)                                   \
    DEFINE_STRIDED(name##_iput, name##_ibput, T, sizeof(T), put_blocks) \
    DEFINE_STRIDED(name##_iget, name##_ibget, T, sizeof(T), get_blocks)
FSP_SHMEM_RMA_TYPES(DEFINE_TYPED, ~)

#define DEFINE_SIZED(bits, bytes, unused)                            \
    DEFINE_STRIDED(iput##bits, ibput##bits, void, bytes, put_blocks) \
    DEFINE_STRIDED(iget##bits, ibget##bits, void, bytes, get_blocks)
FSP_SHMEM_RMA_SIZES(DEFINE_SIZED, ~)
