/* The commands of `farspan`. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

enum {
    FSP_EXIT_USAGE = 2,     /* after a bad option or setting */
    FSP_EXIT_TIMEOUT = 124, /* as timeout(1) has it */
};

int fsp_command_run(int argc, char **argv);
int fsp_command_checkpoint(int argc, char **argv);
int fsp_command_restart(int argc, char **argv);
int fsp_command_inspect(int argc, char **argv);
int fsp_command_migrate(int argc, char **argv);
int fsp_command_status(int argc, char **argv);
int fsp_command_info(int argc, char **argv);
int fsp_command_oshcc(int argc, char **argv);
int fsp_command_oshcxx(int argc, char **argv);
int fsp_command_oshfort(int argc, char **argv);
