/* The reads and writes that translated code cannot do by itself. */
#include "frontend/upc/access.h"

#include <string.h>

#include "am/copy.h"
#include "am/wait.h"

static struct fsp_remote source_of(farspan_upc_pointer pointer, size_t size)
{
    return fsp_upc_require("shared read", "the pointer", pointer, size);
}

static struct fsp_remote target_of(farspan_upc_pointer pointer, size_t size)
{
    return fsp_upc_require("shared write", "the pointer", pointer, size);
}

/* As fsp_direct_begin, for up to a word. It is also null if the pointer is bad. */
FSP_INLINE void *begin_direct(unsigned long address, unsigned thread, size_t size)
{
    const struct fsp_remote place = fsp_upc_place_of((farspan_upc_pointer){address, thread, 0});
    if (FSP_UNLIKELY(place.offset > fsp_segments[place.segment].size - size))
        return NULL;
    return fsp_direct_begin(place);
}

static FSP_NOINLINE uint64_t get_word(unsigned long address, unsigned thread, size_t size)
{
    uint64_t word = 0;
    fsp_upc_get(&word, source_of((farspan_upc_pointer){address, thread, 0}, size), size);
    return word;
}

static FSP_NOINLINE void put_word(unsigned long address, unsigned thread, uint64_t word,
                                  size_t size)
{
    fsp_upc_put(target_of((farspan_upc_pointer){address, thread, 0}, size), &word, size);
}

#define DEFINE_WORD_ACCESSES(size, type)                                           \
    type farspan_upc_get##size(unsigned long address, unsigned thread)             \
    {                                                                              \
        type value;                                                                \
        const void *there = begin_direct(address, thread, size);                   \
        if (FSP_UNLIKELY(!there))                                                  \
            return (type)get_word(address, thread, size);                          \
        memcpy(&value, there, size);                                               \
        fsp_direct_end();                                                          \
        return value;                                                              \
    }                                                                              \
    void farspan_upc_put##size(unsigned long address, unsigned thread, type value) \
    {                                                                              \
        void *there = begin_direct(address, thread, size);                         \
        if (FSP_UNLIKELY(!there)) {                                                \
            put_word(address, thread, value, size);                                \
            return;                                                                \
        }                                                                          \
        memcpy(there, &value, size);                                               \
        fsp_direct_end();                                                          \
    }
DEFINE_WORD_ACCESSES(1, unsigned char)
DEFINE_WORD_ACCESSES(2, unsigned short)
DEFINE_WORD_ACCESSES(4, unsigned)
DEFINE_WORD_ACCESSES(8, unsigned long)

void farspan_upc_get(void *to, farspan_upc_pointer from, unsigned long size)
{
    const struct fsp_remote place = source_of(from, size);
    const void *there = fsp_direct_begin(place);
    if (FSP_UNLIKELY(!there)) {
        fsp_upc_get(to, place, size);
        return;
    }
    memmove(to, there, size);
    fsp_direct_end();
}

void farspan_upc_put(farspan_upc_pointer to, const void *from, unsigned long size)
{
    const struct fsp_remote place = target_of(to, size);
    void *there = fsp_direct_begin(place);
    if (FSP_UNLIKELY(!there)) {
        fsp_upc_put(place, from, size);
        return;
    }
    fsp_copy(there, from, size);
    fsp_direct_end();
}

void farspan_upc_copy(farspan_upc_pointer to, farspan_upc_pointer from, unsigned long size)
{
    fsp_upc_copy(target_of(to, size), source_of(from, size), size);
}

/* Programs wait by spinning on a strict read, so it lets the wire and other threads get on. */
void farspan_upc_get_strict(void *to, farspan_upc_pointer from, unsigned long size)
{
    uint64_t start = 0;
    fsp_upc_fence();
    farspan_upc_get(to, from, size);
    memcpy(&start, to, FSP_MIN(size, sizeof start));
    const struct fsp_remote place = fsp_upc_place_of(from);
    fsp_note_fetch(fsp_segments[place.segment].base + place.offset, start);
}

void farspan_upc_put_strict(farspan_upc_pointer to, const void *from, unsigned long size)
{
    fsp_upc_fence();
    farspan_upc_put(to, from, size);
    fsp_upc_fence();
}

/* Programs also spin on `while (!flag) upc_fence;`. */
void farspan_upc_fence(void)
{
    fsp_job_require_running("upc_fence");
    const bool is_idle =
        !atomic_load_explicit(&fsp_default_context.unsettled, memory_order_relaxed);
    fsp_upc_fence();
    if (is_idle)
        fsp_note_fetch(&farspan_upc_job, 0);
}

void upc_poll(void)
{
    fsp_job_require_running(__func__);
    fsp_poll_idle();
}
