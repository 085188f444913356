/* <upc.h>, with shared accesses strict by default. Every inclusion asserts that again. */
#include "upc.h"

#pragma upc strict
