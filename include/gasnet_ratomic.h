/* GASNet-EX's remote atomics. */
#ifndef FARSPAN_GASNET_RATOMIC_H
#define FARSPAN_GASNET_RATOMIC_H

#include "gasnetex.h"

GASNETT_BEGIN_EXTERNC
#pragma GCC visibility push(default)

typedef struct farspan_gasnet_domain *gex_AD_t;
#define GEX_AD_INVALID ((gex_AD_t)0)

void gex_AD_Create(gex_AD_t *ad_p, gex_TM_t tm, gex_DT_t type, gex_OP_t ops, gex_Flags_t flags);
void gex_AD_Destroy(gex_AD_t ad);
gex_TM_t gex_AD_QueryTM(gex_AD_t ad);
gex_DT_t gex_AD_QueryDT(gex_AD_t ad);
gex_OP_t gex_AD_QueryOps(gex_AD_t ad);
FARSPAN_GASNET_DEFINE_OBJECT(AD)

struct farspan_gasnet_atomic {
    const char *call;
    gex_DT_t type;
    gex_OP_t op;
    gex_Flags_t flags;
    uint64_t operands[2]; /* the bits of each */
};

gex_Event_t farspan_gasnet_apply(gex_AD_t ad, void *result, gex_Rank_t rank, void *target,
                                 const struct farspan_gasnet_atomic *atomic, int how);

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is one */
#define FARSPAN_GASNET_DEFINE_OP(FORM, returned, NAME, type)                                  \
    FARSPAN_GASNET_INLINE returned gex_AD_Op##FORM##_##NAME(                                  \
        gex_AD_t ad, type *result, gex_Rank_t rank, void *target, gex_OP_t op, type operand1, \
        type operand2, gex_Flags_t flags)                                                     \
    {                                                                                         \
        struct farspan_gasnet_atomic atomic = {__func__, GEX_DT_##NAME, op, flags, {0, 0}};   \
        memcpy(&atomic.operands[0], &operand1, sizeof operand1);                              \
        memcpy(&atomic.operands[1], &operand2, sizeof operand2);                              \
        return FARSPAN_GASNET_RESULT_##FORM(                                                  \
            farspan_gasnet_apply(ad, result, rank, target, &atomic, FARSPAN_GASNET_##FORM));  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define FARSPAN_GASNET_DEFINE_OPS(NAME, type)             \
    FARSPAN_GASNET_DEFINE_OP(NB, gex_Event_t, NAME, type) \
    FARSPAN_GASNET_DEFINE_OP(NBI, int, NAME, type)
FARSPAN_GASNET_DEFINE_OPS(I32, int32_t)
FARSPAN_GASNET_DEFINE_OPS(U32, uint32_t)
FARSPAN_GASNET_DEFINE_OPS(I64, int64_t)
FARSPAN_GASNET_DEFINE_OPS(U64, uint64_t)
FARSPAN_GASNET_DEFINE_OPS(FLT, float)
FARSPAN_GASNET_DEFINE_OPS(DBL, double)

#pragma GCC visibility pop
GASNETT_END_EXTERNC

#endif
