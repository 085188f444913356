/* Reductions of whole vectors, for which bytes matter more than rounds. They group the operands as
 * folding.h does, unless the operator is exact. `own` is `dest`, or does not overlap it. */
#pragma once

#include "runtime/collectives/steps/exchange.h"

/* Every member gets the result. The caller settles the offers. */
void fsp_reduce_by_halving(struct fsp_exchange *exchange, void *dest, const void *own,
                           size_t count);

/* Only member 0 gets it. Returns where that has it: in `dest`, unless it is alone. */
const void *fsp_reduce_to_first(struct fsp_exchange *exchange, void *dest, const void *own,
                                size_t count);
