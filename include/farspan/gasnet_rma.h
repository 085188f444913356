/* GASNet-EX's events, puts and gets. Include gasnetex.h. */
#ifndef FARSPAN_GASNET_RMA_H
#define FARSPAN_GASNET_RMA_H

typedef unsigned int gex_EC_t;
#define GEX_EC_GET 0x01U
#define GEX_EC_PUT 0x02U
#define GEX_EC_LC 0x04U
#define GEX_EC_RMW 0x08U
#define GEX_EC_AM 0x10U
#define GEX_EC_ALL 0x1fU

int gex_Event_TestSome(gex_Event_t *events, size_t count, gex_Flags_t flags);
int gex_Event_TestAll(gex_Event_t *events, size_t count, gex_Flags_t flags);
void gex_Event_WaitSome(gex_Event_t *events, size_t count, gex_Flags_t flags);
void gex_Event_WaitAll(gex_Event_t *events, size_t count, gex_Flags_t flags);
gex_Event_t gex_Event_QueryLeaf(gex_Event_t root, gex_EC_t category);
int gex_NBI_Test(gex_EC_t categories, gex_Flags_t flags);
void gex_NBI_Wait(gex_EC_t categories, gex_Flags_t flags);
void gex_NBI_BeginAccessRegion(gex_Flags_t flags);
gex_Event_t gex_NBI_EndAccessRegion(gex_Flags_t flags);

FARSPAN_GASNET_INLINE int gex_Event_Test(gex_Event_t event)
{
    return event ? gex_Event_TestAll(&event, 1, 0) : GASNET_OK;
}

FARSPAN_GASNET_INLINE void gex_Event_Wait(gex_Event_t event)
{
    if (event)
        gex_Event_WaitAll(&event, 1, 0);
}

/* How a transfer completes: one of the first three, and for a put perhaps one of the others. */
enum {
    FARSPAN_GASNET_BLOCKING = 0,
    FARSPAN_GASNET_NB = 1,
    FARSPAN_GASNET_NBI = 2,
    FARSPAN_GASNET_SOURCE_NOW = 4, /* the source is free on return */
    FARSPAN_GASNET_SOURCE_LEAF = 8 /* GEX_EC_LC tells when it is */
};

gex_Event_t farspan_gasnet_put(gex_TM_t tm, gex_Rank_t rank, void *dest, const void *source,
                               size_t length, int how);
gex_Event_t farspan_gasnet_get(gex_TM_t tm, gex_Rank_t rank, void *dest, const void *source,
                               size_t length, int how);

FARSPAN_GASNET_INLINE int farspan_gasnet_source(const gex_Event_t *lc_opt)
{
    if (lc_opt == GEX_EVENT_NOW)
        return FARSPAN_GASNET_SOURCE_NOW;
    return lc_opt == GEX_EVENT_DEFER ? 0 : FARSPAN_GASNET_SOURCE_LEAF;
}

/* What the three forms of a call return. No call declines for GEX_FLAG_IMMEDIATE. */
#define FARSPAN_GASNET_RESULT_BLOCKING(event) ((void)(event), 0)
#define FARSPAN_GASNET_RESULT_NBI(event) ((void)(event), 0)
#define FARSPAN_GASNET_RESULT_NB(event) (event)
/* clang-format off */
#define FARSPAN_GASNET_EACH_FORM(define) \
    define(Blocking, BLOCKING, int) define(NBI, NBI, int) define(NB, NB, gex_Event_t)
/* clang-format on */

#define SIZEOF_GEX_RMA_VALUE_T 8
typedef uint64_t gex_RMA_Value_t;

/* Ends the job. */
GASNETT_NORETURN void farspan_gasnet_refuse_value(size_t length);

FARSPAN_GASNET_INLINE size_t farspan_gasnet_value_length(size_t length)
{
    if (length > SIZEOF_GEX_RMA_VALUE_T)
        farspan_gasnet_refuse_value(length);
    return length;
}

#define FARSPAN_GASNET_DEFINE_RMA(Form, FORM, result)                                             \
    FARSPAN_GASNET_INLINE result gex_RMA_Get##Form(gex_TM_t tm, void *dest, gex_Rank_t rank,      \
                                                   const void *source, size_t length,             \
                                                   gex_Flags_t flags)                             \
    {                                                                                             \
        (void)flags;                                                                              \
        return FARSPAN_GASNET_RESULT_##FORM(                                                      \
            farspan_gasnet_get(tm, rank, dest, source, length, FARSPAN_GASNET_##FORM));           \
    }                                                                                             \
    FARSPAN_GASNET_INLINE result gex_RMA_Put##Form##Val(gex_TM_t tm, gex_Rank_t rank, void *dest, \
                                                        gex_RMA_Value_t value, size_t length,     \
                                                        gex_Flags_t flags)                        \
    {                                                                                             \
        (void)flags;                                                                              \
        return FARSPAN_GASNET_RESULT_##FORM(                                                      \
            farspan_gasnet_put(tm, rank, dest, &value, farspan_gasnet_value_length(length),       \
                               FARSPAN_GASNET_##FORM | FARSPAN_GASNET_SOURCE_NOW));               \
    }
FARSPAN_GASNET_EACH_FORM(FARSPAN_GASNET_DEFINE_RMA)

FARSPAN_GASNET_INLINE gex_RMA_Value_t gex_RMA_GetBlockingVal(gex_TM_t tm, gex_Rank_t rank,
                                                             const void *source, size_t length,
                                                             gex_Flags_t flags)
{
    gex_RMA_Value_t value = 0;
    gex_RMA_GetBlocking(tm, &value, rank, source, farspan_gasnet_value_length(length), flags);
    return value;
}

FARSPAN_GASNET_INLINE int gex_RMA_PutBlocking(gex_TM_t tm, gex_Rank_t rank, void *dest,
                                              const void *source, size_t length, gex_Flags_t flags)
{
    (void)flags;
    farspan_gasnet_put(tm, rank, dest, source, length, FARSPAN_GASNET_BLOCKING);
    return 0;
}

FARSPAN_GASNET_INLINE int gex_RMA_PutNBI(gex_TM_t tm, gex_Rank_t rank, void *dest,
                                         const void *source, size_t length, gex_Event_t *lc_opt,
                                         gex_Flags_t flags)
{
    (void)flags;
    farspan_gasnet_put(tm, rank, dest, source, length,
                       FARSPAN_GASNET_NBI | farspan_gasnet_source(lc_opt));
    return 0;
}

FARSPAN_GASNET_INLINE gex_Event_t gex_RMA_PutNB(gex_TM_t tm, gex_Rank_t rank, void *dest,
                                                const void *source, size_t length,
                                                gex_Event_t *lc_opt, gex_Flags_t flags)
{
    gex_Event_t root = farspan_gasnet_put(tm, rank, dest, source, length,
                                          FARSPAN_GASNET_NB | farspan_gasnet_source(lc_opt));
    (void)flags;
    if (farspan_gasnet_names_event(lc_opt))
        *lc_opt = root ? gex_Event_QueryLeaf(root, GEX_EC_LC) : GEX_EVENT_INVALID;
    return root;
}

#endif
