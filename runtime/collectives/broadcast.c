/* Broadcast down a tree, in pieces that follow each other through it. */
#include <string.h>

#include "runtime/collectives/exchange.h"

#define PIECE (512 * FSP_KIB)

/* A short broadcast wants a shallow tree, and a long one few copies over each member's link. */
static uint32_t fan_out(size_t length)
{
    return length <= 4 * FSP_KIB ? 4 : 2;
}

/* The tree is a heap, whose places are numbered around the team from the root. */
static void pass_down(struct fsp_exchange *exchange, uint32_t root, char *dest, const char *source,
                      size_t length)
{
    const uint32_t size = exchange->team->size;
    const uint32_t place = fsp_member_before(exchange->team, root);
    const uint32_t fan = fan_out(length);
    const uint64_t first_child = (uint64_t)place * fan + 1;
    for (size_t done = 0; done < length; done += PIECE) {
        const size_t piece = FSP_MIN(PIECE, length - done);
        fsp_exchange_pace(exchange, piece);
        if (place != 0)
            fsp_exchange_receive(exchange, ((place - 1) / fan + root) % size, dest + done, piece);
        for (uint64_t child = first_child; child < first_child + fan && child < size; child++)
            fsp_exchange_lend(exchange, ((uint32_t)child + root) % size,
                              (place == 0 ? source : dest) + done, piece);
    }
}

void fsp_broadcast(const char *call, struct fsp_team *team, void *dest, const void *source,
                   size_t length, uint32_t root)
{
    if (length == 0)
        return;
    struct fsp_exchange exchange;
    fsp_exchange_begin(&exchange, call, team, FSP_BROADCAST);
    pass_down(&exchange, root, dest, source, length);
    if (team->me == root && dest && dest != source) {
        if (fsp_overlap(dest, source, length))
            fsp_exchange_settle(&exchange);
        memmove(dest, source, length);
    }
    fsp_exchange_settle(&exchange);
}
