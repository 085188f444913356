/* What collective calls need to know of the barrier statements. */
#pragma once

#include <upc_types.h>

/* Ends the job unless a collective call may be made now: the job is running, and this thread is not
 * between upc_notify and upc_wait. */
void fsp_upc_require_collective(const char *call);

/* Whose data a collective call touches, on the thread that runs it. */
enum fsp_upc_reach {
    FSP_UPC_OWN_DATA, /* MYSYNC then needs no barrier */
    FSP_UPC_ANY_DATA,
};

/* Open and close a collective call as its flags say (UPC 1.3, 7.3.4). */
void fsp_upc_enter(const char *call, upc_flag_t flags, enum fsp_upc_reach reach);
void fsp_upc_leave(const char *call, upc_flag_t flags, enum fsp_upc_reach reach);
