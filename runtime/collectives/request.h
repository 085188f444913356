/* How a non-blocking collective is made: its algorithm runs at once, on an exchange that only
 * records the steps. */
#pragma once

#include "runtime/collectives/exchange.h"

/* The arguments of the fsp_exchange_ call of the same name. */
struct fsp_step {
    enum {
        FSP_STEP_SIGNAL,
        FSP_STEP_AWAIT_SIGNAL,
        FSP_STEP_SEND,
        FSP_STEP_LEND,
        FSP_STEP_SETTLE,
        FSP_STEP_RECEIVE,
        FSP_STEP_COMBINE,
        FSP_STEP_COPY,
    } kind;
    uint32_t member;
    void *dest;
    const void *source;
    size_t amount;
};

/* As fsp_exchange_begin. `op` is copied. */
struct fsp_exchange *fsp_request_begin(const char *call, struct fsp_team *team,
                                       enum fsp_collective collective,
                                       const struct fsp_operator *op);

void fsp_request_record(struct fsp_request *request, struct fsp_step step);

/* Ends the recording and takes the first steps. `scratch`, or null, is freed with the request. */
struct fsp_request *fsp_request_launch(struct fsp_exchange *exchange, void *scratch);

/* As fsp_request_wait. Returns the lowest vote that the request heard. */
uint8_t fsp_request_finish(struct fsp_request *request);
