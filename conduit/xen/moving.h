/* The mark that a guest bears from `farspan migrate prepare` to `done`. While it is there no job
 * opens the xen conduit, not even one that starts meanwhile. Root's mark holds for every user. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

bool fsp_guest_is_moving(void);

/* Sets or clears this user's mark. Root clears everyone's. */
enum fsp_status fsp_guest_mark_moving(bool moving);
