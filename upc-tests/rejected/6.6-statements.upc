/* Constraints on statements (6.6). */
struct s { int x; } record;
int i, *local;
shared int *pointer;

void f(void) { upc_barrier local; }          // error: assignable to an int
void f(void) { upc_notify pointer; }         // error: assignable to an int
void f(void) { upc_wait record; }            // error: assignable to an int
void f(void) { upc_fence 1; }                // error: expected ';'
void f(void) { i = upc_barrier; }            // error: expected an expression
void f(void) { upc_forall (;;; local); }     // error: affinity must be
void f(void) { upc_forall (;;; 1.5); }       // error: affinity must be
void f(void) { upc_forall (;; i++); }        // error: expected ';'
void f(void) { switch (pointer); }           // error: needs an integer
int f(void) { return; }                      // error: needs a value
void f(void) { *pointer = unknown; }         // error: 'unknown' is not declared
void f(void) { *pointer = record; }          // error: incompatible
void f(void) { pointer = upc_alloc(4); }     // error: include <upc.h>
