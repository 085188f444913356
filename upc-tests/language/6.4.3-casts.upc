/* Casts and assignments of pointers-to-shared: phases, null, and pointers-to-local (6.4.3). */
#include <stdarg.h>
#include <stdbool.h>

#include "check.h"

struct incomplete;

shared [4] int array[4 * THREADS];

static size_t phase_as_cyclic(shared int *pointer)
{
    return upc_phaseof(pointer);
}

static shared [] int *as_indefinite(shared void *pointer)
{
    return pointer;
}

static void the_phase_survives_only_where_it_has_a_meaning(void)
{
    shared [4] int *pointer = &array[3];
    shared void *generic = pointer;
    CHECK(upc_phaseof(generic) == 3 && upc_phaseof((shared [4] int *)generic) == 3);
    CHECK(upc_phaseof((shared [4] unsigned *)pointer) == 3);
    CHECK(upc_phaseof((shared [4] int(*)[2])pointer) == 3);
    CHECK(upc_phaseof((shared [5] int *)pointer) == 0);
    CHECK(upc_phaseof((shared [4] char *)pointer) == 0);
    CHECK(upc_phaseof((shared [4] struct incomplete *)pointer) == 0);
    CHECK(upc_phaseof((shared int *)generic) == 0 && upc_phaseof((shared [] int *)generic) == 0);
    CHECK(phase_as_cyclic(generic) == 0 && upc_phaseof(as_indefinite(generic)) == 0);
    CHECK((shared [5] int *)pointer == generic);
}

static shared int *nothing(void)
{
    return 0;
}

static void null_is_null_in_every_form(void)
{
    shared int *zero = 0, *null = NULL, *cast = (shared int *)0, *braced = {NULL};
    shared [4] int *set = array;
    bool is_set = set;
    CHECK(zero == null && cast == NULL && 0 == braced && !nothing() && phase_as_cyclic(0) == 0);
    CHECK((int *)zero == NULL && upc_threadof(zero) == 0 && upc_phaseof(NULL) == 0);
    CHECK(is_set && (bool)set && set != NULL && (set && !zero) && (zero || set));
    CHECK((is_set ? set : NULL) == set && (is_set ? 0 : set) == NULL && (set ? 1 : 0));
    CHECK(HAS_TYPE(is_set ? set : (shared void *)zero, shared void *));
    CHECK(HAS_TYPE(is_set ? NULL : set, shared [4] int *));
    int turns = 0;
    for (; set; set = NULL)
        turns++;
    CHECK(turns == 1);
}

static void a_pointer_to_local_reaches_the_same_bytes(void)
{
    int *mine = (int *)&array[4 * MYTHREAD];
    for (int i = 0; i < 4; i++)
        mine[i] = 4 * MYTHREAD + i;
    upc_barrier;
    for (int i = 0; i < 4 * THREADS; i++)
        CHECK(array[i] == i);
}

static int sum_through(int count, ...)
{
    va_list pointers;
    int sum = 0;
    va_start(pointers, count);
    while (count-- > 0)
        sum += *(va_arg(pointers, shared [4] int *) + 1);
    va_end(pointers);
    return sum;
}

static void pointers_pass_through_variable_arguments(void)
{
    CHECK(sum_through(4, array, &array[1], &array[2], &array[2]) == 1 + 2 + 3 + 3);
}

int main(void)
{
    RUN(the_phase_survives_only_where_it_has_a_meaning);
    RUN(null_is_null_in_every_form);
    RUN(a_pointer_to_local_reaches_the_same_bytes);
    RUN(pointers_pass_through_variable_arguments);
    return passed();
}
