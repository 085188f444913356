/* Constraints on expressions (6.4). */
#include <stdio.h>
struct incomplete;
struct bits { int field : 3; };
int private, *local;
shared int scalar, *cyclic;
shared [2] int *blocked;
shared void *generic;
shared struct incomplete *opaque;
shared struct bits bits;
const shared int constant;
shared int *const fixed;
strict shared int flag;
shared _Atomic int counter;

/* 6.4.1 */
int n = upc_localsizeof(private);            // error: needs a shared type
int n = upc_blocksizeof(int);                // error: needs a shared type
int n = upc_elemsizeof(cyclic);              // error: needs a shared type
int n = upc_elemsizeof(*opaque);             // error: incomplete type
int n = upc_blocksizeof(*generic);           // error: incomplete type
int n = upc_localsizeof(bits.field);         // error: bit-field
int n = sizeof(*opaque);                     // error: incomplete type
int n = sizeof(void);                        // error: incomplete type
int n = sizeof(shared int[THREADS]);         // error: not constant

/* 6.4.2 */
int f(void) { return cyclic == local; }      // error: the other a pointer-to-local
int f(void) { return local - cyclic; }       // error: the other a pointer-to-local
int f(void) { return local < cyclic; }       // error: the other a pointer-to-local
void f(void) { 1 ? cyclic : local; }         // error: the other a pointer-to-local
int f(void) { return generic < generic; }    // error: incomplete type
int f(void) { return opaque >= opaque; }     // error: incomplete type
void f(void) { generic++; }                  // error: incomplete type
void f(void) { opaque + 1; }                 // error: incomplete type
void f(void) { opaque[1]; }                  // error: incomplete type
void f(void) { *opaque; }                    // error: incomplete type
int f(void) { return cyclic - blocked; }     // error: different block sizes
int f(void) { return cyclic == blocked; }    // warning: incompatible
void f(void) { cyclic + cyclic; }            // error: does not apply
void f(void) { cyclic * 2; }                 // error: does not apply
void f(void) { 2 - cyclic; }                 // error: does not apply
void f(void) { cyclic += 0.5; }              // error: does not apply
void f(void) { cyclic == 1; }                // error: does not apply
void f(void) { -cyclic; }                    // error: does not apply
void f(void) { cyclic[0.5]; }                // error: must be an integer
void f(void) { cyclic.thread; }              // error: has no member

/* 6.4.3 */
void f(void) { (shared int *)local; }        // error: never becomes a pointer-to-shared
void f(void) { (shared int *)4; }            // error: cannot convert
void f(void) { (shared int **)&local; }      // warning: adds 'shared'
void f(void) { (double)cyclic; }             // error: cannot convert
void f(void) { cyclic = &private; }          // error: never becomes a pointer-to-shared
void f(void) { local = cyclic; }             // error: without a cast
void *f(void) { return generic; }            // error: without a cast
void g(int *); void f(void) { g(&scalar); }  // error: without a cast
void f(void) { scanf("%d", &scalar); }       // warning: cannot use a pointer-to-shared
void f(void) { private = cyclic; }           // error: cannot convert
void f(void) { cyclic = blocked; }           // error: different block sizes
shared [2] int **p = &cyclic;                // warning: incompatible
shared long *p = &scalar;                    // warning: incompatible
shared int *p = &constant;                   // warning: discards 'const'
shared int *p = &flag;                       // warning: discards 'strict'
void f(void) { counter++; }                  // error: would not be atomic
void f(void) { constant = 1; }               // error: read-only
void f(void) { fixed = cyclic; }             // error: read-only

/* 6.4.4 */
void f(void) { &bits.field; }                // error: has no address
