/* Steps one thread through its system calls, so that a test can strike at each in turn. */
#pragma once

#include "tests/support/command.h"

enum blow {
    BLOW_KILL,  /* SIGKILL for the job's process group */
    BLOW_ERROR, /* the call fails with EIO */
};

enum calls {
    CALLS_ON_FOLDER, /* those that change or sync something in ck, other than its lock file */
    CALLS_OF_STAGES, /* those, and each word to the launcher */
    CALLS_SAMPLED,   /* those, and some of all the others */
};

struct strike {
    enum blow blow;
    enum calls calls;
    int at; /* which of those calls, from 0 */
    bool landed;
};

/* Runs `line`, which must make the job take a checkpoint, while tracing a rank's coordinator. */
struct command *run_and_strike(const char *line, const struct command *job, int rank,
                               struct strike *strike);

/* The same, but once the rank's image is durable, its coordinator waits while `meanwhile` runs. */
void run_and_hold(const char *line, const struct command *job, int rank, const char *meanwhile);

/* For two ranks of `storm`. Both write their images, and rank 1 is held back from the vote while
 * the shell command `blow` ends the job. That checkpoint must exist all the same. */
void cut_off_before_the_vote(struct command *job, bool has_local_storage, const char *blow);
