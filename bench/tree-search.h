/* Searches unbalanced trees by work stealing. It needs CHECK and a few routines of OpenSHMEM.
 *
 * A node has eight children or none, by a hash that takes some work. The odds are just under one in
 * eight, so most subtrees are tiny and a few are huge. Each PE works on a private stack, and keeps
 * a parcel of its nodes on a shelf, from which any PE may take it without the owner's help. */
#pragma once

#include "bench.h"

enum {
    ROOT_CHILDREN = 100,
    CHILDREN = 8,
    FERTILE_IN_A_MILLION = 124000,
    HASHES_PER_NODE = 32,
    NODES_BETWEEN_OFFERS = 16,
    LARGEST_PARCEL = 32,
    LARGEST_STACK = 1 << 20,
    TREES_PER_SECOND = 2000,
};

/* What a shelf's `state` is, if not the number of its nodes. */
enum {
    SHELF_EMPTY = 0,
    SHELF_BEING_EMPTIED = -1,
};

static struct shelf {
    long state;
    uint64_t nodes[LARGEST_PARCEL];
} * shelf;

static long *unfinished; /* on PE 0: the stacks and shelves that hold nodes */
static uint64_t stack[LARGEST_STACK];
static size_t height;
static int me, pes;

static void push_children(uint64_t node, uint64_t count)
{
    CHECK(height + count <= LARGEST_STACK);
    for (uint64_t child = 0; child < count; child++)
        stack[height++] = scramble(node + child);
}

static void visit_top(void)
{
    uint64_t node = stack[--height];
    for (int i = 0; i < HASHES_PER_NODE; i++)
        node = scramble(node);
    if (node % 1000000 < FERTILE_IN_A_MILLION)
        push_children(node, CHILDREN);
}

static void offer_parcel(void)
{
    const size_t count = height / 2 < LARGEST_PARCEL ? height / 2 : LARGEST_PARCEL;
    if (count == 0 || shmem_long_atomic_fetch(&shelf->state, me) != SHELF_EMPTY)
        return;
    height -= count;
    memcpy(shelf->nodes, stack + height, count * sizeof *stack);
    shmem_long_atomic_fetch_inc(unfinished, 0); /* complete before a thief can subtract it */
    shmem_long_atomic_set(&shelf->state, (long)count, me);
}

static bool take_parcel(int owner)
{
    const long count = shmem_long_atomic_fetch(&shelf->state, owner);
    if (count <= 0 ||
        shmem_long_atomic_compare_swap(&shelf->state, count, SHELF_BEING_EMPTIED, owner) != count)
        return false;
    height = (size_t)count;
    shmem_getmem(stack, shelf->nodes, height * sizeof *stack, owner);
    shmem_long_atomic_set(&shelf->state, SHELF_EMPTY, owner);
    return true;
}

/* Returns false once the whole tree has been searched. */
static bool find_work(void)
{
    do {
        for (int distance = 0; distance < pes; distance++)
            if (take_parcel((me + distance) % pes))
                return true;
    } while (shmem_long_atomic_fetch(unfinished, 0) > 0);
    return false;
}

/* Returns the number of nodes that this PE has visited. */
static long search_together(uint64_t root)
{
    long visited = 0;
    if (me == 0) {
        push_children(root, ROOT_CHILDREN);
        shmem_long_atomic_set(unfinished, 1, 0);
    }
    shmem_barrier_all();
    while (height > 0 || find_work()) {
        while (height > 0) {
            visit_top();
            if (++visited % NODES_BETWEEN_OFFERS == 0)
                offer_parcel();
        }
        shmem_long_atomic_add(unfinished, -1, 0);
    }
    shmem_barrier_all();
    return visited;
}

static long search_alone(uint64_t root)
{
    long visited = 0;
    for (push_children(root, ROOT_CHILDREN); height > 0; visited++)
        visit_top();
    return visited;
}

static uint64_t count_trees(double seconds)
{
    return 1 + (uint64_t)(seconds * TREES_PER_SECOND);
}
