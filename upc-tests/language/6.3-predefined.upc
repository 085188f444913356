/* THREADS, MYTHREAD and the predefined macros (6.3, 6.7.2). */
#include "check.h"

#if __UPC__ != 1 || __UPC_VERSION__ != 201311L || UPC_MAX_BLOCK_SIZE < 1
#error "a predefined macro is wrong"
#endif

#if defined __UPC_STATIC_THREADS__ == defined __UPC_DYNAMIC_THREADS__
#error "exactly one environment must be defined"
#endif

#if defined __UPC_STATIC_THREADS__ && THREADS < 1
#error "static THREADS must be usable in #if"
#endif

shared int numbers[THREADS];
shared [UPC_MAX_BLOCK_SIZE] char *widest;

int main(void)
{
    CHECK(HAS_TYPE(THREADS, int) && HAS_TYPE(MYTHREAD, int) && sizeof MYTHREAD == sizeof(int));
    CHECK(upc_blocksizeof(*widest) == UPC_MAX_BLOCK_SIZE);
    int per_thread[THREADS];
    CHECK(sizeof per_thread == THREADS * sizeof(int));
    numbers[MYTHREAD] = MYTHREAD;
    upc_barrier;
    for (int i = 0; i < THREADS; i++)
        CHECK(numbers[i] == i);
    return passed();
}
