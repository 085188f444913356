/* The agent, which stands between one rank and a launcher other than oshrun.
 *
 * Such launchers end a job badly: they kill ranks before their output is flushed, lose the status,
 * or let the others run on when one has died. So the agents end it among themselves, and to its
 * rank each looks like oshrun. It also keeps libpmix, which no checkpoint could save, out of the
 * rank. runtime/bootstrap/launchers.c starts it, with the rank's socket as standard input. It holds
 * the rank's output open, so that the launcher waits for it. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/host/host_name.h"
#include "base/log.h"
#include "base/os/compat.h"
#include "base/os/detach.h"
#include "base/settings.h"
#include "launcher/agent/relay.h"
#include "launcher/agent/stop.h"
#include "launcher/agent/tree.h"
#include "launcher/job/processes.h"
#include "launcher/pmi/server.h"
#include "runtime/bootstrap/launchers.h"
#include "runtime/checkpoint/setup.h"

#define RANK_SOCKET STDIN_FILENO

/* How long a proposal may go unanswered before the launcher is asked to kill the job. */
#define VERDICT_PATIENCE (5 * FSP_SECOND)

/* How long ranks have to flush their output and run their exit handlers. */
#define FLUSH_PATIENCE (3 * FSP_SECOND)

/* An abort discards the output that is still on its way. */
enum {
    OUTPUT_MILLISECONDS = 200
};

struct agent {
    struct fsp_agent_relay relay;
    struct fsp_upstream upstream;
    struct fsp_tree tree;
    struct fsp_pmi_server *pmi;
    pid_t rank_pid;
    int rank_exit; /* readable once the rank's process has ended, or -1 */
    bool rank_is_gone;
    bool rank_was_killed;
    bool has_left;
    pid_t wrapper; /* to wait for, after a stop that it would hide; else 0 */
};

static _Noreturn void give_up(int status)
{
    fsp_upstream_abort(status);
    _exit(status);
}

static void require(enum fsp_status status)
{
    if (status != FSP_OK) {
        fsp_log("%s", fsp_reason());
        give_up(EXIT_FAILURE);
    }
}

/* The launcher may kill the agent as soon as the rank exits, so this comes first. */
static void leave(struct fsp_pmi_relay *relay, int status)
{
    struct agent *agent = FSP_CONTAINER_OF(relay, struct agent, relay.base);
    fsp_tree_leave(&agent->tree, status);
    if (fsp_pmi_has_stopped(agent->pmi))
        agent->wrapper = fsp_stop_find_wrapper(&agent->upstream, agent->rank_pid);
    if (!agent->wrapper)
        fsp_upstream_finalize();
    agent->has_left = true;
}

static void on_abort(void *context, int status, const char *message)
{
    struct agent *agent = context;
    fsp_tree_propose(&agent->tree, status, message);
}

static void report_death(struct agent *agent)
{
    const int wait_status = fsp_process_wait_status(agent->rank_pid, agent->rank_exit);
    struct fsp_signal_text cause = {"ended without finalizing"};
    int status = EXIT_FAILURE;
    if (WIFSIGNALED(wait_status)) {
        agent->rank_was_killed = true;
        cause = fsp_describe_kill(wait_status);
        status = 128 + WTERMSIG(wait_status);
    } else if (wait_status != 0) {
        status = WEXITSTATUS(wait_status);
        snprintf(cause.text, sizeof cause.text, "exited with status %d without finalizing", status);
    }
    char message[FSP_LOG_LINE_SIZE];
    snprintf(message, sizeof message, "farspan: rank %u on host %s %s", agent->upstream.rank,
             fsp_host_name().text, cause.text);
    fsp_tree_propose(&agent->tree, status, message);
}

static void on_rank_gone(struct agent *agent)
{
    agent->rank_is_gone = true;
    const enum fsp_pmi_phase phase = fsp_pmi_last_phase(agent->pmi, 0);
    fsp_pmi_hang_up(agent->pmi);
    if (phase != FSP_PMI_FINALIZED)
        report_death(agent);
    else if (!agent->has_left)
        leave(&agent->relay.base, EXIT_SUCCESS);
}

static void serve_once(struct agent *agent, int64_t deadline)
{
    enum {
        REQUESTS,
        HANG_UP,
        EXIT,
        LAUNCHER,
        FIRST_LINK
    };
    struct pollfd watched[FIRST_LINK + FSP_COUNT_OF(agent->tree.neighbours)] = {
        [REQUESTS] = {fsp_pmi_fd(agent->pmi), POLLIN, 0},
        [HANG_UP] = {agent->rank_is_gone ? -1 : RANK_SOCKET, POLLRDHUP, 0},
        [EXIT] = {agent->rank_is_gone ? -1 : agent->rank_exit, POLLIN, 0},
        [LAUNCHER] = {agent->upstream.fd, POLLIN, 0},
    };
    for (size_t i = 0; i < FSP_COUNT_OF(agent->tree.neighbours); i++) {
        struct fsp_oob_connection *connection = agent->tree.neighbours[i].connection;
        const short events = connection && !fsp_oob_flush(connection) ? POLLIN | POLLOUT : POLLIN;
        watched[FIRST_LINK + i] =
            (struct pollfd){connection ? fsp_oob_fd(connection) : -1, events, 0};
    }
    if (agent->tree.loss_due)
        deadline = FSP_MIN(deadline, agent->tree.loss_due);
    const struct timespec timeout = fsp_timespec(FSP_MAX(deadline - fsp_now(), 0));
    ppoll(watched, FSP_COUNT_OF(watched), deadline == FSP_FOREVER ? NULL : &timeout, NULL);

    fsp_tree_serve(&agent->tree);
    if (agent->tree.is_decided)
        return;
    if (watched[LAUNCHER].revents)
        _exit(EXIT_FAILURE); /* it is gone; the rank and the neighbours follow */
    if (watched[HANG_UP].revents || watched[EXIT].revents)
        on_rank_gone(agent);
    else if (watched[REQUESTS].revents)
        fsp_pmi_serve(agent->pmi);
    if (!agent->has_left)
        fsp_agent_relay_check(&agent->relay);
}

/* A request that the rank made before it heard the verdict is passed over. False if the rank has
 * neither flushed nor gone. */
static bool await_flush(struct fsp_patience *patience)
{
    char line[FSP_PMI_LINE_SIZE] = "";
    while (!strstr(line, "cmd=flushed") &&
           fsp_patience_await(patience, RANK_SOCKET, POLLIN, FSP_FOREVER)) {
        const ssize_t length = recv(RANK_SOCKET, line, sizeof line - 1, MSG_DONTWAIT);
        if (length == 0)
            return true;
        line[FSP_MAX(length, 0)] = '\0';
    }
    return strstr(line, "cmd=flushed") || patience->alarmed;
}

/* mpirun kills every rank when one fails, so none may exit before all have flushed. A rank takes
 * the end of our stream as the order to flush, and our exit as leave to exit. */
static void carry_out_verdict(struct agent *agent)
{
    struct fsp_patience patience = {.deadline = fsp_now() + FLUSH_PATIENCE,
                                    .alarm = agent->rank_exit};
    dprintf(RANK_SOCKET, "cmd=end verdict=%d\n", agent->tree.status);
    shutdown(RANK_SOCKET, SHUT_WR);
    const bool has_flushed = await_flush(&patience);
    fsp_tree_leave_together(&agent->tree, patience.deadline);
    /* A rank that waits in MPI, before or after Farspan's time, would wait for ever. */
    const bool is_deaf = agent->tree.status != 0 && !has_flushed && !agent->rank_is_gone &&
                         !fsp_pmi_is_heeded(agent->pmi, 0);
    if (is_deaf || (agent->rank_was_killed && agent->upstream.garbles_kills)) {
        poll(NULL, 0, OUTPUT_MILLISECONDS);
        give_up(agent->tree.status);
    }
    fsp_upstream_finalize();
}

/* When a rank exits with an error, mpirun kills the others even if all have finalized. Such a rank
 * therefore shuts its socket and waits for our exit, which comes when the others have ended. */
static void outlast_the_others(struct agent *agent)
{
    close(STDOUT_FILENO); /* a reader of the rank's output must not wait for them */
    close(STDERR_FILENO);
    struct pollfd rank[] = {{RANK_SOCKET, POLLRDHUP, 0}, {agent->rank_exit, POLLIN, 0}};
    while (poll(rank, FSP_COUNT_OF(rank), -1) < 0)
        continue;
    fsp_tree_await_all(&agent->tree);
}

static void serve(struct agent *agent)
{
    fsp_tree_serve(&agent->tree); /* poll cannot see a message that was read along with START */
    while (!agent->has_left && !agent->tree.has_proposal && !agent->tree.is_decided)
        serve_once(agent, FSP_FOREVER);
    const int64_t deadline = fsp_now() + VERDICT_PATIENCE;
    while (!agent->has_left && !agent->tree.is_decided && fsp_now() < deadline)
        serve_once(agent, deadline);
    if (agent->has_left)
        return;
    if (!agent->tree.is_decided) {
        if (*agent->tree.proposal.text)
            fsp_log_line(agent->tree.proposal.text);
        give_up((uint8_t)agent->tree.proposal.numbers[0]);
    }
    carry_out_verdict(agent);
}

/* The rest are the program's, and would keep its locks held and its pipes open. */
static void keep_only_the_launchers_descriptors(void)
{
    struct fsp_launch launch;
    const int own = fsp_launchers_read_pmi(environ, &launch) == FSP_OK ? launch.fd : STDERR_FILENO;
    for (int fd = STDERR_FILENO + 1; fd < own; fd++)
        close(fd);
    fsp_close_from(FSP_MAX(own, STDERR_FILENO) + 1);
}

int main(int argc, char **argv)
{
    static struct agent agent;
    if (getsockopt(RANK_SOCKET, SOL_SOCKET, SO_TYPE, &(int){0}, &(socklen_t){sizeof(int)}) != 0)
        fsp_fatal("this program is a helper, which ranks start by themselves");
    keep_only_the_launchers_descriptors();
    agent.rank_pid = getppid();
    agent.rank_exit = (int)syscall(SYS_pidfd_open, agent.rank_pid, 0);
    agent.upstream.is_greeted = argc > 1 && strcmp(argv[1], FSP_AGENT_IS_GREETED) == 0;
    fsp_detach();
    if (fsp_upstream_open(&agent.upstream) != FSP_OK) {
        dprintf(RANK_SOCKET, "cmd=refusal message=%s\n", fsp_reason());
        return EXIT_FAILURE;
    }
    fsp_log_set_rank(agent.upstream.rank);
    dprintf(RANK_SOCKET, "cmd=welcome rank=%u size=%u local=%u\n", agent.upstream.rank,
            agent.upstream.size, agent.upstream.ranks_on_host);

    /* The rank reports a bad setting, for which it needs the tree. */
    static char *const no_variables[] = {NULL};
    if (fsp_settings_load(environ) != FSP_OK)
        fsp_settings_load(no_variables);
    require(fsp_tree_form(&agent.tree, &agent.upstream, agent.rank_exit));

    const struct fsp_share share = {.first = agent.upstream.rank, .count = 1};
    agent.pmi = fsp_pmi_open(agent.upstream.size, &share, on_abort, &agent);
    fsp_agent_relay_open(&agent.relay, &agent.tree, agent.pmi);
    agent.relay.base.leave = leave;
    fsp_pmi_attach(agent.pmi, 0, dup(RANK_SOCKET));
    serve(&agent);
    if (agent.wrapper)
        fsp_stop_after_wrappers(&agent.upstream, agent.wrapper, FSP_EXIT_STOPPED);
    else if (agent.has_left)
        outlast_the_others(&agent);
    _exit(EXIT_SUCCESS);
}
