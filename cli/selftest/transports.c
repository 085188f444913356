/* Runs the probe over each transport that the hosts can use. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/selftest/checks.h"
#include "cli/selftest/links.h"
#include "cli/selftest/trial.h"
#include "runtime/bootstrap/bootstrap.h"

static bool is_on_one_host(void)
{
    return fsp_launch.ranks_on_host == fsp_launch.size;
}

/* The others need a network beside them, for the ranks that they do not reach. */
static bool reaches_everyone(const struct fsp_conduit_ops *ops)
{
    return is_on_one_host() || (!ops->map && strcmp(ops->name, "xen") != 0);
}

/* It is no fault that all hosts lack a transport, unless it was asked for or an adapter is idle. */
static bool is_usable(struct fsp_report *report, const struct fsp_conduit_ops *ops, bool is_named)
{
    const bool is_expected = is_named || (strcmp(ops->name, "rc") == 0 && fsp_has_active_port());
    const enum fsp_status status = ops->probe();
    const char *reason = strdupa(status == FSP_OK ? "" : fsp_reason());
    if (fsp_vote_by_launcher(FSP_OK, status == FSP_OK || is_expected).sum == 0) {
        fsp_report_add(report, ops->name, FSP_GRADE_SKIPPED, "%s", reason);
        return false;
    }
    return fsp_trial_check(report, ops->name, FSP_GRADE_FAILED,
                           status == FSP_OK ? FSP_OK : fsp_fail(status, "%s", reason));
}

static void judge(struct fsp_report *report, const char *name, const struct fsp_nested_stream *out)
{
    const size_t first = report->link_count;
    struct fsp_link_figures link;
    for (size_t at = 0; at + sizeof link <= out->length; at += sizeof link) {
        memcpy(&link, out->text + at, sizeof link);
        if (strncmp(link.transport, name, sizeof link.transport) != 0)
            continue;
        report->links = fsp_reallocate(report->links, report->link_count + 1, sizeof link);
        report->links[report->link_count++] = link;
    }
    if (report->link_count > first)
        fsp_links_judge(report, name, report->links + first, report->link_count - first);
    else
        fsp_report_add(report, name, FSP_GRADE_SKIPPED, "it joins no two of these ranks");
}

static bool try_transport(struct fsp_report *report, const struct fsp_conduit_ops *ops,
                          const struct fsp_conduit_ops *beside)
{
    char setting[32];
    snprintf(setting, sizeof setting, "%s%s%s", ops->name, beside ? "," : "",
             beside ? beside->name : "");
    const struct fsp_trial trial = {.subject = ops->name,
                                    .task = ops->map || is_on_one_host() ? "within" : "between",
                                    .transports = setting};
    struct fsp_nested_stream out;
    const bool works = fsp_trial_run(report, &trial, &out);
    if (works)
        judge(report, ops->name, &out);
    free(out.text);
    return works;
}

struct fsp_transport_list fsp_check_transports(struct fsp_report *report)
{
    struct fsp_transport_list list, working = {0};
    fsp_transports_parse(fsp_settings.transport, &list);
    for (uint32_t i = 0; i < list.count; i++)
        if (reaches_everyone(list.ops[i]) && is_usable(report, list.ops[i], i < list.named) &&
            try_transport(report, list.ops[i], NULL))
            working.ops[working.count++] = list.ops[i];
    for (uint32_t i = 0; i < list.count; i++) {
        const struct fsp_conduit_ops *ops = list.ops[i];
        if (reaches_everyone(ops) || !is_usable(report, ops, i < list.named))
            continue;
        if (working.count > 0)
            try_transport(report, ops, working.ops[0]);
        else
            fsp_report_add(report, ops->name, FSP_GRADE_SKIPPED, "no network joins the hosts");
    }
    if (report->link_count == 0 && fsp_report_count_failures(report) == 0)
        fsp_report_add(report, "transports", FSP_GRADE_FAILED, "none of '%s' joins the hosts",
                       fsp_settings.transport);
    return working;
}
