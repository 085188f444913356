/* Gives a loop a second body, which runs strips of iterations on plain pointers. The first
 * stays for the iterations that no strip can take. */
#pragma once

#include "upcc/strips/windows.h"

struct strips {
    const char *declarations; /* to go before the loop; null if it has no strips */
    const char *attempt;      /* to go before the body; it may go on to the loop's step */
};

/* `affinity` is null unless the loop steps through a layout. `first_body` is the loop's own, unless
 * the loop is a copy. */
struct strips fsp_strip_loop(const struct loop *loop, const struct affinity *affinity,
                             struct range first_body);

/* A declaration that makes its block the body of a controlling upc_forall. */
const char *fsp_enter_forall(void);
