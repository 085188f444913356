/* The two ways in which the self-test's ranks find something out together. Both are collective. */
#pragma once

#include "cli/selftest/report.h"
#include "launcher/nested.h"

/* Reports the lowest rank whose `status` is a failure, with its fsp_reason() and the number of
 * others. Returns whether there was none. */
bool fsp_trial_check(struct fsp_report *report, const char *subject, enum fsp_grade grade,
                     enum fsp_status status);

struct fsp_trial {
    const char *subject;
    const char *task;       /* the probe's argument; null to restart from `folder` instead */
    const char *transports; /* the setting */
    const char *folder;     /* for checkpoints, or null */
};

/* Runs a job, and reports its failure or its warnings. Returns whether it succeeded. `out` gets
 * the results that this rank's process printed, for the caller to free. */
bool fsp_trial_run(struct fsp_report *report, const struct fsp_trial *trial,
                   struct fsp_nested_stream *out);
