/* Strided puts and gets: a loop of copies to a mapped peer, or of small operations that are packed.
 */
#include "am/rma.h"

#include <string.h>

#include "am/meter.h"

FSP_INLINE void copy_each(char *to, const char *from, struct fsp_strides strides, size_t length)
{
#pragma GCC unroll 4
    for (int64_t block = 0; block < (int64_t)strides.count; block++)
        memmove(to + block * strides.to, from + block * strides.from, length);
}

/* With a constant length, each copy is a load and a store. */
static void copy_blocks(char *to, const char *from, struct fsp_strides strides)
{
    switch (strides.length) {
    case 1:
        return copy_each(to, from, strides, 1);
    case 2:
        return copy_each(to, from, strides, 2);
    case 4:
        return copy_each(to, from, strides, 4);
    case 8:
        return copy_each(to, from, strides, 8);
    case 16:
        return copy_each(to, from, strides, 16);
    default:
        return copy_each(to, from, strides, strides.length);
    }
}

/* Blocks that touch at both ends are one block. */
static struct fsp_strides simplify(const struct fsp_strides *strides)
{
    if (strides->to != (int64_t)strides->length || strides->from != strides->to)
        return *strides;
    return (struct fsp_strides){.count = 1, .length = strides->count * strides->length};
}

void fsp_put_strided(struct fsp_context *context, struct fsp_remote to, const void *from,
                     const struct fsp_strides *strides)
{
    const struct fsp_strides blocks = simplify(strides);
    char *there = fsp_direct_connect(to);
    if (there) {
        fsp_meter_note(FSP_TRAFFIC_PUT, to.rank, blocks.count * blocks.length);
        copy_blocks(there, from, blocks);
        fsp_direct_end();
        return;
    }
    struct fsp_counter done = {0};
    for (int64_t block = 0; block < (int64_t)blocks.count; block++)
        fsp_put_start(context, fsp_remote_plus(to, block * blocks.to),
                      (const char *)from + block * blocks.from, blocks.length, &done);
    fsp_counter_wait(&done);
}

void fsp_get_strided(struct fsp_context *context, void *to, struct fsp_remote from,
                     const struct fsp_strides *strides)
{
    const struct fsp_strides blocks = simplify(strides);
    const char *there = fsp_direct_connect(from);
    if (there) {
        fsp_meter_note(FSP_TRAFFIC_GET, from.rank, blocks.count * blocks.length);
        copy_blocks(to, there, blocks);
        fsp_direct_end();
        return;
    }
    struct fsp_counter done = {0};
    for (int64_t block = 0; block < (int64_t)blocks.count; block++)
        fsp_get_start(context, (char *)to + block * blocks.to,
                      fsp_remote_plus(from, block * blocks.from), blocks.length, &done);
    fsp_counter_wait(&done);
}
