/* Fair locks between ranks and their threads. `call` names the program's call in messages. */
#pragma once

#include "am/direct.h"

/* Both words are zero before the first use, and nobody else touches them. */
struct fsp_lock {
    struct fsp_remote tail; /* 4 bytes, the same place for every rank */
    /* This rank's own word for the lock, at which its threads take turns. It may be null if only
     * one thread uses the lock and the caller checks that it is held when it should be. */
    _Atomic uint32_t *turns;
    bool threads; /* may want it at once; else to ask while this rank holds it is an error */
};

void fsp_lock_acquire(const char *call, const struct fsp_lock *lock);

/* Returns whether it took the lock. It is fit to spin on. */
bool fsp_lock_try(const char *call, const struct fsp_lock *lock);

/* Any thread of the holding rank may call it, after completing what the lock protects. */
void fsp_lock_release(const char *call, const struct fsp_lock *lock);
