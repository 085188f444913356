/* The one status type, and the reason that goes with a failure. */
#pragma once

#include "base/compiler.h"

enum fsp_status {
    FSP_OK,
    FSP_AGAIN,       /* back-pressure: nothing was done; make progress and repeat the call */
    FSP_UNSUPPORTED, /* cannot be done this way, or here */
    FSP_INVALID,     /* bad input */
    FSP_FAILED,      /* the system refused */
};

#define FSP_REASON_SIZE 512

/* Records why this thread's call failed, and returns `status`. The code that first understands a
 * failure words it; the code that decides what happens next prints it. The format may use %m, and
 * fsp_reason() as a value. Neither function allocates or takes a lock. */
FSP_PRINTF(2, 3) enum fsp_status fsp_fail(enum fsp_status status, const char *format, ...);
const char *fsp_reason(void);

/* Passes a failure on to the caller. */
#define FSP_TRY(call)                          \
    do {                                       \
        const enum fsp_status tried_ = (call); \
        if (tried_ != FSP_OK)                  \
            return tried_;                     \
    } while (0)
