/* Members of shared structures and unions, and their addresses (6.4.4). */
#include <stddef.h>
#include <string.h>

#include "check.h"

struct node {
    char name[5];
    struct {
        short x, y;
    } corners[2];
    union {
        unsigned word;
        unsigned char bytes[4];
    };
    shared struct node *next;
};

shared [2] struct node blocked[2 * THREADS];
shared struct node nodes[THREADS];

static void a_members_address_is_indefinite(void)
{
    shared [2] struct node *node = &blocked[2 * NEXT_THREAD + 1];
    CHECK(HAS_TYPE(&node->word, shared [] unsigned *) && HAS_TYPE(node->name + 0, shared [] char *));
    CHECK(HAS_TYPE(&blocked, shared [2] struct node(*)[2 * THREADS]));
    CHECK(upc_phaseof(node) == 1 && upc_phaseof(&node->word) == 0);
    CHECK(upc_threadof(&node->name[4]) == (size_t)NEXT_THREAD);
    CHECK(upc_addrfield(&node->corners[1].y) - upc_addrfield(node) ==
          offsetof(struct node, corners[1].y));
}

static void members_are_read_and_written_alone(void)
{
    nodes[NEXT_THREAD].corners[1].y = 7;
    nodes[NEXT_THREAD].word = 0x01020304;
    nodes[MYTHREAD].corners[1].x = 6;
    nodes[MYTHREAD].next = &nodes[NEXT_THREAD];
    upc_barrier;
    const struct node copy = *nodes[MYTHREAD].next->next;
    CHECK(copy.corners[1].x == 6 && copy.corners[1].y == 7 && copy.next->bytes[0] == 4);
}

shared struct {
    unsigned low : 3;
    int middle : 13;
    char neighbour;
    unsigned long wide : 40;
    _Bool flag : 1;
} fields[THREADS];

static void a_bit_field_leaves_its_neighbours_alone(void)
{
    fields[NEXT_THREAD].low = 13;
    (&fields[NEXT_THREAD])->middle = -5;
    fields[NEXT_THREAD].wide = 1UL << 39;
    fields[NEXT_THREAD].flag = &nodes[0];
    fields[MYTHREAD].neighbour = 'n';
    CHECK(fields[NEXT_THREAD].low++ == 5 && (fields[NEXT_THREAD].low += 3) == 1);
    CHECK(fields[NEXT_THREAD].low++ - 2 < 0 && fields[NEXT_THREAD].low-- == 2);
    upc_barrier;
    CHECK(fields[MYTHREAD].low - 2 < 0 && fields[NEXT_THREAD].middle == -5);
    CHECK(fields[0].wide == 1UL << 39 && fields[0].neighbour == 'n' && fields[0].flag);
}

struct large {
    char bytes[10 << 20]; /* more than the stack holds */
};

static void a_large_structure_is_copied_without_the_stack(void)
{
    static struct large mine;
    shared struct large *first = upc_all_alloc(2 * THREADS, sizeof mine), *second = first + THREADS;
    mine.bytes[sizeof mine - 1] = (char)(MYTHREAD + 1);
    first[MYTHREAD] = mine;
    if (MYTHREAD == 0) {
        second[THREADS - 1] = first[0];
        mine.bytes[sizeof mine - 1] = 0;
        mine = second[THREADS - 1];
        CHECK(mine.bytes[sizeof mine - 1] == 1);
    }
    upc_all_free(first);
}

int main(void)
{
    RUN(a_members_address_is_indefinite);
    RUN(members_are_read_and_written_alone);
    RUN(a_bit_field_leaves_its_neighbours_alone);
    RUN(a_large_structure_is_copied_without_the_stack);
    return passed();
}
