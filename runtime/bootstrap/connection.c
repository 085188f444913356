/* Threads take turns on the one socket, and any reply may bring the job's verdict. */
#include "runtime/bootstrap/connection.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/log.h"

/* Agents reach a verdict in moments, unless some ranks have not started yet. */
#define VERDICT_PATIENCE (10 * FSP_SECOND)

/* The others may be waiting in turn, for a lock or a file of the rank that has failed. */
#define OTHERS_PATIENCE (60 * FSP_SECOND)

struct fsp_launch fsp_launch = {.size = 1, .fd = -1, .pmi_fd = -1};
bool fsp_launcher_is_greeted;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int verdict = EXIT_FAILURE;

/* An agent's last line gives the status. It may come in place of a reply, or behind one. */
static bool note_verdict(const struct fsp_pmi_line *line)
{
    const char *status = fsp_launch.has_agent ? fsp_pmi_find_word(line, "verdict") : NULL;
    if (status)
        verdict = (uint8_t)strtoul(status, NULL, 10);
    return status;
}

enum fsp_status fsp_launcher_ask(struct fsp_pmi_line *line, const char *reply_command)
{
    pthread_mutex_lock(&lock);
    const enum fsp_status status = fsp_pmi_ask(fsp_launch.fd, line, reply_command);
    const bool is_over = status == FSP_FAILED || note_verdict(line);
    pthread_mutex_unlock(&lock);
    return is_over ? FSP_FAILED : status;
}

int fsp_bootstrap_verdict(void)
{
    /* Whoever holds the lock is about to let go, unless a signal handler has interrupted it. */
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (fsp_launch.has_agent && pthread_mutex_timedlock(&lock, &deadline) == 0) {
        struct fsp_pmi_line line;
        while (fsp_pmi_receive(fsp_launch.fd, &line) == FSP_OK)
            note_verdict(&line);
        pthread_mutex_unlock(&lock);
    }
    return verdict;
}

static bool await_agent(short event, int64_t patience)
{
    struct pollfd agent = {.fd = fsp_launch.fd, .events = event};
    const int64_t deadline = fsp_now() + patience;
    while (!agent.revents && fsp_now() < deadline)
        poll(&agent, 1, (int)(FSP_SECOND / FSP_MILLISECOND));
    return agent.revents;
}

void fsp_bootstrap_abort(int status, const char *line)
{
    const bool passes_line = line && fsp_launcher_is_ours();
    if (line && !passes_line)
        fsp_log_line(line);
    if (!fsp_launcher_is_greeted && !fsp_launcher_is_ours())
        return;
    const struct fsp_pmi_line request =
        fsp_pmi_format("cmd=abort exitcode=%d%s%s", status & 0xff, passes_line ? " message=" : "",
                       passes_line ? line : "");
    fsp_pmi_send(fsp_launch.fd, &request);
    /* Exiting now would have the launcher kill the others before they have heard. */
    if (fsp_launch.has_agent && !await_agent(POLLRDHUP, VERDICT_PATIENCE) && line)
        fsp_log_line(line);
}

void fsp_bootstrap_outlast_others(void)
{
    shutdown(fsp_launch.fd, SHUT_WR);
    await_agent(POLLRDHUP, OTHERS_PATIENCE);
}

void fsp_bootstrap_await_others(void)
{
    struct pollfd agent = {.fd = fsp_launch.fd, .events = POLLRDHUP};
    if (fsp_launch.has_agent && poll(&agent, 1, 0) > 0 &&
        fsp_pmi_send(fsp_launch.fd, &(struct fsp_pmi_line){"cmd=flushed"}) == FSP_OK)
        await_agent(POLLHUP, VERDICT_PATIENCE);
}
