/* Receive buffers. On InfiniBand and RoCE all connections share one queue, and a sender that finds
 * it empty is told to try again. iWARP would end the connection, so there each has its own, with a
 * buffer behind every credit. */
#pragma once

#include "conduit/verbs/rc/state.h"

/* Also creates the completion queue for sends. */
enum fsp_status fsp_rc_receives_open(struct fsp_rc *rc);
void fsp_rc_receives_close(struct fsp_rc *rc);

/* Before and after a connection's queue pair is created. */
enum fsp_status fsp_rc_prepare_receives(struct fsp_rc *rc, struct fsp_rc_connection *connection);
enum fsp_status fsp_rc_post_first_receives(struct fsp_rc *rc, struct fsp_rc_connection *connection);

/* A receive's id is its buffer's address with this bit set, which no send's has. */
#define FSP_RC_RECEIVE_ID 1

/* Delivers the packet, and posts its buffer again. */
void fsp_rc_receive(struct fsp_rc *rc, const struct ibv_wc *completion);
