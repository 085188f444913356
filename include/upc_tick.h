/* Wall-clock timers (UPC 1.3 Required Library, 7.5). A tick is a nanosecond. */
#ifndef UPC_TICK_H
#define UPC_TICK_H

#include <stdint.h>

typedef uint64_t upc_tick_t;

#define UPC_TICK_MIN UINT64_C(0)
#define UPC_TICK_MAX UINT64_MAX

#pragma GCC visibility push(default)

upc_tick_t upc_ticks_now(void);
uint64_t upc_ticks_to_ns(upc_tick_t /* ticks */);

#pragma GCC visibility pop

#endif
