/* One program under many names: picks the command by the name, or by the first argument. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/os/stack.h"
#include "base/text/spelling.h"
#include "base/usage.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "config.h"
#include "launcher/delegate/start_rank.h"

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
};

/* farspan NAME */
static const struct command commands[] = {
    {"run", fsp_command_run, "Start a job"},
    {"status", fsp_command_status, "Say which call each rank on this host is in"},
    {"checkpoint", fsp_command_checkpoint, "Checkpoint a running job, and stop it if asked"},
    {"restart", fsp_command_restart, "Resume a job from its newest whole checkpoint"},
    {"inspect", fsp_command_inspect, "List and verify the checkpoints in a folder"},
    {"migrate", fsp_command_migrate, "Prepare the jobs in a Xen guest for its move, or end that"},
    {"selftest", fsp_command_selftest, "Check the hosts, their network and a checkpoint folder"},
    {"info", fsp_command_info, "Show the version, the transports and every setting"},
    {0},
};

/* Installed as links to this program; see CLI_LINKS in local.mk. */
static const struct command links[] = {
    {"oshrun", fsp_command_run, "The same as `farspan run`"},
    {"upcrun", fsp_command_run, "The same as `farspan run`"},
    {"gasnetrun_ibv", fsp_command_gasnetrun, "The same, with the options of GASNet's launcher"},
    {"gasnetrun_smp", fsp_command_gasnetrun, "The same, on one host"},
    {"amudprun", fsp_command_gasnetrun, "The same, with the options of its udp conduit's launcher"},
    {"oshcc", fsp_command_oshcc, "Compile and link an OpenSHMEM program in C"},
    {"oshc++", fsp_command_oshcxx, "The same for C++"},
    {"oshfort", fsp_command_oshfort, "The same for Fortran"},
    {0},
};

static const struct command *find(const struct command *table, const char *name)
{
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->name ? table : NULL;
}

static void list(const struct command *table)
{
    for (; table->name; table++)
        printf("  %-15s%s\n", table->name, table->summary);
}

static int print_help(void)
{
    puts("Usage: farspan COMMAND [ARGUMENT]...\n\nCommands:");
    list(commands);
    puts("\nBeside it:");
    list(links);
    puts("\nEach of them takes --help.");
    return EXIT_SUCCESS;
}

static int refuse(const char *typed)
{
    for (const struct command *command = commands; command->name; command++) {
        if (fsp_edit_distance(typed, strlen(typed), command->name) <= 2) {
            fsp_log("'%s' is not a command; did you mean `farspan %s`?", typed, command->name);
            return FSP_EXIT_USAGE;
        }
    }
    fsp_log("'%s' is not a command; see `farspan --help`", typed);
    return FSP_EXIT_USAGE;
}

static int dispatch(int argc, char **argv)
{
    /* A package may add a suffix, as in oshcc.farspan, to stay clear of Open MPI's commands. */
    const char *called = program_invocation_short_name;
    const struct command *command = find(links, strndupa(called, strcspn(called, ".")));
    if (command) {
        argv[0] = program_invocation_short_name;
        return command->run(argc, argv);
    }
    if (argc < 2) {
        fsp_log("no command given; see `farspan --help`");
        return FSP_EXIT_USAGE;
    }
    if (argc > 2 && strcmp(argv[1], FSP_START_RANK_COMMAND) == 0) /* not for users */
        return fsp_start_rank(argv + 2);
    static char help[] = "--help";
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = help;
    }
    if (fsp_asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0)
        return print_help();
    if (strcmp(argv[1], "--version") == 0) {
        puts(PACKAGE_STRING);
        return EXIT_SUCCESS;
    }
    command = find(commands, argv[1]);
    if (!command)
        return refuse(argv[1]);
    static char name[32];
    snprintf(name, sizeof name, "farspan %s", command->name);
    argv[1] = name;
    return command->run(argc - 1, argv + 1);
}

/* Or the next descriptor to be opened would be taken for a standard stream. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            exit(EXIT_FAILURE);
}

static void check_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fsp_log("cannot write to standard output: %m");
        _exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    fill_closed_streams();
    atexit(check_output);
    return fsp_main_with_stack(dispatch, argc, argv);
}
