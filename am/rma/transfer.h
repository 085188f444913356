/* Puts and gets that a conduit carries by itself. */
#pragma once

#include "am/wire/send_queue.h"

static inline bool fsp_transfer_suits(const struct fsp_link *link, size_t length)
{
    return link->conduit->ops->put && length >= link->conduit->transfer_threshold;
}

/* Start as much of the transfer as lies in one region, and set `*length` to that. Otherwise they
 * return FSP_AGAIN, or FSP_UNSUPPORTED to have it sent as packets. */
enum fsp_status fsp_transfer_put(struct fsp_send_queue *queue, struct fsp_remote to,
                                 const void *from, size_t *length, struct fsp_counter *done,
                                 bool more);
enum fsp_status fsp_transfer_get(struct fsp_send_queue *queue, void *to, struct fsp_remote from,
                                 size_t *length, struct fsp_counter *done, bool more);

/* For struct fsp_conduit_host. */
void fsp_transfer_completed(struct fsp_conduit *conduit, void *cookie);
