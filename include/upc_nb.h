/* Non-blocking transfers (UPC 1.3 Optional Library). */
#ifndef UPC_NB_H
#define UPC_NB_H

#include "upc.h"

typedef struct upc_handle *upc_handle_t;

#define UPC_COMPLETE_HANDLE ((upc_handle_t)0)

#pragma GCC visibility push(default)

/* The parameters are those of the blocking functions in <upc.h>. */
upc_handle_t upc_memcpy_nb(FARSPAN_POINTER_TO(shared void), FARSPAN_POINTER_TO(shared const void),
                           size_t);
upc_handle_t upc_memget_nb(void *__restrict, FARSPAN_POINTER_TO(shared const void), size_t);
upc_handle_t upc_memput_nb(FARSPAN_POINTER_TO(shared void), const void *__restrict, size_t);
upc_handle_t upc_memset_nb(FARSPAN_POINTER_TO(shared void), int, size_t);
int upc_sync_attempt(upc_handle_t);
void upc_sync(upc_handle_t);

void upc_memcpy_nbi(FARSPAN_POINTER_TO(shared void), FARSPAN_POINTER_TO(shared const void), size_t);
void upc_memget_nbi(void *__restrict, FARSPAN_POINTER_TO(shared const void), size_t);
void upc_memput_nbi(FARSPAN_POINTER_TO(shared void), const void *__restrict, size_t);
void upc_memset_nbi(FARSPAN_POINTER_TO(shared void), int, size_t);
int upc_synci_attempt(void);
void upc_synci(void);

#pragma GCC visibility pop

#endif
