/* The part of farspan_upc_abi.h that lets a loop run on plain pointers, a strip of iterations at a
 * time. Each group of accesses that moves evenly through shared memory has a window, which the
 * library lays over this thread's memory, over a mapped thread's, or over a copy. */
#ifndef FARSPAN_UPC_STRIPS_H
#define FARSPAN_UPC_STRIPS_H

#ifdef FARSPAN_UPC_STATIC_THREADS
#pragma GCC system_header
#endif

enum {
    FARSPAN_UPC_READS = 1,
    FARSPAN_UPC_WRITES = 2,
    FARSPAN_UPC_IN_PLACE = 4,   /* a copy will not do */
    FARSPAN_UPC_OPTIONAL = 8,   /* its view may be null; the loop then makes ordinary accesses */
    FARSPAN_UPC_WATCHED = 16,   /* it needs no view, and is there to be compared with the others */
    FARSPAN_UPC_PRIVATE = 32,   /* its base holds a machine address */
    FARSPAN_UPC_UNCHANGED = 64, /* no other window may write to it */
    FARSPAN_UPC_WRITE_BACK = 128, /* a part of the window before it that every iteration writes */
    FARSPAN_UPC_SOMETIMES = 256,  /* not every one does, so only what has changed is written back */
    FARSPAN_UPC_GUESSED = 512,    /* a table whose span is as far as the loop has reached so far */
    FARSPAN_UPC_SPREAD = 1024     /* optional, and its view may have `bases` for what it lacks */
};

enum {
    FARSPAN_UPC_MOST_WINDOWS = 48,
    FARSPAN_UPC_LARGEST_CHANGE = 1024, /* bytes of an element that is written SOMETIMES */
    FARSPAN_UPC_LARGE_BLOCK = 512      /* a strip of a upc_forall stays within a block this large */
};

/* What the translator knows of a window. */
struct farspan_upc_shape {
    long block, size, alignment;
    long offset, bytes; /* the part of each element that the loop uses */
    long pitch;         /* the elements by which its view must move in an iteration; 0 for any */
    unsigned object;    /* not 0 for a named object, which overlaps no other */
    unsigned flags;
};

/* Iteration k stays within the `span` elements from base[first + k * stride]. A span of 0 stands
 * for anywhere on the base's thread, or anywhere in a private base's object. */
struct farspan_upc_window {
    farspan_upc_pointer base;
    long first, stride, span;
};

/* Iteration k finds those elements at `at + k * pitch`. A table that is GUESSED does not
 * move, and `pitch` is the last index that the view has, or -1 if it has all. */
struct farspan_upc_view {
    char *at;
    long pitch;
    /* Null, or the mappings of all threads, from the window's area on; and that area's extent. */
    char *const *bases;
    unsigned long origin, size;
};

struct farspan_upc_strip {
    const struct farspan_upc_shape *shapes;
    const struct farspan_upc_window *windows;
    struct farspan_upc_view *views;
    long window_count;
    long trips, work;  /* the iterations that are left, and those of inner loops in each */
    long block, phase; /* a upc_forall skips other threads' iterations after each `block` */
    long may_map;      /* the iterations are short, and use shared memory only through views */
    void *held;        /* null at first */
};

#pragma GCC visibility push(default)

/* Fills in the views, and returns for how many iterations they hold. If it cannot, it returns minus
 * the number of iterations to run in the ordinary way before trying again. */
long farspan_upc_open_strip(struct farspan_upc_strip *strip);

/* It must follow those iterations if `held` is not null. */
void farspan_upc_release_strip(struct farspan_upc_strip *strip);

/* Ends the job for an access beyond the area of a view's `bases`. */
__attribute__((__noreturn__)) void farspan_upc_refuse_access(farspan_upc_pointer pointer,
                                                             unsigned long size, _Bool writes);

#pragma GCC visibility pop

#ifdef FARSPAN_UPC_STATIC_THREADS

FARSPAN_UPC_INLINE void farspan_upc_close_strip(struct farspan_upc_strip *strip)
{
    if (strip->held)
        farspan_upc_release_strip(strip);
}

/* Copies as a loop from the first element to the last does, unless that would repeat elements. */
FARSPAN_UPC_INLINE _Bool farspan_upc_copy_run(void *to, const void *from, unsigned long size)
{
    if ((unsigned long)to - (unsigned long)from < size)
        return 0;
    __builtin_memmove(to, from, size);
    return 1;
}

FARSPAN_UPC_INLINE long farspan_upc_least(long one, long other)
{
    return one < other ? one : other;
}

/* The iterations of a loop whose counter may still move by `room`, or enough of them. */
FARSPAN_UPC_INLINE long farspan_upc_trips(_Bool goes_on, unsigned long room, long step)
{
    if (!goes_on || step <= 0)
        return 0;
    room /= (unsigned long)step;
    return room >> 32 ? 1L << 32 : (long)room + 1;
}

/* How many of `trips` iterations keep the values from `first` to `first + width` within the limits,
 * if each adds `stride`. */
FARSPAN_UPC_INLINE long farspan_upc_trips_within(long trips, long first, long width, long stride,
                                                 long low, long high)
{
    const unsigned long below = (unsigned long)first - (unsigned long)low;
    const unsigned long above = (unsigned long)high - (unsigned long)first;
    if (first < low || first > high || (unsigned long)width > above)
        return 0;
    if (stride == 0)
        return trips;
    return farspan_upc_least(trips, stride > 0
                                        ? farspan_upc_trips(1, above - (unsigned long)width, stride)
                                        : farspan_upc_trips(1, below, -stride));
}

/* The same for a position that must stay with one thread. It is not negative. */
FARSPAN_UPC_INLINE long farspan_upc_trips_on_one_thread(long trips, long position, long stride,
                                                        long block)
{
    return trips == 0 || stride % (block * farspan_upc_threads()) == 0
               ? trips
               : farspan_upc_trips_within(trips, position % block, 0, stride, 0, block - 1);
}

FARSPAN_UPC_INLINE char *farspan_upc_spread(const struct farspan_upc_view *view,
                                            farspan_upc_pointer pointer, unsigned long size,
                                            _Bool writes)
{
    const unsigned long offset = pointer.address - view->origin;
    if (__builtin_expect(offset > view->size - size, 0))
        farspan_upc_refuse_access(pointer, size, writes);
    return view->bases[pointer.thread * (sizeof(struct farspan_upc_mapping) / sizeof(char *))] +
           offset;
}

FARSPAN_UPC_INLINE void farspan_upc_note_reach(unsigned long *reach, unsigned long index)
{
    if (__builtin_expect(index >= __atomic_load_n(reach, __ATOMIC_RELAXED), 0))
        __atomic_store_n(reach, index + 1, __ATOMIC_RELAXED);
}

FARSPAN_UPC_INLINE long farspan_upc_guess_span(const unsigned long *reach, unsigned long most)
{
    const unsigned long span = __atomic_load_n(reach, __ATOMIC_RELAXED);
    return span <= most ? (long)span : 0;
}

FARSPAN_UPC_INLINE farspan_upc_pointer farspan_upc_get_pointer(farspan_upc_pointer from)
{
    farspan_upc_pointer value;
    farspan_upc_get(&value, from, sizeof value);
    return value;
}

#endif
#endif
