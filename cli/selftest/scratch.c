/* The guard outlives any signal but SIGKILL, which launchers send only after a pause. */
#include "cli/selftest/scratch.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"

enum {
    MOST_OPEN_FOLDERS = 16,
    MOST_SWEEPS = 10,
    MICROSECONDS_BETWEEN_SWEEPS = 100000,
};

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *position)
{
    (void)about, (void)kind, (void)position;
    remove(path);
    return 0;
}

/* After an interruption, other ranks may still be writing to it. */
static void remove_tree(const char *folder)
{
    for (int sweep = 0; sweep < MOST_SWEEPS && access(folder, F_OK) == 0; sweep++) {
        if (sweep > 0)
            usleep(MICROSECONDS_BETWEEN_SWEEPS);
        nftw(folder, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
}

/* Returns the length of what is left. */
static size_t drop_last_name(char *path)
{
    *strrchr(path, '/') = '\0';
    return strlen(path);
}

static size_t length_that_exists(const char *folder)
{
    char *path = strdupa(folder);
    while (drop_last_name(path) > 0 && access(path, F_OK) != 0)
        continue;
    return strlen(path);
}

static int wait_and_forward_signals(pid_t child, const sigset_t *signals)
{
    int status, number;
    while (waitpid(child, &status, WNOHANG) == 0)
        if (sigwait(signals, &number) == 0 && number != SIGCHLD)
            kill(child, number);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void fsp_scratch_guard(const char *folder)
{
    const size_t old = length_that_exists(folder);
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child < 0)
        fsp_fatal("cannot fork: %m");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        return;
    }
    const int status = wait_and_forward_signals(child, &all);
    remove_tree(folder);
    for (char *parent = strdupa(folder); drop_last_name(parent) > old;)
        rmdir(parent);
    _exit(status);
}
