/* Cuts a slice into runs, each evenly spaced on one thread, and moves those. */
#include "frontend/upc/loops/slice.h"

#include <limits.h>
#include <stdlib.h>

#include "frontend/upc/access.h"

enum {
    WIDEST_GAP = 256, /* between pieces that are cheaper to fetch with it than one by one */
    LONGEST_CHANGE = 16 * FARSPAN_UPC_LARGEST_CHANGE, /* bytes that one put carries */
    FEW_RUNS = 4, /* which the cache may fetch one after the other */
};

/* `count` pieces of `length` bytes. */
struct run {
    struct fsp_remote place;
    char *image;
    size_t length;
    long count, step, pitch;
};

/* A run whose bytes arrive, with their gaps, in `bytes`. */
struct fsp_staged_run {
    struct run run;
    char *bytes;
};

struct mover {
    void (*move)(struct run run, const struct mover *mover);
    struct fsp_slice_gets *gets;
    bool uses_cache;
    const struct fsp_slice *slice; /* for a put */
};

static bool is_on_one_thread(const struct fsp_slice *slice)
{
    return slice->block == 0 || fsp_size == 1;
}

long fsp_slice_even_rows(const struct fsp_slice *slice, long *step)
{
    const long block = slice->block, stride = slice->stride, phase = slice->start.phase;
    *step = stride * slice->size;
    if (is_on_one_thread(slice))
        return LONG_MAX;
    if (phase + slice->span > block)
        return 0;
    if (stride == 0)
        return LONG_MAX;
    if (labs(stride) >= block * fsp_size && stride % (block * fsp_size) == 0) {
        *step /= fsp_size;
        return LONG_MAX;
    }
    const long room = stride > 0 ? block - phase - slice->span : phase;
    return (labs(stride) == 1 ? room : room / labs(stride)) + 1;
}

/* After how many rows the same thread and phase come round. */
static long period_of(const struct fsp_slice *slice)
{
    long divisor = slice->block * fsp_size;
    for (long rest = labs(slice->stride), next; rest != 0; divisor = rest, rest = next)
        next = divisor % rest;
    return slice->block * fsp_size / divisor;
}

static farspan_upc_pointer element(const struct fsp_slice *slice, long index)
{
    return fsp_upc_advance(slice->start, index, slice->block, slice->size);
}

/* Rows that touch, in the array and in the image, are one row. */
static struct fsp_slice joined(struct fsp_slice slice)
{
    if (slice.stride == 0)
        slice.rows = 1;
    if (slice.rows == 1 || slice.bytes < slice.size || labs(slice.stride) > slice.span ||
        slice.pitch != slice.stride * slice.size)
        return slice;
    const long reach = (slice.rows - 1) * slice.stride;
    slice.start = element(&slice, FSP_MIN(reach, 0));
    slice.image += FSP_MIN(reach, 0) * slice.size;
    slice.span += labs(reach);
    slice.rows = 1;
    return slice;
}

static long blocks_passed(const struct fsp_slice *slice)
{
    return FSP_MIN(slice->rows, slice->rows * labs(slice->stride) / slice->block + 1);
}

long fsp_slice_cost(const struct fsp_slice *whole)
{
    long step;
    if (fsp_slice_even_rows(whole, &step) >= whole->rows)
        return 1;
    const struct fsp_slice slice = joined(*whole);
    const long in_a_row = FSP_MIN((slice.span - 1) / slice.block + 1, (long)fsp_size + 2);
    return slice.rows == 1 ? in_a_row
                           : in_a_row * FSP_MIN(period_of(&slice), blocks_passed(&slice));
}

/* `elements` from number `index` on, in `count` places. */
static void move_run(const struct fsp_slice *slice, long index, long elements, struct run run,
                     const struct mover *mover)
{
    run.place = fsp_remote_plus(fsp_upc_place_of(element(slice, index)), slice->offset);
    run.image += slice->offset;
    run.length = (size_t)((elements - 1) * slice->size + slice->bytes);
    if (run.step == (long)run.length && run.pitch == run.step) {
        run.length *= (size_t)run.count;
        run.count = 1;
    }
    mover->move(run, mover);
}

/* A row's whole blocks make one run for each thread. */
static void move_row(const struct fsp_slice *slice, long row, const struct mover *mover)
{
    const long block = slice->block, size = slice->size, first = row * slice->stride;
    const long head = FSP_MIN(slice->span, (block - element(slice, first).phase) % block);
    const long blocks = (slice->span - head) / block, tail = head + blocks * block;
    char *image = slice->image + row * slice->pitch;
    if (head > 0)
        move_run(slice, first, head, (struct run){.image = image, .count = 1}, mover);
    for (long i = 0; i < FSP_MIN(blocks, (long)fsp_size); i++)
        move_run(slice, first + head + i * block, block,
                 (struct run){.image = image + (head + i * block) * size,
                              .count = (blocks - i + fsp_size - 1) / fsp_size,
                              .step = block * size,
                              .pitch = block * size * fsp_size},
                 mover);
    if (tail < slice->span)
        move_run(slice, first + tail, slice->span - tail,
                 (struct run){.image = image + tail * size, .count = 1}, mover);
}

/* Rows that are a period apart make a run. */
static void move_by_periods(const struct fsp_slice *slice, long period, const struct mover *mover)
{
    for (long row = 0; row < period; row++)
        for (long done = 0, part; done < slice->span; done += part) {
            const long index = row * slice->stride + done;
            part = FSP_MIN(slice->span - done, slice->block - element(slice, index).phase);
            move_run(slice, index, part,
                     (struct run){.image = slice->image + row * slice->pitch + done * slice->size,
                                  .count = (slice->rows - row + period - 1) / period,
                                  .step = period * slice->stride / fsp_size * slice->size,
                                  .pitch = period * slice->pitch},
                     mover);
        }
}

static void move_slice(const struct fsp_slice *whole, const struct mover *mover)
{
    const struct fsp_slice slice = joined(*whole);
    if (!is_on_one_thread(&slice) && slice.span <= slice.block * fsp_size &&
        period_of(&slice) < blocks_passed(&slice)) {
        move_by_periods(&slice, period_of(&slice), mover);
        return;
    }
    for (long row = 0; row < slice.rows;) {
        struct fsp_slice rest = slice;
        struct run run = {.image = slice.image + row * slice.pitch, .pitch = slice.pitch};
        rest.start = element(&slice, row * slice.stride);
        run.count = fsp_slice_even_rows(&rest, &run.step);
        run.count = FSP_MIN(run.count, slice.rows - row);
        if (run.count > 0)
            move_run(&slice, row * slice.stride, slice.span, run, mover);
        else
            move_row(&slice, row, mover);
        row += FSP_MAX(run.count, 1);
    }
}

static bool is_mapped(struct fsp_remote place)
{
    if (!fsp_direct_connect(place))
        return false;
    fsp_direct_end();
    return true;
}

FSP_INLINE void copy_each(char *to, long to_step, const char *from, long from_step, long count,
                          size_t length)
{
#pragma GCC unroll 4
    for (long i = 0; i < count; i++)
        __builtin_memcpy(to + i * to_step, from + i * from_step, length);
}

/* With a constant length, each copy is a load and a store. */
static void copy_pieces(char *to, long to_step, const char *from, long from_step, struct run run)
{
    if (run.length == sizeof(uint64_t))
        copy_each(to, to_step, from, from_step, run.count, sizeof(uint64_t));
    else if (run.length == sizeof(uint32_t))
        copy_each(to, to_step, from, from_step, run.count, sizeof(uint32_t));
    else
        copy_each(to, to_step, from, from_step, run.count, run.length);
}

/* How far below its first piece a run begins. */
static long depth_of(struct run run)
{
    return FSP_MAX(0, (1 - run.count) * run.step);
}

static void start_get(void *to, struct fsp_remote from, size_t length, const struct mover *mover)
{
    if (mover->uses_cache)
        fsp_upc_cached_get(to, from, length);
    else
        fsp_get_start(&fsp_default_context, to, from, length, &mover->gets->done);
}

static void get_run(struct run run, const struct mover *mover)
{
    if (is_mapped(run.place)) {
        fsp_get_strided(&fsp_default_context, run.image, run.place,
                        &(struct fsp_strides){(size_t)run.count, run.length, run.pitch, run.step});
    } else if (run.count > 1 && labs(run.step) <= (long)run.length + WIDEST_GAP) {
        const size_t length = (size_t)((run.count - 1) * labs(run.step)) + run.length;
        char *bytes = fsp_allocate(length);
        FSP_APPEND(mover->gets->staged, ((struct fsp_staged_run){run, bytes}));
        start_get(bytes, fsp_remote_plus(run.place, -depth_of(run)), length, mover);
    } else {
        for (long i = 0; i < run.count; i++)
            start_get(run.image + i * run.pitch, fsp_remote_plus(run.place, i * run.step),
                      run.length, mover);
    }
}

/* A small slice is likely to be wanted again, or its neighbour is. */
void fsp_slice_start_get(const struct fsp_slice *slice, struct fsp_slice_gets *gets)
{
    const long elements = (slice->rows - 1) * labs(slice->stride) + slice->span;
    const bool is_small = elements * slice->size <= FSP_UPC_LONGEST_CACHED &&
                          (fsp_size <= FEW_RUNS || fsp_slice_cost(slice) <= FEW_RUNS);
    fsp_fence(&fsp_default_context);
    move_slice(slice, &(struct mover){.move = get_run, .gets = gets, .uses_cache = is_small});
}

void fsp_slice_finish_gets(struct fsp_slice_gets *gets)
{
    if (!fsp_counter_done(&gets->done))
        fsp_counter_wait(&gets->done);
    for (size_t i = 0; i < gets->staged.count; i++) {
        const struct run run = gets->staged.items[i].run;
        char *bytes = gets->staged.items[i].bytes;
        copy_pieces(run.image, run.pitch, bytes + depth_of(run), run.step, run);
        free(bytes);
    }
    free(gets->staged.items);
}

static void put_run(struct run run, const struct mover *mover)
{
    (void)mover;
    if (run.count > 1 && is_mapped(run.place)) {
        fsp_fence(&fsp_default_context);
        fsp_put_strided(&fsp_default_context, run.place, run.image,
                        &(struct fsp_strides){(size_t)run.count, run.length, run.step, run.pitch});
        fsp_upc_cache_empty();
    } else if (run.count > 1 && labs(run.step) == (long)run.length) {
        const size_t length = (size_t)run.count * run.length;
        char *bytes = fsp_allocate(length);
        copy_pieces(bytes + depth_of(run), run.step, run.image, run.pitch, run);
        fsp_upc_put(fsp_remote_plus(run.place, -depth_of(run)), bytes, length);
        free(bytes);
    } else {
        for (long i = 0; i < run.count; i++)
            fsp_upc_put(fsp_remote_plus(run.place, i * run.step), run.image + i * run.pitch,
                        run.length);
    }
}

/* Visits a run's elements in the order of their addresses, and puts each stretch that has changed,
 * or stores it if the run is at `there`. The bytes of an element are written together or not at
 * all, or a race with another thread could leave a value that neither wrote. */
FSP_INLINE void write_changes(struct run run, const struct fsp_slice *slice, char *there,
                              size_t bytes)
{
    char stretch[LONGEST_CHANGE];
    const ptrdiff_t to_original = slice->original - slice->image;
    const long size = slice->size;
    long start = 0, end = 0;
    for (long piece = 0; piece < run.count; piece++) {
        const char *now = run.image + piece * run.pitch;
        for (long at = piece * run.step, last = at + (long)run.length; at < last;
             at += size, now += size) {
            if (__builtin_memcmp(now, now + to_original, bytes) == 0)
                continue;
            if (there) {
                __builtin_memcpy(there + at, now, bytes);
                continue;
            }
            if (at != end || (size_t)(end - start) + bytes > sizeof stretch) {
                if (end > start)
                    fsp_upc_put(fsp_remote_plus(run.place, start), stretch, (size_t)(end - start));
                start = at;
            }
            __builtin_memcpy(stretch + (at - start), now, bytes);
            end = at + (long)bytes;
        }
    }
    if (end > start)
        fsp_upc_put(fsp_remote_plus(run.place, start), stretch, (size_t)(end - start));
}

static void put_changes(struct run run, const struct mover *mover)
{
    const struct fsp_slice *slice = mover->slice;
    if (run.step < 0) {
        run.place = fsp_remote_plus(run.place, -depth_of(run));
        run.image += (run.count - 1) * run.pitch;
        run.step = -run.step;
        run.pitch = -run.pitch;
    }
    char *there = fsp_direct_begin(run.place);
    if (slice->bytes == sizeof(uint64_t))
        write_changes(run, slice, there, sizeof(uint64_t));
    else if (slice->bytes == sizeof(uint32_t))
        write_changes(run, slice, there, sizeof(uint32_t));
    else
        write_changes(run, slice, there, (size_t)slice->bytes);
    if (there)
        fsp_direct_end();
}

void fsp_slice_put(const struct fsp_slice *slice)
{
    move_slice(slice,
               &(struct mover){.move = slice->original ? put_changes : put_run, .slice = slice});
}
