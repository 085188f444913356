/* Moves a stream's bytes. */
#include "conduit/iwarp/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/arch/processor.h"
#include "base/memory.h"

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* libc's send and recv are cancellation points, which costs each two locked instructions. */
static ssize_t socket_call(long number, int fd, const void *bytes, size_t length, int flags)
{
    const long result = FSP_KERNEL(number, fd, (long)bytes, (long)length, flags);
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

/* The status of a recv that gave no bytes. */
static enum fsp_status explain(ssize_t result)
{
    if (result == 0)
        return fsp_fail(FSP_FAILED, "it closed the connection");
    return would_block() ? FSP_AGAIN : fsp_fail(FSP_FAILED, "%m");
}

/* A new socket has room for the whole frame, unless it is still connecting. */
enum fsp_status fsp_iwarp_stream_send_offer(int fd, const struct fsp_mpa_offer *offer)
{
    struct fsp_mpa_frame frame;
    fsp_mpa_encode(offer, &frame);
    const ssize_t sent = send(fd, frame.bytes, frame.length, MSG_NOSIGNAL);
    if (sent < 0)
        return would_block() ? FSP_AGAIN : fsp_fail(FSP_FAILED, "%m");
    return (size_t)sent == frame.length ? FSP_OK : fsp_fail(FSP_FAILED, "the socket has no room");
}

/* Reads no byte past the offer: frames may follow it. */
enum fsp_status fsp_iwarp_stream_receive_offer(int fd, struct fsp_mpa_frame *frame, bool is_reply,
                                               struct fsp_mpa_offer *offer)
{
    size_t missing;
    enum fsp_status status;
    while ((status = fsp_mpa_decode(frame, is_reply, offer, &missing)) == FSP_AGAIN) {
        const ssize_t count = recv(fd, frame->bytes + frame->length, missing, 0);
        if (count <= 0)
            return explain(count);
        frame->length += (size_t)count;
    }
    return status;
}

void fsp_iwarp_stream_start(struct fsp_iwarp_stream *stream, int fd,
                            struct fsp_iwarp_stream_buffers *buffers, struct fsp_rdmap_user *user,
                            const struct fsp_mpa_terms *terms)
{
    *stream = (struct fsp_iwarp_stream){.fd = fd, .buffers = buffers};
    fsp_rdmap_start(&stream->rdmap, user, terms);
}

static void forget(struct fsp_frame_rest *rest)
{
    free(rest->bytes);
    *rest = (struct fsp_frame_rest){0};
}

void fsp_iwarp_stream_release(struct fsp_iwarp_stream *stream)
{
    if (stream->buffers->reader == stream)
        stream->buffers->reader = NULL;
    forget(&stream->unread);
    forget(&stream->unsent);
    fsp_rdmap_release(&stream->rdmap);
}

/* Writing */

static size_t write_pieces(struct fsp_iwarp_stream *stream, struct iovec *pieces, size_t count,
                           bool more)
{
    /* After MSG_EOR, TCP starts a new segment. */
    const int flags = MSG_NOSIGNAL | (stream->rdmap.terms.aligns ? MSG_EOR : more ? MSG_MORE : 0);
    const ssize_t sent =
        count == 1
            ? socket_call(SYS_sendto, stream->fd, pieces->iov_base, pieces->iov_len, flags)
            : sendmsg(stream->fd, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = count}, flags);
    if (FSP_LIKELY(sent >= 0))
        return (size_t)sent;
    if (!would_block())
        stream->write_error = errno;
    return 0;
}

/* Keeps the bytes between two positions in the pieces, for when the socket has room again. */
static void keep_unsent(struct fsp_iwarp_stream *stream, const struct iovec *piece, size_t from,
                        size_t to)
{
    struct fsp_frame_rest *unsent = &stream->unsent;
    *unsent = (struct fsp_frame_rest){.bytes = fsp_allocate(to - from)};
    for (size_t at = 0; at < to; at += piece->iov_len, piece++) {
        const size_t first = FSP_MAX(at, from), last = FSP_MIN(at + piece->iov_len, to);
        if (first < last) {
            memcpy(unsent->bytes + unsent->end, (char *)piece->iov_base + (first - at),
                   last - first);
            unsent->end += last - first;
        }
    }
}

void fsp_iwarp_stream_send(struct fsp_iwarp_stream *stream, const struct fsp_packet *packet)
{
    struct iovec frame = {.iov_base = stream->buffers->output.copies};
    if (FSP_LIKELY(!stream->unsent.bytes))
        frame.iov_len = fsp_rdmap_frame_send(&stream->rdmap, packet, frame.iov_base);
    if (FSP_UNLIKELY(frame.iov_len == 0)) {
        fsp_rdmap_send(&stream->rdmap, packet);
        fsp_iwarp_stream_flush(stream);
        return;
    }
    const size_t sent = write_pieces(stream, &frame, 1, false);
    if (FSP_UNLIKELY(sent < frame.iov_len))
        keep_unsent(stream, &frame, sent, frame.iov_len);
}

static size_t write_unsent(struct fsp_iwarp_stream *stream)
{
    struct fsp_frame_rest *unsent = &stream->unsent;
    struct iovec piece = {unsent->bytes + unsent->start, unsent->end - unsent->start};
    const size_t sent = write_pieces(stream, &piece, 1, false);
    unsent->start += sent;
    if (unsent->start == unsent->end)
        forget(unsent);
    return sent;
}

/* A full socket always leaves some bytes unsent, so that no frame is built until it has room. */
static size_t write_batch(struct fsp_iwarp_stream *stream)
{
    struct fsp_rdmap_frames *frames = &stream->buffers->output;
    fsp_rdmap_gather(&stream->rdmap, frames);
    const size_t sent = write_pieces(stream, frames->pieces, frames->piece_count,
                                     frames->is_full || stream->more_follows);
    const size_t taken = fsp_rdmap_commit(&stream->rdmap, FSP_MIN(sent + 1, frames->length));
    /* Committing may have freed a payload, but only one that the frames hold a copy of. */
    if (sent < taken)
        keep_unsent(stream, frames->pieces, sent, taken);
    return sent;
}

bool fsp_iwarp_stream_flush(struct fsp_iwarp_stream *stream)
{
    size_t sent = stream->unsent.bytes ? write_unsent(stream) : 0;
    while (sent < FSP_FRAMES_LENGTH && !stream->unsent.bytes && fsp_iwarp_stream_has_output(stream))
        sent += write_batch(stream);
    return sent > 0;
}

/* Reading */

/* A frame that starts here has a Send's payload on a word boundary, so nobody need copy it. */
enum {
    FRONT = 4
};

static void restart_input(struct fsp_iwarp_stream_buffers *buffers, const char *bytes,
                          size_t length)
{
    if (length > 0)
        memmove(buffers->input + FRONT, bytes, length);
    buffers->start = FRONT;
    buffers->end = FRONT + length;
}

/* Makes the input buffer hold this stream's half frame, if any, with room for the rest. */
static void claim_input(struct fsp_iwarp_stream *stream)
{
    struct fsp_iwarp_stream_buffers *buffers = stream->buffers;
    const char *held = buffers->input + buffers->start;
    const size_t length = buffers->end - buffers->start;
    if (buffers->reader == stream) {
        if (buffers->start + MPA_LONGEST_FRAME > sizeof buffers->input)
            restart_input(buffers, held, length);
        return;
    }
    if (buffers->reader)
        buffers->reader->unread =
            (struct fsp_frame_rest){memcpy(fsp_allocate(length), held, length), .end = length};
    restart_input(buffers, stream->unread.bytes, stream->unread.end);
    buffers->reader = stream->unread.bytes ? stream : NULL;
    if (stream->unread.bytes)
        forget(&stream->unread);
}

enum fsp_status fsp_iwarp_stream_receive(struct fsp_iwarp_stream *stream)
{
    struct fsp_iwarp_stream_buffers *buffers = stream->buffers;
    claim_input(stream);
    const ssize_t count = socket_call(SYS_recvfrom, stream->fd, buffers->input + buffers->end,
                                      sizeof buffers->input - buffers->end, 0);
    if (count <= 0) {
        if (FSP_LIKELY(!stream->write_error))
            return explain(count);
        errno = stream->write_error;
        return fsp_fail(FSP_FAILED, "%m");
    }
    size_t used;
    buffers->end += (size_t)count;
    const enum fsp_status status = fsp_rdmap_receive(
        &stream->rdmap, buffers->input + buffers->start, buffers->end - buffers->start, &used);
    buffers->start += used;
    buffers->reader = buffers->start < buffers->end ? stream : NULL;
    if (FSP_UNLIKELY(status != FSP_OK))
        fsp_iwarp_stream_flush(stream); /* the Terminate, if the socket will take it */
    return status;
}
