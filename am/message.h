/* Active messages: short (arguments only), medium (with a payload) and long (with a payload put
 * into the target's segment first). Those sent on one context to one rank arrive in order. */
#pragma once

#include "am/context.h"
#include "am/direct.h"

enum {
    FSP_MOST_ARGUMENTS = 16,
    FSP_MEDIUM_LIMIT = 65536, /* on every transport */
    FSP_HANDLER_COUNT = 256,  /* of each kind */
};

struct fsp_message {
    uint8_t handler;
    uint8_t argument_count;
    bool is_long;
    const uint32_t *arguments;
    const void *payload; /* a handler's is 8-byte aligned, and valid until it returns */
    size_t length;
    enum fsp_segment_id segment; /* with `offset`: where a long payload goes; anywhere, if empty */
    uint64_t offset;
};

/* Names the message that a handler was called for. */
struct fsp_token {
    uint32_t source;
    bool is_request;
    bool replied;
    uint16_t cost; /* am/'s own */
};

typedef void fsp_handler(struct fsp_token *token, const struct fsp_message *message);

/* Service messages are the runtime's own. They leave at once, and their handlers run on arrival, on
 * any thread and under am/'s lock: a handler must be brief, and may call only fsp_service_reply.
 * Whoever sends them must bound how many its handler keeps. Register before the conduits open. */
void fsp_service_register(uint8_t index, fsp_handler *handler);

/* Short or medium. Unless `urgent`, the message may lie until the target next waits or polls. That
 * spares a rank that computes an interruption. */
void fsp_service_send(uint32_t rank, const struct fsp_message *message, bool urgent);

/* Short or medium. Never waits. */
void fsp_service_reply(struct fsp_token *token, const struct fsp_message *message);

/* Client messages are the program's. Their handlers run on its own threads, inside fsp_poll and
 * fsp_wait_step, with no lock held and never nested. A request waits while too many of its
 * predecessors are unhandled, and its handler may reply once. */
void fsp_client_register(uint8_t index, fsp_handler *handler);
void fsp_client_request(struct fsp_context *context, uint32_t rank,
                        const struct fsp_message *message);
void fsp_client_reply(struct fsp_context *context, struct fsp_token *token,
                      const struct fsp_message *message);

/* Has polls call `task`, or nothing if it is null, wherever a client handler could run. It returns
 * whether it had work. */
void fsp_client_set_task(bool (*task)(void));

/* Whether the calling thread is running a handler or the task. */
bool fsp_client_is_handling(void);

/* Between these, which nest, the calling thread runs no client handler. */
void fsp_client_hold(void);
void fsp_client_resume(void);
