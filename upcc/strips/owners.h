/* Follows the thread that runs an iteration, for a loop with a guard, or a upc_forall that does not
 * simply step through a layout. */
#pragma once

#include "upcc/strips/window.h"

/* Requires a statement that leaps over other threads' iterations, or returns false. Fills in
 * `affinity` if strips can pass such iterations too; otherwise they end before the next, and its
 * block is 0. A run of fewer than `fewest` iterations gets no strip. */
bool fsp_follow_owner(struct analysis *analysis, int fewest, struct affinity *affinity);
