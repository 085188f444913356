/* GASNet-1 on Farspan, in terms of GASNet-EX. */
#ifndef FARSPAN_GASNET_H
#define FARSPAN_GASNET_H

#include "gasnetex.h"

GASNETT_BEGIN_EXTERNC
#pragma GCC visibility push(default)

typedef gex_Rank_t gasnet_node_t;
typedef gex_Token_t gasnet_token_t;
typedef gex_AM_Index_t gasnet_handler_t;
typedef gex_AM_Arg_t gasnet_handlerarg_t;
typedef gex_Event_t gasnet_handle_t;
typedef gex_RMA_Value_t gasnet_register_value_t;
#define SIZEOF_GASNET_REGISTER_VALUE_T SIZEOF_GEX_RMA_VALUE_T
#define GASNET_INVALID_HANDLE GEX_EVENT_INVALID

typedef struct {
    gasnet_handler_t index;
    gex_AM_Fn_t fnptr;
} gasnet_handlerentry_t;

typedef struct {
    void *addr;
    size_t len;
} gasnet_memvec_t;

typedef struct {
    gasnet_node_t host;
    gasnet_node_t supernode;
    uintptr_t offset; /* in this supernode: added to the node's address, it gives a local one */
} gasnet_nodeinfo_t;

int gasnet_init(int *argc, char ***argv);
int gasnet_attach(gasnet_handlerentry_t *table, int count, uintptr_t size, uintptr_t heap_offset);
int gasnet_getSegmentInfo(gasnet_seginfo_t *table, int count);
int gasnet_getNodeInfo(gasnet_nodeinfo_t *table, int count);
#define gasnet_mynode() gex_System_QueryJobRank()
#define gasnet_nodes() gex_System_QueryJobSize()

/* Active messages */

#define gasnet_AMMaxArgs() ((size_t)gex_AM_MaxArgs())
#define gasnet_AMMaxMedium() gex_AM_LUBRequestMedium()
#define gasnet_AMMaxLongRequest() gex_AM_LUBRequestLong()
#define gasnet_AMMaxLongReply() gex_AM_LUBReplyLong()

FARSPAN_GASNET_INLINE int gasnet_AMGetMsgSource(gasnet_token_t token, gasnet_node_t *source)
{
    gex_Token_Info_t info;
    gex_Token_Info(token, &info, GEX_TI_SRCRANK);
    *source = info.gex_srcrank;
    return GASNET_OK;
}

/* clang-format off */
#define FARSPAN_GASNET_DEFINE_LONG(count, name, to, ...)                                    \
    FARSPAN_GASNET_INLINE int gasnet_AM##name##count(                                       \
        to, gasnet_handler_t handler, const void *source, size_t length,                    \
        void *dest FARSPAN_GASNET_PARAMETERS(count))                                        \
    {                                                                                       \
        FARSPAN_GASNET_SEND(count, LONG, source, length, dest, __VA_ARGS__);                \
        return GASNET_OK;                                                                   \
    }

#define FARSPAN_GASNET_DEFINE_LEGACY_SENDS(count, Kind, to, ...)                            \
    FARSPAN_GASNET_INLINE int gasnet_AM##Kind##Short##count(                                \
        to, gasnet_handler_t handler FARSPAN_GASNET_PARAMETERS(count))                      \
    {                                                                                       \
        FARSPAN_GASNET_SEND(count, SHORT, NULL, 0, NULL, __VA_ARGS__);                      \
        return GASNET_OK;                                                                   \
    }                                                                                       \
    FARSPAN_GASNET_INLINE int gasnet_AM##Kind##Medium##count(                               \
        to, gasnet_handler_t handler, const void *source,                                   \
        size_t length FARSPAN_GASNET_PARAMETERS(count))                                     \
    {                                                                                       \
        FARSPAN_GASNET_SEND(count, MEDIUM, source, length, NULL, __VA_ARGS__);              \
        return GASNET_OK;                                                                   \
    }                                                                                       \
    FARSPAN_GASNET_DEFINE_LONG(count, Kind##Long, to, __VA_ARGS__)

#define FARSPAN_GASNET_DEFINE_LEGACY_MESSAGES(count)                                        \
    FARSPAN_GASNET_DEFINE_LEGACY_SENDS(count, Reply, gasnet_token_t token, reply, token)    \
    FARSPAN_GASNET_DEFINE_LEGACY_SENDS(count, Request, gasnet_node_t node, request,         \
                                       FARSPAN_GASNET_TM_LEGACY, node)                      \
    FARSPAN_GASNET_DEFINE_LONG(count, RequestLongAsync, gasnet_node_t node, request,        \
                               FARSPAN_GASNET_TM_LEGACY, node)
FARSPAN_GASNET_EACH_COUNT(FARSPAN_GASNET_DEFINE_LEGACY_MESSAGES)
/* clang-format on */

/* No handler ever interrupts a thread. */
#define gasnet_hold_interrupts() ((void)0)
#define gasnet_resume_interrupts() ((void)0)

typedef gex_HSL_t gasnet_hsl_t;
#define GASNET_HSL_INITIALIZER GEX_HSL_INITIALIZER
#define gasnet_hsl_init gex_HSL_Init
#define gasnet_hsl_destroy gex_HSL_Destroy
#define gasnet_hsl_lock gex_HSL_Lock
#define gasnet_hsl_trylock gex_HSL_Trylock
#define gasnet_hsl_unlock gex_HSL_Unlock

/* Puts and gets */

gex_Event_t farspan_gasnet_memset(gex_Rank_t rank, void *dest, int value, size_t length, int how);

/* `give` returns the handle, or drops it. */
/* clang-format off */
#define FARSPAN_GASNET_EACH_LEGACY_FORM(define)                              \
    define(, FARSPAN_GASNET_BLOCKING, void, (void))                          \
    define(_nbi, FARSPAN_GASNET_NBI, void, (void))                           \
    define(_nb, FARSPAN_GASNET_NB, gasnet_handle_t, return)
/* clang-format on */

#define FARSPAN_GASNET_DEFINE_LEGACY_RMA(form, how, result, give)                               \
    FARSPAN_GASNET_INLINE result gasnet_put##form(gasnet_node_t node, void *dest,               \
                                                  const void *source, size_t length)            \
    {                                                                                           \
        give farspan_gasnet_put(FARSPAN_GASNET_TM_LEGACY, node, dest, source, length,           \
                                (how) | FARSPAN_GASNET_SOURCE_NOW);                             \
    }                                                                                           \
    FARSPAN_GASNET_INLINE result gasnet_put##form##_bulk(gasnet_node_t node, void *dest,        \
                                                         const void *source, size_t length)     \
    {                                                                                           \
        give farspan_gasnet_put(FARSPAN_GASNET_TM_LEGACY, node, dest, source, length, how);     \
    }                                                                                           \
    FARSPAN_GASNET_INLINE result gasnet_put##form##_val(                                        \
        gasnet_node_t node, void *dest, gasnet_register_value_t value, size_t length)           \
    {                                                                                           \
        give gasnet_put##form(node, dest, &value, farspan_gasnet_value_length(length));         \
    }                                                                                           \
    FARSPAN_GASNET_INLINE result gasnet_get##form(void *dest, gasnet_node_t node,               \
                                                  const void *source, size_t length)            \
    {                                                                                           \
        give farspan_gasnet_get(FARSPAN_GASNET_TM_LEGACY, node, dest, source, length, how);     \
    }                                                                                           \
    FARSPAN_GASNET_INLINE result gasnet_memset##form(gasnet_node_t node, void *dest, int value, \
                                                     size_t length)                             \
    {                                                                                           \
        give farspan_gasnet_memset(node, dest, value, length, how);                             \
    }
FARSPAN_GASNET_EACH_LEGACY_FORM(FARSPAN_GASNET_DEFINE_LEGACY_RMA)

#define gasnet_get_bulk gasnet_get
#define gasnet_get_nb_bulk gasnet_get_nb
#define gasnet_get_nbi_bulk gasnet_get_nbi
#define gasnet_get_val(node, source, length) \
    gex_RMA_GetBlockingVal(FARSPAN_GASNET_TM_LEGACY, node, source, length, 0)

typedef struct farspan_gasnet_value *gasnet_valget_handle_t;
gasnet_valget_handle_t gasnet_get_nb_val(gasnet_node_t node, const void *source, size_t length);
gasnet_register_value_t gasnet_wait_syncnb_valget(gasnet_valget_handle_t handle);

/* Unlike GASNet-EX's tests, these poll. */
#define gasnet_try_syncnb(handle) (gasnet_AMPoll(), gex_Event_Test(handle))
#define gasnet_try_syncnb_all(handles, count) \
    (gasnet_AMPoll(), gex_Event_TestAll(handles, count, 0))
#define gasnet_try_syncnb_some(handles, count) \
    (gasnet_AMPoll(), gex_Event_TestSome(handles, count, 0))
#define gasnet_try_syncnbi_gets() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_GET, 0))
#define gasnet_try_syncnbi_puts() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_PUT, 0))
#define gasnet_try_syncnbi_all() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_ALL, 0))

#define gasnet_wait_syncnb(handle) gex_Event_Wait(handle)
#define gasnet_wait_syncnb_all(handles, count) gex_Event_WaitAll(handles, count, 0)
#define gasnet_wait_syncnb_some(handles, count) gex_Event_WaitSome(handles, count, 0)
#define gasnet_wait_syncnbi_gets() gex_NBI_Wait(GEX_EC_GET, 0)
#define gasnet_wait_syncnbi_puts() gex_NBI_Wait(GEX_EC_PUT, 0)
#define gasnet_wait_syncnbi_all() gex_NBI_Wait(GEX_EC_ALL, 0)
#define gasnet_begin_nbi_accessregion() gex_NBI_BeginAccessRegion(0)
#define gasnet_end_nbi_accessregion() gex_NBI_EndAccessRegion(0)

#pragma GCC visibility pop
GASNETT_END_EXTERNC

#endif
