/* A link: reliable, ordered messages to and from one peer. */
#pragma once

#include "conduit/verbs/ud/state.h"

struct fsp_ud_message {
    enum fsp_ud_kind kind;
    enum fsp_ud_direction direction;
    const void *body;
    size_t length;
};

typedef void fsp_ud_handler(struct fsp_ud *ud, struct fsp_ud_link *link,
                            const struct fsp_ud_message *message);

void fsp_ud_links_init(struct fsp_ud *ud);
void fsp_ud_links_destroy(struct fsp_ud *ud);

/* The peer's address must be known. */
struct fsp_ud_link *fsp_ud_link_create(struct fsp_ud *ud, uint32_t rank);

/* Returns where to write the next message's body, or null if there is no room for one now. */
void *fsp_ud_link_reserve(struct fsp_ud *ud, struct fsp_ud_link *link);

/* Sends the message that was reserved. Its body is copied unless null, which means "written". */
void fsp_ud_link_send(struct fsp_ud *ud, struct fsp_ud_link *link, struct fsp_ud_message message);

/* Reserves and sends, if there is room. */
bool fsp_ud_link_try_send(struct fsp_ud *ud, struct fsp_ud_link *link,
                          struct fsp_ud_message message);

/* Takes a datagram that anyone may have sent, and calls `handle` with each message now in order. */
void fsp_ud_receive(struct fsp_ud *ud, const struct fsp_ud_event *event, fsp_ud_handler *handle);

/* These send what the link owes, and return false if some of it must wait for room. The receipt
 * comes last, as it may by then have ridden on something else. */
bool fsp_ud_link_catch_up(struct fsp_ud *ud, struct fsp_ud_link *link);
bool fsp_ud_link_send_receipt(struct fsp_ud *ud, struct fsp_ud_link *link);

/* Acts on the deadlines that have passed, and returns the next. */
int64_t fsp_ud_link_expire(struct fsp_ud *ud, struct fsp_ud_link *link);

/* Has the next poll see to the link, or the first after `deadline`. */
void fsp_ud_link_make_due(struct fsp_ud *ud, struct fsp_ud_link *link);
void fsp_ud_link_set_deadline(struct fsp_ud *ud, struct fsp_ud_link *link, int64_t deadline);

/* `cause` must last. */
void fsp_ud_link_fail(struct fsp_ud *ud, struct fsp_ud_link *link, enum fsp_loss loss,
                      const char *cause);
