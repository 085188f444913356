/* An open UPC-IO file. Every thread has its own descriptor, and its own copy of the state. */
#pragma once

#include "frontend/upc/pointer.h"

#include <upc_io.h>

struct fsp_upc_file {
    unsigned long number; /* the same on all threads; the program's handle holds it */
    int fd;
    int flags;
    upc_off_t position;
    farspan_upc_pointer lock; /* makes transfers atomic under UPC_STRONG_CA */
    char *name;
    char *path; /* absolute, if it is to be deleted */
    upc_hint_t *hints;
    size_t hint_count;

    /* An asynchronous transfer is done when it starts, and its outcome waits here. */
    bool has_outcome;
    upc_off_t outcome;
    int outcome_error;

    struct fsp_upc_file *next;
};

/* For a collective call. Null, with errno set, if the handle is not open; the second also if an
 * asynchronous transfer is outstanding. */
struct fsp_upc_file *fsp_upc_find_file(const char *call, farspan_upc_pointer handle);
struct fsp_upc_file *fsp_upc_find_idle_file(const char *call, farspan_upc_pointer handle);

/* Collective, and a barrier. `error` is an errno value or 0. If any thread has one, all set errno
 * to the same and return -1; otherwise all return the sum of their values. */
upc_off_t fsp_upc_agree(const char *call, upc_off_t value, int error);

/* Sets errno, and returns -1. */
int fsp_upc_fail(int error);
