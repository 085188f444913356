/* Checkpoints the probe into a new folder within the user's, and restarts it. */
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text/units.h"
#include "cli/selftest/checks.h"
#include "cli/selftest/scratch.h"
#include "cli/selftest/trial.h"
#include "runtime/bootstrap/bootstrap.h"
#include "runtime/checkpoint/store/folder.h"
#include "runtime/checkpoint/store/owner.h"

struct place {
    struct fsp_path given;
    struct fsp_path own;
};

static enum fsp_status name_place(struct place *place)
{
    const uint64_t id = fsp_vote_by_launcher(FSP_OK, fsp_random_id()).sum;
    FSP_TRY(fsp_folder_resolve(fsp_settings.checkpoint_dir, &place->given));
    char name[sizeof place->given.text + 32];
    snprintf(name, sizeof name, "%s/selftest-%016" PRIx64, place->given.text, id);
    FSP_TRY(fsp_folder_resolve(name, &place->own));
    if (fsp_launch.rank != 0)
        return FSP_OK;
    fsp_scratch_guard(place->own.text);
    return fsp_folder_create(place->own.text);
}

/* The name is new, so no host has cached its absence. */
static enum fsp_status find_place(const struct place *place)
{
    if (access(place->own.text, F_OK) != 0)
        return fsp_fail(FSP_FAILED, "%s is not shared with rank 0's host; name a folder on %s",
                        place->given.text, "a file system that all hosts mount");
    if (access(place->own.text, W_OK) != 0)
        return fsp_fail(FSP_FAILED, "%s cannot be written to: %m", place->given.text);
    return FSP_OK;
}

static void describe_place(struct fsp_report *report, const struct place *place)
{
    struct statfs about = {0};
    statfs(place->own.text, &about);
    const bool is_volatile = about.f_type == TMPFS_MAGIC;
    fsp_report_add(report, "folder", is_volatile ? FSP_GRADE_NOTE : FSP_GRADE_OK,
                   "every rank sees %s, which has %s free%s", place->given.text,
                   fsp_format_size(about.f_bavail * (uint64_t)about.f_bsize).text,
                   is_volatile ? ", but it is in memory and would not outlast a crash" : "");
}

/* Rank 0 of the probe prints the transport to the last rank, and how long the checkpoint took. */
struct answer {
    char transport[16];
    int64_t time;
};

static bool run(struct fsp_report *report, const struct fsp_trial *trial, struct answer *answer)
{
    struct fsp_nested_stream out;
    const bool works = fsp_trial_run(report, trial, &out);
    const size_t length = strcspn(out.text, " ");
    snprintf(answer->transport, sizeof answer->transport, "%.*s", (int)length, out.text);
    answer->time = FSP_MAX(strtoll(out.text + length, NULL, 10), 1);
    free(out.text);
    return works;
}

static const char *choose_another(const struct fsp_transport_list *working, const char *used)
{
    uint32_t index = 0;
    while (index + 1 < working->count && strcmp(working->ops[index]->name, used) == 0)
        index++;
    return working->ops[fsp_vote_by_launcher(FSP_OK, fsp_launch.rank == 0 ? index : 0).sum]->name;
}

static void save_and_resume(struct fsp_report *report, const struct fsp_transport_list *working,
                            const char *folder)
{
    struct answer saved, resumed;
    struct fsp_manifest manifest = {0};
    struct fsp_trial trial = {"checkpoint", "checkpoint", fsp_settings.transport, folder};
    if (!run(report, &trial, &saved) ||
        !fsp_trial_check(report, "checkpoint", FSP_GRADE_FAILED,
                         fsp_launch.rank == 0 ? fsp_folder_newest_manifest(folder, &manifest)
                                              : FSP_OK))
        return;
    fsp_report_add(report, "checkpoint", FSP_GRADE_OK, "%s in %.2f s, %.0f MB/s, from a job on %s",
                   fsp_format_size(manifest.bytes).text, (double)saved.time / 1e9,
                   (double)manifest.bytes * 1e3 / (double)saved.time, saved.transport);

    trial = (struct fsp_trial){"restart", NULL, choose_another(working, saved.transport), folder};
    const int64_t began = fsp_now();
    if (run(report, &trial, &resumed))
        fsp_report_add(report, "restart", FSP_GRADE_OK, "data intact after %.2f s, on %s%s",
                       (double)(fsp_now() - began) / 1e9, resumed.transport,
                       strcmp(resumed.transport, saved.transport) == 0
                           ? ", since no other transport joins all ranks"
                           : "");
}

void fsp_check_folder(struct fsp_report *report, const struct fsp_transport_list *working)
{
    if (!fsp_settings.checkpoint_dir) {
        fsp_report_add(report, "checkpoint", FSP_GRADE_SKIPPED, "give --checkpoint-dir to try one");
        return;
    }
    struct place place = {0};
    if (fsp_trial_check(report, "folder", FSP_GRADE_FAILED, name_place(&place)) &&
        fsp_trial_check(report, "folder", FSP_GRADE_FAILED, find_place(&place))) {
        describe_place(report, &place);
        if (working->count > 0)
            save_and_resume(report, working, place.own.text);
        else
            fsp_report_add(report, "checkpoint", FSP_GRADE_SKIPPED, "no transport works");
    }
}
