/* Each block goes straight from the member that has it to the one that wants it. */
#include "runtime/collectives/blocks.h"

#include "runtime/collectives/request.h"

static struct fsp_request *settle_and_launch(struct fsp_exchange *exchange)
{
    fsp_exchange_settle(exchange);
    return fsp_request_launch(exchange, NULL);
}

struct fsp_request *fsp_scatter_start(const char *call, struct fsp_team *team, void *dest,
                                      const void *source, size_t length, uint32_t root)
{
    struct fsp_exchange *exchange = fsp_request_begin(call, team, FSP_BROADCAST, NULL);
    fsp_exchange_pace(exchange, length);
    if (team->me != root) {
        fsp_exchange_receive(exchange, root, dest, length);
        return settle_and_launch(exchange);
    }
    for (uint32_t member = 0; member < team->size; member++)
        if (member != root)
            fsp_exchange_offer(exchange, member, (const char *)source + member * length, length);
    fsp_exchange_copy(exchange, dest, (const char *)source + root * length, length);
    return settle_and_launch(exchange);
}

struct fsp_request *fsp_gather_start(const char *call, struct fsp_team *team, void *dest,
                                     const void *source, size_t length, uint32_t root)
{
    struct fsp_exchange *exchange = fsp_request_begin(call, team, FSP_GATHER, NULL);
    fsp_exchange_pace(exchange, length * team->size);
    if (team->me != root) {
        fsp_exchange_offer(exchange, root, source, length);
        return settle_and_launch(exchange);
    }
    fsp_exchange_copy(exchange, (char *)dest + root * length, source, length);
    for (uint32_t member = 0; member < team->size; member++)
        if (member != root)
            fsp_exchange_receive(exchange, member, (char *)dest + member * length, length);
    return settle_and_launch(exchange);
}

struct fsp_request *fsp_all_to_all_start(const char *call, struct fsp_team *team, void *dest,
                                         const void *source, size_t length)
{
    struct fsp_exchange *exchange = fsp_request_begin(call, team, FSP_ALL_TO_ALL, NULL);
    char *incoming = dest;
    const char *outgoing = source;
    fsp_exchange_copy(exchange, incoming + team->me * length, outgoing + team->me * length, length);
    for (uint32_t distance = 1; distance < team->size; distance++) {
        const uint32_t to = fsp_member_after(team, distance);
        const uint32_t from = fsp_member_before(team, distance);
        fsp_exchange_offer(exchange, to, outgoing + to * length, length);
        fsp_exchange_receive(exchange, from, incoming + from * length, length);
    }
    return settle_and_launch(exchange);
}
