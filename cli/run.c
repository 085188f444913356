/* `farspan run`, also known as oshrun, upcrun and by the names of GASNet's launchers. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/os/io.h"
#include "base/usage.h"
#include "cli/commands.h"
#include "cli/gasnetrun.h"
#include "cli/options.h"
#include "cli/upc_job.h"
#include "launcher/job/placement.h"
#include "launcher/recovery.h"

/* Other launchers read `a : -n 2 b` as two programs. */
static void warn_of_second_program(char *const *words)
{
    for (; words[1]; words++)
        if (strcmp(words[0], ":") == 0 &&
            (strcmp(words[1], "-n") == 0 || strcmp(words[1], "-np") == 0)) {
            fsp_log("warning: all ranks run one program, and ': %s' are arguments to it", words[1]);
            return;
        }
}

/* As in Open MPI, a relative path may lead from either folder, and the ranks' own comes first. */
static void find_from_work_folder(char **program)
{
    static char path[PATH_MAX];
    const char *folder = getenv(FSP_WORK_FOLDER_VARIABLE);
    if (!folder || **program == '/' || !strchr(*program, '/'))
        return;
    snprintf(path, sizeof path, "%s/%s", folder, *program);
    if (access(path, F_OK) != 0 && realpath(*program, path))
        *program = path;
}

static struct fsp_job_options parse(int argc, char **argv)
{
    static const struct fsp_job_syntax syntax = {
        .operands = "PROGRAM [ARGUMENT]...",
        .description =
            "Runs PROGRAM as a job, by default on this host with one rank for each core.",
    };
    const struct fsp_job_options options = fsp_parse_job_options(argc, argv, &syntax);
    if (!options.operands[0])
        fsp_usage_error("no program to run; see `%s --help`", argv[0]);
    warn_of_second_program(options.operands);
    find_from_work_folder(&options.operands[0]);
    return options;
}

static int run(struct fsp_job_options options)
{
    return fsp_run_job(&(struct fsp_job_plan){.ranks = options.ranks, .argv = options.operands});
}

int fsp_command_run(int argc, char **argv)
{
    struct fsp_job_options options = parse(argc, argv);
    options.ranks = options.ranks ?: fsp_upc_static_threads(options.operands[0]);
    if (fsp_starts_with(argv[0], "upcrun"))
        fsp_upc_lay_out(options.ranks);
    return run(options);
}

int fsp_command_gasnetrun(int argc, char **argv)
{
    const struct fsp_job_options options = parse(argc, argv);
    return fsp_gasnetrun_translate(argv[0], options.ranks, options.operands) ? run(options)
                                                                             : EXIT_SUCCESS;
}
