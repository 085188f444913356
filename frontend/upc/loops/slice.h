/* A regular part of a shared array, in any layout, and its image in private memory. */
#pragma once

#include "am/context.h"
#include "base/memory.h"
#include "frontend/upc/pointer.h"

/* Row r has the `span` elements from start[r * stride], and lies at `image + r * pitch`. */
struct fsp_slice {
    farspan_upc_pointer start;
    long block, size;
    long rows, stride, span;
    long offset, bytes; /* the part of each element that matters; all of it unless span is 1,
                         * or it has an original */
    char *image;
    long pitch;
    const char *original; /* null, or the image as it was; a put leaves out what is still so */
};

/* For how many rows the slice stays on one thread and moves by `*step` bytes a row there. */
long fsp_slice_even_rows(const struct fsp_slice *slice, long *step);

/* Roughly how many separate copies moving it takes. */
long fsp_slice_cost(const struct fsp_slice *slice);

/* Gets that are under way. All zero is none. */
struct fsp_slice_gets {
    struct fsp_counter done;
    FSP_ARRAY(struct fsp_staged_run) staged;
};

/* The caller has checked that the slice lies within its segment. */
void fsp_slice_start_get(const struct fsp_slice *slice, struct fsp_slice_gets *gets);
void fsp_slice_finish_gets(struct fsp_slice_gets *gets);
void fsp_slice_put(const struct fsp_slice *slice);
