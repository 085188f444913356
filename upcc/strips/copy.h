/* A body such as `a[i] = b[i]` or `*to++ = *from++`. The C compiler would make a memmove of it only
 * if it knew that the two do not overlap. */
#pragma once

#include "upcc/strips/windows.h"

struct copy {
    const struct access *to, *from; /* null if the body is anything else */
};

/* It requires what the addresses need. */
struct copy fsp_find_copy(const struct windows *windows);

/* C that copies the data of `trips` iterations, or is false if it cannot. The views are bound. */
const char *fsp_copy_text_for(struct copy copy, const char *trips);
