/* Times the program's calls into the library, whatever the front end, with no rebuild. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct fsp_timed_site {
    const char *call;
    const void *return_address;
    uint64_t count;
    int64_t total;
    int64_t longest;
};

/* Redirects the calls of all that is loaded now. Those of a program that is linked statically, and
 * those through pointers that it already has, stay untimed. */
void fsp_calls_start_timing(void);

/* The caller frees the list. */
struct fsp_timed_site *fsp_calls_list(size_t *count);
