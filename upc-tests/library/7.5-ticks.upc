/* upc_tick.h (7.5). */
#include <unistd.h>
#include <upc_tick.h>

#include "check.h"

int main(void)
{
    CHECK(__UPC_TICK__ == 1 && UPC_TICK_MIN == 0 && UPC_TICK_MAX == (upc_tick_t)-1);
    const upc_tick_t start = upc_ticks_now();
    usleep(2000);
    CHECK(upc_ticks_to_ns(upc_ticks_now() - start) >= 2000000);
    return passed();
}
