/* Running the handlers of client messages, on the program's own threads. */
#pragma once

#include "am/messages/inbox.h"

void fsp_client_register(uint8_t index, fsp_handler *handler);

/* Has polls call `task`, or nothing if it is null, wherever a client handler could run. It returns
 * whether it had work. */
void fsp_client_set_task(bool (*task)(void));

/* Whether the calling thread is running a handler or the task. */
bool fsp_client_is_handling(void);

/* Between these, which nest, the calling thread runs no client handler. */
void fsp_client_hold(void);
void fsp_client_resume(void);

/* The rest is for am/. */
extern FSP_HIDDEN bool (*_Atomic fsp_client_task)(void);

bool fsp_client_empty_inbox(void);

FSP_INLINE bool fsp_client_may_have_work(void)
{
    return atomic_load_explicit(&fsp_inbox_length, memory_order_relaxed) ||
           atomic_load_explicit(&fsp_client_task, memory_order_relaxed);
}

/* Returns whether any handler ran. */
FSP_INLINE bool fsp_client_run_handlers(void)
{
    return fsp_client_may_have_work() && fsp_client_empty_inbox();
}
