/* Each rank asks those that it is tied to for their new memory files, over a local socket. The
 * conduits cannot help: they are closed, and the new transport may share no memory. Full queues
 * drop datagrams, so the ranks go in rounds until nobody lacks anything. */
#include "runtime/checkpoint/restart/peer_mappings.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "am/self.h"
#include "base/ipc/local_socket.h"
#include "base/ipc/memfd.h"
#include "base/memory.h"
#include "runtime/bootstrap/bootstrap.h"
#include "runtime/checkpoint/store/owner.h"
#include "runtime/memory/sharing.h"

/* With a descriptor it is an answer, and without, a question. */
struct note {
    uint32_t from;
    uint32_t segment;
};

struct exchange {
    uint64_t nonce;
    int socket;
    uint8_t *filled; /* by rank: a bit for each segment */
};

struct fsp_image_range *fsp_peer_mappings_list(size_t *count)
{
    struct fsp_image_range *ranges = NULL;
    *count = 0;
    for (uint32_t rank = 0; rank < fsp_size; rank++) {
        for (enum fsp_segment_id id = 0; id < FSP_SEGMENT_COUNT; id++) {
            char *alias = fsp_sharing_alias(rank, id);
            if (!alias)
                continue;
            ranges = fsp_reallocate(ranges, *count + 1, sizeof *ranges);
            ranges[(*count)++] = (struct fsp_image_range){alias, fsp_segments[id].size};
        }
    }
    return ranges;
}

static enum fsp_status send_note(const struct exchange *exchange, uint32_t rank, uint32_t segment,
                                 int fd)
{
    struct note note = {fsp_rank, segment};
    const struct fsp_local_name name = fsp_local_name_of_rank(exchange->nonce, rank);
    const struct fsp_local_datagram datagram = {&note, sizeof note, {fd}, fd >= 0};
    const enum fsp_status status = fsp_local_socket_send(exchange->socket, &name, &datagram);
    if (status == FSP_FAILED && errno == ECONNREFUSED)
        return fsp_fail(FSP_UNSUPPORTED,
                        "the program has pointers into the memory of rank %u, which is now on "
                        "another host; keep them together, or start such jobs with --relocatable",
                        rank);
    return status == FSP_AGAIN ? FSP_OK : status;
}

static bool lacks(const struct exchange *exchange, uint32_t rank, enum fsp_segment_id id)
{
    return fsp_sharing_alias(rank, id) && !(exchange->filled[rank] & 1U << id);
}

/* Each starts after itself, so that not all press on one queue. */
static enum fsp_status ask(const struct exchange *exchange, uint64_t *lacking)
{
    for (uint32_t distance = 1; distance < fsp_size; distance++) {
        const uint32_t rank = (fsp_rank + distance) % fsp_size;
        for (enum fsp_segment_id id = 0; id < FSP_SEGMENT_COUNT; id++) {
            if (!lacks(exchange, rank, id))
                continue;
            ++*lacking;
            FSP_TRY(send_note(exchange, rank, id, -1));
        }
    }
    return FSP_OK;
}

static enum fsp_status fill(const struct exchange *exchange, struct note note, int fd)
{
    if (!lacks(exchange, note.from, note.segment))
        return FSP_OK;
    char *alias = fsp_sharing_alias(note.from, note.segment);
    FSP_TRY(fsp_memfd_map(fd, fsp_segments[note.segment].size, &alias));
    fsp_keep_out_of_core_dumps(alias, fsp_segments[note.segment].size);
    exchange->filled[note.from] |= (uint8_t)(1U << note.segment);
    return FSP_OK;
}

static enum fsp_status read_notes(const struct exchange *exchange)
{
    struct note note;
    struct fsp_local_datagram datagram = {.data = &note, .length = sizeof note};
    enum fsp_status status;
    while ((status = fsp_local_socket_receive(exchange->socket, &datagram)) != FSP_AGAIN) {
        if (status != FSP_OK || note.from >= fsp_size || note.segment >= FSP_SEGMENT_COUNT)
            status = FSP_OK;
        else if (datagram.fd_count > 0)
            status = fill(exchange, note, datagram.fds[0]);
        else
            status = send_note(exchange, note.from, note.segment, fsp_segments[note.segment].fd);
        fsp_local_datagram_close_fds(&datagram);
        FSP_TRY(status);
    }
    return FSP_OK;
}

static struct fsp_vote go_in_rounds(const struct exchange *exchange)
{
    for (enum fsp_status status = FSP_OK;;) {
        uint64_t lacking = 0;
        if (status == FSP_OK)
            status = ask(exchange, &lacking);
        const struct fsp_vote vote = fsp_vote_by_launcher(status, lacking);
        if (vote.status != FSP_OK || vote.sum == 0)
            return vote;
        status = read_notes(exchange);
        fsp_bootstrap_barrier();
        if (status == FSP_OK)
            status = read_notes(exchange);
        fsp_bootstrap_barrier();
    }
}

struct fsp_vote fsp_peer_mappings_restore(void)
{
    struct fsp_vote vote = fsp_vote_by_launcher(FSP_OK, fsp_sharing_has_aliases());
    if (vote.sum == 0)
        return vote;

    struct exchange exchange = {
        .nonce = fsp_vote_by_launcher(FSP_OK, fsp_rank == 0 ? fsp_random_id() : 0).sum,
        .socket = -1,
        .filled = mmap(NULL, fsp_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
    };
    const struct fsp_local_name name = fsp_local_name_of_rank(exchange.nonce, fsp_rank);
    vote = fsp_vote_by_launcher(exchange.filled == MAP_FAILED
                                    ? fsp_fail(FSP_FAILED, "out of memory")
                                    : fsp_local_socket_open(&name, &exchange.socket),
                                0);
    if (vote.status != FSP_OK)
        return vote;
    vote = go_in_rounds(&exchange);
    close(exchange.socket);
    munmap(exchange.filled, fsp_size);
    return vote;
}
