/* The launcher's own way to a host is the one that counts, whether that is ssh or slurmd. */
#include "launcher/delegate/survivors.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "launcher/job/guard.h"
#include "launcher/net/handshake.h"

#define LOOK_INTERVAL (50 * FSP_MILLISECOND)
#define LONGEST_WAIT (120 * FSP_SECOND)

/* Once half have ended, the rest get so long, and three times what that half took. */
#define PATIENCE_WITH_THE_REST (10 * FSP_SECOND)

struct probe {
    pid_t pid; /* or 0, once it has ended */
    bool has_failed;
};

/* The step that has failed may hold its processors for as long as Slurm waits for a dead node. */
static _Noreturn void run_probe(enum fsp_delegate launcher, const struct fsp_host *host)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    fsp_guard_restore_signals();
    if (launcher == FSP_DELEGATE_SRUN) {
        unsetenv("SLURM_NTASKS_PER_NODE");
        execlp("srun", "srun", "--mpi=none", "--overlap", "--nodes=1", "--ntasks=1", "--nodelist",
               host->name, "true", NULL);
    } else {
        int ends[2];
        if (pipe(ends) == 0 &&
            dprintf(ends[1], "%s%s%s\n", host->name, host->user ? " user=" : "", host->user ?: "") >
                0 &&
            close(ends[1]) == 0)
            execlp("mpiexec.hydra", "mpiexec.hydra", "-f", fsp_text("/proc/self/fd/%d", ends[0]),
                   "-n", "1", "true", NULL);
    }
    _exit(EXIT_FAILURE);
}

/* Returns how many are still under way. */
static uint32_t collect(struct probe *probes, uint32_t count)
{
    uint32_t running = 0;
    for (struct probe *probe = probes; probe < probes + count; probe++) {
        int status;
        if (probe->pid > 0 && waitpid(probe->pid, &status, WNOHANG) == probe->pid)
            *probe = (struct probe){.has_failed = status != 0};
        running += probe->pid > 0;
    }
    return running;
}

static void give_up(struct probe *probe)
{
    kill(-probe->pid, SIGKILL);
    kill(probe->pid, SIGKILL);
    waitpid(probe->pid, NULL, 0);
    *probe = (struct probe){.has_failed = true};
}

/* False if this process is told to end meanwhile. */
static bool probe_all(enum fsp_delegate launcher, const struct fsp_hosts *hosts, int64_t grace,
                      struct probe *probes)
{
    for (uint32_t i = 0; i < hosts->count; i++)
        if ((probes[i].pid = fork()) == 0)
            run_probe(launcher, &hosts->list[i]);
    const int64_t since = fsp_now(),
                  rest = FSP_MAX(FSP_MIN(grace, LONGEST_WAIT), PATIENCE_WITH_THE_REST);
    struct fsp_patience patience = {since + LONGEST_WAIT, .alarm = fsp_guard_watch_interruptions()};
    for (uint32_t running; (running = collect(probes, hosts->count)) > 0 &&
                           fsp_patience_await(&patience, -1, 0, LOOK_INTERVAL);)
        if (running <= hosts->count / 2)
            patience.deadline =
                FSP_MIN(patience.deadline, fsp_after(rest + 3 * (fsp_now() - since)));
    close(patience.alarm);
    for (uint32_t i = 0; i < hosts->count; i++)
        if (probes[i].pid > 0)
            give_up(&probes[i]);
    return !patience.alarmed;
}

uint32_t fsp_survivors_keep(enum fsp_delegate launcher, struct fsp_hosts *hosts, int64_t grace)
{
    if (hosts->count < 2)
        return 0;
    struct probe *probes = fsp_allocate_zeroed(hosts->count, sizeof *probes);
    const bool is_complete = probe_all(launcher, hosts, grace, probes);
    uint32_t lost = 0;
    for (uint32_t i = 0; i < hosts->count; i++)
        lost += probes[i].has_failed;
    if (!is_complete || lost == hosts->count)
        lost = 0;
    for (uint32_t i = hosts->count; lost > 0 && i-- > 0;) {
        if (!probes[i].has_failed)
            continue;
        fsp_log("going on without host %s, which does not answer", hosts->list[i].name);
        fsp_hosts_remove(hosts, i);
    }
    free(probes);
    return lost;
}

enum fsp_status fsp_survivors_list_allocation(struct fsp_hosts *hosts)
{
    /* NOLINTNEXTLINE(cert-env33-c): the text is all ours */
    FILE *names = popen("scontrol show hostnames </dev/null", "r");
    if (!names)
        return fsp_fail(FSP_FAILED, "cannot run scontrol: %m");
    enum fsp_status status = FSP_OK;
    for (char name[256]; status == FSP_OK && fscanf(names, "%255s", name) == 1;)
        status = fsp_hosts_parse_list(name, hosts);
    pclose(names);
    return status;
}
