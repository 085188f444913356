/* Extra endpoints, and created segments. */
#include <gasnet_coll.h>
#include <gasnet_mk.h>
#include <sys/stat.h>

#include "tests/frontend/gasnet/programs/job/job.h"

/* More pieces than there are tickets, and a short one at the end. */
#define LENGTH ((size_t)1200001)

static char source[LENGTH], copy[LENGTH];

struct bound {
    gex_Segment_t segment;
    gex_TM_t pair;
    char *there; /* the next rank's */
};

static struct bound bind_new_endpoint(void *memory)
{
    gex_Client_t client = gex_TM_QueryClient(world);
    gex_EP_t endpoint;
    struct bound bound;
    uintptr_t size = 1;
    CHECK(gex_EP_Create(&endpoint, client, GEX_EP_CAPABILITY_RMA, 0) == GASNET_OK);
    CHECK(gex_EP_QuerySegment(endpoint) == GEX_SEGMENT_INVALID);
    bound.pair = gex_TM_Pair(endpoint, gex_EP_QueryIndex(endpoint));
    gex_Event_Wait(gex_EP_QueryBoundSegmentNB(bound.pair, next, NULL, NULL, &size, 0));
    CHECK(size == 0);
    CHECK(gex_Segment_Create(&bound.segment, client, memory, LENGTH, GEX_MK_HOST, 0) == GASNET_OK);
    CHECK(gex_EP_BindSegment(endpoint, bound.segment, 0) == GASNET_OK);
    CHECK(gex_EP_QuerySegment(endpoint) == bound.segment);
    CHECK(gex_EP_PublishBoundSegment(world, &endpoint, 1, 0) == GASNET_OK);
    gex_Event_Wait(
        gex_EP_QueryBoundSegmentNB(bound.pair, next, (void **)&bound.there, NULL, &size, 0));
    CHECK(size == LENGTH);
    return bound;
}

static void put_and_get(const struct bound *bound, size_t length, unsigned seed)
{
    char *there = bound->there + LENGTH - length;
    fill(source, length, seed + me);
    gex_Event_t event = gex_RMA_PutNB(bound->pair, next, there, source, length, GEX_EVENT_NOW, 0);
    memset(source, 0, length);
    gex_Event_Wait(event);
    barrier();
    CHECK(is_filled((char *)gex_Segment_QueryAddr(bound->segment) + LENGTH - length, length,
                    seed + previous));
    gex_RMA_GetNBI(bound->pair, copy, next, there, length, 0);
    gex_NBI_Wait(GEX_EC_GET, 0);
    CHECK(is_filled(copy, length, seed + me));
    barrier();
}

SCENARIO(created_segments_move_data)
{
    char *own = malloc(LENGTH + 1);
    const struct bound bounds[] = {bind_new_endpoint(own + 1), bind_new_endpoint(NULL)};
    CHECK(gex_Segment_QueryAddr(bounds[0].segment) == own + 1 && bounds[0].pair != bounds[1].pair);
    for (unsigned i = 0; i < 2; i++) {
        put_and_get(&bounds[i], 3, i);
        put_and_get(&bounds[i], LENGTH, i + 2);
        gex_Segment_Destroy(bounds[i].segment, 0);
    }
    free(own);
}

/* Rank 1 hears of the put by a file, so nothing in its own process orders the copy and the read. */
SCENARIO(a_put_reaches_an_idle_created_segment)
{
    const struct bound bound = bind_new_endpoint(NULL);
    if (me == 0) {
        idle_until_file("idle");
        fill(source, LENGTH, 1);
        gex_RMA_PutBlocking(bound.pair, 1, bound.there, source, LENGTH, 0);
        CHECK(mkdir("put", 0700) == 0);
    } else {
        CHECK(mkdir("idle", 0700) == 0);
        idle_until_file("put");
        CHECK(is_filled(gex_Segment_QueryAddr(bound.segment), LENGTH, 1));
    }
}

/* Until the file `finish` exists. */
SCENARIO(created_segments_stay_busy)
{
    const struct bound bound = bind_new_endpoint(NULL);
    if (me == 0)
        puts("ready");
    for (unsigned round = 0, is_last = false; !is_last; round++) {
        is_last = access("finish", F_OK) == 0;
        gex_Event_Wait(gex_Coll_BroadcastNB(world, 0, &is_last, &is_last, sizeof is_last, 0));
        put_and_get(&bound, LENGTH, round);
    }
}

/* Rank 1 makes no call while rank 0 writes to it. */
SCENARIO(created_segments_are_one_sided)
{
    const struct bound bound = bind_new_endpoint(NULL);
    if (me == 0) {
        gex_RMA_PutBlockingVal(bound.pair, next, bound.there, 1, 1, 0);
        fclose(fopen("written", "w"));
    }
    idle_until_file("written");
    barrier();
    CHECK(me != 1 || *(char *)gex_Segment_QueryAddr(bound.segment) == 1);
}

static char first_segment[2 * LENGTH];
static gex_AM_Index_t bounce_index;
static gasnett_atomic_t bounces = gasnett_atomic_init(0);

static void bounce(gex_Token_t token, void *payload, size_t length, gex_AM_Arg_t seed)
{
    gex_Token_Info_t info;
    gex_Token_Info(token, &info, GEX_TI_ALL);
    CHECK(info.gex_is_long && payload == first_segment + (info.gex_is_req ? 0 : LENGTH));
    CHECK(length == LENGTH && is_filled(payload, length, (unsigned)seed));
    if (info.gex_is_req)
        gex_AM_ReplyLong1(token, bounce_index, payload, length,
                          segment_of(info.gex_srcrank) + LENGTH, GEX_EVENT_NOW, 0, seed);
    gasnett_atomic_increment(&bounces, 0);
}

/* It runs with no segment attached. */
SCENARIO(the_first_endpoint_takes_a_created_segment)
{
    gex_EP_t endpoint = gex_TM_QueryEP(world);
    gex_Segment_t segment;
    CHECK(gex_Segment_Create(&segment, gex_TM_QueryClient(world), first_segment,
                             sizeof first_segment, GEX_MK_HOST, 0) == GASNET_OK);
    gex_System_SetVerboseErrors(0);
    CHECK(gex_EP_BindSegment(endpoint, segment, GEX_FLAG_IMMEDIATE) == GASNET_ERR_BAD_ARG);
    CHECK(gex_EP_BindSegment(endpoint, segment, 0) == GASNET_OK);
    CHECK(gex_EP_PublishBoundSegment(world, &endpoint, 1, 0) == GASNET_OK);
    bounce_index = add_handler(bounce, GEX_FLAG_AM_LONG, 1);
    barrier();
    fill(source, LENGTH, me);
    gex_AM_RequestLong1(world, next, bounce_index, source, LENGTH, segment_of(next), GEX_EVENT_NOW,
                        0, (gex_AM_Arg_t)me);
    GASNET_BLOCKUNTIL(gasnett_atomic_read(&bounces, 0) == 2);
}

SCENARIO(put_past_a_created_segment)
{
    const struct bound bound = bind_new_endpoint(NULL);
    gex_RMA_PutBlocking(bound.pair, 0, bound.there + 1, source, LENGTH, 0);
}

SCENARIO(long_message_to_an_extra_endpoint)
{
    const struct bound bound = bind_new_endpoint(NULL);
    gex_AM_RequestLong0(bound.pair, 0, 200, source, 1, bound.there, GEX_EVENT_NOW, 0);
}

SCENARIO(one_endpoint_too_many)
{
    gex_EP_t endpoint;
    int count = 1;
    while (gex_EP_Create(&endpoint, gex_TM_QueryClient(world), GEX_EP_CAPABILITY_RMA, 0) ==
           GASNET_OK)
        count++;
    gasnet_exit(count == GASNET_MAXEPS);
}
