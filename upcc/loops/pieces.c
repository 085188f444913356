/* Quotients, remainders and choices. */
#include "upcc/loops/pieces.h"

#include "upcc/arena.h"

bool fsp_is_even(const struct sum *sum)
{
    return sum && !fsp_has_terms(sum, VARIABLE_INNER | VARIABLE_EFFECT);
}

static bool moves(const struct sum *sum)
{
    return fsp_is_even(sum) && fsp_has_terms(sum, VARIABLE_TRIP);
}

static const char *start_of(const struct sum *sum)
{
    return fsp_sum_text(fsp_terms_of(sum, VARIABLE_NONE));
}

struct division fsp_divide(struct preamble *preamble, const struct sum *dividend,
                           const struct sum *divisor)
{
    dividend = fsp_within(preamble, dividend, "0", "1L << 62");
    const struct need *needs = fsp_join_needs(dividend->needs, divisor->needs);
    const char *start = start_of(dividend), *by = fsp_sum_text(divisor);
    const struct sum *quotient =
        fsp_declared(fsp_add_integer(preamble, fsp_format("%s / %s", start, by), needs));
    const struct sum *rest =
        fsp_declared(fsp_add_integer(preamble, fsp_format("%s %% %s", start, by), needs));
    rest = fsp_within(preamble, fsp_plus(rest, fsp_terms_of(dividend, VARIABLE_TRIP)), "0",
                      fsp_format("%s - 1", by));
    return (struct division){rest ? fsp_needing(quotient, rest->needs) : NULL, rest};
}

const struct sum *fsp_choose(struct preamble *preamble, const struct sum *difference,
                             const char *sign, const struct sum *yes, const struct sum *no)
{
    if (!fsp_is_even(difference) || (!moves(yes) && !moves(no)))
        return NULL;
    const char *start = start_of(difference), *count = preamble->count;
    const char *holds = fsp_format("(%s %s 0)", start, sign);
    const struct need *needs =
        fsp_within(preamble, difference, fsp_format("%s < 0 ? -(1L << 62) : %s > 0", start, start),
                   fsp_format("%s > 0 ? 1L << 62 : -(%s < 0)", start, start))
            ->needs;
    if (moves(yes) != moves(no))
        return fsp_needing(
            moves(yes) ? yes : no,
            fsp_add_statement(preamble,
                              fsp_format("if (%s%s) %s = 0;", moves(yes) ? "!" : "", holds, count),
                              needs));
    const struct sum *gap = fsp_minus(yes, no);
    if (!fsp_is_fixed(gap))
        return NULL;
    return fsp_plus(no, fsp_declared(fsp_add_integer(
                            preamble, fsp_format("%s ? %s : 0", holds, fsp_sum_text(gap)),
                            fsp_join_needs(needs, gap->needs))));
}
