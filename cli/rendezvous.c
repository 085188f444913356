/* A member sends JOIN. Once all have, node 0 answers START, or REFUSE as soon as that cannot be. */
#include "cli/rendezvous.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/settings.h"
#include "cli/endpoint.h"

#define RETRY_INTERVAL (50 * FSP_MILLISECOND)
#define CONNECT_PATIENCE (3 * FSP_SECOND) /* for one of a name's addresses */

enum {
    MOST_NODES = 65536,
    SPARE_SEATS = 32, /* for callers that have yet to prove the secret */
    MOST_NAMED = 8,
};

struct waiter {
    struct fsp_meeting *meeting;
    struct fsp_endpoint endpoint;
    int signals;
    int64_t deadline;
};

struct hub {
    struct waiter *waiter;
    int listener;
    uint32_t joined;
    struct fsp_note *joins; /* by node */
    bool saw_wrong_secret;

    /* A new caller takes the seat of the oldest, so idle ones cannot keep a member out. */
    struct fsp_channel **callers;
    uint32_t seats;
    uint32_t next_seat;
};

static enum fsp_status check_sizes(uint32_t ranks)
{
    const uint32_t nodes = fsp_settings.nodes;
    if (nodes == 0 || nodes > MOST_NODES)
        return fsp_fail(FSP_INVALID, "--nodes: %u is not from 1 to %d", nodes, MOST_NODES);
    if (fsp_settings.node_rank >= nodes)
        return fsp_fail(FSP_INVALID, "--node-rank %u needs --nodes %u or more; the first node is 0",
                        fsp_settings.node_rank, fsp_settings.node_rank + 1);
    if (nodes > 1 && ranks == 0)
        return fsp_fail(FSP_INVALID,
                        "--nodes needs -np, the number of ranks on all nodes together");
    if (nodes > 1 && ranks < nodes)
        return fsp_fail(FSP_INVALID, "%u nodes need at least as many ranks, and the job has %u",
                        nodes, ranks);
    return FSP_OK;
}

enum fsp_status fsp_rendezvous_check(uint32_t ranks)
{
    struct fsp_endpoint endpoint;
    FSP_TRY(check_sizes(ranks));
    if (fsp_settings.rendezvous && fsp_endpoint_parse(fsp_settings.rendezvous, &endpoint) != FSP_OK)
        return fsp_fail(FSP_INVALID, "--rendezvous: %s", fsp_reason());
    if (fsp_settings.nodes == 1)
        return FSP_OK;
    if (!fsp_settings.rendezvous)
        return fsp_fail(FSP_INVALID, "--nodes needs --rendezvous HOST:PORT, where node 0 listens");
    if (!fsp_settings.job_secret)
        return fsp_fail(FSP_INVALID, "--nodes needs FARSPAN_JOB_SECRET, set to the same hard to "
                                     "guess text on every node");
    return FSP_OK;
}

static double timeout_in_seconds(void)
{
    return (double)fsp_settings.peer_timeout / (double)FSP_SECOND;
}

/* Equal on nodes that run on the same processors of one machine. */
static uint64_t identify_processors(void)
{
    struct {
        cpu_set_t allowed;
        char boot[40];
    } identity = {0};
    sched_getaffinity(0, sizeof identity.allowed, &identity.allowed);
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file || !fgets(identity.boot, sizeof identity.boot, file))
        gethostname(identity.boot, sizeof identity.boot);
    if (file)
        fclose(file);
    return XXH3_64bits(&identity, sizeof identity);
}

static struct fsp_note introduce(const struct fsp_meeting *meeting)
{
    struct fsp_note join = {FSP_NOTE_JOIN, {meeting->node, meeting->count, meeting->ranks}, "", ""};
    snprintf(join.key, sizeof join.key, "%lx", identify_processors());
    gethostname(join.text, sizeof join.text - 1);
    return join;
}

static void name_host(struct fsp_node *node, const struct fsp_note *note)
{
    snprintf(node->host, sizeof node->host, "%.*s", (int)sizeof node->host - 1, note->text);
}

/* Returns whether there is still reason to wait. The first entry of `watched` is this function's.
 */
static bool await(struct waiter *waiter, struct pollfd *watched, size_t count, int64_t most)
{
    const int64_t left = waiter->deadline - fsp_now();
    const struct timespec timeout = fsp_timespec(FSP_MAX(FSP_MIN(left, most), 0));
    watched[0] = (struct pollfd){.fd = waiter->signals, .events = POLLIN};
    ppoll(watched, count, &timeout, NULL);
    struct signalfd_siginfo info;
    while (watched[0].revents && read(waiter->signals, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD && info.ssi_signo != SIGUSR1 && info.ssi_signo != SIGUSR2)
            waiter->meeting->signal = (int)info.ssi_signo;
    return left > 0 && !waiter->meeting->signal;
}

static bool await_one(struct waiter *waiter, int fd, short events, int64_t most)
{
    struct pollfd watched[] = {{0}, {.fd = fd, .events = events}};
    return await(waiter, watched, FSP_COUNT_OF(watched), most);
}

static void send_refusal(struct fsp_channel *channel)
{
    struct fsp_note note = {.kind = FSP_NOTE_REFUSE};
    snprintf(note.text, sizeof note.text, "%s", fsp_reason());
    fsp_channel_send(channel, &note);
}

static enum fsp_status check_join(const struct fsp_meeting *meeting, const struct fsp_note *join)
{
    const uint32_t node = join->numbers[0], nodes = join->numbers[1], ranks = join->numbers[2];
    if (nodes != meeting->count || ranks != meeting->ranks)
        return fsp_fail(FSP_INVALID,
                        "the nodes disagree on the job's size: node 0 has %u ranks on %u nodes, "
                        "and node %u (%.64s) has %u ranks on %u nodes",
                        meeting->ranks, meeting->count, node, join->text, ranks, nodes);
    if (join->kind != FSP_NOTE_JOIN || node == 0 || node >= nodes)
        return fsp_fail(FSP_INVALID, "a node asked to join in a way that makes no sense");
    if (meeting->nodes[node].channel)
        return fsp_fail(FSP_INVALID, "two launchers have --node-rank %u, on %s and on %.64s", node,
                        meeting->nodes[node].host, join->text);
    return FSP_OK;
}

/* Fails only for a caller that knows the secret: a stranger is dropped. */
static enum fsp_status hear_caller(struct hub *hub, struct fsp_channel **seat)
{
    struct fsp_meeting *meeting = hub->waiter->meeting;
    struct fsp_channel *channel = *seat;
    struct fsp_note join;
    const enum fsp_status status = fsp_channel_receive(channel, &join);
    if (status == FSP_AGAIN)
        return FSP_OK;
    *seat = NULL;
    hub->saw_wrong_secret |= status == FSP_INVALID;
    if (status != FSP_OK || check_join(meeting, &join) != FSP_OK) {
        if (status == FSP_OK)
            send_refusal(channel);
        fsp_channel_close(channel);
        return status == FSP_OK ? FSP_INVALID : FSP_OK;
    }
    const uint32_t node = join.numbers[0];
    meeting->nodes[node].channel = channel;
    name_host(&meeting->nodes[node], &join);
    hub->joins[node] = join;
    hub->joined++;
    return FSP_OK;
}

static void seat_caller(struct hub *hub)
{
    const int fd = fsp_endpoint_accept(hub->listener);
    if (fd < 0)
        return;
    struct fsp_channel **seat = &hub->callers[hub->next_seat++ % hub->seats];
    fsp_channel_close(*seat);
    *seat = fsp_channel_open(fd, true, fsp_settings.job_secret);
}

/* A member has nothing to say before START, so it has left. It may be started again. */
static void forget_member(struct hub *hub, struct fsp_node *node)
{
    fsp_channel_close(node->channel);
    node->channel = NULL;
    hub->joined--;
}

static enum fsp_status report_missing(const struct hub *hub)
{
    const struct fsp_meeting *meeting = hub->waiter->meeting;
    const uint32_t missing = meeting->count - hub->joined;
    char list[MOST_NAMED * sizeof ", 65536"] = "";
    for (uint32_t node = 1, named = 0; node < meeting->count && named < MOST_NAMED; node++)
        if (!meeting->nodes[node].channel)
            sprintf(list + strlen(list), named++ ? ", %u" : "%u", node);
    return fsp_fail(FSP_FAILED, "node%s %s%s did not join at %s within %g s (--peer-timeout)%s",
                    missing > 1 ? "s" : "", list, missing > MOST_NAMED ? " and more" : "",
                    fsp_settings.rendezvous, timeout_in_seconds(),
                    hub->saw_wrong_secret ? "; one that tried had a different FARSPAN_JOB_SECRET"
                                          : "");
}

static struct pollfd watch(const struct fsp_channel *channel)
{
    return (struct pollfd){.fd = channel ? fsp_channel_fd(channel) : -1, .events = POLLIN};
}

static enum fsp_status gather_members(struct hub *hub, struct pollfd *watched)
{
    struct fsp_meeting *meeting = hub->waiter->meeting;
    struct pollfd *members = watched + 2, *callers = members + meeting->count;
    while (hub->joined < meeting->count) {
        watched[1] = (struct pollfd){.fd = hub->listener, .events = POLLIN};
        for (uint32_t node = 0; node < meeting->count; node++)
            members[node] = watch(meeting->nodes[node].channel);
        for (uint32_t seat = 0; seat < hub->seats; seat++)
            callers[seat] = watch(hub->callers[seat]);
        if (!await(hub->waiter, watched, 2 + meeting->count + hub->seats, FSP_FOREVER))
            return meeting->signal ? fsp_fail(FSP_FAILED, "node 0 was stopped before the job began")
                                   : report_missing(hub);
        for (uint32_t node = 0; node < meeting->count; node++)
            if (members[node].revents)
                forget_member(hub, &meeting->nodes[node]);
        for (uint32_t seat = 0; seat < hub->seats; seat++)
            if (callers[seat].revents)
                FSP_TRY(hear_caller(hub, &hub->callers[seat]));
        if (watched[1].revents)
            seat_caller(hub);
    }
    return FSP_OK;
}

static void send_start(const struct hub *hub, uint32_t node)
{
    struct fsp_meeting *meeting = hub->waiter->meeting;
    uint32_t crowd = 0, seat = 0;
    for (uint32_t other = 0; other < meeting->count; other++) {
        if (other == node)
            seat = crowd;
        if (strcmp(hub->joins[other].key, hub->joins[node].key) == 0)
            crowd += fsp_share_of(other, meeting->count, meeting->ranks).count;
    }
    if (node == 0) {
        meeting->share.crowd = crowd;
        return;
    }
    struct fsp_note start = {FSP_NOTE_START, {crowd, seat}, "", ""};
    memcpy(start.text, hub->joins[0].text, sizeof start.text);
    fsp_channel_send(meeting->nodes[node].channel, &start);
    fsp_channel_flush(meeting->nodes[node].channel);
}

static enum fsp_status host(struct waiter *waiter)
{
    struct fsp_meeting *meeting = waiter->meeting;
    struct hub hub = {.waiter = waiter, .joined = 1, .seats = meeting->count + SPARE_SEATS};
    FSP_TRY(fsp_endpoint_listen(&waiter->endpoint, &hub.listener));
    hub.joins = fsp_allocate_zeroed(meeting->count, sizeof *hub.joins);
    hub.joins[0] = introduce(meeting);
    hub.callers = fsp_allocate_zeroed(hub.seats, sizeof(struct fsp_channel *));
    struct pollfd *watched = fsp_allocate_zeroed(2 + meeting->count + hub.seats, sizeof *watched);

    const enum fsp_status status = gather_members(&hub, watched);
    close(hub.listener);
    for (uint32_t node = 0; node < meeting->count; node++) {
        if (status == FSP_OK)
            send_start(&hub, node);
        else if (meeting->nodes[node].channel)
            send_refusal(meeting->nodes[node].channel);
    }
    for (uint32_t seat = 0; seat < hub.seats; seat++)
        fsp_channel_close(hub.callers[seat]);
    free(watched);
    free(hub.callers);
    free(hub.joins);
    return status;
}

static enum fsp_status dial(struct waiter *waiter, const struct addrinfo *address, int *fd)
{
    *fd = fsp_endpoint_begin_connect(address);
    if (*fd < 0)
        return fsp_fail(FSP_AGAIN, "%m");
    await_one(waiter, *fd, POLLOUT, CONNECT_PATIENCE);

    /* On one host, a socket that happens to get the port that it calls connects to itself. */
    struct sockaddr_storage here = {0}, there = {0};
    int error = 0;
    getsockopt(*fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    getsockname(*fd, (struct sockaddr *)&here, &(socklen_t){sizeof here});
    if (!error && getpeername(*fd, (struct sockaddr *)&there, &(socklen_t){sizeof there}) != 0)
        error = ETIMEDOUT;
    if (!error && memcmp(&here, &there, sizeof here) == 0)
        error = ECONNREFUSED;
    if (!error)
        return FSP_OK;
    close(*fd);
    return fsp_fail(FSP_AGAIN, "%s", strerror(error));
}

static enum fsp_status ask_to_join(struct waiter *waiter, struct fsp_channel *channel,
                                   struct fsp_note *answer)
{
    for (bool asked = false; await_one(waiter, fsp_channel_fd(channel), POLLIN, FSP_FOREVER);) {
        const enum fsp_status status = fsp_channel_receive(channel, answer);
        if (status != FSP_AGAIN)
            return status == FSP_FAILED ? FSP_AGAIN : status;
        if (!asked && fsp_channel_is_ready(channel)) {
            const struct fsp_note join = introduce(waiter->meeting);
            fsp_channel_send(channel, &join);
            fsp_channel_flush(channel);
            asked = true;
            /* Node 0 began to wait before now, and its word on who is missing is worth having. */
            waiter->deadline = fsp_now() + fsp_settings.peer_timeout + CONNECT_PATIENCE;
        }
    }
    return fsp_fail(FSP_AGAIN, "it does not answer");
}

/* FSP_AGAIN if node 0 may just not be there yet. */
static enum fsp_status try_each_address(struct waiter *waiter, struct fsp_note *answer)
{
    struct addrinfo *list;
    if (fsp_endpoint_resolve(&waiter->endpoint, &list) != FSP_OK)
        return FSP_AGAIN;
    enum fsp_status status = FSP_AGAIN;
    const int64_t deadline = waiter->deadline;
    for (struct addrinfo *address = list; address && status == FSP_AGAIN;
         address = address->ai_next) {
        int fd;
        if (waiter->meeting->signal || dial(waiter, address, &fd) != FSP_OK)
            continue;
        struct fsp_channel *channel = fsp_channel_open(fd, false, fsp_settings.job_secret);
        status = ask_to_join(waiter, channel, answer);
        waiter->deadline = deadline;
        if (status == FSP_OK)
            waiter->meeting->nodes[0].channel = channel;
        else
            fsp_channel_close(channel);
    }
    freeaddrinfo(list);
    return status;
}

static enum fsp_status join(struct waiter *waiter)
{
    struct fsp_meeting *meeting = waiter->meeting;
    struct fsp_note answer;
    enum fsp_status status;
    while ((status = try_each_address(waiter, &answer)) == FSP_AGAIN) {
        if (!await_one(waiter, -1, 0, RETRY_INTERVAL) || fsp_now() >= waiter->deadline)
            return fsp_fail(
                FSP_FAILED, "node %u did not find node 0 at %s within %g s (--peer-timeout): %s",
                meeting->node, fsp_settings.rendezvous, timeout_in_seconds(), fsp_reason());
    }
    if (status != FSP_OK)
        return fsp_fail(status, "node %u cannot join node 0 at %s: %s", meeting->node,
                        fsp_settings.rendezvous, fsp_reason());
    if (answer.kind != FSP_NOTE_START)
        return fsp_fail(FSP_FAILED, "%s", answer.text);
    meeting->share.crowd = answer.numbers[0];
    meeting->share.seat = answer.numbers[1];
    name_host(&meeting->nodes[0], &answer);
    return FSP_OK;
}

enum fsp_status fsp_rendezvous(uint32_t ranks, int signals, struct fsp_meeting *meeting)
{
    *meeting = (struct fsp_meeting){
        .node = fsp_settings.node_rank,
        .count = fsp_settings.nodes,
        .ranks = ranks,
        .share = fsp_share_of(fsp_settings.node_rank, fsp_settings.nodes, ranks),
        .nodes = fsp_allocate_zeroed(fsp_settings.nodes, sizeof(struct fsp_node)),
    };
    if (meeting->count == 1)
        return FSP_OK;
    struct fsp_node *self = &meeting->nodes[meeting->node];
    gethostname(self->host, sizeof self->host - 1);
    struct waiter waiter = {.meeting = meeting, .signals = signals};
    waiter.deadline = fsp_now() + fsp_settings.peer_timeout;
    FSP_TRY(fsp_endpoint_parse(fsp_settings.rendezvous, &waiter.endpoint));
    return meeting->node == 0 ? host(&waiter) : join(&waiter);
}

void fsp_meeting_close(struct fsp_meeting *meeting)
{
    for (uint32_t node = 0; node < meeting->count; node++)
        fsp_channel_close(meeting->nodes[node].channel);
    free(meeting->nodes);
}
