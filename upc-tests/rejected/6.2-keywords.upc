/* Keywords and predefined identifiers (6.2, 6.3). */
int shared;                                  // error: is a keyword in UPC
struct s { int strict; };                    // error: is a keyword in UPC
void f(void) { int upc_forall = 1; }         // error: which is a keyword in UPC
void f(void) { MYTHREAD = 1; }               // error: needs a modifiable lvalue
void f(void) { THREADS++; }                  // error: needs a modifiable lvalue
void f(void) { const int *p = &MYTHREAD; }   // error: is not an lvalue
int count = THREADS;                         // error: must be constant
enum { ME = MYTHREAD };                      // error: not an integer constant
#pragma upc coherent                         // warning: ignoring this #pragma upc
void f(void) { barrier; }                    // error: in UPC 1.0, and is now 'upc_barrier'
void f(int n) { barrier_wait n; }            // error: is now 'upc_wait'
void f(int i) { forall (; i < 9; i++; i); }  // error: is now 'upc_forall'
int n = blocksizeof(shared int);             // error: is now 'upc_blocksizeof'
/* From gcc 14 on, the call would be an error too. */
#pragma GCC diagnostic warning "-Wimplicit-function-declaration"
void f(void) { barrier(1); }                 // warning: write 'upc_barrier'
void g(void) { int fence = 0, barrier = fence; (void)barrier; }
