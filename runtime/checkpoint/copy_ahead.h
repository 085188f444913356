/* The part of a checkpoint that is done while the program runs. */
#pragma once

#include "runtime/control/vote.h"

/* This rank's share of the memory that is free just now. */
uint64_t fsp_checkpoint_spare_memory(void);

/* In the parent, after a fork. The child can store through the pointers of shmem_ptr. */
void fsp_checkpoint_note_fork(void);

/* As fsp_image_report_stores, and for this rank's children too. It does not allocate. */
enum fsp_status fsp_checkpoint_report_stores(void);

/* Both are collective, among the coordinators, once their images are prepared. */
struct fsp_vote fsp_checkpoint_share_code(void);
struct fsp_vote fsp_checkpoint_copy_ahead(void);
