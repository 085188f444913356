/* A rank's side of the undo log: when its epochs begin and end, in step with the other ranks'. */
#pragma once

#include "runtime/checkpoint/store/store.h"
#include "runtime/control/vote.h"

/* When the library is loaded: records from now on, if the process is to have a checkpoint folder or
 * is a child of one that has. */
void fsp_recording_load(void);

/* Collective, through the launcher, once a new job or a restarted one has its folder. */
struct fsp_vote fsp_recording_start(struct fsp_store *store);
struct fsp_vote fsp_recording_rejoin(struct fsp_store *store);

/* Collective. Makes a place for the next epoch, whose number is the vote's sum. FSP_AGAIN if the
 * disk is full. */
struct fsp_vote fsp_recording_open_epoch(const struct fsp_store *store, fsp_agreement *by);

/* Both while the program's threads are frozen. If the end fails, the old epoch goes on. */
enum fsp_status fsp_recording_end_epoch(void);
void fsp_recording_begin_epoch(struct fsp_store *store, uint64_t epoch);

/* For rank 0: removes what only the checkpoints before this one needed. */
void fsp_recording_drop_epochs(const struct fsp_store *store, uint64_t oldest_kept);
