/* Symmetric memory: the segments, and how an address in them names the same place on any rank. */
#pragma once

#include "am/direct.h"
#include "am/self.h"

/* The heap starts at a multiple of this on every rank, so offsets keep alignments up to it. */
#define FSP_HEAP_ALIGNMENT FSP_GIB

/* How much of the heap, from its start, holds the program's objects. The allocator keeps it. */
extern FSP_HIDDEN _Atomic size_t fsp_heap_extent;

FSP_INLINE bool fsp_range_within(uint64_t offset, size_t length, size_t size)
{
    return length <= size && offset <= size - length;
}

FSP_INLINE uint64_t fsp_offset_in(enum fsp_segment_id segment, const void *address)
{
    return (uintptr_t)address - (uintptr_t)fsp_segments[segment].base;
}

/* Sets `place` to `rank`'s copy of a range of the heap or the statics, or returns false. */
FSP_INLINE bool fsp_symmetric_find(const void *address, size_t length, uint32_t rank,
                                   struct fsp_remote *place)
{
    const size_t extent = atomic_load_explicit(&fsp_heap_extent, memory_order_relaxed);
    uint64_t offset = fsp_offset_in(FSP_SEGMENT_HEAP, address);
    if (FSP_LIKELY(offset < extent)) {
        *place = (struct fsp_remote){rank, FSP_SEGMENT_HEAP, offset};
        return length <= extent - offset;
    }
    const size_t size = fsp_segments[FSP_SEGMENT_STATICS].size;
    offset = fsp_offset_in(FSP_SEGMENT_STATICS, address);
    *place = (struct fsp_remote){rank, FSP_SEGMENT_STATICS, offset};
    return offset < size && length <= size - offset;
}

/* fsp_symmetric_find and fsp_direct_reach in one, for a range too short to wrap around. Each
 * segment has code of its own, and a length of 1 needs no check. */
FSP_INLINE struct fsp_reach fsp_symmetric_reach(const void *address, size_t length, uint32_t rank)
{
    const size_t extent = atomic_load_explicit(&fsp_heap_extent, memory_order_relaxed);
    uint64_t offset = fsp_offset_in(FSP_SEGMENT_HEAP, address);
    if (FSP_LIKELY(offset < extent && offset + (length - 1) < extent))
        return fsp_direct_reach((struct fsp_remote){rank, FSP_SEGMENT_HEAP, offset});
    const size_t size = fsp_segments[FSP_SEGMENT_STATICS].size;
    offset = fsp_offset_in(FSP_SEGMENT_STATICS, address);
    if (FSP_LIKELY(offset < size && offset + (length - 1) < size))
        return fsp_direct_reach((struct fsp_remote){rank, FSP_SEGMENT_STATICS, offset});
    return (struct fsp_reach){0};
}

enum fsp_access {
    FSP_READ, /* constants are symmetric too */
    FSP_WRITE,
};

/* As fsp_symmetric_find, but it checks the job and the rank too, and ends the job with a message
 * that names `call`, its `argument` and what is wrong. */
struct fsp_remote fsp_symmetric_require(const char *call, const char *argument, const void *address,
                                        size_t length, int rank, enum fsp_access access);

/* Whether peers may get from this address. */
bool fsp_symmetric_is_readable(const void *address);

/* This rank's copy of `place`. */
static inline void *fsp_symmetric_local(struct fsp_remote place)
{
    return fsp_segments[place.segment].base + place.offset;
}
