/* <upc.h>, with shared accesses relaxed by default. Every inclusion asserts that again. */
#include "upc.h"

#pragma upc relaxed
