/* Creates and retires a connection's queue pairs. */
#include "conduit/verbs/rc/queue_pair.h"

#include <endian.h>

#include "conduit/verbs/rc/connection.h"
#include "conduit/verbs/rc/receive.h"

enum {
    MOST_RETRIES = 7 /* for "receiver not ready", this many means no limit */
};

struct fsp_rc_hello fsp_rc_hello(const struct fsp_rc *rc, uint32_t to)
{
    return (struct fsp_rc_hello){.greeting = fsp_greeting_make(rc->host, to),
                                 .port = htobe16(rc->here.port),
                                 .ping_address = htobe64((uintptr_t)rc->send_buffers->addr),
                                 .ping_key = htobe32(rc->send_buffers->rkey)};
}

struct rdma_conn_param fsp_rc_terms(const struct fsp_rc *rc, const struct fsp_rc_hello *hello)
{
    const struct ibv_device_attr *limits = &rc->device.adapter.limits;
    return (struct rdma_conn_param){
        .private_data = hello,
        .private_data_len = fsp_adapter_is_iwarp(&rc->device.adapter)
                                ? offsetof(struct fsp_rc_hello, ping_key) + sizeof hello->ping_key
                                : offsetof(struct fsp_rc_hello, ping_address),
        .responder_resources = (uint8_t)FSP_MIN(limits->max_qp_rd_atom, FSP_CONNECTION_READS),
        .initiator_depth = (uint8_t)FSP_MIN(limits->max_qp_init_rd_atom, FSP_CONNECTION_READS),
        .retry_count = MOST_RETRIES,
        .rnr_retry_count = MOST_RETRIES,
    };
}

/* The adapter waits 4.096 us times two to this power. Zero would mean for ever. */
static void set_retry_delay(struct rdma_cm_id *id)
{
    uint8_t power = 1;
    while (power < 31 && INT64_C(4096) << power < fsp_settings.rc_retry_delay)
        power++;
    rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &power, sizeof power);
}

static bool create_on_id(void *argument, struct ibv_qp_init_attr *attributes)
{
    struct rdma_cm_id *id = argument;
    const struct fsp_rc *rc = attributes->qp_context;
    return rdma_create_qp(id, rc->device.domain, attributes) == 0;
}

static enum fsp_status create(struct fsp_rc *rc, struct fsp_rc_connection *connection)
{
    FSP_TRY(fsp_rc_prepare_receives(rc, connection));
    struct ibv_qp_init_attr attributes = {
        .qp_context = rc,
        .send_cq = connection->completions->queue,
        .recv_cq = connection->completions->queue,
        .srq = rc->shared_queue,
        .cap = {.max_send_wr = FSP_RC_SEND_DEPTH + 1, /* and the Send that opens */
                .max_recv_wr = rc->shared_queue ? 0 : FSP_RC_OWN_RECEIVES,
                .max_send_sge = 1,
                .max_recv_sge = rc->shared_queue ? 0 : 1,
                .max_inline_data = FSP_RC_MOST_INLINE},
        .qp_type = IBV_QPT_RC,
    };
    FSP_TRY(fsp_device_create_queue_pair(&rc->device, &attributes, create_on_id, connection->id));
    connection->inline_limit = FSP_MIN(attributes.cap.max_inline_data, FSP_RC_MOST_INLINE);
    SLIST_INSERT_HEAD(fsp_rc_bucket(rc, connection->id->qp->qp_num), connection, next_in_bucket);
    return fsp_rc_post_first_receives(rc, connection);
}

bool fsp_rc_create_queue_pair(struct fsp_rc *rc, struct fsp_rc_connection *connection)
{
    set_retry_delay(connection->id);
    connection->is_short = create(rc, connection) != FSP_OK;
    return !connection->is_short;
}

bool fsp_rc_note_terms(struct fsp_rc *rc, struct fsp_rc_connection *connection,
                       const struct fsp_rc_hello *theirs)
{
    struct ibv_qp_attr given = {.qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_4096};
    int mask;
    if (fsp_rc_can_resume(rc) && rdma_init_qp_attr(connection->id, &given, &mask) != 0)
        return false;
    connection->first_sequence = given.rq_psn;
    connection->mtu = 128U << given.path_mtu;
    connection->ping_address = be64toh(theirs->ping_address);
    connection->ping_key = be32toh(theirs->ping_key);

    /* If a late or repeated acknowledgement comes between two packets of a Read's answer, Soft-RoCE
     * takes the second for a protocol error: it reports the half-done Read as a success, and breaks
     * the connection (check_ack in Linux's rxe_comp.c). An answer of one packet has no such gap. */
    connection->longest_read =
        fsp_adapter_is_soft_roce(&rc->device.adapter) ? connection->mtu : UINT32_MAX;

    /* While one Read too many waits for its turn, Soft-iWARP answers none of the peer's, so two
     * ranks could wait for each other (orq_fence in Linux's siw_qp.c). */
    connection->read_limit =
        fsp_adapter_is_soft_iwarp(&rc->device.adapter) ? FSP_CONNECTION_READS : UINT32_MAX;
    return true;
}

void fsp_rc_retire_queue_pair(struct fsp_rc *rc, struct fsp_rc_connection *connection)
{
    struct ibv_qp_attr last;
    if (ibv_query_qp(connection->id->qp, &last, IBV_QP_RQ_PSN, &(struct ibv_qp_init_attr){0}) != 0)
        last.rq_psn = connection->first_sequence;
    fsp_rc_receipt_add_frames(&connection->receipt, connection->first_sequence, last.rq_psn,
                              connection->was_heard);
    fsp_rc_make_idle(rc, connection);
}
