/* The fast path: plain loads and stores in a mapped peer's memory, or in this rank's own. */
#pragma once

#include "am/gate.h"
#include "conduit/conduit.h"

/* The only name that remote memory has above am/. It travels in two registers. */
struct fsp_remote {
    uint32_t rank;
    enum fsp_segment_id segment;
    uint64_t offset;
};

static inline struct fsp_remote fsp_remote_plus(struct fsp_remote place, int64_t bytes)
{
    place.offset += (uint64_t)bytes;
    return place;
}

/* Where each rank's segments are mapped here: null until first use, and for a network peer. */
struct fsp_mapping {
    _Alignas(32) char *_Atomic base[FSP_SEGMENT_COUNT];
};

extern FSP_HIDDEN struct fsp_mapping *fsp_mappings;

/* What an attempt at the fast path has found. */
struct fsp_reach {
    char *pointer;    /* as from fsp_direct_begin */
    bool is_unmapped; /* the job is running, and `place` is on one of its ranks: use rma.h */
    union {
        struct fsp_remote place;
        uint64_t words[2]; /* given the members, gcc would join them on the stack, and stall */
    };
};

FSP_INLINE struct fsp_reach fsp_direct_reach(struct fsp_remote place)
{
    if (FSP_UNLIKELY(!fsp_gate_try_enter(place.rank)))
        return (struct fsp_reach){0};
    char *base =
        atomic_load_explicit(&fsp_mappings[place.rank].base[place.segment], memory_order_acquire);
    if (FSP_UNLIKELY(!base)) {
        fsp_gate_leave();
        return (struct fsp_reach){
            .is_unmapped = true,
            .words = {place.rank | (uint64_t)place.segment << 32, place.offset}};
    }
    char *pointer = base + place.offset;
    if (!pointer)
        __builtin_unreachable(); /* spares the caller a second test */
    return (struct fsp_reach){.pointer = pointer};
}

/* Returns a pointer to `place` that is good until fsp_direct_end, which must follow with no wait
 * and no other call to am/ between. Null means "use rma.h", and is also the answer for a rank that
 * does not exist and before the job starts: the caller's slow path can do all the reporting. */
FSP_INLINE void *fsp_direct_begin(struct fsp_remote place)
{
    return fsp_direct_reach(place).pointer;
}

FSP_INLINE void fsp_direct_end(void)
{
    fsp_gate_leave();
}

/* The same, but it first maps the peer if that can be done, which may wait. */
void *fsp_direct_connect(struct fsp_remote place);
