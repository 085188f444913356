/* A request that draws no reply is refunded to its sender once it has been handled. */
#include "am/messages/client_handlers.h"

#include "am/messages/arrival.h"
#include "am/messages/staging.h"
#include "am/routes/route.h"
#include "base/log.h"

bool (*_Atomic fsp_client_task)(void);

static fsp_handler *_Atomic handlers[FSP_HANDLER_COUNT];
static FSP_THREAD_LOCAL uint32_t holds;
static FSP_THREAD_LOCAL bool is_handling;

void fsp_client_register(uint8_t index, fsp_handler *handler)
{
    handlers[index] = handler;
}

void fsp_client_set_task(bool (*task)(void))
{
    atomic_store_explicit(&fsp_client_task, task, memory_order_relaxed);
}

void fsp_client_hold(void)
{
    holds++;
}

void fsp_client_resume(void)
{
    holds--;
}

bool fsp_client_is_handling(void)
{
    return is_handling;
}

static void owe_refund(struct fsp_wire *wire, uint32_t rank, uint32_t cost)
{
    if (!fsp_inbox_owe(rank, cost))
        return;
    const struct fsp_am_record record = {.kind = FSP_RECORD_HANDLED,
                                         .offset = fsp_inbox_take_debt(rank)};
    fsp_gate_enter();
    struct fsp_link *link = fsp_route_link(wire, rank);
    fsp_wire_lock(wire);
    fsp_link_send(link, &(struct fsp_outgoing){.record = record});
    fsp_wire_unlock(wire);
    fsp_gate_leave();
}

static void handle(struct fsp_delivery *delivery)
{
    struct fsp_token *token = &delivery->token;
    fsp_handler *handler = handlers[delivery->message.handler];
    if (!handler)
        fsp_fatal("rank %u sent a message for handler %u, which is not registered here",
                  token->source, delivery->message.handler);
    const bool is_staged = fsp_staging_holds(&delivery->message);
    delivery->message.is_long &= !is_staged;
    handler(token, &delivery->message);
    if (is_staged)
        fsp_staging_release(&delivery->message);
    if (token->replied)
        return;
    if (token->is_request && token->source != fsp_rank)
        owe_refund(&fsp_wire, token->source, token->cost);
    else
        fsp_inbox_refund(token->source, token->cost);
}

bool fsp_client_empty_inbox(void)
{
    FSP_ASSERT(!fsp_gate_is_inside() && fsp_holds_no_lock());
    if (holds > 0)
        return false;
    int handled = 0;
    holds++;
    is_handling = true;
    for (struct fsp_delivery *next = NULL;
         (next = fsp_inbox_exchange(next, handled < FSP_HANDLERS_PER_POLL)); handled++)
        handle(next);
    bool (*task)(void) = atomic_load_explicit(&fsp_client_task, memory_order_relaxed);
    handled += task && task();
    is_handling = false;
    holds--;
    return handled > 0;
}
