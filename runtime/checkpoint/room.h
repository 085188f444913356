/* Keeps the folder within the size of one full checkpoint more than are kept, and frees room on a
 * disk that is full. */
#pragma once

#include "runtime/checkpoint/store/store.h"
#include "runtime/control/vote.h"

/* After a commit: about what this rank's image would have taken by itself. */
void fsp_room_learn(uint64_t full_bytes);

/* For this rank's next image in the folder. */
struct fsp_image_room fsp_room_find(struct fsp_store *store);

/* Before this rank's last image is copied there from its host. Does not allocate. */
void fsp_room_make_for_drain(struct fsp_store *store);

/* Collective, among the coordinators, after an attempt or a drain that found the disk full. Returns
 * whether any rank has made room since that began, by punching holes in its old images. */
bool fsp_room_trim_all(struct fsp_store *store);

/* Collective, after fsp_folder_retire has given `oldest_kept`. */
void fsp_room_drop_retired(const struct fsp_store *store, fsp_agreement *by, uint64_t oldest_kept);

/* Collective, among the coordinators. A job whose disk is full would never get a newer checkpoint.
 * Returns whether the older half of those that it has has gone. */
bool fsp_room_give_up_old(const struct fsp_store *store);
