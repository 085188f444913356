/* What the engine needs to know of glibc's insides. glibc may be upgraded under a build, so each
 * fact is learnt or proved in the running process, and none is taken from a header. */
#pragma once

#include <pthread.h>
#include <stddef.h>
#include <time.h>

#include "base/status.h"

/* Fails, naming the fact, if this glibc is not one whose processes can be saved. */
enum fsp_status fsp_libc_prove(void);

/* From a pthread_t to the thread's id. Valid once the proof has passed. */
size_t fsp_libc_thread_id_offset(void);

/* The real-time clock, if that cannot be told. */
clockid_t fsp_condition_clock(const pthread_cond_t *condition);

enum {
    FSP_MUTEX_INHERITS_PRIORITY = 32, /* a bit of its kind */
};
