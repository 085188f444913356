/* Constraints on declarations (6.5). */
typedef strict shared int strict_int;
typedef shared [2] int blocked_int;
typedef shared int per_thread[THREADS];
int variable;
shared int scalar, *pointer;

/* 6.5 and 6.5.2 */
strict relaxed shared int x;                 // error: both strict and relaxed
relaxed strict_int x;                        // error: both strict and relaxed
int *shared strict relaxed x;                // error: both strict and relaxed
shared [2] shared [3] int x;                 // error: more than one block size
shared [3] blocked_int x;                    // error: more than one block size
int *shared [2] shared [] x;                 // error: more than one block size
void f(void) { shared int x; }               // error: storage is automatic
void f(void) { int *shared x; }              // error: storage is automatic
void f(void) { per_thread x; }               // error: storage is automatic
void f(void) { shared __typeof__(scalar) x; } // error: storage is automatic
void f(shared int x);                        // error: storage is automatic
void f(int x[shared 2]);                     // error: expected|automatic
void f(void) { (shared int){1}; }            // error: compound literal
_Thread_local shared int x;                  // error: thread-local

/* 6.5.1.1 */
strict int x;                                // error: only to a shared type
shared int *relaxed x;                       // error: only to a shared type
struct s { shared int x; };                  // error: a member cannot
struct s { char *shared x; };                // error: a member cannot
union u { per_thread x; };                   // error: a member cannot
shared [*] int *x;                           // error: block size \[\*\]
typedef shared [*] int x[THREADS];           // error: a typedef cannot
shared [] void *x;                           // error: cannot have a block size
shared [1] void *x;                          // error: cannot have a block size
shared [variable] int *x;                    // error: must be an integer constant
shared [1.5] int *x;                         // error: must be an integer constant
shared [THREADS] int *x;                     // error: only with -T
shared [-1] int *x;                          // error: negative
shared [UPC_MAX_BLOCK_SIZE + 1] char *x;     // error: above UPC_MAX_BLOCK_SIZE
shared [*] char x[(UPC_MAX_BLOCK_SIZE + 1) * THREADS]; // error: above UPC_MAX_BLOCK_SIZE
extern shared [2] int *pointer;              // error: but as 'shared int \*' before
extern int scalar;                           // error: but as 'shared int' before
void f(shared int *); void f(blocked_int *); // error: before

/* 6.5.2.1 */
shared int x[10];                            // error: needs THREADS
shared int x[] = {1, 2};                     // error: needs THREADS
shared int x[10 + THREADS];                  // error: must stand alone
shared int x[THREADS * THREADS];             // error: must stand alone
shared int x[THREADS * -1];                  // error: must stand alone
shared int x[THREADS * 100 * 20];            // warning: as 2000 \* THREADS
shared int x[THREADS][4 * THREADS];          // error: only one dimension
per_thread x[THREADS];                       // error: only one dimension
shared int (**x)[THREADS][THREADS];          // error: only one dimension
typedef shared int (*x)[THREADS][13][THREADS]; // error: only one dimension
void f(void) { (shared int(*)[THREADS][THREADS])pointer; } // error: only one dimension
shared [] int x[THREADS];                    // error: indefinite block size
void f(void) { static shared [] int x[variable]; } // error: variable length
void f(void) { (shared [] int(*)[variable++])0; } // error: has a side effect

/* Initializers */
int x = scalar;                              // error: must be constant
shared int *x = pointer;                     // error: address of static shared data
shared int *x = &scalar + variable;          // error: address of static shared data
int *x = (int *)&scalar;                     // error: constant
int x = scalar + 1;                          // error: not constant
shared int *x[] = {[0 ... 1] = &scalar};     // error: only one static element
shared int *x[] = {[__builtin_ctz(8)] = &scalar}; // error: only one static element
int t[] = {[__builtin_ctz(8)] = 1}; shared [] int x[sizeof t]; // error: length must be constant
