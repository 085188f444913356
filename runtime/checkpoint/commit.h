/* Rank 0 makes a checkpoint exist once its images do. Nothing here allocates. */
#pragma once

#include "runtime/checkpoint/store/store.h"

struct fsp_commit {
    const struct fsp_store *store;
    uint64_t sequence;
    uint64_t epoch;
    bool stops;
    bool has_predecessor; /* the folder still had the job's latest checkpoint at the start */
};

struct fsp_commit fsp_commit_begin(const struct fsp_store *store, bool stops);

/* The ranks are completing their images. If the job is cut off before the commit, this rank looks
 * in the folder on its way out, and commits if each has left its image there, or a receipt for one
 * on its host. Null ends that. */
void fsp_commit_expect(const struct fsp_commit *commit);

/* `bytes` is what the ranks have written. */
enum fsp_status fsp_commit_make(const struct fsp_commit *commit, uint64_t bytes);
