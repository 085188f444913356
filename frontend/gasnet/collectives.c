/* GASNet-EX's barrier, broadcast and reductions. */
#include <gasnet_coll.h>

#include "am/messages/arrival.h"
#include "base/memory.h"
#include "frontend/gasnet/events.h"
#include "frontend/gasnet/teams.h"
#include "runtime/collectives/collectives.h"

/* A reduction's event keeps what its operator needs. */
struct client_reduction {
    struct farspan_gasnet_event event;
    gex_Coll_ReduceFn_t function;
    const void *cdata;
    size_t element_size;
    bool commutes;
};

static struct fsp_team *require_members(const char *call, gex_TM_t tm, gex_Rank_t root)
{
    fsp_gasnet_require_outside_handler(call);
    fsp_gasnet_rank(call, tm, root);
    return fsp_gasnet_team(call, tm)->members;
}

static gex_Event_t event_for(struct fsp_request *request)
{
    gex_Event_t event = fsp_gasnet_event_create(sizeof *event);
    event->request = request;
    return event;
}

gex_Event_t gex_Coll_BarrierNB(gex_TM_t tm, gex_Flags_t flags)
{
    (void)flags;
    struct fsp_team *team = require_members(__func__, tm, 0);
    fsp_client_await_arrival();
    gex_Event_t event = event_for(fsp_barrier_start(__func__, team));
    event->is_barrier = true;
    return event;
}

gex_Event_t gex_Coll_BroadcastNB(gex_TM_t tm, gex_Rank_t root, void *dest, const void *source,
                                 size_t length, gex_Flags_t flags)
{
    (void)flags;
    struct fsp_team *team = require_members(__func__, tm, root);
    return event_for(fsp_broadcast_start(__func__, team, dest, source, length, root));
}

/* The client's function overwrites its right operand. */
static void combine_by_client(void *result, const void *left, const void *right, size_t count,
                              void *data)
{
    const struct client_reduction *reduction = data;
    const size_t length = count * reduction->element_size;
    if (result != left) {
        reduction->function(left, memmove(result, right, length), count, reduction->cdata);
    } else if (reduction->commutes) {
        reduction->function(right, result, count, reduction->cdata);
    } else {
        void *copy = memcpy(fsp_allocate(length), right, length);
        reduction->function(left, copy, count, reduction->cdata);
        memcpy(result, copy, length);
        free(copy);
    }
}

static struct fsp_operator builtin_operator(gex_DT_t type, gex_OP_t op)
{
    static const gex_DT_t types[FSP_ELEMENT_COUNT] = {
        [FSP_INT32] = GEX_DT_I32,  [FSP_UINT32] = GEX_DT_U32, [FSP_INT64] = GEX_DT_I64,
        [FSP_UINT64] = GEX_DT_U64, [FSP_FLOAT] = GEX_DT_FLT,  [FSP_DOUBLE] = GEX_DT_DBL};
    static const gex_OP_t ops[FSP_OPERATION_COUNT] = {
        [FSP_SUM] = GEX_OP_ADD,     [FSP_PRODUCT] = GEX_OP_MULT, [FSP_MINIMUM] = GEX_OP_MIN,
        [FSP_MAXIMUM] = GEX_OP_MAX, [FSP_AND] = GEX_OP_AND,      [FSP_OR] = GEX_OP_OR,
        [FSP_XOR] = GEX_OP_XOR};
    for (enum fsp_element element = 0; element < FSP_ELEMENT_COUNT; element++)
        for (enum fsp_operation operation = 0; operation < FSP_OPERATION_COUNT; operation++)
            if (type && types[element] == type && ops[operation] == op)
                return fsp_operator_for(operation, element);
    return (struct fsp_operator){0};
}

/* Returns the event, without its request. */
static gex_Event_t prepare(const char *call, gex_DT_t type, size_t size, gex_OP_t op,
                           gex_Coll_ReduceFn_t function, void *cdata, struct fsp_operator *found)
{
    struct client_reduction *reduction =
        (struct client_reduction *)fsp_gasnet_event_create(sizeof *reduction);
    if (op == GEX_OP_USER || op == GEX_OP_USER_NC) {
        if (!function || size == 0)
            fsp_fatal("%s: a user's operation needs a function and an element size", call);
        *reduction =
            (struct client_reduction){reduction->event, function, cdata, size, op == GEX_OP_USER};
        *found = (struct fsp_operator){
            .combine = combine_by_client, .element_size = size, .data = reduction};
        return &reduction->event;
    }
    *found = builtin_operator(type, op);
    if (!found->combine)
        fsp_fatal("%s: no reduction has operation %#x on type %#x", call, op, type);
    if (found->element_size != size)
        fsp_fatal("%s: the type has %zu bytes, not %zu", call, found->element_size, size);
    return &reduction->event;
}

gex_Event_t gex_Coll_ReduceToOneNB(gex_TM_t tm, gex_Rank_t root, void *dest, const void *source,
                                   gex_DT_t type, size_t size, size_t count, gex_OP_t op,
                                   gex_Coll_ReduceFn_t user_op, void *cdata, gex_Flags_t flags)
{
    (void)flags;
    struct fsp_team *team = require_members(__func__, tm, root);
    struct fsp_operator combiner;
    gex_Event_t event = prepare(__func__, type, size, op, user_op, cdata, &combiner);
    event->request = fsp_reduce_to_root_start(__func__, team, dest, source, count, &combiner, root);
    return event;
}

gex_Event_t gex_Coll_ReduceToAllNB(gex_TM_t tm, void *dest, const void *source, gex_DT_t type,
                                   size_t size, size_t count, gex_OP_t op,
                                   gex_Coll_ReduceFn_t user_op, void *cdata, gex_Flags_t flags)
{
    (void)flags;
    struct fsp_team *team = require_members(__func__, tm, 0);
    struct fsp_operator combiner;
    gex_Event_t event = prepare(__func__, type, size, op, user_op, cdata, &combiner);
    event->request = fsp_reduce_start(__func__, team, dest, source, count, &combiner);
    return event;
}
