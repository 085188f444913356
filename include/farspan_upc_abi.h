/* The interface between the C that upcc writes and the library. Programs do not include it.
 * It is placed ahead of every translated file, in any C dialect, so it includes nothing of libc. */
#ifndef FARSPAN_UPC_ABI_H
#define FARSPAN_UPC_ABI_H

#define FARSPAN_UPC_ABI_VERSION 1

#ifdef FARSPAN_UPC_STATIC_THREADS /* upcc defines it, as 0 if THREADS is dynamic */
#pragma GCC system_header
#endif

#pragma GCC visibility push(default)

/* A pointer-to-shared. It holds no machine address, so it means the same on every thread and after
 * a restart. `address` is an area times 2^56 plus an offset in that area. All zero is null.
 * It is aligned so that it never straddles a cache line, and is read or written whole. */
typedef struct __attribute__((__aligned__(16))) farspan_upc_pointer {
    unsigned long address;
    unsigned thread;
    unsigned phase;
} farspan_upc_pointer;

enum {
    FARSPAN_UPC_AREA_HEAP = 1,
    FARSPAN_UPC_AREA_STATICS = 2,
    FARSPAN_UPC_AREA_SHIFT = 56,
    FARSPAN_UPC_LARGEST_DIRECT = 64 /* bytes that translated code moves by itself */
};

/* Where a thread's areas are mapped in this one, or null. The heap is first. */
struct farspan_upc_mapping {
    char *bases[4];
};

/* A POSIX thread sets `inside` while it uses a mapping, and a checkpoint waits for that to end.
 * `threads` is 0 while it may not use one. */
struct farspan_upc_gate {
    unsigned threads;
    _Bool inside;
};

struct farspan_upc_job {
    int thread;
    int threads;
    unsigned long reciprocal; /* 2^63 / threads + 1 */
    unsigned long origins[4]; /* by area: adding one to an address gives this thread's copy */
    unsigned long limits[4];  /* by area: the largest direct access fits at any offset below it */
    struct farspan_upc_mapping *const *mappings; /* the table, by thread; read it inside the gate */
    unsigned long gate;                          /* its distance from farspan_upc_anchor */
};

/* It is set before the program runs. Declared const, it stays in registers across calls. */
#ifdef FARSPAN_UPC_DEFINES_JOB
extern struct farspan_upc_job farspan_upc_job;
#else
extern const struct farspan_upc_job farspan_upc_job;
#endif

extern __thread char farspan_upc_anchor __attribute__((__tls_model__("initial-exec")));

/* Whether a controlling upc_forall is under way. */
extern _Bool farspan_upc_in_forall;

/* Start-up. A thread's part of a static shared object is a C object of the same name. */

/* Advances a pointer by count + per_thread * THREADS elements, with the phase reset if asked. */
struct farspan_upc_step {
    long count, per_thread, block, size, resets_phase;
};

/* Tells the translator that the compiler has this attribute, as gcc has since version 11. */
#if __has_attribute(__retain__)
enum {
    FARSPAN_UPC_HAS_RETAIN
};
#endif

/* An initializer that is the address of shared data. */
struct farspan_upc_address {
    volatile const void *destination;
    volatile const void *object;
    const struct farspan_upc_step *steps;
    long step_count;
};

/* The initializer of a shared array, seen as rows: `values` holds the first `given` elements of
 * each of the first `rows`. A row has length + length_per_thread * THREADS elements. */
struct farspan_upc_array {
    volatile const void *part;
    volatile const void *values;
    long rows, given, length, length_per_thread, block, size;
};

struct farspan_upc_program {
    int abi_version;
    const char *unit; /* its number of threads, or 0; a space; and its file's name */
    const struct farspan_upc_address *addresses, *addresses_end;
    const struct farspan_upc_array *arrays, *arrays_end;
};

/* Every translated file calls it from a constructor. The first call starts the job. */
void farspan_upc_start(const struct farspan_upc_program *program);

/* Accesses. A word has up to 8 bytes. */

unsigned long farspan_upc_get_word(unsigned long address, unsigned thread, unsigned long size);
void farspan_upc_put_word(unsigned long address, unsigned thread, unsigned long word,
                          unsigned long size);
void farspan_upc_get(void *to, farspan_upc_pointer from, unsigned long size);
void farspan_upc_put(farspan_upc_pointer to, const void *from, unsigned long size);
void farspan_upc_copy(farspan_upc_pointer to, farspan_upc_pointer from, unsigned long size);
void farspan_upc_get_strict(void *to, farspan_upc_pointer from, unsigned long size);
void farspan_upc_put_strict(farspan_upc_pointer to, const void *from, unsigned long size);

/* Synchronization statements. `where` is their file and line, for messages. */
void farspan_upc_notify(const char *where, _Bool has_value, int value);
void farspan_upc_wait(const char *where, _Bool has_value, int value);
void farspan_upc_barrier(const char *where, _Bool has_value, int value);
void farspan_upc_fence(void);

#pragma GCC visibility pop

/* The rest is for translated code alone. */
#ifdef FARSPAN_UPC_STATIC_THREADS

/* Unlike static functions, these may be used in a program's own inline functions. */
#define FARSPAN_UPC_INLINE \
    extern __inline__ __attribute__((__always_inline__, __gnu_inline__, __artificial__))

typedef farspan_upc_pointer farspan_upc_packed_pointer __attribute__((__aligned__(1)));

typedef struct upc_atomicdomain upc_atomicdomain_t;

/* The linker gathers the records of all files, and marks the ends of each kind. */
#define FARSPAN_UPC_MARK __attribute__((__weak__, __visibility__("hidden")))
extern const struct farspan_upc_address __start_farspan_upc_addresses[] FARSPAN_UPC_MARK;
extern const struct farspan_upc_address __stop_farspan_upc_addresses[] FARSPAN_UPC_MARK;
extern const struct farspan_upc_array __start_farspan_upc_arrays[] FARSPAN_UPC_MARK;
extern const struct farspan_upc_array __stop_farspan_upc_arrays[] FARSPAN_UPC_MARK;

FARSPAN_UPC_INLINE void farspan_upc_start_with(const char *unit)
{
    const struct farspan_upc_program program = {
        FARSPAN_UPC_ABI_VERSION,       unit,
        __start_farspan_upc_addresses, __stop_farspan_upc_addresses,
        __start_farspan_upc_arrays,    __stop_farspan_upc_arrays};
    farspan_upc_start(&program);
}

/* Translated code names none of these variables, or OpenMP's default(none) would refuse it. */

FARSPAN_UPC_INLINE int farspan_upc_my_thread(void)
{
    return farspan_upc_job.thread;
}

FARSPAN_UPC_INLINE int farspan_upc_thread_count(void)
{
    return farspan_upc_job.threads;
}

FARSPAN_UPC_INLINE _Bool farspan_upc_is_in_forall(void)
{
    return farspan_upc_in_forall;
}

/* The library has these three too, for a program that takes their addresses. */

FARSPAN_UPC_INLINE unsigned long upc_threadof(farspan_upc_pointer pointer)
{
    return pointer.thread;
}

FARSPAN_UPC_INLINE unsigned long upc_phaseof(farspan_upc_pointer pointer)
{
    return pointer.phase;
}

FARSPAN_UPC_INLINE unsigned long upc_addrfield(farspan_upc_pointer pointer)
{
    return pointer.address & ((1UL << FARSPAN_UPC_AREA_SHIFT) - 1);
}

/* Pointer arithmetic. `block` counts elements of `size` bytes, and 0 is the indefinite size. */

FARSPAN_UPC_INLINE long farspan_upc_threads(void)
{
#if FARSPAN_UPC_STATIC_THREADS
    return FARSPAN_UPC_STATIC_THREADS;
#else
    return farspan_upc_job.threads;
#endif
}

FARSPAN_UPC_INLINE long farspan_upc_floor(long dividend, long divisor)
{
    return dividend < 0 ? ~(~dividend / divisor) : dividend / divisor;
}

/* How many times `blocks` goes round the threads. The product is exact below 2^32. */
FARSPAN_UPC_INLINE long farspan_upc_rounds(long blocks)
{
#if !FARSPAN_UPC_STATIC_THREADS
    if (__builtin_expect((unsigned long)blocks >> 32 == 0, 1))
        return (long)((__uint128_t)((unsigned long)blocks << 1) * farspan_upc_job.reciprocal >> 64);
#endif
    return farspan_upc_floor(blocks, farspan_upc_threads());
}

FARSPAN_UPC_INLINE farspan_upc_pointer farspan_upc_add(farspan_upc_pointer pointer, long count,
                                                       long block, long size)
{
    if (block) {
        const long phase = block == 1 ? 0 : pointer.phase;
        const long blocks = block == 1 ? count : farspan_upc_floor(phase + count, block);
        const long rounds = farspan_upc_rounds(pointer.thread + blocks);
        pointer.thread = (unsigned)(pointer.thread + blocks - rounds * farspan_upc_threads());
        pointer.phase = (unsigned)(phase + count - blocks * block);
        count = rounds * block + pointer.phase - phase;
    }
    pointer.address += (unsigned long)count * (unsigned long)size;
    return pointer;
}

FARSPAN_UPC_INLINE long farspan_upc_subtract(farspan_upc_pointer left, farspan_upc_pointer right,
                                             long block, long size)
{
    const long elements = (long)(left.address - right.address) / size;
    const long phases = (long)left.phase - right.phase;
    const long threads = (long)left.thread - right.thread;
    return block ? (elements - phases) * farspan_upc_threads() + threads * block + phases
                 : elements;
}

FARSPAN_UPC_INLINE int farspan_upc_equal(farspan_upc_pointer left, farspan_upc_pointer right)
{
    return left.address == right.address && left.thread == right.thread;
}

FARSPAN_UPC_INLINE farspan_upc_pointer farspan_upc_at(unsigned long address, unsigned thread)
{
    farspan_upc_pointer pointer;
    pointer.address = address;
    pointer.thread = thread;
    pointer.phase = 0;
    return pointer;
}

/* The member at `offset`. Like every pointer with the indefinite block size, it has no phase. */
FARSPAN_UPC_INLINE farspan_upc_pointer farspan_upc_member(farspan_upc_pointer pointer,
                                                          unsigned long offset)
{
    return farspan_upc_at(pointer.address + offset, pointer.thread);
}

/* The start of the static shared object whose part on this thread is at `part`. */
FARSPAN_UPC_INLINE farspan_upc_pointer farspan_upc_static(unsigned long part)
{
    return farspan_upc_at(part - farspan_upc_job.origins[FARSPAN_UPC_AREA_STATICS], 0);
}

/* This thread's memory at the pointer's address. Null stays null. */
FARSPAN_UPC_INLINE void *farspan_upc_local(farspan_upc_pointer pointer)
{
    return (void *)(pointer.address +
                    farspan_upc_job.origins[pointer.address >> FARSPAN_UPC_AREA_SHIFT & 3]);
}

/* Relaxed accesses. `size` is a constant, so only one of the calls is compiled. */

FARSPAN_UPC_INLINE struct farspan_upc_gate *farspan_upc_gate(void)
{
    return (struct farspan_upc_gate *)((unsigned long)&farspan_upc_anchor + farspan_upc_job.gate);
}

FARSPAN_UPC_INLINE void farspan_upc_leave_gate(void)
{
    __atomic_store_n(&farspan_upc_gate()->inside, 0, __ATOMIC_RELEASE);
}

/* Enters the gate and sets `*there`, if the data is mapped here. The library deals with the rest,
 * and with bad pointers. */
FARSPAN_UPC_INLINE _Bool farspan_upc_enter_gate(farspan_upc_pointer pointer, unsigned long size,
                                                char **there)
{
    const unsigned long area = pointer.address >> FARSPAN_UPC_AREA_SHIFT & 3;
    const unsigned long offset = pointer.address - (area << FARSPAN_UPC_AREA_SHIFT);
    if (size > FARSPAN_UPC_LARGEST_DIRECT ||
        __builtin_expect(offset >= farspan_upc_job.limits[area], 0))
        return 0;
    __atomic_store_n(&farspan_upc_gate()->inside, 1, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__builtin_expect(
            pointer.thread < __atomic_load_n(&farspan_upc_gate()->threads, __ATOMIC_ACQUIRE), 1)) {
        char *base = __atomic_load_n(&(*farspan_upc_job.mappings)[pointer.thread].bases[area - 1],
                                     __ATOMIC_ACQUIRE);
        if (__builtin_expect(base != 0, 1)) {
            *there = base + offset;
            return 1;
        }
    }
    farspan_upc_leave_gate();
    return 0;
}

FARSPAN_UPC_INLINE void farspan_upc_read(void *to, farspan_upc_pointer from, unsigned long size)
{
    char *there;
    if (from.thread == (unsigned)farspan_upc_job.thread) {
        __builtin_memcpy(to, farspan_upc_local(from), size);
        __asm__ __volatile__("" ::: "memory"); /* a loop that waits for a change must read again */
    } else if (farspan_upc_enter_gate(from, size, &there)) {
        __builtin_memcpy(to, there, size);
        farspan_upc_leave_gate();
    } else if (size <= 8) {
        const unsigned long word = farspan_upc_get_word(from.address, from.thread, size);
        __builtin_memcpy(to, &word, size < 8 ? size : 8);
    } else {
        farspan_upc_get(to, from, size);
    }
}

FARSPAN_UPC_INLINE void farspan_upc_write(farspan_upc_pointer to, const void *from,
                                          unsigned long size)
{
    char *there;
    if (to.thread == (unsigned)farspan_upc_job.thread) {
        __builtin_memcpy(farspan_upc_local(to), from, size);
    } else if (farspan_upc_enter_gate(to, size, &there)) {
        __builtin_memcpy(there, from, size);
        farspan_upc_leave_gate();
    } else if (size <= 8) {
        unsigned long word = 0;
        __builtin_memcpy(&word, from, size < 8 ? size : 8);
        farspan_upc_put_word(to.address, to.thread, word, size);
    } else {
        farspan_upc_put(to, from, size);
    }
}

/* A copy of a small, constant size is an access like those. The library has the rest. */

extern void farspan_upc_memget(void *, farspan_upc_pointer, unsigned long) __asm__("upc_memget");
extern void farspan_upc_memput(farspan_upc_pointer, const void *,
                               unsigned long) __asm__("upc_memput");

FARSPAN_UPC_INLINE void upc_memget(void *__restrict to, farspan_upc_pointer from,
                                   unsigned long size)
{
    char *there;
    if (__builtin_constant_p(size) && to && farspan_upc_enter_gate(from, size, &there)) {
        __builtin_memcpy(to, there, size);
        farspan_upc_leave_gate();
    } else {
        farspan_upc_memget(to, from, size);
    }
}

FARSPAN_UPC_INLINE void upc_memput(farspan_upc_pointer to, const void *__restrict from,
                                   unsigned long size)
{
    char *there;
    if (__builtin_constant_p(size) && from && farspan_upc_enter_gate(to, size, &there)) {
        __builtin_memcpy(there, from, size);
        farspan_upc_leave_gate();
    } else {
        farspan_upc_memput(to, from, size);
    }
}

/* The same out of line, for long blocks: the C compiler's time grows faster than their length. */

#define FARSPAN_UPC_APART static __inline__ __attribute__((__noinline__, __unused__))

#define FARSPAN_UPC_WORD_ACCESSES(size)                                                        \
    FARSPAN_UPC_APART unsigned long farspan_upc_load##size(farspan_upc_pointer from)           \
    {                                                                                          \
        unsigned long word = 0;                                                                \
        farspan_upc_read(&word, from, size);                                                   \
        return word;                                                                           \
    }                                                                                          \
    FARSPAN_UPC_APART void farspan_upc_store##size(farspan_upc_pointer to, unsigned long word) \
    {                                                                                          \
        farspan_upc_write(to, &word, size);                                                    \
    }                                                                                          \
    FARSPAN_UPC_INLINE void farspan_upc_read##size(void *to, farspan_upc_pointer from)         \
    {                                                                                          \
        const unsigned long word = farspan_upc_load##size(from);                               \
        __builtin_memcpy(to, &word, size);                                                     \
    }                                                                                          \
    FARSPAN_UPC_INLINE void farspan_upc_write##size(farspan_upc_pointer to, const void *from)  \
    {                                                                                          \
        unsigned long word = 0;                                                                \
        __builtin_memcpy(&word, from, size);                                                   \
        farspan_upc_store##size(to, word);                                                     \
    }

FARSPAN_UPC_WORD_ACCESSES(1)
FARSPAN_UPC_WORD_ACCESSES(2)
FARSPAN_UPC_WORD_ACCESSES(4)
FARSPAN_UPC_WORD_ACCESSES(8)

FARSPAN_UPC_APART farspan_upc_pointer farspan_upc_sum(farspan_upc_pointer pointer, long count,
                                                      long block, long size)
{
    return farspan_upc_add(pointer, count, block, size);
}

FARSPAN_UPC_INLINE farspan_upc_pointer farspan_upc_add_apart(farspan_upc_pointer pointer,
                                                             long count, long block, long size)
{
    return farspan_upc_sum(pointer, count, block, size);
}

/* Accesses for where a statement expression will not do. */

FARSPAN_UPC_INLINE unsigned long farspan_upc_read_integer(farspan_upc_pointer from,
                                                          unsigned long size)
{
    unsigned long word = 0;
    farspan_upc_get_strict(&word, from, size);
    return word;
}

FARSPAN_UPC_INLINE void *farspan_upc_store(farspan_upc_pointer to, void *value, unsigned long size,
                                           _Bool is_strict)
{
    if (is_strict)
        farspan_upc_put_strict(to, value, size);
    else
        farspan_upc_write(to, value, size);
    return value;
}

/* upc_forall. A position numbers the elements of a layout from the first one on thread 0. */

/* Returns whether the loop is nested. farspan_upc_leave_forall gets that back as a clean-up. */
FARSPAN_UPC_INLINE _Bool farspan_upc_enter_forall(void)
{
    const _Bool nested = farspan_upc_in_forall;
    farspan_upc_in_forall = 1;
    return nested;
}

FARSPAN_UPC_INLINE void farspan_upc_leave_forall(const _Bool *nested)
{
    farspan_upc_in_forall = *nested;
}

FARSPAN_UPC_INLINE long farspan_upc_position(farspan_upc_pointer pointer, long block)
{
    return pointer.thread * block + (block == 1 ? 0 : pointer.phase);
}

/* The position with the same thread and phase in the layout's first round of blocks. */
FARSPAN_UPC_INLINE long farspan_upc_first_round(long position, long block)
{
    return position -
           farspan_upc_rounds(farspan_upc_floor(position, block)) * farspan_upc_threads() * block;
}

/* How many positions in a row, from this one on, are other threads'. A negative one comes from an
 * affinity such as (i - 1) / block, which C rounds up, so it is judged alone. */
FARSPAN_UPC_INLINE unsigned long farspan_upc_others_from(long position, long block)
{
    long ahead;
    if (block > 1 && position < 0)
        return farspan_upc_first_round(position / block, 1) != farspan_upc_job.thread;
    ahead = farspan_upc_job.thread * block - farspan_upc_first_round(position, block);
    return (unsigned long)(ahead > 0        ? ahead
                           : ahead > -block ? 0
                                            : ahead + farspan_upc_threads() * block);
}

/* How many of the positions before `position` are this thread's. */
FARSPAN_UPC_INLINE long farspan_upc_own_before(long position, long block)
{
    const long rounds = farspan_upc_rounds(farspan_upc_floor(position, block));
    const long rest = position - (rounds * farspan_upc_threads() + farspan_upc_job.thread) * block;
    return rounds * block + (rest < 0 ? 0 : rest < block ? rest : block);
}

/* How many of `count` positions are this thread's. None is, from a negative one: see above. */
FARSPAN_UPC_INLINE long farspan_upc_own_share(long position, long count, long block)
{
    return position < 0 || position >> 62 ? 0
                                          : farspan_upc_own_before(position + count, block) -
                                                farspan_upc_own_before(position, block);
}

#endif

#include "farspan/upc_strips.h"

#endif
