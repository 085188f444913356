/* Collectives. Every member of the team makes the same calls in the same order.
 *
 * Buffers may be any memory, may overlap, and may be null where the length is 0. A member's buffers
 * are touched only during its own call. No collective completes earlier puts: that is fsp_quiet.
 * `call` names the program's call in messages, and lengths are in bytes. */
#pragma once

#include "runtime/collectives/operators.h"
#include "runtime/collectives/team.h"

void fsp_barrier(const char *call, struct fsp_team *team);

/* The barrier of a finishing rank. It matches only itself, and whoever waits for this rank in
 * anything else ends the job. */
void fsp_barrier_finalize(const char *call);

/* A barrier in two phases, between which other collectives may run. It advances as a request does.
 * Once it is over, `agreed` merges the values that all members passed. */
void fsp_barrier_notify(const char *call, struct fsp_team *team, struct fsp_barrier_value value);
bool fsp_barrier_try(struct fsp_team *team, struct fsp_barrier_value *agreed);
struct fsp_barrier_value fsp_barrier_wait(struct fsp_team *team);

/* Both phases at once, which is quicker. Other members may still take them apart. */
struct fsp_barrier_value fsp_barrier_notify_and_wait(const char *call, struct fsp_team *team,
                                                     struct fsp_barrier_value value);

/* Only the root's `source` is read. The root may pass a null `dest`, to get no copy. */
void fsp_broadcast(const char *call, struct fsp_team *team, void *dest, const void *source,
                   size_t length, uint32_t root);

/* Every member gets all members' sources, in order. In fsp_collect their lengths may differ. */
void fsp_gather_all(const char *call, struct fsp_team *team, void *dest, const void *source,
                    size_t length);
void fsp_collect(const char *call, struct fsp_team *team, void *dest, const void *source,
                 size_t length);

/* Block j of member i's source becomes block i of member j's dest. */
void fsp_all_to_all(const char *call, struct fsp_team *team, void *dest, const void *source,
                    size_t block_length);

/* Blocks of `count` elements. The strides are in elements, and hold between blocks too. */
struct fsp_strided_blocks {
    size_t count;
    size_t element_size;
    ptrdiff_t dest_stride;
    ptrdiff_t source_stride;
};

void fsp_all_to_all_strided(const char *call, struct fsp_team *team, void *dest, const void *source,
                            const struct fsp_strided_blocks *blocks);

/* Every member gets the same bits: how operands are grouped depends on the team's size alone. */
void fsp_reduce(const char *call, struct fsp_team *team, void *dest, const void *source,
                size_t count, const struct fsp_operator *op);

/* Member i gets the reduction over members 0 to i, or to i - 1. The latter zeroes member 0's dest.
 * Again the bits do not depend on the placement. */
void fsp_scan_inclusive(const char *call, struct fsp_team *team, void *dest, const void *source,
                        size_t count, const struct fsp_operator *op);
void fsp_scan_exclusive(const char *call, struct fsp_team *team, void *dest, const void *source,
                        size_t count, const struct fsp_operator *op);

/* Collective over `parent`. Members pass the same slice or disjoint ones, and get the team that it
 * names, or null if they are not in it. */
struct fsp_team *fsp_team_split_slice(const char *call, struct fsp_team *parent,
                                      struct fsp_slice slice);

/* Collective over `parent`. Those with the same colour form a team, in the order of their keys and
 * then of the parent. A negative colour gets null. */
struct fsp_team *fsp_team_split_colour(const char *call, struct fsp_team *parent, int32_t colour,
                                       int32_t key);

/* Non-blocking collectives, which match only their own kind. Any number may be under way on a team,
 * and all advance whenever one of the program's threads polls or waits. Buffers, the team, `call`
 * and the operator's data must last until the request is done. */
struct fsp_request;

struct fsp_request *fsp_barrier_start(const char *call, struct fsp_team *team);
struct fsp_request *fsp_broadcast_start(const char *call, struct fsp_team *team, void *dest,
                                        const void *source, size_t length, uint32_t root);
struct fsp_request *fsp_gather_all_start(const char *call, struct fsp_team *team, void *dest,
                                         const void *source, size_t length);
struct fsp_request *fsp_reduce_start(const char *call, struct fsp_team *team, void *dest,
                                     const void *source, size_t count,
                                     const struct fsp_operator *op);

/* Only the root's `dest` is written, with the bits that fsp_reduce would give. */
struct fsp_request *fsp_reduce_to_root_start(const char *call, struct fsp_team *team, void *dest,
                                             const void *source, size_t count,
                                             const struct fsp_operator *op, uint32_t root);

/* Whether it is done. It polls, and is fit to spin on. */
bool fsp_request_test(struct fsp_request *request);

/* The two halves of that, for a caller with many requests. Neither polls. */
bool fsp_request_is_done(const struct fsp_request *request);
void fsp_requests_advance(void);

/* Waits until it is done, and frees it. Every request ends here. */
void fsp_request_wait(struct fsp_request *request);

/* For debugging: collective, and ends the job if neighbours' `call` or `arguments` differ. Barriers
 * pass null, and match under any name. Unless `threads` may run collectives at once, it also
 * notices members that name different teams. */
void fsp_compare_calls(const char *call, const struct fsp_team *team, const char *arguments,
                       bool threads);
