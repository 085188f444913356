/* A rank's connection to its launcher, and the calls by which a job that has failed ends over it.
 * None of them ends the process. */
#pragma once

#include "runtime/bootstrap/launchers.h"
#include "runtime/bootstrap/pmi_client.h"

extern FSP_HIDDEN struct fsp_launch fsp_launch;

/* Between PMI's `init` and `finalize`. Only oshrun and agents listen at other times. */
extern FSP_HIDDEN bool fsp_launcher_is_greeted;

static inline bool fsp_launcher_is_ours(void)
{
    return fsp_launch.is_oshrun || fsp_launch.has_agent;
}

/* For any thread. The reply replaces the request. FSP_FAILED means that the job is over. */
enum fsp_status fsp_launcher_ask(struct fsp_pmi_line *line, const char *reply_command);

/* Asks the launcher to end the job with `status`, and reports `line` unless it is null. oshrun
 * prints only the first such line of a job. It does not wait for a call in another thread. */
void fsp_bootstrap_abort(int status, const char *line);

/* The status to exit with, once the launcher has hung up. */
int fsp_bootstrap_verdict(void);

/* For a rank that has disconnected from its agent for good. It returns when every other rank has
 * exited or called this too, or after a minute. */
void fsp_bootstrap_outlast_others(void);

/* The last call of a rank whose job is being ended, made once its output is flushed. Some launchers
 * kill all ranks when the first exits, so it returns when the others have made it too. */
void fsp_bootstrap_await_others(void);
