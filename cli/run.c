/* `farspan run`, also known as oshrun and upcrun. */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/recovery.h"

int fsp_command_run(int argc, char **argv)
{
    static const struct fsp_job_syntax syntax = {
        .operands = "PROGRAM [ARGUMENT]...",
        .description =
            "Runs PROGRAM as a job, by default on this host with one rank for each core.",
    };
    const struct fsp_job_options options = fsp_parse_job_options(argc, argv, &syntax);
    if (!options.operands[0])
        fsp_usage_error("no program to run; see `%s --help`", argv[0]);
    const struct fsp_job_plan plan = {.ranks = options.ranks, .argv = options.operands};
    return fsp_run_job(&plan);
}
