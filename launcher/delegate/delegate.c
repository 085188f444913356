/* Builds the other launcher's command line, runs it as a child, and passes signals on. */
#include "launcher/delegate/delegate.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/paths/install.h"
#include "base/settings.h"
#include "base/text/units.h"
#include "base/usage.h"
#include "launcher/delegate/feed.h"
#include "launcher/delegate/hosts.h"
#include "launcher/delegate/hydra_output.h"
#include "launcher/delegate/start_rank.h"
#include "launcher/delegate/survivors.h"
#include "launcher/io/files.h"
#include "launcher/job/binding.h"
#include "launcher/job/guard.h"
#include "launcher/job/share.h"
#include "launcher/job/timeout.h"

enum {
    STATUS_NOT_FOUND = 127
};

/* Slurm numbers the steps that run a batch script or a user's shell from here up. */
#define FIRST_SPECIAL_STEP 0xfffffff0

struct command_line {
    char **words; /* ends with a null pointer */
    size_t count;
    int host_file;      /* or -1 */
    const char *advice; /* if the launcher is missing */
    bool has_feed;
    struct fsp_hydra_output *output; /* or null */
};

static struct fsp_hosts allocation; /* Slurm's nodes that are alive, once that is in question */
static bool has_lost_hosts;
static uint32_t last_ranks; /* of the last job, or 0 if Slurm chose */

FSP_PRINTF(2, 3) static void add(struct command_line *line, const char *format, ...)
{
    line->words = fsp_reallocate(line->words, line->count + 2, sizeof *line->words);
    va_list values;
    va_start(values, format);
    if (vasprintf(&line->words[line->count], format, values) < 0)
        fsp_fatal("out of memory");
    va_end(values);
    line->words[++line->count] = NULL;
}

static void read_hosts(struct fsp_hosts *hosts)
{
    if (fsp_settings.host && fsp_settings.hostfile)
        fsp_usage_error("give --host or --hostfile, not both");
    if (fsp_settings.host && fsp_hosts_parse_list(fsp_settings.host, hosts) != FSP_OK)
        fsp_usage_error("--host: %s", fsp_reason());
    if (fsp_settings.hostfile && fsp_hosts_read_file(fsp_settings.hostfile, hosts) != FSP_OK)
        fsp_usage_error("host file %s: %s", fsp_settings.hostfile, fsp_reason());
}

/* The hosts are read once: the file may be a pipe. */
static struct fsp_hosts *known_hosts(void)
{
    static struct fsp_hosts hosts;
    if (hosts.count == 0)
        read_hosts(&hosts);
    return &hosts;
}

/* Hydra goes round the list for as long as it has ranks, giving each host its slots. */
static bool can_alternate(const struct fsp_hosts *hosts, uint32_t ranks)
{
    bool are_equal = true, all_fit = true;
    for (uint32_t i = 0; i < hosts->count; i++) {
        are_equal &= hosts->list[i].slots == hosts->list[0].slots;
        all_fit &= hosts->list[i].slots >= fsp_share_of(i, hosts->count, ranks).count;
    }
    if (!are_equal && !all_fit)
        fsp_log("warning: ignoring --map-by node: it would overfill the hosts with fewer slots");
    return are_equal || all_fit;
}

/* Returns the number of ranks. */
static uint32_t write_hydra_hosts(int fd, uint32_t asked, const struct fsp_placement *placement)
{
    struct fsp_hosts placed = *known_hosts(); /* a host that gets no rank now may be needed later */
    struct fsp_hosts *hosts = &placed;
    const size_t size = hosts->count * sizeof *hosts->list;
    hosts->list = memcpy(fsp_allocate(size), hosts->list, size);
    if (has_lost_hosts)
        asked = asked ?: last_ranks;
    uint32_t run = has_lost_hosts ? 0 : fsp_binding_ranks_per_host(placement);
    const uint32_t ranks = fsp_placement_count_ranks(asked, run, hosts->count) ?: hosts->slots;
    if (placement->alternates_hosts && (run || can_alternate(hosts, ranks)))
        run = 1;
    if (!run)
        fsp_hosts_place(hosts, ranks);
    for (const struct fsp_host *host = hosts->list; host < hosts->list + hosts->count; host++)
        if (host->slots > 0 &&
            dprintf(fd, "%s:%u%s%s\n", host->name, run ?: host->slots, host->user ? " user=" : "",
                    host->user ? host->user : "") < 0)
            fsp_fatal("cannot pass the hosts to Hydra: %m");
    free(hosts->list);
    return last_ranks = ranks;
}

static bool is_this_host(const char *name)
{
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "127.0.0.1") == 0;
}

static void prepare_hydra(const struct fsp_job_plan *plan, const struct fsp_placement *placement,
                          struct command_line *line)
{
    if (fsp_settings.nodes != 1)
        fsp_usage_error("--nodes is for launchers that you start on each host yourself, and does "
                        "not go with --host or --hostfile");
    for (char *const *word = plan->argv; *word; word++)
        if (strcmp(*word, ":") == 0)
            fsp_usage_error("Hydra would take the argument ':' for the start of another program");
    line->advice = "--host and --hostfile need Hydra, which is part of MPICH (Debian: mpich)";
    line->host_file = memfd_create("hosts", 0);
    add(line, "mpiexec.hydra");
    add(line, "-f");
    add(line, "/proc/self/fd/%d", line->host_file);
    add(line, "-n");
    add(line, "%u", write_hydra_hosts(line->host_file, plan->ranks, placement));
    line->has_feed = fsp_feed_is_needed();
    if (fsp_settings.bind == FSP_SWITCH_ON && !placement->is_unbound &&
        !fsp_placement_is_explicit(placement)) {
        add(line, "-bind-to");
        add(line, "core");
    }
    fsp_guard_start(); /* first, or the guard would hold the pipes open */
    line->output = fsp_hydra_output_open(last_ranks);
    add(line, "-prepend-pattern");
    add(line, "%s", fsp_hydra_output_pattern(line->output));
}

/* Slurm writes them as "8(x2),4". */
static uint64_t count_allocated_cpus(void)
{
    uint64_t total = 0;
    for (char *at = getenv("SLURM_JOB_CPUS_PER_NODE"); at && *at; at += *at == ',') {
        const uint64_t cpus = strtoul(at, &at, 10);
        total += cpus * (strncmp(at, "(x", 2) == 0 ? strtoul(at + 2, &at, 10) : 1);
        at += strcspn(at, ",");
    }
    return total;
}

static void place_in_allocation(const struct fsp_job_plan *plan,
                                const struct fsp_placement *placement, struct command_line *line)
{
    uint32_t hosts = 1;
    fsp_parse_count(getenv("SLURM_JOB_NUM_NODES") ?: "1", &hosts);
    const uint32_t each = fsp_binding_ranks_per_host(placement);
    const uint32_t ranks = fsp_placement_count_ranks(plan->ranks, each, hosts);
    if (ranks)
        add(line, "--ntasks=%u", ranks);
    if (each && (ranks - 1) / each < hosts) {
        add(line, "--nodes=%u", (ranks - 1) / each + 1);
        add(line, "--ntasks-per-node=%u", each);
    }
    if (placement->alternates_hosts)
        add(line, "--distribution=cyclic");
    else if (each)
        add(line, "--distribution=block");
    if (ranks > count_allocated_cpus() && getenv("SLURM_JOB_CPUS_PER_NODE"))
        add(line, "--overcommit");
    if (placement->width && placement->bind <= FSP_LEVEL_CORE &&
        (uint64_t)ranks * placement->width <= count_allocated_cpus() && ranks)
        add(line, "--cpus-per-task=%u", placement->width);
    last_ranks = ranks;
}

/* The step that has failed may hold its processors for as long as Slurm waits for the dead node. */
static void place_on_survivors(const struct fsp_job_plan *plan, struct command_line *line)
{
    uint32_t ranks = plan->ranks ?: last_ranks;
    if (!ranks)
        fsp_parse_count(getenv("SLURM_NTASKS") ?: getenv("SLURM_JOB_NUM_NODES") ?: "1", &ranks);
    const uint32_t nodes = FSP_MIN(allocation.count, ranks);
    char *names = fsp_text("%s", allocation.list[0].name);
    for (uint32_t i = 1; i < nodes; i++) {
        char *longer = fsp_text("%s,%s", names, allocation.list[i].name);
        free(names);
        names = longer;
    }
    unsetenv("SLURM_NTASKS_PER_NODE");
    add(line, "--nodelist=%s", names);
    add(line, "--nodes=%u", nodes);
    add(line, "--ntasks=%u", ranks);
    add(line, "--overcommit");
    add(line, "--overlap");
    free(names);
}

static void prepare_srun(const struct fsp_job_plan *plan, const struct fsp_placement *placement,
                         struct command_line *line)
{
    line->advice = "this is a Slurm allocation; --slurm off runs the job on this host alone";
    add(line, "srun");
    add(line, "--mpi=pmi2");
    add(line, "--export=ALL");
    add(line, "--quit-on-interrupt");
    if (has_lost_hosts)
        place_on_survivors(plan, line);
    else
        place_in_allocation(plan, placement, line);
    if (placement->is_unbound || fsp_placement_is_explicit(placement))
        add(line, "--cpu-bind=none");
    else if (fsp_settings.bind == FSP_SWITCH_ON)
        add(line, "--cpu-bind=cores");
    if (fsp_settings.label)
        add(line, "--label");
    add(line, "--");
}

/* Within a step, as in `srun oshrun ...`, the processors are this launcher's to share out. */
static bool wants_srun(void)
{
    if (fsp_settings.slurm != FSP_SWITCH_AUTO)
        return fsp_settings.slurm == FSP_SWITCH_ON && fsp_settings.nodes == 1;
    const char *step = getenv("SLURM_STEP_ID");
    return getenv("SLURM_JOB_ID") && fsp_settings.nodes == 1 &&
           (!step || strtoul(step, NULL, 10) >= FIRST_SPECIAL_STEP);
}

static _Noreturn void execute(const struct fsp_job_plan *plan, const struct command_line *line,
                              pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    if (line->has_feed)
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    else if (plan->streams && fsp_job_input_connect(&plan->streams->input) != FSP_OK)
        fsp_fatal("%s", fsp_reason());
    static const char *const ours[] = {"FARSPAN_HOST", "FARSPAN_HOSTFILE", "FARSPAN_JOB_SECRET",
                                       "FSP_LAUNCHER"};
    for (size_t i = 0; i < FSP_COUNT_OF(ours); i++)
        unsetenv(ours[i]);
    if (line->output)
        fsp_hydra_output_enter(line->output);
    fsp_guard_restore_signals();
    execvp(line->words[0], line->words);
    fsp_log("cannot run %s (%m): %s", line->words[0], line->advice);
    _exit(STATUS_NOT_FOUND);
}

/* The other launcher's process, while it runs and after. */
struct child {
    pid_t pid; /* 0 once it has ended */
    int wait_status;
    int signals;
    int interrupted_by;
    bool timed_out;
    bool was_ended;
};

static void signal_child(const struct child *child, int number)
{
    if (child->pid)
        kill(child->pid, number);
}

/* Returns whether the signal ends the job. */
static bool pass_on(const struct fsp_job_plan *plan, const struct child *child,
                    const struct signalfd_siginfo *info)
{
    const int number = (int)info->ssi_signo;
    const bool is_users = number == SIGUSR1 || number == SIGUSR2;
    if (number == FSP_SIGNAL_ORPHANED) {
        signal_child(child, SIGTERM);
        return true;
    }
    if (number == SIGCHLD || (child->pid && !is_users && plan->intercept_signal &&
                              plan->intercept_signal(number, plan->context)))
        return false;
    if (!fsp_signal_is_from_keyboard(number, info->ssi_code))
        signal_child(child, number);
    return !is_users;
}

/* Waits for a signal or for `fd`, but at most until `wake_at`. Returns whether `fd` is ready. A
 * reader may take its time, as a pager does, unless the launcher has been told to stop. */
static bool await_event(const struct fsp_job_plan *plan, const struct command_line *line,
                        struct child *child, int fd, int64_t wake_at)
{
    if (child->interrupted_by)
        wake_at = FSP_MIN(wake_at, fsp_now() + FSP_SECOND / 4);
    struct pollfd watched[] = {{fd, POLLIN, 0}, {child->signals, POLLIN, 0}};
    const struct timespec left = fsp_timespec(FSP_MAX(wake_at - fsp_now(), 0));
    ppoll(watched, FSP_COUNT_OF(watched), wake_at == FSP_FOREVER ? NULL : &left, NULL);
    struct signalfd_siginfo info;
    while (read(child->signals, &info, sizeof info) == sizeof info)
        if (pass_on(plan, child, &info) && !child->interrupted_by)
            child->interrupted_by = (int)info.ssi_signo;
    if (child->interrupted_by && line->output && fsp_hydra_output_is_stuck(line->output)) {
        signal_child(child, SIGKILL);
        _exit(128 + child->interrupted_by);
    }
    return watched[0].revents;
}

static void await_end(const struct fsp_job_plan *plan, const struct command_line *line,
                      struct child *child)
{
    int64_t deadline = fsp_job_deadline();
    int64_t look_at = plan->has_died ? fsp_now() + FSP_SECOND : FSP_FOREVER;
    while (waitpid(child->pid, &child->wait_status, WNOHANG) != child->pid) {
        if (fsp_now() >= deadline) {
            deadline = FSP_FOREVER;
            child->timed_out = kill(child->pid, SIGTERM) == 0;
        }
        if (plan->has_died && fsp_now() >= look_at) {
            look_at = fsp_now() + FSP_SECOND;
            if (child->was_ended || plan->has_died(plan->context))
                child->was_ended = kill(child->pid, child->was_ended ? SIGKILL : SIGTERM) == 0;
        }
        await_event(plan, line, child, -1, FSP_MIN(deadline, look_at));
    }
    child->pid = 0;
}

static struct fsp_job_outcome outcome_of(const struct child *child)
{
    const int status = child->was_ended                ? EXIT_FAILURE
                       : WIFEXITED(child->wait_status) ? WEXITSTATUS(child->wait_status)
                                                       : 128 + WTERMSIG(child->wait_status);
    if (status == EX_TEMPFAIL) /* stopped after a checkpoint */
        return (struct fsp_job_outcome){FSP_JOB_ABORTED, status, .reported = true};
    if (child->timed_out) {
        fsp_log(FSP_TIMEOUT_MESSAGE);
        return (struct fsp_job_outcome){FSP_JOB_INTERRUPTED, FSP_EXIT_TIMEOUT, .reported = true};
    }
    if (child->interrupted_by)
        return (struct fsp_job_outcome){FSP_JOB_INTERRUPTED, 128 + child->interrupted_by, true,
                                        .was_signalled = true};
    if (status == STATUS_NOT_FOUND)
        return (struct fsp_job_outcome){FSP_JOB_NOT_STARTED, status, .reported = true};
    return (struct fsp_job_outcome){status ? FSP_JOB_RANK_DIED : FSP_JOB_COMPLETED, status,
                                    .reported = true};
}

static struct fsp_job_outcome run(const struct fsp_job_plan *plan, const struct command_line *line)
{
    struct child child = {.signals = fsp_guard_start()};
    struct fsp_feed feed = {0};
    if (line->has_feed &&
        fsp_feed_start(plan->streams ? &plan->streams->input : NULL,
                       is_this_host(known_hosts()->list[0].name), &feed) != FSP_OK)
        fsp_fatal("cannot pass standard input on: %s", fsp_reason());
    const pid_t parent = getpid();
    child.pid = fork();
    if (child.pid < 0)
        fsp_fatal("cannot start %s: %m", line->words[0]);
    if (child.pid == 0)
        execute(plan, line, parent);
    if (line->output)
        fsp_hydra_output_start(line->output);

    await_end(plan, line, &child);
    fsp_feed_stop(&feed);
    if (!line->output)
        return outcome_of(&child);
    const int drained = fsp_hydra_output_drain(line->output);
    while (!await_event(plan, line, &child, drained, FSP_FOREVER))
        continue;
    struct fsp_job_outcome outcome = outcome_of(&child);
    if (fsp_hydra_output_close(line->output) != FSP_OK) {
        fsp_log("%s", fsp_reason());
        outcome.status = FSP_MAX(outcome.status, EXIT_FAILURE);
    }
    return outcome;
}

static void add_start_rank(const struct fsp_placement *placement, struct command_line *line)
{
    const bool is_srun = line->host_file < 0;
    if (is_srun && !fsp_placement_is_explicit(placement) && !placement->is_reported &&
        !placement->work_folder && !fsp_output_files_are_wanted())
        return;
    char path[PATH_MAX];
    fsp_install_find(FSP_INSTALL_COMMANDS, "farspan", path);
    add(line, "%s", path);
    add(line, FSP_START_RANK_COMMAND);
}

bool fsp_delegate_job(const struct fsp_job_plan *plan, const struct fsp_placement *placement,
                      struct fsp_job_outcome *outcome)
{
    struct command_line line = {.host_file = -1};
    if (fsp_settings.host || fsp_settings.hostfile)
        prepare_hydra(plan, placement, &line);
    else if (wants_srun())
        prepare_srun(plan, placement, &line);
    else
        return false;
    add_start_rank(placement, &line);
    for (char *const *word = plan->argv; *word; word++)
        add(&line, "%s", *word);

    *outcome = run(plan, &line);
    if (line.host_file >= 0)
        close(line.host_file);
    for (size_t i = 0; i < line.count; i++)
        free(line.words[i]);
    free(line.words);
    return true;
}

bool fsp_delegate_drop_dead_hosts(int64_t grace)
{
    uint32_t lost = 0;
    if (fsp_settings.host || fsp_settings.hostfile)
        lost = fsp_survivors_keep(FSP_DELEGATE_HYDRA, known_hosts(), grace);
    else if (wants_srun() &&
             (allocation.count || fsp_survivors_list_allocation(&allocation) == FSP_OK))
        lost = fsp_survivors_keep(FSP_DELEGATE_SRUN, &allocation, grace);
    has_lost_hosts |= lost > 0;
    return lost > 0;
}
