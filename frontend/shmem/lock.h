/* What C's locks and Fortran's share. */
#pragma once

#include "runtime/lock.h"

/* Checks the program's lock variable, and says where the tail of its queue is. */
struct fsp_remote fsp_shmem_lock_tail(const char *call, const void *word, size_t width);
