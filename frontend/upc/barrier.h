/* What collective calls need to know of the barrier statements. */
#pragma once

/* Ends the job unless a collective call may be made now: the job is running, and this thread is not
 * between upc_notify and upc_wait. */
void fsp_upc_require_collective(const char *call);
