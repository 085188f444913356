/* Values that are linear only piece by piece. Each of these ends the strip where its piece ends. */
#pragma once

#include "upcc/loops/sum.h"

struct division {
    const struct sum *quotient, *remainder;
};

/* Whether only the strip's iterations change it. */
bool fsp_is_even(const struct sum *sum);

/* The dividend is even, and the divisor is fixed and positive. */
struct division fsp_divide(struct preamble *preamble, const struct sum *dividend,
                           const struct sum *divisor);

/* `difference sign 0 ? yes : no`, where the sign is such as "<=". If only one of the two moves, the
 * other is taken for a border, and gets no strips. */
const struct sum *fsp_choose(struct preamble *preamble, const struct sum *difference,
                             const char *sign, const struct sum *yes, const struct sum *no);
