/* Put, get and atomics to any rank, over whatever reaches it. The caller has checked the rank and
 * the range. All of them complete without the target's help, and any may wait for room to send.
 *
 * A call that ends in _start may return before it is done with local memory. `done` counts it until
 * then; if `done` is null, the next fsp_quiet on the context waits for it. */
#pragma once

#include "am/atomic.h"
#include "am/context.h"
#include "am/direct.h"

/* A put is complete at its target after the next fsp_quiet. An atomic or a message issued later on
 * the same context takes effect after it, with no fence. */
void fsp_put(struct fsp_context *context, struct fsp_remote to, const void *from, size_t length);
void fsp_put_start(struct fsp_context *context, struct fsp_remote to, const void *from,
                   size_t length, struct fsp_counter *done);

/* fsp_put, of the low `length` bytes of a word. */
void fsp_put_word(struct fsp_context *context, struct fsp_remote to, uint64_t word, size_t length);

void fsp_get(struct fsp_context *context, void *to, struct fsp_remote from, size_t length);
void fsp_get_start(struct fsp_context *context, void *to, struct fsp_remote from, size_t length,
                   struct fsp_counter *done);

/* `count` blocks of `length` bytes. The strides are in bytes, and may be negative. */
struct fsp_strides {
    size_t count;
    size_t length;
    int64_t to;
    int64_t from;
};

void fsp_put_strided(struct fsp_context *context, struct fsp_remote to, const void *from,
                     const struct fsp_strides *strides);
void fsp_get_strided(struct fsp_context *context, void *to, struct fsp_remote from,
                     const struct fsp_strides *strides);

/* Blocks of `length` bytes at the points of a grid. Level 0 varies fastest. */
struct fsp_grid {
    size_t length;
    size_t levels;
    const size_t *counts; /* none is 0 */
    const ptrdiff_t *to;
    const ptrdiff_t *from;
};

void fsp_put_grid_start(struct fsp_context *context, struct fsp_remote to, const void *from,
                        const struct fsp_grid *grid, struct fsp_counter *done);
void fsp_get_grid_start(struct fsp_context *context, void *to, struct fsp_remote from,
                        const struct fsp_grid *grid, struct fsp_counter *done);

/* A put of `length` equal bytes. */
void fsp_fill(struct fsp_context *context, struct fsp_remote to, int value, size_t length);

/* Fetches nothing, and is complete after the next fsp_quiet. */
void fsp_atomic_post(struct fsp_context *context, struct fsp_remote word,
                     const struct fsp_atomic *atomic);

/* Returns the old value. It tells fsp_note_fetch, so it is fit to spin on. */
uint64_t fsp_atomic_fetch(struct fsp_context *context, struct fsp_remote word,
                          const struct fsp_atomic *atomic);

/* Stores the old value, `atomic->width` bytes of it, in `result`. */
void fsp_atomic_fetch_start(struct fsp_context *context, struct fsp_remote word,
                            const struct fsp_atomic *atomic, void *result,
                            struct fsp_counter *done);
