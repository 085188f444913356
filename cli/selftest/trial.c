/* Votes, and jobs of the probe. */
#include "cli/selftest/trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/host/host_name.h"
#include "base/log.h"
#include "base/paths/install.h"
#include "base/settings.h"

#define PREFIX "farspan: "

/* A job needs this long for its work, besides the time in which it would notice a silent peer. */
#define WORKING_TIME (20 * FSP_SECOND)

bool fsp_trial_check(struct fsp_report *report, const char *subject, enum fsp_grade grade,
                     enum fsp_status status)
{
    if (status != FSP_OK)
        fsp_fail(status, "on host %s, %s", fsp_host_name().text, strdupa(fsp_reason()));
    const struct fsp_vote vote = fsp_vote_by_launcher(status, status != FSP_OK);
    if (vote.sum > 1)
        fsp_report_add(report, subject, grade, "%s (%" PRIu64 " ranks)", vote.reason, vote.sum);
    else if (vote.sum == 1)
        fsp_report_add(report, subject, grade, "%s", vote.reason);
    return vote.status == FSP_OK;
}

static char **copy_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    if (!copy)
        fsp_fatal("out of memory");
    return memcpy(copy, environ, count * sizeof *copy);
}

/* The probe may lie in an install that has been moved since it was linked. */
static void find_library_here(void)
{
    char *folder = fsp_install_folder(FSP_INSTALL_LIBRARIES), *path;
    const char *others = getenv("LD_LIBRARY_PATH") ?: "";
    if (asprintf(&path, "%s%s%s", folder, *others ? ":" : "", others) < 0)
        fsp_fatal("out of memory");
    setenv("LD_LIBRARY_PATH", path, 1);
    free(path);
    free(folder);
}

static void set_variables(const struct fsp_trial *trial)
{
    static const char *const unwanted[] = {"FARSPAN_CHECKPOINT_DIR",
                                           "FARSPAN_CHECKPOINT_EVERY",
                                           "FARSPAN_RESTART_ON_FAILURE",
                                           "FARSPAN_CHECKPOINT_LOCAL",
                                           "FARSPAN_RESUME",
                                           "FARSPAN_PROFILE",
                                           "FARSPAN_STATS"};
    for (size_t i = 0; i < FSP_COUNT_OF(unwanted); i++)
        unsetenv(unwanted[i]);
    setenv("FARSPAN_TRANSPORT", trial->transports, 1);
    if (fsp_settings.heap_size > 0 && fsp_settings.heap_size < FSP_PROBE_HEAP_SIZE)
        unsetenv("FARSPAN_HEAP_SIZE");
    if (trial->folder)
        setenv("FARSPAN_CHECKPOINT_DIR", trial->folder, 1);
    find_library_here();
}

static struct fsp_nested_outcome run(const struct fsp_trial *trial)
{
    char path[PATH_MAX];
    static char restart[] = "restart";
    char *argv[] = {path, restart, trial->task ? NULL : strdupa(trial->folder), NULL};
    if (trial->task) {
        fsp_install_find(FSP_INSTALL_HELPERS, "probe", path);
        argv[1] = strdupa(trial->task);
    } else {
        fsp_install_find(FSP_INSTALL_COMMANDS, "farspan", path);
    }
    const int64_t silence = FSP_MIN(fsp_settings.peer_timeout, FSP_FOREVER / 4);
    char **own = copy_environment();
    set_variables(trial);
    const struct fsp_nested_outcome outcome = fsp_run_nested_job(argv, WORKING_TIME + 2 * silence);
    clearenv();
    for (char **variable = own; *variable; variable++)
        putenv(*variable);
    free((void *)own);
    return outcome;
}

static const char *without_prefix(const char *line)
{
    return line + (strncmp(line, PREFIX, strlen(PREFIX)) == 0 ? strlen(PREFIX) : 0);
}

static struct fsp_nested_stream results_in(struct fsp_nested_stream out)
{
    const char *end = out.text + out.length;
    const char *mark = memmem(out.text, out.length, FSP_PROBE_MARK, strlen(FSP_PROBE_MARK));
    const char *start = mark ? mark + strlen(FSP_PROBE_MARK) : end;
    out.length = (size_t)(end - start);
    memmove(out.text, start, out.length + 1);
    return out;
}

bool fsp_trial_run(struct fsp_report *report, const struct fsp_trial *trial,
                   struct fsp_nested_stream *out)
{
    const struct fsp_nested_outcome outcome = run(trial);
    const char *reason = without_prefix(outcome.vote.reason);
    const char *warning = strstr(outcome.err.text, "warning: ");
    if (outcome.vote.status != FSP_OK)
        fsp_report_add(report, trial->subject, FSP_GRADE_FAILED, "%s%s", reason,
                       strstr(reason, " port ") && !strstr(reason, "FARSPAN_PORTS")
                           ? "; open the port, or choose others with --ports and --interface"
                           : "");
    else
        fsp_trial_check(report, trial->subject, FSP_GRADE_FAILED,
                        warning ? fsp_fail(FSP_FAILED, "%.*s", (int)strcspn(warning, "\n"), warning)
                                : FSP_OK);
    free(outcome.err.text);
    *out = results_in(outcome.out);
    return outcome.vote.status == FSP_OK;
}
