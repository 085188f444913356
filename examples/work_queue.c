/* Counts the primes below a million. Tasks differ in cost, so each rank draws its next one from a
 * counter on rank 0. That rank works like any other: it need not listen for requests.
 *
 *     oshcc -O2 work_queue.c -o work_queue && oshrun -np 4 ./work_queue */
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    LIMIT = 1000000,
    TASK = 10000
};

/* Only rank 0's are used. */
static long next_task;
static long primes;

static bool is_prime(long number)
{
    for (long divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

int main(void)
{
    int tasks_done = 0;

    shmem_init();
    for (long first; (first = shmem_long_atomic_fetch_add(&next_task, TASK, 0)) < LIMIT;) {
        long found = 0;
        for (long number = first; number < first + TASK; number++)
            found += is_prime(number);
        shmem_long_atomic_add(&primes, found, 0);
        tasks_done++;
    }
    printf("rank %d did %d tasks\n", shmem_my_pe(), tasks_done);

    shmem_barrier_all();
    if (shmem_my_pe() == 0)
        printf("there are %ld primes below %d\n", primes, LIMIT);
    shmem_finalize();
    return 0;
}
