/* Creating endpoints and segments, binding them, and publishing the result. */
#include "frontend/gasnet/segments/endpoints.h"

#include <gasnet_mk.h>
#include <sys/mman.h>

#include "am/self.h"
#include "base/memory.h"
#include "base/race_detector.h"
#include "base/sync.h"
#include "base/text/units.h"
#include "frontend/gasnet/teams.h"

struct publication {
    gex_EP_Location_t endpoint;
    struct fsp_gasnet_window window;
};

static _Atomic unsigned endpoint_count = 1;

static struct fsp_spinlock lock;
static struct fsp_gasnet_window **published; /* by rank and index; each level is made on demand */

int gex_EP_Create(gex_EP_t *ep_p, gex_Client_t client, gex_EP_Capabilities_t capabilities,
                  gex_Flags_t flags)
{
    fsp_gasnet_require_client(__func__);
    if (!ep_p || !client)
        return fsp_gasnet_decline(GASNET_ERR_BAD_ARG, "%s: a null argument", __func__);
    if (capabilities != GEX_EP_CAPABILITY_RMA)
        return fsp_gasnet_decline(GASNET_ERR_BAD_ARG,
                                  "%s: the capabilities must be just GEX_EP_CAPABILITY_RMA",
                                  __func__);
    unsigned index = endpoint_count;
    do {
        if (index == GASNET_MAXEPS)
            return fsp_gasnet_decline(GASNET_ERR_RESOURCE, "%s: a process has at most %d endpoints",
                                      __func__, GASNET_MAXEPS);
    } while (!atomic_compare_exchange_weak(&endpoint_count, &index, index + 1));
    fsp_gasnet_endpoints[index].object.flags = flags;
    *ep_p = &fsp_gasnet_endpoints[index];
    return GASNET_OK;
}

gex_EP_Index_t gex_EP_QueryIndex(gex_EP_t ep)
{
    return (gex_EP_Index_t)(ep - fsp_gasnet_endpoints);
}

gex_Segment_t gex_EP_QuerySegment(gex_EP_t ep)
{
    return ep->segment;
}

int gex_MK_Create(gex_MK_t *kind_p, gex_Client_t client, const gex_MK_Create_args_t *args,
                  gex_Flags_t flags)
{
    GASNETT_UNUSED_ARGS2(client, flags);
    if (args->gex_class != GEX_MK_CLASS_HOST)
        return fsp_gasnet_decline(GASNET_ERR_BAD_ARG, "%s: Farspan has only host memory", __func__);
    *kind_p = GEX_MK_HOST;
    return GASNET_OK;
}

int gex_Segment_Create(gex_Segment_t *segment_p, gex_Client_t client, gex_Addr_t address,
                       uintptr_t length, gex_MK_t kind, gex_Flags_t flags)
{
    fsp_gasnet_require_client(__func__);
    if (!segment_p || !client || length == 0 || kind != GEX_MK_HOST)
        return fsp_gasnet_decline(GASNET_ERR_BAD_ARG, "%s: %s", __func__,
                                  kind != GEX_MK_HOST ? "the kind is not GEX_MK_HOST"
                                                      : "a null argument, or a length of 0");
    void *base = address
                     ?: mmap(NULL, length, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return fsp_gasnet_decline(GASNET_ERR_RESOURCE, "%s: cannot map %s: %m", __func__,
                                  fsp_format_size(length).text);
    fsp_race_detector_exempt(base, length);
    *segment_p = fsp_allocate(sizeof **segment_p);
    **segment_p = (struct farspan_gasnet_segment){{.flags = flags}, base, length, !address};
    return GASNET_OK;
}

int gex_Segment_Destroy(gex_Segment_t segment, gex_Flags_t flags)
{
    (void)flags;
    if (!segment || segment == fsp_gasnet_segment)
        fsp_fatal("%s: the segment is not from gex_Segment_Create", __func__);
    for (unsigned index = 0; index < GASNET_MAXEPS; index++)
        if (fsp_gasnet_endpoints[index].segment == segment)
            fsp_gasnet_endpoints[index].segment = NULL;
    if (segment->is_own_mapping)
        munmap(segment->base, segment->size);
    free(segment);
    return GASNET_OK;
}

int gex_EP_BindSegment(gex_EP_t ep, gex_Segment_t segment, gex_Flags_t flags)
{
    if (!ep || !segment || flags)
        return fsp_gasnet_decline(GASNET_ERR_BAD_ARG, "%s: a null argument, or a flag", __func__);
    if (!atomic_compare_exchange_strong(&ep->segment, &(gex_Segment_t){NULL}, segment))
        return fsp_gasnet_decline(GASNET_ERR_BAD_ARG, "%s: endpoint %u has a segment already",
                                  __func__, gex_EP_QueryIndex(ep));
    return GASNET_OK;
}

static struct fsp_gasnet_window own_window(gex_EP_Index_t index)
{
    gex_Segment_t segment = fsp_gasnet_endpoints[index].segment;
    return (struct fsp_gasnet_window){(uintptr_t)gex_Segment_QueryAddr(segment),
                                      gex_Segment_QuerySize(segment)};
}

static void learn(const char *call, const struct publication *news)
{
    const gex_Rank_t rank = news->endpoint.gex_rank;
    if (rank >= fsp_size || news->endpoint.gex_ep_index >= GASNET_MAXEPS)
        fsp_fatal("%s: a member passed something that is no endpoint", call);
    fsp_spinlock_take(&lock);
    if (!published)
        published = (struct fsp_gasnet_window **)fsp_allocate_zeroed(fsp_size, sizeof *published);
    if (!published[rank])
        published[rank] = fsp_allocate_zeroed(GASNET_MAXEPS, sizeof **published);
    published[rank][news->endpoint.gex_ep_index] = news->window;
    fsp_spinlock_release(&lock);
}

int gex_EP_PublishBoundSegment(gex_TM_t tm, gex_EP_t *eps, size_t count, gex_Flags_t flags)
{
    (void)flags;
    fsp_gasnet_require_outside_handler(__func__);
    struct fsp_team *team = fsp_gasnet_team(__func__, tm)->members;
    const struct fsp_operator sum = fsp_operator_for(FSP_SUM, FSP_UINT64);
    uint64_t total = 0;
    fsp_reduce(__func__, team, &total, &(uint64_t){count}, 1, &sum);
    if (total == 0)
        return GASNET_OK;

    struct publication *all = fsp_allocate_zeroed(total + count, sizeof *all), *own = all + total;
    for (size_t i = 0; i < count; i++) {
        if (!eps[i])
            fsp_fatal("%s: entry %zu is GEX_EP_INVALID", __func__, i);
        own[i].endpoint.gex_rank = fsp_rank;
        own[i].endpoint.gex_ep_index = gex_EP_QueryIndex(eps[i]);
        own[i].window = own_window(gex_EP_QueryIndex(eps[i]));
    }
    fsp_collect(__func__, team, all, own, count * sizeof *own);
    for (size_t i = 0; i < total; i++)
        if (!fsp_gasnet_is_attached(all[i].endpoint))
            learn(__func__, &all[i]);
    free(all);
    return GASNET_OK;
}

struct fsp_gasnet_window fsp_gasnet_window_of(gex_EP_Location_t endpoint)
{
    if (fsp_gasnet_is_attached(endpoint))
        return fsp_gasnet_windows[endpoint.gex_rank];
    if (endpoint.gex_rank == fsp_rank)
        return own_window(endpoint.gex_ep_index);
    struct fsp_gasnet_window window = {0};
    fsp_spinlock_take(&lock);
    if (published && published[endpoint.gex_rank])
        window = published[endpoint.gex_rank][endpoint.gex_ep_index];
    fsp_spinlock_release(&lock);
    return window;
}

int gex_Segment_QueryBound(gex_TM_t tm, gex_Rank_t rank, void **owneraddr_p, void **localaddr_p,
                           uintptr_t *size_p)
{
    const gex_EP_Location_t owner = {fsp_gasnet_rank(__func__, tm, rank),
                                     fsp_gasnet_remote_index(tm)};
    const struct fsp_gasnet_window window = fsp_gasnet_window_of(owner);
    if (window.size == 0)
        return GASNET_ERR_BAD_ARG;
    if (owneraddr_p)
        *owneraddr_p = (void *)window.base;
    if (localaddr_p && fsp_gasnet_is_attached(owner))
        *localaddr_p = fsp_gasnet_local_address(owner.gex_rank);
    else if (localaddr_p)
        *localaddr_p = owner.gex_rank == fsp_rank ? (void *)window.base : NULL;
    if (size_p)
        *size_p = window.size;
    return GASNET_OK;
}
