/* Pointer-to-shared arithmetic and comparison, against the specification's formulas (6.4.2). */
#include <stddef.h>

#include "check.h"

enum { PER_THREAD = 14 };

#define DEFINE_CASE(name, block, type)                                                     \
    static void name(void)                                                                 \
    {                                                                                      \
        static shared [block] type array[PER_THREAD * THREADS];                            \
        for (int i = 0; i < PER_THREAD * THREADS; i++) {                                   \
            shared [block] type *from = &array[i];                                         \
            CHECK(upc_phaseof(from) == (size_t)(i % block));                               \
            CHECK(upc_threadof(from) == (size_t)(i / block % THREADS));                    \
            CHECK(upc_addrfield(from) - upc_addrfield(array) ==                            \
                  (size_t)(i / block / THREADS * block + i % block) * sizeof(type));       \
            for (int j = 0; j < PER_THREAD * THREADS; j++) {                               \
                shared [block] type *to = array + j;                                       \
                CHECK(from + (j - i) == to && (j - i) + from == to && from - (i - j) == to); \
                CHECK(upc_phaseof(from + (j - i)) == upc_phaseof(to) && to - from == j - i); \
                CHECK((from < to) == (i < j) && (from >= to) == (i >= j));                 \
                CHECK((from > to) == (i > j) && (from <= to) == (i <= j));                 \
                CHECK((from != to) == (i != j));                                           \
            }                                                                              \
        }                                                                                  \
    }
DEFINE_CASE(cyclic, 1, char)
DEFINE_CASE(blocks_of_three, 3, double)
DEFINE_CASE(blocks_longer_than_a_share, 20, short)

shared [3] int matrix[2 * THREADS][4];

static void a_pointer_to_rows_steps_by_elements(void)
{
    shared [3] int(*row)[4] = matrix;
    for (int i = 0; i < 2 * THREADS; i++, row++) {
        CHECK(*row == &matrix[0][0] + 4 * i && &(*row)[3] == &i[matrix][3]);
        CHECK(row - matrix == i && upc_phaseof(row) == (size_t)(4 * i % 3));
    }
    CHECK((shared void *)(&matrix + 1) == row);
}

static void an_indefinite_pointer_stays_on_its_thread(void)
{
    shared [] int *start = upc_alloc(100 * sizeof(int)), *end = start + 100;
    CHECK(upc_threadof(end) == (size_t)MYTHREAD && upc_phaseof(end - 1) == 0);
    CHECK((int *)start + (end - start) == (int *)end && HAS_TYPE(end - start, ptrdiff_t));
    upc_free(start);
}

static void updates_evaluate_their_operand_once(void)
{
    shared [3] int *const first = matrix[0];
    register shared [3] int *pointer = first;
    shared [3] int *pointers[2] = {first, first};
    int i = 0;
    CHECK(pointer++ == first && ++pointer == first + 2 && pointer-- == first + 2);
    CHECK(--pointer == first && (pointer += 7) == first + 7 && (pointer -= 3U) == first + 4);
    pointers[i++] += 5;
    pointers[i++]++;
    CHECK(i == 2 && pointers[0] == first + 5 && pointers[1] == first + 1);

    static shared [3] int *shared cursors[THREADS];
    cursors[NEXT_THREAD] = first;
    CHECK(cursors[NEXT_THREAD]++ == first && (cursors[NEXT_THREAD] += 3) == first + 4);
}

static void long_distances_are_exact(void)
{
    shared [3] int *first = matrix[0];
    for (long distance = 1L << 30; distance < 1L << 46; distance = distance * 3 + 1) {
        CHECK(upc_threadof(first + distance) == (size_t)(distance / 3 % THREADS));
        CHECK(first + distance - first == distance && first + distance - distance == first);
    }
}

static void equality_ignores_the_phase(void)
{
    shared void *with_phase = &matrix[0][1];
    CHECK(upc_phaseof(with_phase) == 1 && with_phase == upc_resetphase(with_phase));
}

int main(void)
{
    RUN(cyclic);
    RUN(blocks_of_three);
    RUN(blocks_longer_than_a_share);
    RUN(a_pointer_to_rows_steps_by_elements);
    RUN(an_indefinite_pointer_stays_on_its_thread);
    RUN(updates_evaluate_their_operand_once);
    RUN(long_distances_are_exact);
    RUN(equality_ignores_the_phase);
    return passed();
}
