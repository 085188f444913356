/* What Farspan offers beyond the standards that it implements. */
#ifndef FARSPAN_H
#define FARSPAN_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The library's version, such as "0.1.0". */
const char *farspan_version(void);

/* The transport that reaches `rank` now: "self", "shm", "iwarp" and so on. It may change at a
 * restart. */
const char *farspan_transport(int rank);

enum {
    FARSPAN_FAILED = -1,
    FARSPAN_CONTINUED = 0,
    FARSPAN_RESTARTED = 1
};

/* Checkpoints the job into its checkpoint folder. One thread of every rank must call it, and all
 * get the same result: FARSPAN_CONTINUED once the checkpoint is durable, FARSPAN_RESTARTED each
 * time that the job is resumed from it, or a negative number after a message that says why none was
 * taken. */
int farspan_checkpoint(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
