/* `farspan selftest`. It runs as a job, whose ranks use only their launcher, so that they survive
 * whatever they find. They leave the transports to the probe, which they start as jobs of its own.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/paths/install.h"
#include "base/usage.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/selftest/checks.h"
#include "cli/selftest/trial.h"
#include "launcher/recovery.h"
#include "runtime/bootstrap/bootstrap.h"
#include "runtime/control/vote.h"

static bool take_json_option(int *argc, char **argv)
{
    int kept = 1;
    for (int i = 1; i < *argc; i++)
        if (strcmp(argv[i], "--json") != 0 && strcmp(argv[i], "-json") != 0)
            argv[kept++] = argv[i];
    const bool was_given = kept < *argc;
    *argc = kept;
    argv[kept] = NULL;
    return was_given;
}

static int launch(uint32_t ranks, bool as_json)
{
    /* Processes that a launcher has left without a way to meet must not each test their own host.
     */
    if (ranks == 0 && fsp_bootstrap_find(environ) != FSP_OK)
        fsp_fatal("%s", fsp_reason());
    char farspan[PATH_MAX];
    fsp_install_find(FSP_INSTALL_COMMANDS, "farspan", farspan);
    static char command[] = "selftest", json[] = "--json";
    char *const argv[] = {farspan, command, as_json ? json : NULL, NULL};

    /* The folder is for the ranks, which find it in their variables. This job takes no checkpoint.
     */
    fsp_settings.checkpoint_dir = fsp_settings.checkpoint_local = NULL;
    fsp_settings.checkpoint_every = fsp_settings.restart_on_failure = fsp_settings.resume = 0;
    fsp_settings.label = false; /* only rank 0 prints, and labels would spoil its JSON */
    return fsp_run_job(&(struct fsp_job_plan){.ranks = ranks, .argv = argv});
}

/* Each rank, and each job that it starts, would warn of them. Returns the complaint about one of
 * them, or null. */
static char *remove_misspelt_settings(void)
{
    char *complaint = NULL;
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        if (fsp_settings_check_name(*entry) == FSP_OK)
            *kept++ = *entry;
        else if (!complaint)
            complaint = fsp_text("%s", fsp_reason());
    }
    *kept = NULL;
    return complaint;
}

static int take_part(bool as_json, char *misspelling)
{
    if (fsp_bootstrap_find(environ) != FSP_OK)
        fsp_fatal("%s", fsp_reason());
    if (!fsp_launcher_is_ours())
        fsp_fatal("farspan-agent is missing from this install");
    fsp_bootstrap_connect();

    static struct fsp_report report;
    fsp_trial_check(&report, "settings", FSP_GRADE_FAILED,
                    misspelling ? fsp_fail(FSP_INVALID, "%s", misspelling) : FSP_OK);
    free(misspelling);
    fsp_check_limits(&report);
    if (fsp_launch.size == 1)
        fsp_report_add(&report, "job", FSP_GRADE_FAILED, "one rank tests no transport; run two");
    const struct fsp_transport_list working = fsp_check_transports(&report);
    fsp_check_folder(&report, &working);

    if (fsp_launch.rank == 0) {
        (as_json ? fsp_report_print_json : fsp_report_print_table)(&report);
        fflush(stdout);
    }
    const size_t failures = fsp_launch.rank == 0 ? fsp_report_count_failures(&report) : 0;
    const bool has_passed = fsp_vote_by_launcher(FSP_OK, failures).sum == 0;
    fsp_bootstrap_disconnect(true);
    return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int fsp_command_selftest(int argc, char **argv)
{
    static const struct fsp_job_syntax syntax = {
        .operands = "",
        .description =
            "Checks and times every usable transport between the job's hosts, tries a checkpoint\n"
            "if given --checkpoint-dir, and names what should change. It takes oshrun's options,\n"
            "and also runs under another launcher, as in `srun farspan selftest`.\n"
            "Here --peer-timeout is 15s by default.\n\n"
            "  --json\n      Print all that was measured, with the versions, for a bug report",
        .options_anywhere = true,
    };
    const bool as_json = take_json_option(&argc, argv);
    const bool is_rank = fsp_bootstrap_is_rank(environ);
    char *misspelling = is_rank ? remove_misspelt_settings() : NULL;
    setenv("FARSPAN_PEER_TIMEOUT", "15s", 0); /* the usual one would use up the minute */
    const struct fsp_job_options options = fsp_parse_job_options(argc, argv, &syntax);
    if (options.operands[0])
        fsp_usage_error("`%s` runs no program, but got '%s'", argv[0], options.operands[0]);
    return is_rank ? take_part(as_json, misspelling) : launch(options.ranks, as_json);
}
