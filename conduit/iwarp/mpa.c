/* Negotiates, writes and reads MPA's request and reply. */
#include "conduit/iwarp/mpa.h"

#include <string.h>

struct fsp_mpa_offer fsp_mpa_request(bool crc, uint16_t reads)
{
    return (struct fsp_mpa_offer){
        .crc = crc,
        .revision = 2,
        .enhanced = true,
        .peer_to_peer = true,
        .ready_by_write = true,
        .reads_in = reads,
        .reads_out = reads,
    };
}

struct fsp_mpa_offer fsp_mpa_reply(const struct fsp_mpa_offer *request, bool crc, uint16_t reads)
{
    const bool by_read = request->ready_by_read && !request->ready_by_write;
    return (struct fsp_mpa_offer){
        .is_reply = true,
        .rejects = request->markers,
        .crc = crc || request->crc,
        .revision = request->revision,
        .enhanced = request->enhanced,
        .peer_to_peer = request->peer_to_peer,
        .ready_by_write = request->peer_to_peer && !by_read,
        .ready_by_read = request->peer_to_peer && by_read,
        .reads_in = reads,
        .reads_out = request->enhanced ? FSP_MIN(reads, request->reads_in) : reads,
    };
}

struct fsp_mpa_terms fsp_mpa_settle(const struct fsp_mpa_offer *ours,
                                    const struct fsp_mpa_offer *theirs)
{
    /* A peer that does not say how many Reads it serves can be trusted with one. */
    const uint16_t served = theirs->enhanced ? theirs->reads_in : 1;
    return (struct fsp_mpa_terms){
        .crc = ours->crc || theirs->crc,
        .speaks_first = !ours->is_reply,
        .reads_in = ours->reads_in,
        .reads_out = FSP_MIN(ours->reads_out, served),
        .segment_limit = MPA_LONGEST_SEGMENT_LIMIT,
    };
}

uint16_t fsp_mpa_segment_limit(size_t tcp_segment)
{
    const size_t overhead = MPA_LENGTH_SIZE + MPA_CRC_SIZE + tcp_segment % 4;
    if (tcp_segment < MPA_SHORTEST_SEGMENT_LIMIT + overhead)
        return MPA_SHORTEST_SEGMENT_LIMIT;
    return (uint16_t)FSP_MIN(tcp_segment - overhead, MPA_LONGEST_SEGMENT_LIMIT);
}

static const char *key_of(bool is_reply)
{
    return is_reply ? MPA_REPLY_KEY : MPA_REQUEST_KEY;
}

/* An adapter places a frame fastest when it is one TCP segment, and may insist on that size.
 * Linux's siw also misreads a CRC that arrives apart from the padding before it. */
void fsp_mpa_suit_adapter(struct fsp_mpa_terms *terms, size_t tcp_segment)
{
    terms->segment_limit = fsp_mpa_segment_limit(tcp_segment);
    terms->aligns = terms->crc;
}

void fsp_mpa_encode(const struct fsp_mpa_offer *offer, struct fsp_mpa_frame *frame)
{
    struct mpa_header *header = (void *)frame->bytes;
    uint8_t *const private = frame->bytes + sizeof *header, *end = private;
    if (offer->enhanced) {
        const int ready = (offer->ready_by_write ? MPA_READY_BY_WRITE : 0) |
                          (offer->ready_by_read ? MPA_READY_BY_READ : 0);
        const struct mpa_depths depths = {
            htobe16((uint16_t)(offer->reads_in | (offer->peer_to_peer ? MPA_PEER_TO_PEER : 0))),
            htobe16((uint16_t)(offer->reads_out | ready)),
        };
        end = mempcpy(end, &depths, sizeof depths);
    }
    if (offer->private_length > 0)
        end = mempcpy(end, offer->private_data, offer->private_length);
    *header = (struct mpa_header){
        .flags =
            (uint8_t)((offer->markers ? MPA_MARKERS : 0) | (offer->crc ? MPA_CRC : 0) |
                      (offer->rejects ? MPA_REJECT : 0) | (offer->enhanced ? MPA_ENHANCED : 0)),
        .revision = offer->revision,
        .private_length = htobe16((uint16_t)(end - private)),
    };
    memcpy(header->key, key_of(offer->is_reply), sizeof header->key);
    frame->length = (size_t)(end - frame->bytes);
}

static void take_depths(struct fsp_mpa_offer *offer)
{
    const struct mpa_depths *depths = offer->private_data;
    const uint16_t inbound = be16toh(depths->inbound), outbound = be16toh(depths->outbound);
    offer->peer_to_peer = inbound & MPA_PEER_TO_PEER;
    offer->ready_by_write = outbound & MPA_READY_BY_WRITE;
    offer->ready_by_read = outbound & MPA_READY_BY_READ;
    offer->reads_in = inbound & MPA_DEPTH;
    offer->reads_out = outbound & MPA_DEPTH;
    offer->private_data = depths + 1;
    offer->private_length -= sizeof *depths;
}

enum fsp_status fsp_mpa_decode(const struct fsp_mpa_frame *frame, bool is_reply,
                               struct fsp_mpa_offer *offer, size_t *missing)
{
    const struct mpa_header *header = (const void *)frame->bytes;
    if (memcmp(header->key, key_of(is_reply), FSP_MIN(frame->length, sizeof header->key)) != 0)
        return fsp_fail(FSP_INVALID, "it does not speak iWARP");
    if (frame->length < sizeof *header) {
        *missing = sizeof *header - frame->length;
        return FSP_AGAIN;
    }
    *offer = (struct fsp_mpa_offer){
        .is_reply = is_reply,
        .rejects = is_reply && header->flags & MPA_REJECT,
        .crc = header->flags & MPA_CRC,
        .markers = header->flags & MPA_MARKERS,
        .revision = header->revision,
        .enhanced = header->revision == 2 && header->flags & MPA_ENHANCED,
        .private_data = header + 1,
        .private_length = be16toh(header->private_length),
    };
    if (offer->revision != 1 && offer->revision != 2)
        return fsp_fail(FSP_INVALID, "it speaks revision %u of MPA", offer->revision);
    if (offer->private_length > MPA_MOST_PRIVATE ||
        (offer->enhanced && offer->private_length < sizeof(struct mpa_depths)))
        return fsp_fail(FSP_INVALID, "its MPA private data has an impossible length");
    *missing = sizeof *header + offer->private_length - frame->length;
    if (*missing > 0)
        return FSP_AGAIN;
    if (offer->enhanced)
        take_depths(offer);
    return FSP_OK;
}
