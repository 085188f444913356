/* sizeof, upc_localsizeof, upc_blocksizeof and upc_elemsizeof (6.4.1). */
#include "check.h"

struct cell {
    char tag;
    double values[3];
};

shared int scalar;
shared [5] short rows[2 * THREADS][4];
shared [] long indefinite[7];
shared [*] struct cell cells[3 * THREADS];

_Static_assert(upc_blocksizeof(scalar) == 1 && upc_blocksizeof(rows) == 5, "");
_Static_assert(upc_blocksizeof(rows[1]) == 5 && upc_blocksizeof(indefinite) == 0, "");
_Static_assert(upc_blocksizeof(cells) == 3 && upc_blocksizeof(cells[0].values) == 0, "");
_Static_assert(upc_blocksizeof(shared [9] char) == 9, "");
_Static_assert(upc_elemsizeof(rows) == sizeof(short) && upc_elemsizeof scalar == sizeof(int), "");
_Static_assert(upc_elemsizeof(cells) == sizeof(struct cell), "");
_Static_assert(upc_localsizeof(indefinite) == 7 * sizeof(long), "");
_Static_assert(upc_localsizeof(cells) == 3 * sizeof(struct cell), "");
_Static_assert(sizeof rows[0] == 4 * sizeof(short) && sizeof indefinite == 7 * sizeof(long), "");
_Static_assert(sizeof(rows + 1) == sizeof(shared void *), "");

shared [upc_elemsizeof(cells) / 8] char sized_by_another[upc_localsizeof(scalar) * THREADS];

int main(void)
{
    CHECK(sizeof rows == 8 * THREADS * sizeof(short));
    CHECK(sizeof(shared [2] int[3][THREADS]) == 3 * THREADS * sizeof(int));
    CHECK(upc_localsizeof(rows) >= upc_affinitysize(sizeof rows, 5 * sizeof(short), 0));
    CHECK(HAS_TYPE(upc_localsizeof(rows), size_t) && HAS_TYPE(upc_blocksizeof(rows), size_t) &&
          HAS_TYPE(upc_elemsizeof(rows), size_t) && HAS_TYPE(sizeof rows, size_t));
    CHECK(upc_blocksizeof(sized_by_another) == 4);

    int evaluated = 0;
    CHECK(upc_blocksizeof(rows[evaluated++]) + upc_localsizeof(rows[evaluated++]) +
              upc_elemsizeof(rows[evaluated++]) + sizeof(rows[evaluated++][0] = 1) > 0);
    CHECK(evaluated == 0 && rows[0][0] == 0);
    return passed();
}
