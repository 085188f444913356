/* Each request is written into the ledger, and posted from there. Short ones go inline, and only
 * every so many of those asks for a completion. Whatever holds a buffer or the user's memory asks
 * for its own. */
#include "conduit/verbs/rc/send.h"

#include <stdlib.h>

#include "conduit/common/packet.h"
#include "conduit/verbs/rc/connection.h"

enum {
    SIGNAL_INTERVAL = FSP_RC_SEND_DEPTH / 4,
    MOST_PIECES = FSP_RC_SEND_DEPTH / 2, /* chunks or buffers in one transfer */
    SHORTEST_UNCOPIED = 1024,            /* less is not worth pinning a chunk for */
};

enum fsp_status fsp_rc_sends_open(struct fsp_rc *rc)
{
    FSP_TRY(fsp_buffers_create(&rc->device, (size_t)FSP_RC_SEND_BUFFERS * FSP_RC_BUFFER_SIZE,
                               &rc->send_buffers));
    for (size_t i = FSP_RC_SEND_BUFFERS; i-- > 0;)
        rc->spare[rc->spare_count++] = (char *)rc->send_buffers->addr + i * FSP_RC_BUFFER_SIZE;
    return FSP_OK;
}

void fsp_rc_sends_close(struct fsp_rc *rc)
{
    fsp_buffers_destroy(rc->send_buffers);
}

FSP_INLINE struct fsp_rc_connection *connection_to(struct fsp_rc *rc, uint32_t rank)
{
    struct fsp_rc_connection *connection = rc->peers[rank].connection;
    return FSP_LIKELY(connection && connection->may_send) ? connection : fsp_rc_want(rc, rank);
}

FSP_INLINE bool has_room(const struct fsp_rc_connection *connection, uint32_t requests)
{
    return connection->may_send && connection->move.left == 0 &&
           fsp_rc_ledger_room(&connection->ledger) >= requests;
}

static bool may_post(const struct fsp_rc_connection *connection, enum fsp_rc_kind kind)
{
    return kind != FSP_RC_READ || connection->read_count < connection->read_limit;
}

/* A connection leaves as many as it holds, so peers that have stalled cannot take them all. */
static bool has_buffers(const struct fsp_rc *rc, const struct fsp_rc_connection *connection,
                        uint32_t count)
{
    return rc->spare_count >= connection->buffer_count + count;
}

static struct fsp_rc_memory take_buffer(struct fsp_rc *rc, struct fsp_rc_connection *connection)
{
    char *buffer = rc->spare[--rc->spare_count];
    connection->buffer_count++;
    return (struct fsp_rc_memory){.start = buffer, .key = rc->send_buffers->lkey, .buffer = buffer};
}

static FSP_COLD void fail_to_post(struct fsp_rc *rc, struct fsp_rc_connection *connection,
                                  int error)
{
    fsp_rc_break(rc, connection, "cannot send: %s", strerror(error));
}

/* A request's id is twice its number, counted from 1. Returns an errno value. */
FSP_INLINE int hand_to_adapter(const struct fsp_rc *rc, const struct fsp_rc_connection *connection,
                               const struct fsp_rc_request *request, uint32_t number)
{
    struct ibv_sge piece = {(uintptr_t)request->bytes, request->length, 0};
    struct ibv_send_wr work, *refused; /* mostly unused, so not cleared */
    work.wr_id = 2 * (uint64_t)(number + 1);
    work.next = NULL;
    work.sg_list = &piece;
    /* siw takes a Read's length from the first piece, even if there is none. */
    work.num_sge = request->length > 0 || fsp_adapter_is_iwarp(&rc->device.adapter);
    work.opcode = request->kind == FSP_RC_SEND    ? IBV_WR_SEND
                  : request->kind == FSP_RC_WRITE ? IBV_WR_RDMA_WRITE
                                                  : IBV_WR_RDMA_READ;
    work.send_flags = request->is_signalled ? IBV_SEND_SIGNALED : 0;
    work.wr.rdma.remote_addr = request->address;
    work.wr.rdma.rkey = request->key;
    if (request->is_inline) {
        work.send_flags |= IBV_SEND_INLINE;
    } else {
        piece.addr = (uintptr_t)request->memory.start;
        piece.lkey = request->memory.key;
    }
    return ibv_post_send(connection->id->qp, &work, &refused);
}

/* The next place in the ledger. The caller fills in its bytes or its memory, and posts it. */
FSP_INLINE struct fsp_rc_request *next_request(struct fsp_rc_connection *connection)
{
    return fsp_rc_ledger_at(&connection->ledger, connection->ledger.posted);
}

/* One that the adapter refuses stays in the ledger, for the next queue pair. */
FSP_INLINE void post(struct fsp_rc *rc, struct fsp_rc_connection *connection,
                     struct fsp_rc_request *request, enum fsp_rc_kind kind, size_t length,
                     bool is_inline)
{
    struct fsp_rc_ledger *ledger = &connection->ledger;
    const uint32_t number = ledger->posted++;
    const bool is_signalled = !is_inline || number - ledger->signalled >= SIGNAL_INTERVAL - 1;
    if (is_signalled)
        ledger->signalled = number + 1;
    connection->read_count += kind == FSP_RC_READ;
    request->length = (uint32_t)length;
    request->kind = (uint8_t)kind;
    request->is_inline = is_inline;
    request->is_signalled = is_signalled;
    const int error = hand_to_adapter(rc, connection, request, number);
    if (FSP_UNLIKELY(error))
        fail_to_post(rc, connection, error);
}

/* Packets and short puts */

enum fsp_status fsp_rc_send(struct fsp_conduit *conduit, uint32_t rank,
                            const struct fsp_packet *packet)
{
    struct fsp_rc *rc = fsp_rc_of(conduit);
    struct fsp_rc_connection *connection = connection_to(rc, rank);
    const size_t length = packet->head_length + packet->body_length;
    const bool is_inline = length <= connection->inline_limit;
    if (FSP_UNLIKELY(!has_room(connection, 1) || !(is_inline || has_buffers(rc, connection, 1))))
        return FSP_AGAIN;
    struct fsp_rc_request *request = next_request(connection);
    if (!is_inline)
        request->memory = take_buffer(rc, connection);
    fsp_packet_copy(is_inline ? request->bytes : request->memory.start, packet);
    post(rc, connection, request, FSP_RC_SEND, length, is_inline);
    return FSP_OK;
}

FSP_INLINE void store(struct fsp_rc *rc, struct fsp_rc_connection *connection, uint64_t address,
                      uint32_t key, const void *from, size_t length, bool is_inline)
{
    struct fsp_rc_request *request = next_request(connection);
    if (!is_inline)
        request->memory = take_buffer(rc, connection);
    memcpy(is_inline ? request->bytes : request->memory.start, from, length);
    request->address = address;
    request->key = key;
    request->is_watched = true;
    post(rc, connection, request, FSP_RC_WRITE, length, is_inline);
}

static FSP_NOINLINE bool store_bytes(struct fsp_rc *rc, struct fsp_rc_connection *connection,
                                     uint64_t address, uint32_t key, const void *from,
                                     size_t length)
{
    const bool is_inline = length <= connection->inline_limit;
    if (!is_inline && (length > FSP_RC_BUFFER_SIZE || !has_buffers(rc, connection, 1)))
        return false;
    store(rc, connection, address, key, from, length, is_inline);
    return true;
}

bool fsp_rc_store(struct fsp_conduit *conduit, uint32_t rank, uint64_t address, uint32_t key,
                  const void *from, size_t length)
{
    struct fsp_rc *rc = fsp_rc_of(conduit);
    struct fsp_rc_connection *connection = rc->peers[rank].connection;
    if (FSP_UNLIKELY(!connection || !has_room(connection, 1)))
        return false;
    if (FSP_UNLIKELY(length != sizeof(uint64_t) || connection->inline_limit < sizeof(uint64_t)))
        return store_bytes(rc, connection, address, key, from, length);
    store(rc, connection, address, key, from, sizeof(uint64_t), true);
    return true;
}

void fsp_rc_ping(struct fsp_rc *rc, struct fsp_rc_connection *connection)
{
    if (!has_room(connection, 1) || !may_post(connection, FSP_RC_READ))
        return;
    struct fsp_rc_request *request = next_request(connection);
    request->address = connection->ping_address;
    request->key = connection->ping_key;
    request->memory =
        (struct fsp_rc_memory){.start = rc->send_buffers->addr, .key = rc->send_buffers->lkey};
    post(rc, connection, request, FSP_RC_READ, 0, false);
}

/* Transfers */

static size_t piece_in_place(struct fsp_rc *rc, const struct fsp_rc_move *move, size_t offset,
                             struct fsp_rc_memory *memory)
{
    const struct ibv_mr *region = fsp_registry_region(&rc->registry, &move->pin, offset);
    *memory = (struct fsp_rc_memory){.start = move->pin.base + offset, .key = region->lkey};
    const size_t in_region = (size_t)((char *)region->addr + region->length - memory->start);
    return FSP_MIN(FSP_MIN(move->left, in_region), move->longest);
}

static size_t piece_in_buffer(const struct fsp_rc_move *move, size_t offset,
                              struct fsp_rc_memory *memory)
{
    char *local = (char *)move->transfer.local + offset;
    const size_t length = FSP_MIN(move->left, move->longest);
    if (move->kind == FSP_RC_WRITE)
        memcpy(memory->buffer, local, length);
    else
        memory->copy_to = local;
    return length;
}

/* Each completion makes room for another piece, so a move that has begun always ends. */
static void post_pieces(struct fsp_rc *rc, struct fsp_rc_connection *connection)
{
    struct fsp_rc_move *move = &connection->move;
    const bool in_place = move->pin.length > 0;
    while (move->left > 0 && connection->may_send && fsp_rc_ledger_room(&connection->ledger) > 0 &&
           may_post(connection, move->kind) && (in_place || rc->spare_count > 0)) {
        const size_t offset = move->transfer.length - move->left;
        struct fsp_rc_request *request = next_request(connection);
        struct fsp_rc_memory *memory = &request->memory;
        if (!in_place)
            *memory = take_buffer(rc, connection);
        const size_t length = in_place ? piece_in_place(rc, move, offset, memory)
                                       : piece_in_buffer(move, offset, memory);
        request->address = move->transfer.address + offset;
        request->key = move->transfer.key;
        request->is_watched = false;
        move->left -= length;
        if (move->left == 0) {
            memory->ends_transfer = in_place || move->kind == FSP_RC_READ;
            memory->cookie = move->transfer.cookie;
            memory->pin = move->pin;
            move->pin = (struct fsp_pin){0};
        }
        post(rc, connection, request, move->kind, length, false);
    }
}

/* A put must find buffers for all of its source now, since that is then reported free. */
static enum fsp_status use_buffers(struct fsp_rc *rc, const struct fsp_rc_connection *connection,
                                   struct fsp_rc_move *move)
{
    const size_t buffers = (move->left + FSP_RC_BUFFER_SIZE - 1) / FSP_RC_BUFFER_SIZE;
    if (buffers > MOST_PIECES)
        return FSP_UNSUPPORTED;
    if (!has_room(connection, (uint32_t)buffers) ||
        !has_buffers(rc, connection, (uint32_t)buffers) ||
        rc->copied_count == FSP_COUNT_OF(rc->copied))
        return FSP_AGAIN;
    move->pin = (struct fsp_pin){0};
    move->longest = FSP_MIN(move->longest, FSP_RC_BUFFER_SIZE);
    if (move->kind == FSP_RC_WRITE)
        rc->copied[rc->copied_count++] = move->transfer.cookie;
    rc->conduit.copied_bytes += move->left;
    return FSP_OK;
}

static enum fsp_status start(struct fsp_rc *rc, const struct fsp_transfer *transfer,
                             enum fsp_rc_kind kind)
{
    struct fsp_rc_connection *connection = connection_to(rc, transfer->rank);
    const bool reads = kind == FSP_RC_READ;
    const size_t length = transfer->length;
    const size_t chunks = length / FSP_CHUNK_SIZE + 2;
    if (length == 0 || length > rc->device.adapter.port.max_msg_sz)
        return FSP_UNSUPPORTED;
    if (!has_room(connection, 1) || !may_post(connection, kind))
        return FSP_AGAIN;

    /* Not all of it: an older library's ends sooner. */
    struct fsp_rc_move move = {.transfer = {.address = transfer->address,
                                            .key = transfer->key,
                                            .local = transfer->local,
                                            .length = length,
                                            .cookie = transfer->cookie},
                               .kind = kind,
                               .left = length,
                               .longest = reads ? connection->longest_read : length};
    if (length < SHORTEST_UNCOPIED ||
        !(chunks > MOST_PIECES ? fsp_registry_pin_whole : fsp_registry_pin)(
            &rc->registry, transfer->local, length, reads, &move.pin))
        FSP_TRY(use_buffers(rc, connection, &move));
    connection->move = move;
    post_pieces(rc, connection);
    return FSP_OK;
}

enum fsp_status fsp_rc_put(struct fsp_conduit *conduit, const struct fsp_transfer *transfer)
{
    return start(fsp_rc_of(conduit), transfer, FSP_RC_WRITE);
}

enum fsp_status fsp_rc_get(struct fsp_conduit *conduit, const struct fsp_transfer *transfer)
{
    return start(fsp_rc_of(conduit), transfer, FSP_RC_READ);
}

/* A new queue pair */

void fsp_rc_send_opening(struct fsp_rc *rc, struct fsp_rc_connection *connection)
{
    struct ibv_send_wr work = {.opcode = fsp_rc_can_resume(rc) ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND,
                               .imm_data = htobe32(fsp_rc_receipt_encode(connection->receipt))};
    struct ibv_send_wr *refused;
    const int error = ibv_post_send(connection->id->qp, &work, &refused);
    if (error)
        fail_to_post(rc, connection, error);
}

void fsp_rc_resume(struct fsp_rc *rc, struct fsp_rc_connection *connection,
                   struct fsp_rc_receipt receipt)
{
    struct fsp_rc_ledger *ledger = &connection->ledger;
    const char *objection = fsp_rc_ledger_resume(ledger, receipt, connection->mtu);
    if (objection) {
        fsp_rc_lose(rc, connection, "%s", objection);
        return;
    }
    /* A connection that opens and fails by turns is no sign of life. */
    connection->liveness.heard |= !connection->was_open;
    rc->conduit.retransmissions += connection->was_open;
    connection->may_send = connection->was_open = connection->is_wanted = true;
    connection->attempts = 0;
    connection->deadline = FSP_FOREVER;
    free(connection->trouble);
    connection->trouble = NULL;
    for (uint32_t number = ledger->retired; number != ledger->posted; number++) {
        const int error = hand_to_adapter(rc, connection, fsp_rc_ledger_at(ledger, number), number);
        if (error) {
            fail_to_post(rc, connection, error);
            return;
        }
    }
    post_pieces(rc, connection);
    if (connection->liveness.silence > 0)
        fsp_rc_ping(rc, connection);
}

/* Completions */

static FSP_COLD void take_failure(struct fsp_rc *rc, struct fsp_rc_connection *connection,
                                  enum ibv_wc_status status)
{
    const bool would_recur = status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_LOC_PROT_ERR ||
                             status == IBV_WC_LOC_ACCESS_ERR || status == IBV_WC_REM_ACCESS_ERR;
    (would_recur && !connection->is_draining ? fsp_rc_lose : fsp_rc_break)(
        rc, connection, "%s",
        status == IBV_WC_WR_FLUSH_ERR ? "the connection broke" : ibv_wc_status_str(status));
}

static void release(struct fsp_rc *rc, struct fsp_rc_connection *connection,
                    struct fsp_rc_request *request)
{
    struct fsp_rc_memory *memory = &request->memory;
    connection->read_count -= request->kind == FSP_RC_READ;
    if (memory->copy_to)
        memcpy(memory->copy_to, memory->buffer, request->length);
    if (memory->buffer) {
        rc->spare[rc->spare_count++] = memory->buffer;
        connection->buffer_count--;
    }
    fsp_registry_unpin(&memory->pin);
    if (memory->ends_transfer)
        rc->host->completed(&rc->conduit, memory->cookie);
}

void fsp_rc_complete(struct fsp_rc *rc, const struct ibv_wc *completion)
{
    struct fsp_rc_connection *connection = fsp_rc_find(rc, completion->qp_num);
    if (FSP_UNLIKELY(!connection || connection->state != FSP_PEER_OPEN))
        return;
    if (FSP_UNLIKELY(completion->status != IBV_WC_SUCCESS)) {
        take_failure(rc, connection, completion->status);
        return;
    }
    connection->liveness.heard = true;
    struct fsp_rc_request *request =
        fsp_rc_ledger_complete(&connection->ledger, (uint32_t)(completion->wr_id / 2));
    if (!request->is_inline)
        release(rc, connection, request);
    if (FSP_UNLIKELY(connection->move.left > 0))
        post_pieces(rc, connection);
}
