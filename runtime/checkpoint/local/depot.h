/* A running job's side of --checkpoint-local. Images are written to the host's depot (copies.h),
 * and a partner gets a copy. The checkpoint is then committed, and only afterwards drained to the
 * folder. The next one waits for that, so only the newest can be undrained.
 *
 * Without that setting, every call here does nothing. */
#pragma once

#include "runtime/checkpoint/local/copies.h"
#include "runtime/checkpoint/store/store.h"
#include "runtime/control/vote.h"

/* Collective, through the launcher: at the job's start and after a restart, before the conduits
 * open. If it fails, the job has no depots. Does not allocate. */
struct fsp_vote fsp_depot_open(const struct fsp_store *store);

/* Collective, among the coordinators, before each attempt. The last checkpoint must be drained. */
void fsp_depot_prepare(const struct fsp_store *store);

/* Null if the job has none. A checkpoint's directory there has its committed name from the start.
 */
const char *fsp_depot_path(void);

/* Whether the job has depots on several hosts. */
bool fsp_depot_has_partners(void);

/* Makes that directory, and names the host's common file in it. */
enum fsp_status fsp_depot_begin(uint64_t sequence, struct fsp_path *common);

/* Collective, between the sync of the images and the commit: makes the second copy. That is the
 * folder's own if the job `stops`, and then nothing here allocates or needs a conduit.
 * Returns how it went on this rank: FSP_AGAIN if the folder had no room. */
enum fsp_status fsp_depot_secure(const struct fsp_store *store, uint64_t sequence, bool stops);

/* For rank 0, as it commits: notes in the folder where the images are. Does not allocate. */
enum fsp_status fsp_depot_list_copies(const struct fsp_store *store, uint64_t sequence,
                                      enum fsp_second_copy second);

/* Whether the job's latest checkpoint has yet to be drained. */
bool fsp_depot_is_undrained(const struct fsp_store *store);

/* Collective, among the coordinators. FSP_AGAIN if the folder has no room, and FSP_INVALID if a
 * host has lost an image. */
struct fsp_vote fsp_depot_drain(const struct fsp_store *store);

/* Removes what the folder no longer has. No rank may be writing an image. Does not allocate. */
void fsp_depot_tidy(const struct fsp_store *store);

/* On every rank, between checkpoints or after the last: frees the hosts' disks, if the folder has
 * everything. The job has no depots from then on. */
void fsp_depot_close(const struct fsp_store *store);
