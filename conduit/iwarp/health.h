/* Tells a dead or cut-off host from a rank that is merely quiet.
 *
 * The peer's kernel answers keep-alive probes whatever its rank is doing, so silence is measured
 * at the TCP level and costs the ranks nothing. A timeout of zero never runs out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

void fsp_health_watch(int fd, int64_t timeout);

/* Fails if the host has been silent for `timeout`, or if the rest of a frame is as overdue.
 * Otherwise gives the time until the next check. */
enum fsp_status fsp_health_check(int fd, int64_t timeout, bool awaits_rest_of_frame,
                                 int64_t *delay);
