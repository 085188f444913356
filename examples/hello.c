/* Every rank puts its number into its right-hand neighbour's memory.
 *
 *     oshcc hello.c -o hello && oshrun -np 4 ./hello */
#include <farspan.h>
#include <shmem.h>
#include <stdio.h>

/* Static variables are symmetric: every rank has one, and can reach everybody else's. */
static int greeter = -1;

int main(void)
{
    shmem_init();
    const int me = shmem_my_pe();
    const int ranks = shmem_n_pes();

    shmem_int_p(&greeter, me, (me + 1) % ranks);
    shmem_barrier_all();
    printf("rank %d of %d: hello from rank %d, over %s\n", me, ranks, greeter,
           farspan_transport(greeter));

    shmem_finalize();
    return 0;
}
