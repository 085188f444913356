/* upc_memcpy, upc_memget, upc_memput and upc_memset (7.2.5). */
#include <string.h>

#include "check.h"

enum { SIZE = 600000 };

shared [SIZE] char first[THREADS][SIZE], second[THREADS][SIZE];

static char pattern[SIZE], buffer[SIZE];

static void copy_between(int from, int to, size_t length)
{
    upc_memset(second[to], '-', length + 2);
    upc_memput(&first[from][3], pattern + from, length);
    upc_memcpy(&second[to][1], &first[from][3], length);
    upc_memget(buffer, second[to], length + 2);
    CHECK(buffer[0] == '-' && memcmp(buffer + 1, pattern + from, length) == 0);
    CHECK(buffer[length + 1] == '-');
}

static void data_moves_between_any_two_threads(void)
{
    static const size_t lengths[] = {0, 1, 8, 257, 5000, SIZE - 100};
    for (int i = 0; i < SIZE; i++)
        pattern[i] = (char)(i * 7 + i / 256);
    for (int pair = 0; MYTHREAD == 0 && pair < 9; pair++)
        for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++)
            copy_between(pair / 3 % THREADS, pair % 3 % THREADS, lengths[i]);
}

static void a_copy_ignores_the_block_size(void)
{
    static shared int cyclic[3 * THREADS];
    const int values[] = {1, 2, 3};
    upc_memput(&cyclic[NEXT_THREAD], values, sizeof values);
    upc_barrier;
    CHECK(cyclic[MYTHREAD + THREADS] == 2 && cyclic[MYTHREAD + 2 * THREADS] == 3);
    upc_memput(NULL, NULL, 0);
}

int main(void)
{
    RUN(data_moves_between_any_two_threads);
    RUN(a_copy_ignores_the_block_size);
    return passed();
}
