/* Client messages lie in the inbox, which outlasts the conduits, until one of the program's threads
 * polls.
 *
 * A request costs its sender part of an allowance for that peer, until its handler has run and any
 * reply has been handled too. That bounds both inboxes, and a reply never has to wait for one. */
#pragma once

#include <sys/queue.h>

#include "am/messages/types.h"

enum {
    FSP_BYTES_PER_COST = 1024
};

struct fsp_delivery {
    STAILQ_ENTRY(fsp_delivery) next;
    struct fsp_token token;
    struct fsp_message message;
    uint32_t arguments[FSP_MOST_ARGUMENTS];
    bool is_short;
    _Alignas(max_align_t) char payload[];
};

extern FSP_HIDDEN _Atomic size_t fsp_inbox_length;

/* Runs each time the conduits open. */
void fsp_inbox_open(void);

/* Copies the message to the inbox. */
void fsp_inbox_deliver(const struct fsp_token *token, const struct fsp_message *message);

/* Takes back the message that it last gave the caller, if any, and gives the oldest or null. */
struct fsp_delivery *fsp_inbox_exchange(struct fsp_delivery *handled, bool wants_another);

/* Returns false if too little is left of the allowance for `rank`. */
bool fsp_inbox_try_to_spend(uint32_t rank, uint32_t cost);

/* `rank` has handled requests of this cost. */
void fsp_inbox_refund(uint32_t rank, uint32_t cost);

/* This rank has handled a request of `rank`'s. Returns whether a refund is due. */
bool fsp_inbox_owe(uint32_t rank, uint32_t cost);

/* Returns all that is owed to `rank`, for the caller to send. */
uint32_t fsp_inbox_take_debt(uint32_t rank);
