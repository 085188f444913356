/* Saves one process to a file and brings it back. It knows nothing of ranks or conduits.
 *
 * One of the runtime's own threads, never the main one, makes these calls in this order:
 *
 *     fsp_image_prepare
 *     fsp_image_write_common     these two if the request names a common file
 *     fsp_image_adopt_common
 *     fsp_image_report_stores    these two any number of times, to keep the freeze short
 *     fsp_image_copy_ahead
 *     fsp_image_freeze           every other thread stops
 *     fsp_image_report_stores    if it tracks segments
 *     fsp_image_save             returns once here, and again after each restart
 *     fsp_image_roll_back_files  only after a restart
 *     fsp_image_retake_locks     likewise
 *     fsp_image_thaw
 *     fsp_image_finish           writes out what the save copied to memory
 *
 * Between freeze and thaw the caller must not allocate or take a lock: a frozen thread may hold it.
 * base/os/allocation.h checks the former.
 * Processes that share a file or memory must all finish each step before any begins the next,
 * except that fsp_image_report_stores may follow the freeze at once. Their images belong in one
 * folder. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/status.h"

enum {
    /* Files that one image can depend on: so many that the smallest is always cheap to let go. */
    FSP_IMAGE_MOST_EARLIER = 127,
    FSP_IMAGE_NAME_SIZE = 256,
};

/* How the restorer exits, after one message, if it cannot bring a process back. */
enum {
    FSP_IMAGE_EXIT_REFUSED = 1,
    FSP_IMAGE_EXIT_DAMAGED = 65,
};

/* A shared mapping of the whole of a memfd. It comes back as a fresh memfd, with the same address
 * and descriptor, close-on-exec. Holes cost nothing. An entry with a negative `fd` is ignored. */
struct fsp_image_segment {
    void *base;
    size_t size;
    int fd;
};

struct fsp_image_range {
    void *base;
    size_t size;
};

/* Hears every few MiB how much of about `total` is done. */
struct fsp_image_progress {
    void (*report)(void *context, uint64_t done, uint64_t total); /* or null */
    void *context;
};

/* `make` is called once, when the file outgrows `bytes` or the disk is full, and should call
 * fsp_image_trim. It must not allocate. */
struct fsp_image_room {
    uint64_t bytes;
    void (*make)(void *context); /* or null */
    void *context;
};

/* fsp_image_save reads the last three lists, so they may be filled in as late as that. */
struct fsp_image_request {
    const char *path; /* must not exist; it is created with mode 0600 */

    /* Where the last image is now that this process wrote and the caller kept; or null, to write
     * every page. Pages that an earlier image holds are not written again, unless its file has gone
     * or changed. Images name each other by relative paths, so they may move together, and a folder
     * may be renamed until another image refers into it. A restarted process builds on none. */
    const char *previous;
    bool is_independent; /* it shares no file with `previous`, but builds on the image before */

    /* A file beside `path`, for the code and read-only files that several processes map; or null.
     */
    const char *common;
    struct fsp_image_room room;

    /* How much more memory the process may take just now; or null, for no limit. An image on a file
     * system in memory keeps to it too, and otherwise fails as on a full disk. */
    uint64_t (*spare_memory)(void);

    bool pins_memory; /* the caller does, for a device, and lists in `pinned` what that may write */

    /* May be set after fsp_image_prepare, if fsp_image_can_track holds in every process that maps
     * the segments, and they change only through mappings. */
    bool tracks_segments;

    /* For tests: reads all memory in the freeze as well, and has fsp_image_finish, which then
     * allocates, fail unless the image holds the same. */
    bool is_audited;

    bool compress;
    uint64_t tag; /* comes back in the summary */

    const struct fsp_image_segment *segments;
    size_t segment_count;
    const struct iovec *pinned; /* are compared in the freeze, since no write to them is tracked */
    size_t pinned_count;
    const struct fsp_image_range *reservations; /* come back as PROT_NONE, with no contents */
    size_t reservation_count;
    const int *omitted_descriptors; /* are left free after a restart; negative ones are ignored */
    size_t omitted_count;

    /* Which descriptors and mappings the caller will only let go of after a restart; or null. The
     * former come back as ones on which every call fails, and the latter as reservations. */
    bool (*is_disposable_descriptor)(int fd);
    bool (*is_disposable_mapping)(const char *name);

    /* Whether a file is to be opened again as it then is, unchecked; or null. */
    bool (*is_unchecked)(const char *path);

    /* If an open file has lost `path`, its descriptor's link, finds another name of it; or null. */
    bool (*find_other_name)(const char *path, const struct stat *status, char other[PATH_MAX]);

    struct fsp_image_progress progress; /* is also called while the threads are frozen */
};

struct fsp_image_outcome {
    bool restarted;
    char **environment; /* if restarted, the restorer's; it lasts until the next restart */
};

struct fsp_image_cost {
    uint64_t written_bytes;
    uint64_t full_bytes; /* about what an image would take that built on none */
    int write_error;     /* as errno, if it failed because a file could not be written */
};

/* Creates the file. The request must last until fsp_image_finish, which must follow if this
 * succeeds. */
enum fsp_status fsp_image_prepare(const struct fsp_image_request *request);

/* Whether this process can learn which pages it writes, and tell the owner of a segment. */
bool fsp_image_can_track(void);

/* For when, since the last image, some process has unmapped one of the segments, or a device has
 * let go of memory. */
void fsp_image_doubt_memory(void);

/* For when another process, such as a child, may have written through this one's mappings of other
 * processes' segments. */
void fsp_image_doubt_stores(void);

/* The first process to come writes the common file, unless its image builds on earlier ones. Then
 * each takes from it the pages that equal its own. */
enum fsp_status fsp_image_write_common(void);
enum fsp_status fsp_image_adopt_common(void);

/* Tells other processes which pages of their segments this one has written. */
enum fsp_status fsp_image_report_stores(void);

/* Copies what has changed, while the program runs. Says whether another round would help. */
enum fsp_status fsp_image_copy_ahead(bool *wants_more);

/* Stops all other threads, the runtime's too, with the signal in fsp_settings.checkpoint_signal.
 * If it fails, they are all running. */
enum fsp_status fsp_image_freeze(void);

/* FSP_UNSUPPORTED names what the process has that cannot be saved; FSP_FAILED is a failed write. */
enum fsp_status fsp_image_save(struct fsp_image_outcome *outcome);

/* Gives the files that the process had mapped for writing their saved bytes. The newer bytes go
 * to new files in `folder` first, and a message says so. */
enum fsp_status fsp_image_roll_back_files(const char *folder);

/* Opens again the files under /proc that are other restored processes', once their ids are known.
 */
void fsp_image_follow_peers(void);

/* Takes the locks that the process held on files. A message names any that another now holds. */
void fsp_image_retake_locks(void);

/* Does nothing if nothing is frozen. */
void fsp_image_thaw(void);

/* If `keep` and the save succeeded, completes the file and makes it and its name durable;
 * otherwise, or if that fails, removes it. After a restart it touches no file. It does not
 * allocate. */
enum fsp_status fsp_image_finish(bool keep);

/* Of the image that was last finished. */
struct fsp_image_cost fsp_image_cost(void);

/* The last step of a handler that runs with every signal blocked, given its third argument. Sees
 * out the sleep that the signal has cut short, so that the program notices nothing. */
void fsp_image_overlook_signal(void *context);

/* Whether fsp_image_prepare would refuse this build or the settings, so that a job can say so at
 * its start. */
enum fsp_status fsp_image_probe(void);

/* Fails, naming it, if the program has a child, which a save would refuse. It only looks. */
enum fsp_status fsp_image_check_children(void);

/* The calls below are for any process. FSP_INVALID means that a file is missing or damaged, and
 * FSP_UNSUPPORTED that the image is sound but cannot be used here. */

struct fsp_image_summary {
    uint32_t version;
    uint32_t threads;
    uint64_t tag;
    int64_t saved_at; /* nanoseconds since 1970 */
    uint64_t memory_bytes;
    uint64_t file_bytes;
    bool compressed;
    char command[FSP_IMAGE_NAME_SIZE];
    uint32_t earlier_count;
    char earlier[FSP_IMAGE_MOST_EARLIER][FSP_IMAGE_NAME_SIZE]; /* relative to the image's folder */
};

/* Reads and checks the description, but no page, and does not allocate. `earlier` is all that
 * the image depends on. */
enum fsp_status fsp_image_summarize(const char *path, struct fsp_image_summary *summary);

/* Checks every byte that a restart would read, in earlier files too. `progress` may be null. */
enum fsp_status fsp_image_verify(const char *path, const struct fsp_image_progress *progress);

/* Frees the parts that this image does not need of the earlier files that `may_trim` accepts, where
 * the file system can make holes. Their sizes and times stay. It does not allocate. */
enum fsp_status fsp_image_trim(const char *path,
                               bool (*may_trim)(void *context, const char *earlier), void *context);

struct fsp_image_restore {
    const char *path;
    const char *const *path_maps; /* each "OLD=NEW"; null, or ended by null */

    /* Variables, such as PMI_FD, that hold a descriptor for the restored process to inherit. Each
     * is moved out of the way, made close-on-exec, and corrected in its new environment. The
     * standard streams are inherited too, and nothing else. Null, or ended by null. */
    const char *const *descriptor_variables;

    const char *label;          /* begins the restorer's messages, as in "rank 3"; or null */
    const char *progress_label; /* if not null, the restorer shows base/text/progress_bar.h's bar */
    const char *restorer;       /* null for the installed one */
};

struct fsp_viewed_file {
    struct stat status;
    bool is_mapped; /* another image will put some of its bytes back */
};

/* The files as they will be when the restorer runs. */
struct fsp_file_view {
    /* As stat and access together. */
    bool (*find)(void *context, const char *path, int access_mode, struct fsp_viewed_file *file);
    size_t (*read)(void *context, void *bytes, size_t size, uint64_t offset); /* the last found */
    void *context;
    bool was_stopped; /* the process has changed nothing since it was saved */
};

/* Whether the processor, and the files that the process had open, allow a restart here. */
enum fsp_status fsp_image_check(const struct fsp_image_restore *restore,
                                const struct fsp_file_view *view);

/* After that, replaces this process with the saved one, which checks every byte as it loads.
 * Returns only if the restorer cannot be run. */
enum fsp_status fsp_image_restore(const struct fsp_image_restore *restore);
