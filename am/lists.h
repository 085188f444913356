/* Puts and gets between two lists of ranges, which hold as many bytes but may be cut differently.
 */
#pragma once

#include <sys/uio.h>

#include "am/rma.h"

/* `count` entries: each a struct iovec if `has_lengths`, else the address of `length` bytes. */
struct fsp_list {
    const void *entries;
    size_t count;
    size_t length;
    bool has_lengths;
};

static inline struct iovec fsp_list_entry(const struct fsp_list *list, size_t index)
{
    struct iovec entry = {.iov_len = list->length};
    if (list->has_lengths)
        __builtin_memcpy(&entry, (const struct iovec *)list->entries + index, sizeof entry);
    else
        entry.iov_base = ((void *const *)list->entries)[index];
    return entry;
}

/* The remote list's addresses count from `origin`. The lists are free again on return. */
void fsp_put_list_start(struct fsp_context *context, struct fsp_remote origin,
                        const struct fsp_list *to, const struct fsp_list *from,
                        struct fsp_counter *done);
void fsp_get_list_start(struct fsp_context *context, const struct fsp_list *to,
                        struct fsp_remote origin, const struct fsp_list *from,
                        struct fsp_counter *done);
