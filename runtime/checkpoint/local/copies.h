/* What a checkpoint folder says about images that are on the hosts' own disks, and how they get
 * from there into it.
 *
 * Each run of a job has a *depot* on each host: a directory that is laid out as the folder is, but
 * holds only images. Nothing here allocates. */
#pragma once

#include "runtime/checkpoint/store/folder.h"

/* Files in a checkpoint's directory. */
#define FSP_COPIES "copies"       /* where its depots are */
#define FSP_UNDRAINED "undrained" /* exists until the folder has all of its images */

struct fsp_copies {
    struct fsp_path local; /* as rank 0 was given it */
    uint64_t folder_id;    /* names the directory in there that holds the depots */
    uint64_t run;
};

struct fsp_path fsp_copies_path(const char *folder, uint64_t sequence, enum fsp_stage stage,
                                const char *name);

/* The directory of depots under `local`. */
struct fsp_path fsp_copies_base(const char *local, uint64_t folder_id);

/* Where a checkpoint's images are at its commit, besides on their own hosts. */
enum fsp_second_copy {
    FSP_COPY_NOWHERE,
    FSP_COPY_WITH_PARTNER,
    FSP_COPY_IN_FOLDER,
};

/* For a checkpoint that is about to be committed. `hosts` has a line "host NAME PARTNER RANKS" for
 * each. */
enum fsp_status fsp_copies_write(const char *folder, uint64_t sequence,
                                 const struct fsp_copies *copies, const char *hosts,
                                 enum fsp_second_copy second);

/* False if the checkpoint has no copies. `visit`, which may be null, gets each host's line. */
typedef void fsp_copies_visitor(void *context, const char *host, const char *partner,
                                const char *ranks);
bool fsp_copies_read(const char *folder, uint64_t sequence, struct fsp_copies *copies,
                     fsp_copies_visitor *visit, void *context);

bool fsp_copies_are_undrained(const char *folder, uint64_t sequence);
void fsp_copies_mark_drained(const char *folder, uint64_t sequence);

/* A receipt says that a rank's image is durable on its host, and how many bytes it wrote. */
void fsp_receipt_write(const char *folder, uint64_t sequence, uint32_t rank, uint64_t bytes);
void fsp_receipt_remove(const char *folder, uint64_t sequence, enum fsp_stage stage, uint32_t rank);

/* Of a checkpoint that is not yet committed. Returns 0 if there is none. */
uint64_t fsp_receipt_read(const char *folder, uint64_t sequence, uint32_t rank);

/* The depots of all runs but this one, which may be 0, have gone. */
void fsp_copies_forget(const char *folder, uint64_t but_run);

/* Makes a durable copy, which appears in one step. FSP_AGAIN if there is no room for it. */
enum fsp_status fsp_copies_transfer(const char *from, const char *to);
