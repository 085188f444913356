/* The shm conduit's operations. */
#include "conduit/shm/shm.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/host/host_name.h"
#include "base/ipc/memfd.h"
#include "base/memory.h"
#include "conduit/common/mark.h"
#include "conduit/shm/neighbours.h"

enum {
    PACKETS_PER_POLL = 64
};

/* How soon to look again at a half-written packet, or at a socket that was full. */
#define RETRY_DELAY (100 * FSP_MICROSECOND)

/* Ranks can share memory if all of this is equal: abstract sockets belong to a network namespace.
 */
struct locality {
    char boot_id[36];
    uint32_t user;
    uint64_t network_namespace;
};

struct shm {
    struct fsp_conduit conduit;
    struct fsp_queue_reader reader;
    struct fsp_neighbours neighbours;
    struct locality locality;
};

static struct shm *shm_of(struct fsp_conduit *conduit)
{
    return FSP_CONTAINER_OF(conduit, struct shm, conduit);
}

static enum fsp_status find_locality(struct locality *locality)
{
    struct stat namespace;
    *locality = (struct locality){.user = getuid()};
    if (stat("/proc/self/ns/net", &namespace) == 0)
        locality->network_namespace = namespace.st_ino;
    const struct fsp_boot_id boot = fsp_boot_id();
    memcpy(locality->boot_id, boot.text, sizeof locality->boot_id);
    return boot.text[0] ? FSP_OK
                        : fsp_fail(FSP_UNSUPPORTED, "cannot read this host's boot id in /proc: %m");
}

static enum fsp_status probe(void)
{
    struct locality locality;
    return find_locality(&locality);
}

static void destroy(struct shm *shm)
{
    if (shm->reader.queue)
        munmap(shm->reader.queue, sizeof *shm->reader.queue);
    if (shm->neighbours.queue_fd >= 0)
        close(shm->neighbours.queue_fd);
    free(shm);
}

static enum fsp_status set_up(struct shm *shm)
{
    char *queue = NULL;
    FSP_TRY(find_locality(&shm->locality));
    FSP_TRY(fsp_memfd_create("farspan-queue", sizeof(struct fsp_queue), &shm->neighbours.queue_fd));
    FSP_TRY(fsp_memfd_map(shm->neighbours.queue_fd, sizeof(struct fsp_queue), &queue));
    shm->reader.queue = (void *)queue;
    return fsp_neighbours_open(&shm->neighbours);
}

static enum fsp_status open_conduit(const struct fsp_conduit_host *host,
                                    struct fsp_conduit **conduit, struct fsp_address *address)
{
    struct shm *shm = fsp_allocate_zeroed(1, sizeof *shm);
    shm->neighbours =
        (struct fsp_neighbours){.conduit = &shm->conduit, .host = host, .queue_fd = -1};
    const enum fsp_status status = set_up(shm);
    if (status != FSP_OK) {
        destroy(shm);
        return status;
    }
    fsp_mark_as_conduits(shm->neighbours.queue_fd);
    fsp_mark_as_conduits(shm->neighbours.socket);
    shm->conduit = (struct fsp_conduit){
        .ops = &fsp_shm_ops,
        .fd = shm->neighbours.socket,
        .packet_limit = FSP_LARGEST_PACKET_LIMIT,
        .window = FSP_QUEUE_SLOTS / 2,
        .shared_memory = true,
    };
    fsp_queue_set_tripwire(&shm->reader, &shm->conduit.tripwire);
    address->length = sizeof shm->locality;
    memcpy(address->bytes, &shm->locality, sizeof shm->locality);
    *conduit = &shm->conduit;
    return FSP_OK;
}

static bool reaches(struct fsp_conduit *conduit, uint32_t rank, const struct fsp_address *address)
{
    const struct locality *here = &shm_of(conduit)->locality;
    struct locality there;
    (void)rank;
    memcpy(&there, address->bytes, sizeof there);
    if (address->length != sizeof there ||
        memcmp(there.boot_id, here->boot_id, sizeof there.boot_id) != 0)
        fsp_fail(FSP_UNSUPPORTED, "it is on another host");
    else if (there.network_namespace != here->network_namespace)
        fsp_fail(FSP_UNSUPPORTED, "it is in another network namespace");
    else if (there.user != here->user)
        fsp_fail(FSP_UNSUPPORTED, "it runs as another user");
    else
        return true;
    return false;
}

static enum fsp_status send_packet(struct fsp_conduit *conduit, uint32_t rank,
                                   const struct fsp_packet *packet)
{
    struct fsp_neighbours *neighbours = &shm_of(conduit)->neighbours;
    struct fsp_neighbour *neighbour = fsp_neighbours_reach(neighbours, rank);
    if (FSP_UNLIKELY(!neighbour))
        return FSP_AGAIN;
    const bool pushed = fsp_queue_push(&neighbour->writer, neighbours->host->rank, packet);
    if (FSP_UNLIKELY(fsp_queue_claim_alarm(neighbour->writer.queue, packet->urgent || !pushed)))
        fsp_neighbours_wake(neighbours, neighbour);
    return pushed ? FSP_OK : FSP_AGAIN;
}

static bool poll_conduit(struct fsp_conduit *conduit, bool thorough)
{
    struct shm *shm = shm_of(conduit);
    struct fsp_queue_entry entry;
    int delivered = 0;
    for (; delivered < PACKETS_PER_POLL && fsp_queue_peek(&shm->reader, &entry); delivered++) {
        shm->neighbours.host->deliver(conduit, entry.source, entry.bytes, entry.length);
        fsp_queue_pop(&shm->reader, &entry);
    }
    if (delivered > 0)
        fsp_queue_set_tripwire(&shm->reader, &conduit->tripwire);
    return (FSP_UNLIKELY(thorough) && fsp_neighbours_serve(&shm->neighbours)) || delivered > 0;
}

static int64_t arm(struct fsp_conduit *conduit, bool urgent_only)
{
    struct shm *shm = shm_of(conduit);
    struct fsp_queue_entry entry;
    if (!fsp_queue_set_alarm(&shm->reader, urgent_only ? FSP_ALARM_URGENT : FSP_ALARM_ANY))
        return fsp_queue_peek(&shm->reader, &entry) ? 0 : RETRY_DELAY;
    return SLIST_EMPTY(&shm->neighbours.pending) ? FSP_FOREVER : RETRY_DELAY;
}

static enum fsp_status map(struct fsp_conduit *conduit, uint32_t rank, enum fsp_segment_id segment,
                           char **base)
{
    struct fsp_neighbours *neighbours = &shm_of(conduit)->neighbours;
    if (neighbours->host->segments[segment].fd < 0)
        return FSP_UNSUPPORTED;
    const struct fsp_neighbour *neighbour = fsp_neighbours_reach(neighbours, rank);
    if (!neighbour)
        return FSP_AGAIN;
    *base = neighbour->segments[segment];
    return FSP_OK;
}

static void close_conduit(struct fsp_conduit *conduit)
{
    fsp_neighbours_close(&shm_of(conduit)->neighbours);
    destroy(shm_of(conduit));
}

const struct fsp_conduit_ops fsp_shm_ops = {
    .name = "shm",
    .probe = probe,
    .open = open_conduit,
    .reaches = reaches,
    .send = send_packet,
    .poll = poll_conduit,
    .arm = arm,
    .close = close_conduit,
    .map = map,
};
