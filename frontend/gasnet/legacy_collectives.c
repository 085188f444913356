/* GASNet-1's collectives. The runtime's touch a member's buffers only during its own call, which is
 * all that NOSYNC and MYSYNC ask for. ALLSYNC adds a barrier before or after. */
#include <gasnet_coll.h>

#include "base/memory.h"
#include "frontend/gasnet/events.h"
#include "frontend/gasnet/teams.h"
#include "runtime/collectives/blocks.h"
#include "runtime/collectives/chain.h"

/* A reduction's event keeps what its operator needs. */
struct legacy_reduction {
    struct farspan_gasnet_event event;
    gasnet_coll_fn_entry_t function;
    int argument;
    size_t element_size;
    _Alignas(max_align_t) char element[];
};

static gasnet_coll_fn_entry_t *functions;
static size_t function_count;

void gasnet_coll_init(const gasnet_image_t images[], gasnet_image_t my_image,
                      gasnet_coll_fn_entry_t table[], size_t count, int flags)
{
    GASNETT_UNUSED_ARGS2(my_image, flags);
    fsp_gasnet_require_outside_handler(__func__);
    for (uint32_t rank = 0; images && rank < fsp_gasnet_ranks; rank++)
        if (images[rank] != 1)
            fsp_fatal("%s: node %u is to have %u images, but Farspan has one in each process",
                      __func__, rank, images[rank]);
    if (count > 0)
        functions =
            memcpy(fsp_reallocate(functions, count, sizeof *table), table, count * sizeof *table);
    function_count = count;
}

gasnet_team_handle_t gasnet_coll_team_split(gasnet_team_handle_t parent, gex_Rank_t color,
                                            gex_Rank_t key, void *scratch)
{
    gex_TM_t team = GEX_TM_INVALID;
    gex_TM_Split(&team, parent, (int)color, (int)key, scratch, 0, GEX_FLAG_TM_NO_SCRATCH);
    return team;
}

/* The collective's request is started between these two. */
static struct fsp_team *begin(const char *call, gex_TM_t tm, gasnet_image_t root, int flags)
{
    fsp_gasnet_require_outside_handler(call);
    fsp_gasnet_rank(call, tm, root);
    struct fsp_team *team = fsp_gasnet_team(call, tm)->members;
    if (flags & GASNET_COLL_IN_ALLSYNC)
        fsp_request_chain(fsp_barrier_start(call, team));
    return team;
}

static gex_Event_t end_in(gex_Event_t event, const char *call, struct fsp_team *team,
                          struct fsp_request *request, int flags)
{
    if (flags & GASNET_COLL_OUT_ALLSYNC) {
        fsp_request_chain(request);
        request = fsp_barrier_start(call, team);
    }
    event->request = request;
    if (!(flags & GASNET_COLL_AGGREGATE))
        return event;
    gex_Event_Wait(event); /* the client will wait only for a later one */
    return GEX_EVENT_INVALID;
}

static gex_Event_t end(const char *call, struct fsp_team *team, struct fsp_request *request,
                       int flags)
{
    return end_in(fsp_gasnet_event_create(sizeof(struct farspan_gasnet_event)), call, team, request,
                  flags);
}

gasnet_coll_handle_t gasnet_coll_broadcast_nb(gasnet_team_handle_t tm, void *dest,
                                              gasnet_image_t root, const void *source,
                                              size_t length, int flags)
{
    struct fsp_team *team = begin(__func__, tm, root, flags);
    return end(__func__, team, fsp_broadcast_start(__func__, team, dest, source, length, root),
               flags);
}

gasnet_coll_handle_t gasnet_coll_scatter_nb(gasnet_team_handle_t tm, void *dest,
                                            gasnet_image_t root, const void *source, size_t length,
                                            int flags)
{
    struct fsp_team *team = begin(__func__, tm, root, flags);
    return end(__func__, team, fsp_scatter_start(__func__, team, dest, source, length, root),
               flags);
}

gasnet_coll_handle_t gasnet_coll_gather_nb(gasnet_team_handle_t tm, gasnet_image_t root, void *dest,
                                           const void *source, size_t length, int flags)
{
    struct fsp_team *team = begin(__func__, tm, root, flags);
    return end(__func__, team, fsp_gather_start(__func__, team, dest, source, length, root), flags);
}

gasnet_coll_handle_t gasnet_coll_gather_all_nb(gasnet_team_handle_t tm, void *dest,
                                               const void *source, size_t length, int flags)
{
    struct fsp_team *team = begin(__func__, tm, 0, flags);
    return end(__func__, team, fsp_gather_all_start(__func__, team, dest, source, length), flags);
}

gasnet_coll_handle_t gasnet_coll_exchange_nb(gasnet_team_handle_t tm, void *dest,
                                             const void *source, size_t length, int flags)
{
    struct fsp_team *team = begin(__func__, tm, 0, flags);
    return end(__func__, team, fsp_all_to_all_start(__func__, team, dest, source, length), flags);
}

/* Clients disagree on what the function is to do with several elements, but not with one. */
static void combine_by_client(void *result, const void *left, const void *right, size_t count,
                              void *data)
{
    struct legacy_reduction *reduction = data;
    const size_t size = reduction->element_size;
    for (size_t at = 0; at < count * size; at += size) {
        void *element = memcpy(reduction->element, (const char *)left + at, size);
        reduction->function.fnptr(element, 1, element, 1, (const char *)right + at, size,
                                  (int)reduction->function.flags, reduction->argument);
        memcpy((char *)result + at, element, size);
    }
}

gasnet_coll_handle_t gasnet_coll_reduce_nb(gasnet_team_handle_t tm, gasnet_image_t root, void *dest,
                                           const void *source, size_t block_size, size_t offset,
                                           size_t element_size, size_t count,
                                           gasnet_coll_fn_handle_t function, int argument,
                                           int flags)
{
    if ((size_t)function >= function_count || !functions[function].fnptr)
        fsp_fatal("%s: gasnet_coll_init was given no function %d", __func__, function);
    if (block_size != 0 || offset != 0 || element_size == 0)
        fsp_fatal("%s: src_blksz and src_offset must be 0, and elem_size must not", __func__);
    struct legacy_reduction *reduction =
        (struct legacy_reduction *)fsp_gasnet_event_create(sizeof *reduction + element_size);
    reduction->function = functions[function];
    reduction->argument = argument;
    reduction->element_size = element_size;
    const struct fsp_operator combiner = {
        .combine = combine_by_client, .element_size = element_size, .data = reduction};
    struct fsp_team *team = begin(__func__, tm, root, flags);
    return end_in(&reduction->event, __func__, team,
                  fsp_reduce_to_root_start(__func__, team, dest, source, count, &combiner, root),
                  flags);
}
