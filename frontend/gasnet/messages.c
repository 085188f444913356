/* Sending requests and replies, with fixed or negotiated payloads. */
#include "base/memory.h"
#include "frontend/gasnet/handlers.h"
#include "frontend/gasnet/segments/attached.h"
#include "frontend/gasnet/segments/created.h"
#include "frontend/gasnet/teams.h"

_Static_assert(gex_AM_LUBRequestMedium() == FSP_MEDIUM_LIMIT, "the header's limit is am/'s");

/* A message between its Prepare and its Commit. A buffer that it allocated follows it. */
struct farspan_gasnet_draft {
    _Alignas(max_align_t) gex_Token_t token; /* null for a request */
    uint32_t rank;
    gex_Flags_t category;
    const void *payload;
    size_t size;
    gex_Event_t *lc_opt;
};

static size_t limit_of(gex_Flags_t category)
{
    return category == GEX_FLAG_AM_LONG ? gex_AM_LUBRequestLong() : gex_AM_LUBRequestMedium();
}

static FSP_NOINLINE struct fsp_message land(const struct farspan_gasnet_message *given,
                                            const void *payload, uint32_t rank,
                                            struct fsp_gasnet_landing *landing)
{
    fsp_gasnet_put_created(given->call, (gex_EP_Location_t){rank, 0}, given->dest, payload,
                           given->length, FARSPAN_GASNET_BLOCKING);
    *landing = (struct fsp_gasnet_landing){(uintptr_t)given->dest, given->length};
    return (struct fsp_message){
        .handler = fsp_gasnet_wire_index(given->handler, true),
        .argument_count = (uint8_t)given->arguments[0],
        .arguments = (const uint32_t *)given->arguments + 1,
        .payload = landing,
        .length = sizeof *landing,
    };
}

/* The result may point to `landing`. */
FSP_INLINE struct fsp_message translate(const struct farspan_gasnet_message *given,
                                        const void *payload, uint32_t rank,
                                        struct fsp_gasnet_landing *landing)
{
    if (FSP_UNLIKELY(given->handler < GEX_AM_INDEX_BASE))
        fsp_fatal("%s: there is no handler %u; a client's are 128 to 255", given->call,
                  given->handler);
    if (FSP_UNLIKELY(given->length > limit_of(given->category)))
        fsp_fatal("%s: the payload has %zu bytes, and the limit is %zu", given->call, given->length,
                  limit_of(given->category));
    const bool is_long = given->category == GEX_FLAG_AM_LONG;
    if (FSP_UNLIKELY(is_long && given->length > 0 &&
                     !fsp_gasnet_is_attached((gex_EP_Location_t){rank, 0})))
        return land(given, payload, rank, landing);
    return (struct fsp_message){
        .handler = fsp_gasnet_wire_index(given->handler, given->category == GEX_FLAG_AM_SHORT),
        .argument_count = (uint8_t)given->arguments[0],
        .is_long = is_long,
        .arguments = (const uint32_t *)given->arguments + 1,
        .payload = payload,
        .length = given->length,
        .segment = FSP_SEGMENT_HEAP,
        .offset =
            is_long ? fsp_gasnet_locate(given->call, rank, given->dest, given->length).offset : 0,
    };
}

FSP_INLINE void request(const struct farspan_gasnet_message *given, const void *payload,
                        gex_TM_t tm, gex_Rank_t rank)
{
    fsp_gasnet_require_outside_handler(given->call);
    const uint32_t peer = fsp_gasnet_rank(given->call, tm, rank);
    if (given->category == GEX_FLAG_AM_LONG)
        fsp_gasnet_require_first_endpoint(given->call, fsp_gasnet_remote_index(tm));
    struct fsp_gasnet_landing landing;
    const struct fsp_message message = translate(given, payload, peer, &landing);
    fsp_client_request(&fsp_default_context, peer, &message);
}

FSP_INLINE void require_unanswered(const char *call, gex_Token_t token)
{
    if (FSP_UNLIKELY(!token || !fsp_client_is_handling() || !token->origin->is_request))
        fsp_fatal("%s: only the handler of a request may reply", call);
    if (FSP_UNLIKELY(token->origin->replied))
        fsp_fatal("%s: the handler has replied already", call);
}

FSP_INLINE void reply(const struct farspan_gasnet_message *given, const void *payload,
                      gex_Token_t token)
{
    require_unanswered(given->call, token);
    struct fsp_gasnet_landing landing;
    const struct fsp_message message = translate(given, payload, token->origin->source, &landing);
    fsp_client_reply(&fsp_default_context, token->origin, &message);
}

void farspan_gasnet_request(const struct farspan_gasnet_message *given, gex_TM_t tm,
                            gex_Rank_t rank)
{
    request(given, given->payload, tm, rank);
}

void farspan_gasnet_reply(const struct farspan_gasnet_message *given, gex_Token_t token)
{
    reply(given, given->payload, token);
}

static gex_AM_SrcDesc_t prepare(const char *call, struct farspan_gasnet_draft plan, size_t least,
                                size_t most)
{
    const size_t limit = limit_of(plan.payload ? plan.category : GEX_FLAG_AM_MEDIUM);
    plan.size = FSP_MIN(most, limit);
    if (least > plan.size)
        fsp_fatal("%s: least_payload, %zu, is more than most_payload or the limit of %zu", call,
                  least, limit);
    gex_AM_SrcDesc_t draft = fsp_allocate(sizeof *draft + (plan.payload ? 0 : plan.size));
    *draft = plan;
    if (!plan.payload)
        draft->payload = draft + 1;
    return draft;
}

gex_AM_SrcDesc_t gex_AM_PrepareRequestMedium(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
                                             size_t least, size_t most, gex_Event_t *lc_opt,
                                             gex_Flags_t flags, unsigned int count)
{
    GASNETT_UNUSED_ARGS2(flags, count);
    const uint32_t peer = fsp_gasnet_rank(__func__, tm, rank);
    return prepare(__func__,
                   (struct farspan_gasnet_draft){NULL, peer, GEX_FLAG_AM_MEDIUM, buffer, 0, lc_opt},
                   least, most);
}

gex_AM_SrcDesc_t gex_AM_PrepareRequestLong(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
                                           size_t least, size_t most, void *dest,
                                           gex_Event_t *lc_opt, gex_Flags_t flags,
                                           unsigned int count)
{
    GASNETT_UNUSED_ARGS3(dest, flags, count);
    fsp_gasnet_require_first_endpoint(__func__, fsp_gasnet_remote_index(tm));
    const uint32_t peer = fsp_gasnet_rank(__func__, tm, rank);
    return prepare(__func__,
                   (struct farspan_gasnet_draft){NULL, peer, GEX_FLAG_AM_LONG, buffer, 0, lc_opt},
                   least, most);
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyMedium(gex_Token_t token, const void *buffer, size_t least,
                                           size_t most, gex_Event_t *lc_opt, gex_Flags_t flags,
                                           unsigned int count)
{
    GASNETT_UNUSED_ARGS2(flags, count);
    require_unanswered(__func__, token);
    return prepare(__func__,
                   (struct farspan_gasnet_draft){token, 0, GEX_FLAG_AM_MEDIUM, buffer, 0, lc_opt},
                   least, most);
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyLong(gex_Token_t token, const void *buffer, size_t least,
                                         size_t most, void *dest, gex_Event_t *lc_opt,
                                         gex_Flags_t flags, unsigned int count)
{
    GASNETT_UNUSED_ARGS3(dest, flags, count);
    require_unanswered(__func__, token);
    return prepare(__func__,
                   (struct farspan_gasnet_draft){token, 0, GEX_FLAG_AM_LONG, buffer, 0, lc_opt},
                   least, most);
}

void *gex_AM_SrcDescAddr(gex_AM_SrcDesc_t draft)
{
    return (void *)draft->payload;
}

size_t gex_AM_SrcDescSize(gex_AM_SrcDesc_t draft)
{
    return draft->size;
}

void farspan_gasnet_commit(const struct farspan_gasnet_message *given, gex_AM_SrcDesc_t draft)
{
    if (!draft || draft->category != given->category)
        fsp_fatal("%s: the descriptor is not from the matching Prepare", given->call);
    if (given->length > draft->size)
        fsp_fatal("%s: the payload has %zu bytes, and %zu were prepared", given->call,
                  given->length, draft->size);
    if (draft->token)
        reply(given, draft->payload, draft->token);
    else
        request(given, draft->payload, FARSPAN_GASNET_TM_PRIMORDIAL, draft->rank);
    farspan_gasnet_sent(draft->lc_opt);
    free(draft);
}

int farspan_gasnet_cancel(gex_AM_SrcDesc_t draft, gex_Flags_t flags)
{
    if (!draft || flags)
        return fsp_gasnet_decline(GASNET_ERR_BAD_ARG, "gex_AM_Cancel: no descriptor, or a flag");
    free(draft);
    return GASNET_OK;
}
