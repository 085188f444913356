/* Reads ranks' PMI requests and answers them as Hydra does. */
#include "launcher/pmi/server.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "launcher/net/oob.h"
#include "launcher/pmi/store.h"
#include "launcher/pmi/wire.h"

/* A rank has two: the socket that it was started with, and one for an MPI beside Farspan. */
struct client {
    int fd;
    int passed_fd; /* which came with the request in hand, or -1 */
    enum fsp_pmi_phase phase;
    bool in_barrier;
    char wanted[FSP_PMI_KEY_SIZE]; /* the key that it waits for, if `is_waiting` */
    bool is_waiting;
    size_t length;
    char input[FSP_PMI_LINE_SIZE];
};

struct fsp_pmi_server {
    int epoll;
    uint32_t job_size;
    uint32_t first_rank;
    uint32_t ranks;
    uint32_t in_barrier;
    uint32_t waiting;
    bool barrier_elsewhere;
    bool barrier_begins_epoch;
    bool has_stopped;
    struct fsp_pmi_relay *relay;
    struct client *clients; /* the ranks' first ones, and then their second */
    struct fsp_pmi_store store;
    struct fsp_pmi_tally tally; /* of the barrier that is under way */
    fsp_pmi_abort_handler *on_abort;
    fsp_pmi_output_handler *on_output;
    void *context;
};

struct fsp_pmi_server *fsp_pmi_open(uint32_t ranks, const struct fsp_share *share,
                                    fsp_pmi_abort_handler *on_abort, void *context)
{
    struct fsp_pmi_server *server = fsp_allocate(sizeof *server);
    *server = (struct fsp_pmi_server){
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .job_size = ranks,
        .first_rank = share->first,
        .ranks = share->count,
        .clients = fsp_allocate_zeroed(2 * (size_t)share->count, sizeof(struct client)),
        .on_abort = on_abort,
        .context = context,
    };
    if (server->epoll < 0)
        fsp_fatal("cannot start the job: %m");
    for (uint32_t index = 0; index < 2 * share->count; index++)
        server->clients[index].fd = server->clients[index].passed_fd = -1;
    fsp_pmi_store_open(&server->store);
    return server;
}

static uint32_t index_of(const struct fsp_pmi_server *server, const struct client *client)
{
    return (uint32_t)(client - server->clients) % server->ranks;
}

static bool is_in_barrier(const struct fsp_pmi_server *server, uint32_t index)
{
    return server->clients[index].in_barrier || server->clients[server->ranks + index].in_barrier;
}

void fsp_pmi_set_relay(struct fsp_pmi_server *server, struct fsp_pmi_relay *relay)
{
    server->relay = relay;
}

void fsp_pmi_set_output_handler(struct fsp_pmi_server *server, fsp_pmi_output_handler *on_output)
{
    server->on_output = on_output;
}

static void attach(struct fsp_pmi_server *server, struct client *client, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = client};
    if (epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd, &event) != 0)
        fsp_fatal("cannot start rank %u: %m", server->first_rank + index_of(server, client));
    client->fd = fd;
}

void fsp_pmi_attach(struct fsp_pmi_server *server, uint32_t index, int fd)
{
    attach(server, &server->clients[index], fd);
}

static void disconnect(struct fsp_pmi_server *server, struct client *client)
{
    if (client->fd < 0)
        return;
    epoll_ctl(server->epoll, EPOLL_CTL_DEL, client->fd, NULL);
    close(client->fd);
    client->fd = -1;
}

void fsp_pmi_hang_up(struct fsp_pmi_server *server)
{
    for (uint32_t index = 0; index < 2 * server->ranks; index++)
        disconnect(server, &server->clients[index]);
}

void fsp_pmi_close(struct fsp_pmi_server *server)
{
    fsp_pmi_hang_up(server);
    close(server->epoll);
    fsp_pmi_store_close(&server->store);
    free(server->clients);
    free(server);
}

static void reject(struct fsp_pmi_server *server, struct client *client, const char *reason)
{
    char message[FSP_LOG_LINE_SIZE];
    snprintf(message, sizeof message, "farspan: rank %u sent a bad PMI request: %s",
             server->first_rank + index_of(server, client), reason);
    client->phase = FSP_PMI_ABORTED;
    disconnect(server, client);
    server->on_abort(server->context, EXIT_FAILURE, message);
}

FSP_PRINTF(3, 4)
static void reply(struct fsp_pmi_server *server, struct client *client, const char *format, ...)
{
    char line[FSP_PMI_LINE_SIZE];
    va_list values;
    va_start(values, format);
    const int length = vsnprintf(line, sizeof line, format, values);
    va_end(values);
    if (client->fd < 0)
        return;
    /* If the rank is gone, its exit will tell more than this error could. */
    const ssize_t sent = send(client->fd, line, (size_t)length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent != length && (sent >= 0 || errno == EAGAIN))
        reject(server, client, "it does not read the replies");
}

const char *fsp_pmi_look_up(const struct fsp_pmi_server *server, const char *key)
{
    return fsp_pmi_store_get(&server->store, key);
}

static void reply_to_get(struct fsp_pmi_server *server, struct client *client, const char *key,
                         const char *value)
{
    if (value)
        reply(server, client, "cmd=get_result rc=0 msg=success value=%s\n", value);
    else
        reply(server, client, "cmd=get_result rc=-1 msg=key_%s_not_found value=unknown\n", key);
}

void fsp_pmi_deliver(struct fsp_pmi_server *server, const char *key, const char *value)
{
    if (value)
        fsp_pmi_store_put(&server->store, key, value);
    for (uint32_t index = 0; index < 2 * server->ranks && server->waiting > 0; index++) {
        struct client *client = &server->clients[index];
        if (client->is_waiting && strcmp(client->wanted, key) == 0) {
            client->is_waiting = false;
            server->waiting--;
            reply_to_get(server, client, key, value);
        }
    }
}

static void get(struct fsp_pmi_server *server, struct client *client, const char *key)
{
    const char *value = fsp_pmi_look_up(server, key);
    if (client->is_waiting) {
        reject(server, client, "its last get has not been answered yet");
    } else if (value) {
        reply_to_get(server, client, key, value);
    } else {
        snprintf(client->wanted, sizeof client->wanted, "%s", key);
        client->is_waiting = true;
        server->waiting++;
        server->relay->get(server->relay, key);
    }
}

static void enter_barrier(struct fsp_pmi_server *server, struct client *client,
                          const struct fsp_pmi_request *request)
{
    if (is_in_barrier(server, index_of(server, client))) {
        reject(server, client, "it is in the barrier already");
        return;
    }
    struct fsp_pmi_tally part = {.sum = request->sum,
                                 .rank = server->first_rank + (uint32_t)(client - server->clients)};
    snprintf(part.note, sizeof part.note, "%s", request->note ? request->note : "");
    fsp_pmi_tally_add(&server->tally, part);
    server->barrier_begins_epoch |= request->begins_epoch;
    client->in_barrier = true;
    if (++server->in_barrier == server->ranks)
        server->relay->barrier(server->relay);
}

void fsp_pmi_expect_barrier(struct fsp_pmi_server *server)
{
    server->barrier_elsewhere = true;
}

struct fsp_pmi_tally *fsp_pmi_tally(struct fsp_pmi_server *server)
{
    return &server->tally;
}

void fsp_pmi_release(struct fsp_pmi_server *server)
{
    const struct fsp_pmi_tally tally = server->tally;
    fsp_pmi_store_pass_barrier(&server->store, server->barrier_begins_epoch);
    server->tally = (struct fsp_pmi_tally){0};
    server->in_barrier = 0;
    server->barrier_elsewhere = server->barrier_begins_epoch = false;
    for (struct client *client = server->clients;
         client < server->clients + 2 * (size_t)server->ranks; client++) {
        if (!client->in_barrier)
            continue;
        client->in_barrier = false;
        if (tally.sum == 0 && !*tally.note)
            reply(server, client, "cmd=barrier_out\n");
        else
            reply(server, client, "cmd=barrier_out sum=%" PRIu64 " note=%s\n", tally.sum,
                  tally.note);
    }
}

static void enter_phase(struct client *client, enum fsp_pmi_phase phase)
{
    if (client->phase != FSP_PMI_ABORTED)
        client->phase = phase;
}

static enum fsp_status pass_to_output(struct fsp_pmi_server *server, const struct client *client,
                                      const struct fsp_pmi_request *request, bool *was_cut)
{
    const uint32_t index = index_of(server, client);
    return server->on_output ? server->on_output(server->context, index, request, was_cut) : FSP_OK;
}

static void answer_about_output(struct fsp_pmi_server *server, struct client *client,
                                const struct fsp_pmi_request *request)
{
    bool was_cut = false;
    if (pass_to_output(server, client, request, &was_cut) == FSP_OK)
        reply(server, client, "cmd=output_result rc=0%s\n", was_cut ? " cut=1" : "");
    else
        reply(server, client, "cmd=output_result rc=0 message=%.*s\n",
              (int)strcspn(fsp_reason(), "\n"), fsp_reason());
}

/* A script may run one program after another, each of which does this. */
static void add_client(struct fsp_pmi_server *server, struct client *client, bool is_open)
{
    struct client *second = &server->clients[server->ranks + index_of(server, client)];
    if (client == second || client->passed_fd < 0) {
        reject(server, client, "no socket has come with its share; see `ulimit -n`");
        return;
    }
    disconnect(server, second);
    second->length = 0;
    enter_phase(second, is_open ? FSP_PMI_ACTIVE : FSP_PMI_UNKNOWN);
    attach(server, second, client->passed_fd);
    client->passed_fd = -1;
    reply(server, client, "cmd=share_result rc=0\n");
}

static void answer(struct fsp_pmi_server *server, struct client *client,
                   const struct fsp_pmi_request *request)
{
    switch (request->command) {
    case FSP_PMI_INIT:
        enter_phase(client, FSP_PMI_ACTIVE);
        reply(server, client, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=%d\n",
              !request->version || strcmp(request->version, "1") == 0 ? 0 : -1);
        break;
    case FSP_PMI_GET_MAXES:
        reply(server, client, "cmd=maxes kvsname_max=%d keylen_max=%d vallen_max=%d rc=0\n",
              FSP_PMI_NAME_SIZE, FSP_PMI_KEY_SIZE, FSP_PMI_VALUE_SIZE);
        break;
    case FSP_PMI_GET_APPNUM:
        reply(server, client, "cmd=appnum appnum=0 rc=0\n");
        break;
    case FSP_PMI_GET_UNIVERSE_SIZE:
        reply(server, client, "cmd=universe_size size=%u rc=0\n", server->job_size);
        break;
    case FSP_PMI_GET_MY_KVSNAME:
        reply(server, client, "cmd=my_kvsname kvsname=farspan rc=0\n");
        break;
    case FSP_PMI_PUT:
        fsp_pmi_store_put(&server->store, request->key, request->value);
        server->relay->put(server->relay, request->key, request->value);
        reply(server, client, "cmd=put_result rc=0 msg=success\n");
        break;
    case FSP_PMI_GET:
        get(server, client, request->key);
        break;
    case FSP_PMI_BARRIER_IN:
        enter_barrier(server, client, request);
        break;
    case FSP_PMI_FINALIZE:
        enter_phase(client, FSP_PMI_FINALIZED);
        server->has_stopped |= request->has_stopped;
        if (request->has_stopped)
            pass_to_output(server, client, request, &(bool){false});
        if (request->is_last && server->relay->leave)
            server->relay->leave(server->relay, request->exit_code);
        reply(server, client, "cmd=finalize_ack rc=0\n");
        break;
    case FSP_PMI_SUSPEND_TIMEOUT:
    case FSP_PMI_RESUME_TIMEOUT:
        fsp_oob_suspend_timeout(request->command == FSP_PMI_SUSPEND_TIMEOUT);
        reply(server, client, "cmd=timeout_result rc=0\n");
        break;
    case FSP_PMI_MARK_OUTPUT:
    case FSP_PMI_REWIND_OUTPUT:
        answer_about_output(server, client, request);
        break;
    case FSP_PMI_SHARE:
        add_client(server, client, request->is_open);
        break;
    case FSP_PMI_ABORT:
        enter_phase(client, FSP_PMI_ABORTED);
        server->on_abort(server->context, request->exit_code, request->message);
        break;
    }
}

static void answer_whole_lines(struct fsp_pmi_server *server, struct client *client)
{
    char *line = client->input;
    for (char *end; client->fd >= 0 && (end = memchr(line, '\n', client->length)); line = end + 1) {
        *end = '\0';
        client->length -= (size_t)(end + 1 - line);
        struct fsp_pmi_request request;
        if (fsp_pmi_parse(line, &request) == FSP_OK)
            answer(server, client, &request);
        else
            reject(server, client, fsp_reason());
    }
    memmove(client->input, line, client->length);
    if (client->length == sizeof client->input)
        reject(server, client, "the line is too long");
}

static ssize_t read_some(struct client *client)
{
    union {
        struct cmsghdr header;
        char room[CMSG_LEN(sizeof(int))];
    } control;
    struct iovec room = {client->input + client->length, sizeof client->input - client->length};
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control.room};
    const ssize_t count = recvmsg(client->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (count > 0 && CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&client->passed_fd, CMSG_DATA(&control.header), sizeof(int));
    return count;
}

/* Returns whether there was anything to read. */
static bool receive(struct fsp_pmi_server *server, struct client *client)
{
    if (client->fd < 0)
        return false;
    const ssize_t count = read_some(client);
    if (count > 0) {
        client->length += (size_t)count;
        answer_whole_lines(server, client);
        if (client->passed_fd >= 0)
            close(client->passed_fd);
        client->passed_fd = -1;
    } else if (count == 0 || errno != EAGAIN) {
        disconnect(server, client);
    }
    return count > 0;
}

int fsp_pmi_fd(const struct fsp_pmi_server *server)
{
    return server->epoll;
}

void fsp_pmi_serve(struct fsp_pmi_server *server)
{
    struct epoll_event events[64];
    const int count = epoll_wait(server->epoll, events, FSP_COUNT_OF(events), 0);
    for (int i = 0; i < count; i++)
        receive(server, events[i].data.ptr);
}

enum fsp_pmi_phase fsp_pmi_last_phase(struct fsp_pmi_server *server, uint32_t index)
{
    struct client *first = &server->clients[index], *second = first + server->ranks;
    while (receive(server, first) || receive(server, second))
        continue;
    return FSP_MAX(first->phase, second->phase);
}

bool fsp_pmi_is_heeded(const struct fsp_pmi_server *server, uint32_t index)
{
    return server->clients[index].phase >= FSP_PMI_ACTIVE;
}

bool fsp_pmi_has_stopped(const struct fsp_pmi_server *server)
{
    return server->has_stopped;
}

bool fsp_pmi_awaits(const struct fsp_pmi_server *server, uint32_t index)
{
    return (server->in_barrier > 0 || server->barrier_elsewhere) && !is_in_barrier(server, index);
}
