/* C's operators on shared operands of each arithmetic type (6.4). */
#include <complex.h>

#include "check.h"

#define DEFINE_CASE(name, type)                                            \
    static void name(void)                                                 \
    {                                                                      \
        static shared [2] type array[2 * THREADS];                         \
        shared [2] type *there = &array[2 * NEXT_THREAD];                  \
        int i = 0;                                                         \
        CHECK((there[0] = there[1] = 6) == 6 && there[i++]++ == 6);        \
        CHECK(--there[i++] == 5 && i == 2 && (*there += there[1]) == 12);  \
        CHECK((*there /= 4) == 3 && (*there *= 2) == 6 && -*there == -(type)6); \
        CHECK(sizeof(*there = 0) == sizeof(type) && !!*there);             \
        upc_barrier;                                                       \
        CHECK(array[2 * MYTHREAD] == 6 && array[2 * MYTHREAD + 1] == 5);   \
    }
DEFINE_CASE(on_char, signed char)
DEFINE_CASE(on_short, unsigned short)
DEFINE_CASE(on_long, long)
DEFINE_CASE(on_float, float)
DEFINE_CASE(on_long_double, long double)

static void a_compound_assignment_converts_last(void)
{
    static shared int whole[THREADS];
    static shared unsigned char byte[THREADS];
    static shared _Bool truth[THREADS];
    whole[NEXT_THREAD] = 10;
    CHECK((whole[NEXT_THREAD] *= 0.55) == 5 && (whole[NEXT_THREAD] %= 3) == 2);
    CHECK((whole[NEXT_THREAD] <<= 3) == 16 && (whole[NEXT_THREAD] ^= 17) == 1);
    CHECK(byte[NEXT_THREAD]-- == 0 && byte[NEXT_THREAD] == 255);
    CHECK((truth[NEXT_THREAD] = 0.5) == 1);
}

static void on_complex_numbers(void)
{
    static shared double complex numbers[THREADS];
    numbers[NEXT_THREAD] = 1 + 2 * I;
    numbers[NEXT_THREAD] *= I;
    __imag__ numbers[NEXT_THREAD] += 4;
    CHECK(creal(numbers[NEXT_THREAD]) == -2 && __imag__ numbers[NEXT_THREAD] == 5);
}

static int twice(int value)
{
    return 2 * value;
}

static void on_private_pointers_in_shared_memory(void)
{
    static int (*shared functions[THREADS])(int);
    static const char *shared texts[THREADS];
    functions[NEXT_THREAD] = twice;
    texts[NEXT_THREAD] = "abc";
    texts[NEXT_THREAD]++;
    CHECK(functions[NEXT_THREAD](4) == 8 && texts[NEXT_THREAD][1] == 'c');
}

static void a_compound_literal_outlives_the_assignment(void)
{
    static int *shared pointers[THREADS];
    static strict shared struct holder { int *pointer; } holders[THREADS];
    pointers[NEXT_THREAD] = (int[]){1, 2, 3};
    CHECK((holders[NEXT_THREAD] = (struct holder){(int[]){4, 5, 6}}).pointer[0] == 4);
    holders[NEXT_THREAD] = (struct holder){(int[]){4, 5, 6}};
    volatile int later[] = {7, 8, 9};
    CHECK(pointers[NEXT_THREAD][1] == 2 && holders[NEXT_THREAD].pointer[1] == 5 && later[1] == 8);
}

int main(void)
{
    RUN(on_char);
    RUN(on_short);
    RUN(on_long);
    RUN(on_float);
    RUN(on_long_double);
    RUN(a_compound_assignment_converts_last);
    RUN(on_complex_numbers);
    RUN(on_private_pointers_in_shared_memory);
    RUN(a_compound_literal_outlives_the_assignment);
    return passed();
}
