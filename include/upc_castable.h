/* Pointers-to-local into other threads' memory (UPC 1.3 Optional Library). */
#ifndef UPC_CASTABLE_H
#define UPC_CASTABLE_H

#include "upc.h"

#define UPC_CASTABLE_ALL_ALLOC 0x1
#define UPC_CASTABLE_GLOBAL_ALLOC 0x2
#define UPC_CASTABLE_ALLOC 0x4
#define UPC_CASTABLE_STATIC 0x8
#define UPC_CASTABLE_ALL 0xf

typedef struct {
    int guaranteedCastable;
    int probablyCastable;
} upc_thread_info_t;

#pragma GCC visibility push(default)

void *upc_cast(FARSPAN_POINTER_TO(shared const void));
upc_thread_info_t upc_thread_info(size_t /* threadId */);

#pragma GCC visibility pop

#endif
