/* All that goes into a connection's send queue: packets, puts, gets and pings. */
#pragma once

#include "conduit/verbs/rc/state.h"

enum fsp_status fsp_rc_sends_open(struct fsp_rc *rc);

/* The queue pairs are gone. */
void fsp_rc_sends_close(struct fsp_rc *rc);

enum fsp_status fsp_rc_send(struct fsp_conduit *conduit, uint32_t rank,
                            const struct fsp_packet *packet);
enum fsp_status fsp_rc_put(struct fsp_conduit *conduit, const struct fsp_transfer *transfer);
enum fsp_status fsp_rc_get(struct fsp_conduit *conduit, const struct fsp_transfer *transfer);

/* The empty Send that lets the side that accepted speak. */
void fsp_rc_send_opening(struct fsp_rc *rc, struct fsp_rc_connection *connection);

/* Asks the peer's adapter for a sign of life, if there is room. */
void fsp_rc_ping(struct fsp_rc *rc, struct fsp_rc_connection *connection);

void fsp_rc_complete(struct fsp_rc *rc, const struct ibv_wc *completion);
