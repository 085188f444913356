/* Moves bytes from the ranks' pipes, through a line merger, to the launcher's own streams. */
#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/sync.h"
#include "cli/lines.h"

#define TICK (25 * FSP_MILLISECOND)

struct source {
    int fd;
    struct fsp_stream stream;
};

/* One destination, and the thread that writes to it. */
struct sink {
    int fd;
    int epoll;
    int control; /* readable once the writers are gone; the thread closes it when it has done */
    atomic_int error;
    pthread_t thread;
    struct fsp_merger merger;
    struct source *sources;
    size_t source_count;
};

struct fsp_output {
    struct sink sinks[2];
    size_t sink_count; /* 1 if both streams go to one file, where their lines must not mix either */
    int control;
};

static void write_all(struct fsp_merger *merger, const char *bytes, size_t length)
{
    struct sink *sink = FSP_CONTAINER_OF(merger, struct sink, merger);
    while (length > 0 && !sink->error) {
        const ssize_t count = write(sink->fd, bytes, length);
        if (count >= 0) {
            bytes += count;
            length -= (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            sink->error = errno;
        }
    }
}

static void end_source(struct sink *sink, struct source *source)
{
    if (source->stream.ended)
        return;
    epoll_ctl(sink->epoll, EPOLL_CTL_DEL, source->fd, NULL);
    close(source->fd);
    fsp_stream_end(&source->stream);
}

/* Returns whether there was anything to read. */
static bool forward(struct sink *sink, struct source *source)
{
    char bytes[64 * FSP_KIB];
    if (source->stream.ended)
        return false;
    const ssize_t count = read(source->fd, bytes, sizeof bytes);
    const bool ended = count == 0 || (count < 0 && errno != EAGAIN); /* a terminal says EIO */
    const int64_t now = fsp_now();
    if (count > 0)
        fsp_stream_add(&source->stream, bytes, (size_t)count, now);
    if (ended)
        end_source(sink, source);
    fsp_merge(&sink->merger, &source->stream, now);
    return count > 0;
}

/* Returns whether anything is held that time alone may release. */
static bool release_held(struct sink *sink)
{
    bool holding = false;
    for (size_t i = 0; i < sink->source_count; i++) {
        struct source *source = &sink->sources[i];
        if (source->stream.length == 0)
            continue;
        forward(sink, source); /* the rest of its line may be waiting */
        fsp_merge(&sink->merger, &source->stream, fsp_now());
        holding |= source->stream.whole > 0 || source->stream.ended ||
                   source->stream.due_at != FSP_FOREVER;
    }
    return holding;
}

static void forward_until_told(struct sink *sink)
{
    int64_t next_tick = FSP_FOREVER;
    while (sink->error != EPIPE) {
        struct epoll_event events[64];
        const int timeout = next_tick == FSP_FOREVER ? -1 : (int)(TICK / FSP_MILLISECOND);
        const int count = epoll_wait(sink->epoll, events, FSP_COUNT_OF(events), timeout);
        for (int i = 0; i < count; i++) {
            struct source *source = events[i].data.ptr;
            if (!source)
                return;
            forward(sink, source);
            if (source->stream.length > 0 && next_tick == FSP_FOREVER)
                next_tick = fsp_now() + TICK;
        }
        if (fsp_now() >= next_tick)
            next_tick = release_held(sink) ? fsp_now() + TICK : FSP_FOREVER;
    }
}

static void *run_sink(void *argument)
{
    struct sink *sink = argument;
    forward_until_told(sink);
    for (size_t i = 0; i < sink->source_count; i++) {
        struct source *source = &sink->sources[i];
        while (sink->error != EPIPE && forward(sink, source))
            continue;
        end_source(sink, source);
        fsp_merge(&sink->merger, &source->stream, fsp_now());
    }
    for (size_t i = 0; i < sink->source_count; i++) /* those that waited for a later one */
        fsp_merge(&sink->merger, &sink->sources[i].stream, fsp_now());
    close(sink->control);
    return NULL;
}

static void watch(struct sink *sink, int fd, struct source *source)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = source};
    if (epoll_ctl(sink->epoll, EPOLL_CTL_ADD, fd, &event) != 0)
        fsp_fatal("cannot forward the job's output: %m");
}

static bool streams_share_a_file(void)
{
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

struct fsp_output *fsp_output_open(uint32_t ranks)
{
    int control[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) != 0)
        fsp_fatal("cannot forward the job's output: %m");
    struct fsp_output *output = fsp_allocate_zeroed(1, sizeof *output);
    output->control = control[0];
    output->sink_count = streams_share_a_file() ? 1 : 2;
    for (size_t i = 0; i < output->sink_count; i++) {
        struct sink *sink = &output->sinks[i];
        sink->fd = i == 0 ? STDOUT_FILENO : STDERR_FILENO;
        sink->epoll = epoll_create1(EPOLL_CLOEXEC);
        sink->control = i == 0 ? control[1] : dup(control[1]);
        sink->merger.emit = write_all;
        sink->sources = fsp_allocate_zeroed(2 * (size_t)ranks, sizeof *sink->sources);
        watch(sink, sink->control, NULL);
    }
    return output;
}

static struct sink *error_sink(struct fsp_output *output)
{
    return &output->sinks[output->sink_count - 1];
}

static void add_source(struct sink *sink, uint32_t rank, int fd)
{
    struct source *source = &sink->sources[sink->source_count++];
    if (fsp_settings.label)
        snprintf(source->stream.label, sizeof source->stream.label, "[%u] ", rank);
    source->fd = fd;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    watch(sink, fd, source);
}

void fsp_output_attach(struct fsp_output *output, uint32_t rank, int out, int err)
{
    add_source(&output->sinks[0], rank, out);
    add_source(error_sink(output), rank, err);
}

void fsp_output_start(struct fsp_output *output)
{
    for (size_t i = 0; i < output->sink_count; i++) {
        struct sink *sink = &output->sinks[i];
        if (fsp_thread_start(&sink->thread, "output", run_sink, sink) != FSP_OK)
            fsp_fatal("cannot forward the job's output: %s", fsp_reason());
    }
}

bool fsp_output_is_broken(const struct fsp_output *output)
{
    return output->sinks[0].error == EPIPE || output->sinks[1].error == EPIPE;
}

int fsp_output_drain(struct fsp_output *output)
{
    shutdown(output->control, SHUT_WR);
    return output->control;
}

enum fsp_status fsp_output_close(struct fsp_output *output, const char *details,
                                 const char *message)
{
    enum fsp_status status = FSP_OK;
    for (size_t i = 0; i < output->sink_count; i++) {
        struct sink *sink = &output->sinks[i];
        pthread_join(sink->thread, NULL);
        close(sink->epoll);
        free(sink->sources);
        errno = sink->error;
        if (errno != 0 && errno != EPIPE)
            status = fsp_fail(FSP_FAILED, "some of the job's output was lost: %m");
    }
    if (*message) {
        fsp_merger_break_line(&error_sink(output)->merger);
        fputs(details ? details : "", stderr);
        fsp_log_line(message);
    }
    close(output->control);
    free(output);
    return status;
}
