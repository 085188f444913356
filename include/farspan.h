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

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
