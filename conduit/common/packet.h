/* Joins the two pieces of a packet. */
#pragma once

#include <string.h>

#include "conduit/conduit.h"

static inline void fsp_packet_copy(char *to, const struct fsp_packet *packet)
{
    if (packet->head_length > 0)
        memcpy(to, packet->head, packet->head_length);
    if (packet->body_length > 0)
        memcpy(to + packet->head_length, packet->body, packet->body_length);
}
