/* Vector, indexed and strided transfers, under their GASNet-EX and GASNet-1 names. */
#ifndef FARSPAN_GASNET_VIS_H
#define FARSPAN_GASNET_VIS_H

#include "gasnet.h"

GASNETT_BEGIN_EXTERNC
#pragma GCC visibility push(default)

#define GEX_VIS_MAX_PEERCOMPLETION ((size_t)4096)
void gex_VIS_SetPeerCompletionHandler(gex_AM_Index_t handler, const void *source, size_t length,
                                      gex_Flags_t flags);

/* Added to `how`. */
#define FARSPAN_GASNET_GETS 16
#define FARSPAN_GASNET_VECTORS 32 /* the lists hold gex_Memvec_t, not addresses of one length */

gex_Event_t farspan_gasnet_copy_lists(const char *call, int how, gex_Flags_t flags, gex_TM_t tm,
                                      gex_Rank_t rank, size_t dest_count, const void *dests,
                                      size_t dest_length, size_t source_count, const void *sources,
                                      size_t source_length);
gex_Event_t farspan_gasnet_copy_strided(const char *call, int how, gex_Flags_t flags, gex_TM_t tm,
                                        gex_Rank_t rank, void *dest, const void *dest_strides,
                                        const void *source, const void *source_strides,
                                        size_t length, const size_t *counts, size_t levels);

/* A put names the rank before the destination, and a get before the source. */
#define FARSPAN_GASNET_PUT_SIDES(dest, source) \
    gex_Rank_t rank, FARSPAN_GASNET_SPREAD dest, FARSPAN_GASNET_SPREAD source
#define FARSPAN_GASNET_GET_SIDES(dest, source) \
    FARSPAN_GASNET_SPREAD dest, gex_Rank_t rank, FARSPAN_GASNET_SPREAD source

/* clang-format off */
#define FARSPAN_GASNET_DEFINE_VIS_WAY(name, sides, how, result, give)                             \
    FARSPAN_GASNET_INLINE result gex_VIS_Vector##name(gex_TM_t tm,                                \
        sides((size_t dest_count, const gex_Memvec_t dests[]),                                    \
              (size_t source_count, const gex_Memvec_t sources[])), gex_Flags_t flags)            \
    {                                                                                             \
        return give(farspan_gasnet_copy_lists(__func__, (how) | FARSPAN_GASNET_VECTORS, flags,    \
                                              tm, rank, dest_count, dests, 0, source_count,       \
                                              sources, 0));                                       \
    }                                                                                             \
    FARSPAN_GASNET_INLINE result gex_VIS_Indexed##name(gex_TM_t tm,                               \
        sides((size_t dest_count, void *const dests[], size_t dest_length),                       \
              (size_t source_count, void *const sources[], size_t source_length)),                \
        gex_Flags_t flags)                                                                        \
    {                                                                                             \
        return give(farspan_gasnet_copy_lists(__func__, how, flags, tm, rank, dest_count, dests,  \
                                              dest_length, source_count, sources, source_length));\
    }                                                                                             \
    FARSPAN_GASNET_INLINE result gex_VIS_Strided##name(gex_TM_t tm,                               \
        sides((void *dest, const ptrdiff_t dest_strides[]),                                       \
              (const void *source, const ptrdiff_t source_strides[])),                            \
        size_t length, const size_t counts[], size_t levels, gex_Flags_t flags)                   \
    {                                                                                             \
        return give(farspan_gasnet_copy_strided(__func__, how, flags, tm, rank, dest,             \
                                                dest_strides, source, source_strides, length,     \
                                                counts, levels));                                 \
    }

#define FARSPAN_GASNET_DEFINE_VIS(Form, FORM, result)                                             \
    FARSPAN_GASNET_DEFINE_VIS_WAY(Put##Form, FARSPAN_GASNET_PUT_SIDES, FARSPAN_GASNET_##FORM,     \
                                  result, FARSPAN_GASNET_RESULT_##FORM)                           \
    FARSPAN_GASNET_DEFINE_VIS_WAY(Get##Form, FARSPAN_GASNET_GET_SIDES,                            \
                                  FARSPAN_GASNET_##FORM | FARSPAN_GASNET_GETS, result,       \
                                  FARSPAN_GASNET_RESULT_##FORM)
FARSPAN_GASNET_EACH_FORM(FARSPAN_GASNET_DEFINE_VIS)

#define FARSPAN_GASNET_DEFINE_LEGACY_VIS_WAY(way, form, sides, how, result, give)                 \
    FARSPAN_GASNET_INLINE result gasnet_##way##v##form##_bulk(                                    \
        sides((size_t dest_count, const gasnet_memvec_t dests[]),                                 \
              (size_t source_count, const gasnet_memvec_t sources[])))                            \
    {                                                                                             \
        give farspan_gasnet_copy_lists(__func__, (how) | FARSPAN_GASNET_VECTORS, 0,               \
                                       FARSPAN_GASNET_TM_LEGACY, rank, dest_count, dests, 0,      \
                                       source_count, sources, 0);                                 \
    }                                                                                             \
    FARSPAN_GASNET_INLINE result gasnet_##way##i##form##_bulk(                                    \
        sides((size_t dest_count, void *const dests[], size_t dest_length),                       \
              (size_t source_count, void *const sources[], size_t source_length)))                \
    {                                                                                             \
        give farspan_gasnet_copy_lists(__func__, how, 0, FARSPAN_GASNET_TM_LEGACY, rank,          \
                                       dest_count, dests, dest_length, source_count, sources,     \
                                       source_length);                                            \
    }                                                                                             \
    FARSPAN_GASNET_INLINE result gasnet_##way##s##form##_bulk(                                    \
        sides((void *dest, const size_t dest_strides[]),                                          \
              (const void *source, const size_t source_strides[])),                               \
        const size_t counts[], size_t levels)                                                     \
    {                                                                                             \
        give farspan_gasnet_copy_strided(__func__, how, 0, FARSPAN_GASNET_TM_LEGACY, rank, dest,  \
                                         dest_strides, source, source_strides, counts[0],         \
                                         counts + 1, levels);                                     \
    }

#define FARSPAN_GASNET_DEFINE_LEGACY_VIS(form, how, result, give)                                 \
    FARSPAN_GASNET_DEFINE_LEGACY_VIS_WAY(put, form, FARSPAN_GASNET_PUT_SIDES, how, result, give)  \
    FARSPAN_GASNET_DEFINE_LEGACY_VIS_WAY(get, form, FARSPAN_GASNET_GET_SIDES,                     \
                                         (how) | FARSPAN_GASNET_GETS, result, give)
FARSPAN_GASNET_EACH_LEGACY_FORM(FARSPAN_GASNET_DEFINE_LEGACY_VIS)
/* clang-format on */

#pragma GCC visibility pop
GASNETT_END_EXTERNC

#endif
