/* An image gets its header only when the rest is durable, so the files can stand in for a vote. */
#include "runtime/checkpoint/commit.h"

#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "am/self.h"
#include "base/os/io.h"
#include "base/os/stack.h"
#include "runtime/checkpoint/local/depot.h"
#include "runtime/checkpoint/store/identity.h"
#include "runtime/control/abort.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct fsp_commit *_Atomic expected;
static uint64_t rescued; /* a checkpoint's number, or 0 */

static bool has_predecessor(const struct fsp_store *store)
{
    return store->latest &&
           fsp_folder_newest(store->folder.text, store->latest + 1) == store->latest;
}

struct fsp_commit fsp_commit_begin(const struct fsp_store *store, bool stops)
{
    return (struct fsp_commit){store, .stops = stops,
                               .has_predecessor = fsp_rank == 0 && has_predecessor(store)};
}

static enum fsp_status make(const struct fsp_commit *commit, uint64_t bytes,
                            enum fsp_second_copy second)
{
    const struct fsp_store *store = commit->store;
    struct fsp_manifest manifest = {.job = store->job,
                                    .sequence = commit->sequence,
                                    .previous = store->latest,
                                    .time = (uint64_t)time(NULL),
                                    .ranks = fsp_size,
                                    .bytes = bytes,
                                    .epoch = commit->epoch};
    fsp_identity_describe(&manifest);
    FSP_TRY(fsp_store_check(store));
    if (commit->has_predecessor && !has_predecessor(store))
        return fsp_fail(FSP_FAILED, "the checkpoint that it builds on has been removed from %s",
                        store->folder.text);
    FSP_TRY(fsp_depot_list_copies(store, commit->sequence, second));
    return fsp_folder_commit(store->folder.text, &manifest);
}

enum fsp_status fsp_commit_make(const struct fsp_commit *commit, uint64_t bytes)
{
    const enum fsp_second_copy second = commit->stops ? FSP_COPY_IN_FOLDER : FSP_COPY_WITH_PARTNER;
    pthread_mutex_lock(&lock);
    const enum fsp_status status =
        rescued == commit->sequence ? FSP_OK : make(commit, bytes, second);
    expected = NULL;
    pthread_mutex_unlock(&lock);
    return status;
}

/* Its rank may have gone before it synced the header. */
static bool secure_image(const struct fsp_commit *commit, uint32_t rank, uint64_t *bytes)
{
    const struct fsp_store *store = commit->store;
    const struct fsp_path path =
        fsp_folder_image(store->folder.text, commit->sequence, FSP_PARTIAL, rank);
    struct fsp_image_summary summary;
    if (fsp_image_summarize(path.text, &summary) != FSP_OK ||
        summary.tag != fsp_manifest_tag(store->job, commit->sequence, rank))
        return false;
    *bytes += summary.file_bytes;
    const int fd = fsp_open_unnoted(path.text, O_RDONLY);
    if (fd < 0)
        return false;
    const bool is_durable = fsync(fd) == 0;
    close(fd);
    return is_durable;
}

/* A receipt goes only once the image is in the folder. Its host may be what the job has lost. A
 * restart then needs an earlier checkpoint, or else an empty folder so that it can begin again. */
static bool is_written(const struct fsp_commit *commit, uint32_t rank, uint64_t *bytes)
{
    const uint64_t on_host = fsp_receipt_read(commit->store->folder.text, commit->sequence, rank);
    *bytes += on_host;
    return on_host > 0 ? commit->has_predecessor || !fsp_depot_has_partners()
                       : secure_image(commit, rank, bytes);
}

static void commit_if_written(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    const struct fsp_commit *commit = expected;
    uint64_t bytes = 0;
    uint32_t count = 0;
    while (commit && count < fsp_size && is_written(commit, count, &bytes))
        count++;
    if (commit && count == fsp_size && make(commit, bytes, FSP_COPY_NOWHERE) == FSP_OK) {
        rescued = commit->sequence;
        expected = NULL;
    }
    pthread_mutex_unlock(&lock);
}

static void rescue(void)
{
    if (expected)
        fsp_call_on_new_stack(commit_if_written, NULL);
}

void fsp_commit_expect(const struct fsp_commit *commit)
{
    fsp_abort_on_cut_off(rescue);
    pthread_mutex_lock(&lock);
    expected = commit;
    pthread_mutex_unlock(&lock);
}
