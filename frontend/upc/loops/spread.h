/* Views for accesses that are scattered over all threads of a job on one host. */
#pragma once

#include "frontend/upc/pointer.h"

/* Whether loads and stores reach the thread. If so, it is mapped from now on. */
bool fsp_upc_is_near(farspan_upc_pointer pointer);

/* Whether they reach the base's area on every thread. The first time, it maps them all, unless
 * that would take longer than `work` iterations can repay. Call it outside the gate. */
bool fsp_upc_may_spread(farspan_upc_pointer base, long work);

/* Follows that, inside the gate. It fails if a restart has come between. */
bool fsp_upc_spread(struct farspan_upc_view *view, farspan_upc_pointer base);
