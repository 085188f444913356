/* Declarators, typedefs and layout qualifiers (6.5). */
#include "check.h"

/* One list of specifiers, and a different C type for each declarator. */
shared [2] int scalar = 4, *pointer, array[2 * THREADS], **handle = &pointer, *pointers[2],
    *function(shared [2] int[]), (*to_row)[2], *shared shared_pointer;

shared struct point {
    int x, y;
} *to_point, origin = {1, 2}, points[THREADS];

shared enum { RED, GREEN } *to_colour, colour = GREEN;

typedef int row[10];
typedef shared int cyclic;
typedef shared [3] row blocked_rows[3 * THREADS];
typedef shared [] struct {
    int value;
} anonymous, *anonymous_pointer;

blocked_rows rows;
shared [5] cyclic reblocked[5 * THREADS];
strict cyclic strict_by_typedef;
anonymous nameless;
int shared [0] after_the_type[3];
shared [*] char spread[2][3 * THREADS];
extern shared int defined_later[];
const shared int constant = 11;

shared [2] int *function(shared [2] int elements[])
{
    return elements + 1;
}

static void declarators_share_their_specifiers(void)
{
    pointers[1] = *handle = array;
    CHECK(function(pointers[1]) == &array[1] && scalar == 4 && upc_threadof(&scalar) == 0);
    to_row = (shared [2] int(*)[2])array;
    CHECK(upc_threadof(to_row + 1) == (size_t)(1 % THREADS) && !shared_pointer);
    to_point = &origin;
    to_colour = &colour;
    CHECK(to_point->y == 2 && points[THREADS - 1].x == 0 && *to_colour == GREEN && constant == 11);
    for (shared [2] int *const first = array, *each = first; each < first + 2; each++)
        CHECK(upc_threadof(each) == 0);
}

static void layouts_apply_through_typedefs(void)
{
    anonymous_pointer to_nameless = &nameless;
    for (int i = 0; i < 30 * THREADS; i++)
        CHECK(upc_threadof(&rows[i / 10][i % 10]) == (size_t)(i / 3 % THREADS));
    for (int i = 0; i < 6 * THREADS; i++)
        CHECK(upc_threadof(&spread[i / (3 * THREADS)][i % (3 * THREADS)]) == (size_t)(i / 6));
    CHECK(upc_blocksizeof(reblocked) == 5 && upc_threadof(&after_the_type[2]) == 0);
    CHECK(to_nameless->value == 0 && strict_by_typedef == 0);
    CHECK(upc_threadof(&defined_later[THREADS - 1]) == (size_t)(THREADS - 1));
}

shared int defined_later[THREADS];

static void inner_names_do_not_change_outer_types(void)
{
    struct point {
        char other;
    } inner = {'a'};
    typedef double anonymous;
    anonymous row = 1.5;
    CHECK(origin.y == 2 && inner.other == 'a' && row == 1.5);
    CHECK(sizeof origin == 2 * sizeof(int) && nameless.value == 0 && rows[1][1] == 0);
}

static int corner(int width, shared [] int matrix[][width])
{
    width = 0; /* the type keeps the width that it was declared with */
    return matrix[1][2] + width;
}

static void rows_may_have_a_variable_length(void)
{
    int width = 5;
    shared [] int(*matrix)[width] = upc_alloc(2 * 5 * sizeof(int));
    width++;
    matrix[1][2] = 9;
    CHECK(((int *)matrix)[7] == 9 && corner(5, matrix) == 9 && sizeof *matrix == 5 * sizeof(int));
    upc_free(matrix);
}

#ifdef __UPC_STATIC_THREADS__
shared int any_length[10 + THREADS], square[THREADS][THREADS];
shared [] int all_on_zero[THREADS];
shared [THREADS] int blocked_by_threads[7];
shared [*] int uneven[10];
_Static_assert(upc_blocksizeof(uneven) == (10 + THREADS - 1) / THREADS, "");
#endif

typedef shared [] int *reference;

shared int order = 3;

static int last_of(reference restrict from, int square[order][order])
{
    restrict reference again = from;
    return *again + square[order - 1][order - 1];
}

static void parameters_may_be_restricted_or_have_a_shared_length(void)
{
    CHECK(last_of((reference)&order, (int[3][3]){[2][2] = 4}) == 7);
}

int main(void)
{
    RUN(declarators_share_their_specifiers);
    RUN(layouts_apply_through_typedefs);
    RUN(inner_names_do_not_change_outer_types);
    RUN(rows_may_have_a_variable_length);
    RUN(parameters_may_be_restricted_or_have_a_shared_length);
    return passed();
}
