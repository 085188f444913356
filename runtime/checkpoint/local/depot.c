/* The first rank of each host looks after what its ranks share: the common file, and the removals.
 */
#include "runtime/checkpoint/local/depot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "am/self.h"
#include "base/os/io.h"
#include "base/os/listing.h"
#include "base/paths/shared_fs.h"
#include "base/settings.h"
#include "runtime/bootstrap/bootstrap.h"
#include "runtime/checkpoint/local/partners.h"
#include "runtime/checkpoint/store/lock_file.h"
#include "runtime/control/coordinator.h"

static struct depot {
    bool is_open;
    struct fsp_copies copies; /* with no run until the partners are chosen */
    struct fsp_path base;
    struct fsp_path path;
    struct fsp_partners partners;
    char *hosts;
    uint64_t begun;   /* the last attempt of this run, or 0 */
    uint64_t secured; /* the last of those that got a second copy */
    bool is_drained;  /* that one */
} depot;

/* The files that this rank answers for in each checkpoint. */
struct own_files {
    char texts[2][32];
    const char *names[2];
    size_t count;
};

static bool leads_host(void)
{
    return depot.is_open && depot.copies.run && depot.partners.leader == fsp_rank;
}

/* A restart runs what it finds there, and `local` may be a place like /tmp. */
static enum fsp_status make_base(void)
{
    const char *path = depot.base.text;
    struct stat status;
    if (fsp_folder_create(path) != FSP_OK || lstat(path, &status) != 0 || access(path, W_OK) != 0)
        return fsp_fail(FSP_FAILED, "cannot use the local folder %s: %m", depot.copies.local.text);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return fsp_fail(FSP_FAILED, "%s is not a folder of this user's", path);
    return FSP_OK;
}

/* A restart that names no place keeps the last one. */
static enum fsp_status find_place(const struct fsp_store *store)
{
    const char *typed = fsp_settings.checkpoint_local;
    if (fsp_environment_get(fsp_store_environment(store), "FARSPAN_CHECKPOINT_LOCAL"))
        depot.copies.local.text[0] = '\0';
    if (typed && strchr(typed, '\n'))
        return fsp_fail(FSP_INVALID, "--checkpoint-local: the path has a line break in it");
    if (typed)
        FSP_TRY(fsp_folder_resolve(typed, &depot.copies.local));
    if (!*depot.copies.local.text)
        return FSP_OK;
    const char *folder = store->folder.text;
    depot.copies.folder_id = XXH3_64bits_withSeed(folder, strlen(folder), geteuid());
    depot.base = fsp_copies_base(depot.copies.local.text, depot.copies.folder_id);
    return make_base();
}

struct fsp_vote fsp_depot_open(const struct fsp_store *store)
{
    depot.copies.run = depot.begun = depot.secured = 0;
    const enum fsp_status status = find_place(store);
    const bool has_place = *depot.copies.local.text;
    struct fsp_vote vote = fsp_vote_by_launcher(status, has_place);
    if (vote.status == FSP_OK && vote.sum > 0 && vote.sum < fsp_launch.size)
        vote = fsp_vote_by_launcher(
            has_place
                ? FSP_OK
                : fsp_fail(FSP_INVALID, "it lacks --checkpoint-local, which other ranks have"),
            0);
    depot.is_open = vote.status == FSP_OK && has_place;
    if (depot.is_open)
        fsp_partners_start();
    return vote;
}

const char *fsp_depot_path(void)
{
    return depot.is_open ? depot.path.text : NULL;
}

bool fsp_depot_has_partners(void)
{
    return depot.is_open && depot.copies.run && depot.partners.partner != FSP_NO_RANK;
}

bool fsp_depot_is_undrained(const struct fsp_store *store)
{
    return depot.secured && depot.secured == store->latest && !depot.is_drained;
}

static void choose_partners(void)
{
    struct fsp_vote run = fsp_vote_of(FSP_OK, fsp_rank == 0 ? fsp_random_id() : 0);
    fsp_coordinator_agree(&run);
    depot.copies.run = run.sum;
    free(depot.hosts);
    depot.hosts = NULL;
    depot.partners = fsp_partners_choose(depot.copies.local.text, &depot.hosts);
    snprintf(depot.path.text, sizeof depot.path.text, "%.*s/%016" PRIx64 "-%u", PATH_MAX - 32,
             depot.base.text, run.sum, depot.partners.leader);
}

void fsp_depot_prepare(const struct fsp_store *store)
{
    if (depot.is_open && !depot.copies.run)
        choose_partners();
    fsp_depot_tidy(store);
}

static void name_common(char name[32])
{
    snprintf(name, 32, "common-%u.image", depot.partners.leader);
}

static struct fsp_path path_in_depot(uint64_t sequence, const char *name)
{
    return fsp_copies_path(depot.path.text, sequence, FSP_COMMITTED, name);
}

enum fsp_status fsp_depot_begin(uint64_t sequence, struct fsp_path *common)
{
    char name[32];
    name_common(name);
    *common = path_in_depot(sequence, name);
    depot.begun = sequence;
    FSP_TRY(make_base());
    const struct fsp_path directory = path_in_depot(sequence, ".");
    if (fsp_folder_create(directory.text) != FSP_OK)
        return fsp_fail(FSP_FAILED, "cannot use the local folder %s: %m", depot.copies.local.text);
    return FSP_OK;
}

static void list_own_files(uint64_t sequence, struct own_files *files)
{
    *files = (struct own_files){.names = {files->texts[0], files->texts[1]}, .count = 1};
    snprintf(files->texts[0], sizeof files->texts[0], "%s",
             basename(fsp_folder_image("", sequence, FSP_COMMITTED, fsp_rank).text));
    name_common(files->texts[1]);
    files->count +=
        leads_host() && access(path_in_depot(sequence, files->names[1]).text, F_OK) == 0;
}

static enum fsp_status copy_to_folder(const char *folder, uint64_t sequence, enum fsp_stage stage)
{
    struct own_files files;
    list_own_files(sequence, &files);
    fsp_name_refresh(folder);
    for (size_t i = 0; i < files.count; i++) {
        const struct fsp_path copy = fsp_copies_path(folder, sequence, stage, files.names[i]);
        if (access(copy.text, F_OK) != 0)
            FSP_TRY(fsp_copies_transfer(path_in_depot(sequence, files.names[i]).text, copy.text));
    }
    fsp_receipt_remove(folder, sequence, stage, fsp_rank);
    return FSP_OK;
}

enum fsp_status fsp_depot_secure(const struct fsp_store *store, uint64_t sequence, bool stops)
{
    if (!depot.is_open)
        return FSP_OK;
    const char *folder = store->folder.text;
    struct own_files files;
    list_own_files(sequence, &files);
    depot.secured = sequence;
    depot.is_drained = stops;
    return stops ? copy_to_folder(folder, sequence, FSP_PARTIAL)
                 : fsp_partners_exchange(&depot.partners, path_in_depot(sequence, ".").text,
                                         files.names, files.count);
}

enum fsp_status fsp_depot_list_copies(const struct fsp_store *store, uint64_t sequence,
                                      enum fsp_second_copy second)
{
    return depot.is_open
               ? fsp_copies_write(store->folder.text, sequence, &depot.copies, depot.hosts, second)
               : FSP_OK;
}

static enum fsp_status drain_own_files(const char *folder, uint64_t sequence)
{
    const enum fsp_status status = copy_to_folder(folder, sequence, FSP_COMMITTED);
    const struct fsp_path image =
        fsp_folder_image(depot.path.text, sequence, FSP_COMMITTED, fsp_rank);
    return status == FSP_FAILED && fsp_image_verify(image.text, NULL) == FSP_INVALID ? FSP_INVALID
                                                                                     : status;
}

struct fsp_vote fsp_depot_drain(const struct fsp_store *store)
{
    const char *folder = store->folder.text;
    /* If somebody has removed the checkpoint, there is nowhere to drain it to. */
    fsp_path_refresh(folder);
    const bool exists = fsp_folder_newest(folder, store->latest + 1) == store->latest;
    struct fsp_vote vote = fsp_vote_of(exists ? drain_own_files(folder, store->latest) : FSP_OK, 0);
    fsp_coordinator_agree(&vote);
    if (vote.status != FSP_OK)
        return vote;
    depot.is_drained = true;
    if (fsp_rank == 0)
        fsp_copies_mark_drained(folder, store->latest);
    return vote;
}

/* Removes from `directory` all that its `twin`, which may be null, lacks. The tree is three deep.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void mirror(const char *directory, const char *twin)
{
    char path[PATH_MAX];
    char other[PATH_MAX];
    struct fsp_listing listing;
    fsp_listing_open(&listing, directory, O_NOFOLLOW);
    for (const char *name; (name = fsp_listing_next(&listing));) {
        snprintf(path, sizeof path, "%s/%s", directory, name);
        snprintf(other, sizeof other, "%s/%s", twin ?: "", name);
        const bool has_twin = twin && access(other, F_OK) == 0;
        if (has_twin || unlink(path) != 0)
            mirror(path, has_twin ? other : NULL);
    }
    rmdir(directory);
}

static void remove_other_runs(void)
{
    char run[24];
    char path[PATH_MAX];
    snprintf(run, sizeof run, "%016" PRIx64, depot.copies.run);
    struct fsp_listing listing;
    fsp_listing_open(&listing, depot.base.text, O_NOFOLLOW);
    for (const char *name; (name = fsp_listing_next(&listing));)
        if (!fsp_starts_with(name, run) &&
            snprintf(path, sizeof path, "%s/%s", depot.base.text, name) < PATH_MAX)
            mirror(path, NULL);
}

/* A restart that could not drain its checkpoint leaves an earlier run's depots as its only home. */
static bool is_left_undrained(const struct fsp_store *store)
{
    return store->latest != depot.secured &&
           fsp_copies_are_undrained(store->folder.text, store->latest);
}

void fsp_depot_tidy(const struct fsp_store *store)
{
    const char *folder = store->folder.text;
    if (!leads_host() || fsp_depot_is_undrained(store))
        return;
    fsp_path_refresh(folder);
    /* Rank 0 may have committed one that this rank takes for failed; see commit.h. */
    if (depot.begun > store->latest && fsp_copies_are_undrained(folder, depot.begun))
        return;
    mirror(depot.path.text, folder);
    if (is_left_undrained(store))
        return;
    remove_other_runs();
    if (fsp_rank == 0)
        fsp_copies_forget(folder, depot.copies.run);
}

void fsp_depot_close(const struct fsp_store *store)
{
    if (depot.is_open && !fsp_depot_is_undrained(store) && !is_left_undrained(store)) {
        if (fsp_rank == 0)
            fsp_copies_forget(store->folder.text, 0);
        if (leads_host() || !depot.copies.run)
            mirror(depot.base.text, NULL);
    }
    depot.is_open = false;
}
