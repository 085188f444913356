/* upc_tick.h */
#include <upc_tick.h>

#include "base/clock.h"

upc_tick_t upc_ticks_now(void)
{
    return (upc_tick_t)fsp_now();
}

uint64_t upc_ticks_to_ns(upc_tick_t ticks)
{
    return ticks;
}
