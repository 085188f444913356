/* Queues RDMAP messages, cuts them into DDP segments, and wraps those in MPA frames. */
#include "conduit/iwarp/rdmap.h"

#include <stdlib.h>
#include <string.h>

#include "base/arch/cpu.h"
#include "base/memory.h"
#include "conduit/common/packet.h"

enum {
    LONGEST_COPY = 2048, /* below this, a copy is cheaper than a piece of its own */
};

static bool is_tagged(enum rdmap_opcode opcode)
{
    return opcode == RDMAP_WRITE || opcode == RDMAP_READ_RESPONSE;
}

static enum ddp_queue queue_of(enum rdmap_opcode opcode)
{
    return opcode == RDMAP_SEND           ? DDP_SENDS
           : opcode == RDMAP_READ_REQUEST ? DDP_READ_REQUESTS
                                          : DDP_TERMINATES;
}

static size_t header_size(enum rdmap_opcode opcode)
{
    return is_tagged(opcode) ? sizeof(struct ddp_tagged) : sizeof(struct ddp_untagged);
}

/* The queue */

static struct fsp_rdmap_message *enqueue(struct fsp_rdmap *rdmap, enum rdmap_opcode opcode,
                                         size_t room)
{
    struct fsp_rdmap_message *message = fsp_allocate(sizeof *message + room);
    *message = (struct fsp_rdmap_message){.opcode = opcode};
    STAILQ_INSERT_TAIL(&rdmap->outbox, message, entry);
    rdmap->outbox_count++;
    return message;
}

static struct fsp_rdmap_message *enqueue_untagged(struct fsp_rdmap *rdmap, enum rdmap_opcode opcode,
                                                  const struct fsp_packet *packet)
{
    const size_t length = packet->head_length + packet->body_length;
    struct fsp_rdmap_message *message = enqueue(rdmap, opcode, length);
    fsp_packet_copy(message->copy, packet);
    message->sequence = ++rdmap->sent[queue_of(opcode)];
    message->payload = message->copy;
    message->length = length;
    return message;
}

static void discard(struct fsp_rdmap_messages *messages)
{
    for (struct fsp_rdmap_message *message = STAILQ_FIRST(messages), *next; message;
         message = next) {
        next = STAILQ_NEXT(message, entry);
        free(message);
    }
    STAILQ_INIT(messages);
}

/* Some adapters refuse an STag of zero even here. */
void fsp_rdmap_knock(struct fsp_rdmap *rdmap)
{
    enqueue(rdmap, RDMAP_WRITE, 0)->stag = 1;
}

void fsp_rdmap_start(struct fsp_rdmap *rdmap, struct fsp_rdmap_user *user,
                     const struct fsp_mpa_terms *terms)
{
    *rdmap = (struct fsp_rdmap){.user = user, .terms = *terms, .may_speak = terms->speaks_first};
    STAILQ_INIT(&rdmap->outbox);
    STAILQ_INIT(&rdmap->reads);
    if (terms->speaks_first)
        fsp_rdmap_knock(rdmap);
}

void fsp_rdmap_end(struct fsp_rdmap *rdmap, const struct fsp_packet *terminate)
{
    discard(&rdmap->outbox);
    discard(&rdmap->reads);
    rdmap->outbox_count = 0;
    rdmap->ended = true;
    if (terminate)
        enqueue_untagged(rdmap, RDMAP_TERMINATE, terminate);
}

void fsp_rdmap_release(struct fsp_rdmap *rdmap)
{
    fsp_rdmap_end(rdmap, NULL);
    free(rdmap->assembly);
    rdmap->assembly = NULL;
}

void fsp_rdmap_send(struct fsp_rdmap *rdmap, const struct fsp_packet *packet)
{
    enqueue_untagged(rdmap, RDMAP_SEND, packet);
}

void fsp_rdmap_write(struct fsp_rdmap *rdmap, const struct fsp_transfer *transfer)
{
    struct fsp_rdmap_message *message = enqueue(rdmap, RDMAP_WRITE, 0);
    message->stag = transfer->key;
    message->address = transfer->address;
    message->payload = transfer->local;
    message->length = transfer->length;
    message->reported = true;
    message->cookie = transfer->cookie;
}

/* Responses come in order, so the sink needs no table: its STag only has to differ from its
 * neighbours' and from zero. Nor does the peer learn a local address. */
void fsp_rdmap_read(struct fsp_rdmap *rdmap, const struct fsp_transfer *transfer)
{
    const struct rdmap_read_request request = {
        .sink_stag = htobe32(rdmap->sent[DDP_READ_REQUESTS] << 8 | 1),
        .length = htobe32((uint32_t)transfer->length),
        .source_stag = htobe32(transfer->key),
        .source_offset = htobe64(transfer->address),
    };
    const struct fsp_packet packet = {.head = &request, .head_length = sizeof request};
    struct fsp_rdmap_message *message = enqueue_untagged(rdmap, RDMAP_READ_REQUEST, &packet);
    message->sink = transfer->local;
    message->cookie = transfer->cookie;
    rdmap->reads_out++;
}

void fsp_rdmap_respond(struct fsp_rdmap *rdmap, const struct rdmap_read_request *request,
                       const char *source)
{
    struct fsp_rdmap_message *message = enqueue(rdmap, RDMAP_READ_RESPONSE, 0);
    message->stag = be32toh(request->sink_stag);
    message->address = be64toh(request->sink_offset);
    message->payload = source;
    message->length = be32toh(request->length);
    rdmap->reads_in++;
}

/* The oldest message has been framed to its end. */
static void dequeue(struct fsp_rdmap *rdmap)
{
    struct fsp_rdmap_message *message = STAILQ_FIRST(&rdmap->outbox);
    STAILQ_REMOVE_HEAD(&rdmap->outbox, entry);
    rdmap->outbox_count--;
    if (message->opcode == RDMAP_READ_RESPONSE)
        rdmap->reads_in--;
    message->done = 0;
    if (message->opcode == RDMAP_READ_REQUEST)
        STAILQ_INSERT_TAIL(&rdmap->reads, message, entry);
    else if (message->reported)
        STAILQ_INSERT_TAIL(&rdmap->user->finished, message, entry);
    else
        free(message);
}

bool fsp_rdmap_reap(struct fsp_rdmap_user *user, void **cookie)
{
    struct fsp_rdmap_message *message = STAILQ_FIRST(&user->finished);
    if (!message)
        return false;
    STAILQ_REMOVE_HEAD(&user->finished, entry);
    *cookie = message->cookie;
    free(message);
    return true;
}

/* Frames */

/* Somebody waits for a Read Response. If TCP would cut it in two anyway, it goes in equal halves
 * and a write for each, so that the reader copies one while we copy the other. */
static bool begins_halves(const struct fsp_rdmap_message *message, size_t offset)
{
    return message->opcode == RDMAP_READ_RESPONSE && offset == 0 &&
           message->length > MPA_LONGEST_SEGMENT_LIMIT &&
           message->length < 2 * MPA_LONGEST_SEGMENT_LIMIT;
}

/* The length of the payload at `offset`. No aligned word of a transfer arrives in two frames. */
static size_t cut(const struct fsp_rdmap *rdmap, const struct fsp_rdmap_message *message,
                  size_t offset)
{
    const size_t room = rdmap->terms.segment_limit - header_size(message->opcode);
    const size_t rest = message->length - offset;
    if (rest <= room)
        return rest;
    return fsp_align_down(begins_halves(message, offset) ? FSP_MIN(rest / 2, room) : room,
                          FSP_CACHE_LINE);
}

/* Returns where the payload goes. */
FSP_INLINE char *write_headers(char *frame, const struct fsp_rdmap_message *message, size_t offset,
                               size_t length)
{
    const uint16_t segment_length = htobe16((uint16_t)(header_size(message->opcode) + length));
    const uint8_t ddp = DDP_VERSION | (offset + length == message->length ? DDP_LAST : 0);
    const uint8_t rdmap = (uint8_t)(RDMAP_VERSION | message->opcode);
    void *header = mempcpy(frame, &segment_length, sizeof segment_length);
    if (is_tagged(message->opcode))
        *(struct ddp_tagged *)header = (struct ddp_tagged){
            .ddp = ddp | DDP_TAGGED,
            .rdmap = rdmap,
            .stag = htobe32(message->stag),
            .offset = htobe64(message->address + offset),
        };
    else
        *(struct ddp_untagged *)header = (struct ddp_untagged){
            .ddp = ddp,
            .rdmap = rdmap,
            .queue = htobe32(queue_of(message->opcode)),
            .sequence = htobe32(message->sequence),
            .offset = htobe32((uint32_t)offset),
        };
    return (char *)header + header_size(message->opcode);
}

/* Zeroes the padding and the CRC, and perhaps a few bytes more, which every buffer allows. */
static void clear_trailer(char *trailer)
{
    memset(trailer, 0, 2 * MPA_CRC_SIZE);
}

static void seal(char *frame, size_t size)
{
    const uint32_t crc = mpa_crc(frame, size);
    memcpy(frame + size - sizeof crc, &crc, sizeof crc);
}

size_t fsp_rdmap_frame_send(struct fsp_rdmap *rdmap, const struct fsp_packet *packet, char *frame)
{
    const size_t length = packet->head_length + packet->body_length;
    const size_t segment_length = sizeof(struct ddp_untagged) + length;
    if (rdmap->outbox_count > 0 || !rdmap->may_speak || segment_length > rdmap->terms.segment_limit)
        return 0;
    const struct fsp_rdmap_message message = {
        .opcode = RDMAP_SEND, .sequence = ++rdmap->sent[DDP_SENDS], .length = length};
    char *payload = write_headers(frame, &message, 0, length);
    fsp_packet_copy(payload, packet);
    clear_trailer(payload + length);
    if (rdmap->terms.crc)
        seal(frame, mpa_frame_size(segment_length));
    return mpa_frame_size(segment_length);
}

static void add_piece(struct fsp_rdmap_frames *frames, const char *bytes, size_t length)
{
    struct iovec *next = &frames->pieces[frames->piece_count];
    if (frames->piece_count > 0 && (char *)next[-1].iov_base + next[-1].iov_len == bytes)
        next[-1].iov_len += length;
    else
        frames->pieces[frames->piece_count++] = (struct iovec){(void *)bytes, length};
    frames->length += length;
}

static void add_copied(struct fsp_rdmap_frames *frames, size_t length)
{
    add_piece(frames, frames->copies + frames->copied, length);
    frames->copied += length;
}

/* A CRC is taken over a copy, because other threads and ranks may be changing the original. */
static bool add_frame(struct fsp_rdmap_frames *frames, bool crc,
                      const struct fsp_rdmap_message *message, size_t offset, size_t length)
{
    const size_t size = mpa_frame_size(header_size(message->opcode) + length);
    const bool copies = crc || length <= LONGEST_COPY || !is_tagged(message->opcode);
    frames->is_full =
        frames->length >= FSP_FRAMES_LENGTH || frames->piece_count + 3 > FSP_FRAMES_PIECES ||
        frames->copied + size - (copies ? 0 : length) + MPA_CRC_SIZE > sizeof frames->copies;
    if (frames->is_full)
        return false;
    char *frame = frames->copies + frames->copied;
    char *payload = write_headers(frame, message, offset, length);
    if (copies) {
        if (length > 0)
            memcpy(payload, message->payload + offset, length);
        clear_trailer(payload + length);
        if (crc)
            seal(frame, size);
        add_copied(frames, size);
    } else {
        clear_trailer(payload);
        add_copied(frames, (size_t)(payload - frame));
        add_piece(frames, message->payload + offset, length);
        add_copied(frames, size - length - (size_t)(payload - frame));
    }
    return true;
}

static bool is_padded(const struct fsp_rdmap_message *message, size_t length)
{
    return (MPA_LENGTH_SIZE + header_size(message->opcode) + length) % 4 != 0;
}

void fsp_rdmap_gather(const struct fsp_rdmap *rdmap, struct fsp_rdmap_frames *frames)
{
    const struct fsp_rdmap_message *message;
    frames->piece_count = frames->length = frames->copied = 0;
    frames->is_full = false;
    STAILQ_FOREACH(message, &rdmap->outbox, entry) {
        size_t offset = message->done;
        do {
            const size_t length = cut(rdmap, message, offset);
            if ((rdmap->terms.aligns && frames->length > 0 && is_padded(message, length)) ||
                !add_frame(frames, rdmap->terms.crc, message, offset, length) ||
                (begins_halves(message, offset) && rdmap->outbox_count == 1))
                return;
            offset += length;
        } while (offset < message->length);
    }
}

size_t fsp_rdmap_commit(struct fsp_rdmap *rdmap, size_t length)
{
    size_t taken = 0;
    while (taken < length) {
        struct fsp_rdmap_message *message = STAILQ_FIRST(&rdmap->outbox);
        const size_t payload = cut(rdmap, message, message->done);
        taken += mpa_frame_size(header_size(message->opcode) + payload);
        message->done += payload;
        if (message->done == message->length)
            dequeue(rdmap);
    }
    return taken;
}
