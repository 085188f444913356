/* The xen conduit's operations.
 *
 * A rank sends on the first channel that it has with a peer, whoever granted it. If both granted
 * one at once, each sends on its own and reads both, so nothing needs to be agreed. */
#include "conduit/module/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/arch/cpu.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/os/io.h"
#include "conduit/common/liveness.h"
#include "conduit/common/mark.h"
#include "conduit/xen/directory.h"

enum {
    WINDOW = 256, /* the rings hold senders back, so credits need not */
    PACKETS_PER_POLL = 32,
    EVENTS_PER_POLL = 64,
};

struct peer {
    uint32_t rank;
    uint32_t domain;
    struct fsp_xen_channel channels[2];
    uint32_t channel_count;
    bool has_accepted;
    struct fsp_xen_offer *unsent_offer;
    struct fsp_liveness liveness;
    char *loss; /* why nothing more will reach it */
    enum fsp_loss loss_kind;
    bool loss_reported;
    SLIST_ENTRY(peer) next;
};

struct xen {
    struct fsp_conduit conduit;
    const struct fsp_conduit_host *host;
    struct fsp_xen_devices devices;
    struct fsp_xen_directory directory;
    struct fsp_xen_sizes sizes;
    struct peer **by_rank;
    SLIST_HEAD(, peer) peers;
    int64_t beat_interval;
    int64_t next_beat;
    _Alignas(max_align_t) char packet[FSP_LARGEST_PACKET_LIMIT];
};

static const struct fsp_conduit_ops xen_ops;

static struct xen *xen_of(struct fsp_conduit *conduit)
{
    return FSP_CONTAINER_OF(conduit, struct xen, conduit);
}

static void lose(struct peer *peer, const char *cause)
{
    if (peer->loss)
        return;
    peer->loss = fsp_allocate(FSP_REASON_SIZE);
    snprintf(peer->loss, FSP_REASON_SIZE, "domain %u: %s", peer->domain, cause);
}

static struct peer *add_peer(struct xen *xen, uint32_t rank, uint32_t domain)
{
    struct peer *peer = fsp_allocate_zeroed(1, sizeof *peer);
    peer->rank = rank;
    peer->domain = domain;
    SLIST_INSERT_HEAD(&xen->peers, peer, next);
    return xen->by_rank[rank] = peer;
}

static void close_conduit(struct fsp_conduit *conduit)
{
    struct xen *xen = xen_of(conduit);
    if (!fsp_is_dead_descriptor(conduit->fd))
        fsp_xen_directory_leave(&xen->directory);
    fsp_xen_directory_close(&xen->directory);
    for (struct peer *peer; (peer = SLIST_FIRST(&xen->peers));) {
        SLIST_REMOVE_HEAD(&xen->peers, next);
        while (peer->channel_count > 0)
            fsp_xen_channel_close(&peer->channels[--peer->channel_count]);
        free(peer->unsent_offer);
        free(peer->loss);
        free(peer);
    }
    fsp_xen_devices_close(&xen->devices);
    if (conduit->fd >= 0)
        close(conduit->fd);
    free((void *)xen->by_rank);
    free(xen);
}

static enum fsp_status probe(void)
{
    struct fsp_xen_directory directory = {0};
    const enum fsp_status status = fsp_xen_directory_connect(&directory);
    fsp_xen_directory_close(&directory);
    return status;
}

static uint32_t grant_limit(void)
{
    return (uint32_t)fsp_read_number("/sys/module/xen_gntalloc/parameters/limit",
                                     FSP_XEN_DEFAULT_GRANTS);
}

static bool watch(const struct xen *xen, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(xen->conduit.fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static enum fsp_status set_up(struct xen *xen)
{
    FSP_TRY(fsp_xen_devices_open(&xen->devices));
    FSP_TRY(fsp_xen_directory_connect(&xen->directory));
    FSP_TRY(fsp_xen_directory_enter(&xen->directory, xen->host));
    xen->conduit.fd = epoll_create1(EPOLL_CLOEXEC);
    if (xen->conduit.fd < 0 || !watch(xen, xen->directory.fd) ||
        !watch(xen, xenevtchn_fd(xen->devices.events)))
        return fsp_fail(FSP_FAILED, "cannot watch for events: %m");
    fsp_mark_as_conduits(xen->conduit.fd);
    return FSP_OK;
}

static enum fsp_status open_conduit(const struct fsp_conduit_host *host,
                                    struct fsp_conduit **conduit, struct fsp_address *address)
{
    const int64_t timeout = fsp_settings.peer_timeout;
    struct xen *xen = fsp_allocate_zeroed(1, sizeof *xen);
    xen->host = host;
    xen->sizes = fsp_xen_sizes(host->size, host->ranks_on_host, grant_limit());
    xen->by_rank = fsp_allocate_zeroed(host->size, sizeof(struct peer *));
    xen->beat_interval = timeout ? FSP_MIN(fsp_liveness_round(timeout), FSP_SECOND) : FSP_SECOND;
    xen->conduit = (struct fsp_conduit){.ops = &xen_ops,
                                        .fd = -1,
                                        .packet_limit = xen->sizes.packet_limit,
                                        .window = WINDOW,
                                        .shared_memory = true};
    const enum fsp_status status = set_up(xen);
    if (status != FSP_OK) {
        close_conduit(&xen->conduit);
        return status;
    }
    address->length = sizeof xen->directory.address;
    memcpy(address->bytes, &xen->directory.address, address->length);
    *conduit = &xen->conduit;
    return FSP_OK;
}

static bool grant_channel(struct xen *xen, uint32_t rank, uint32_t domain)
{
    struct fsp_xen_channel channel;
    struct fsp_xen_offer offer = {.proof = fsp_proof_make(xen->host, rank),
                                  .rank = xen->host->rank,
                                  .domain = xen->directory.address.domain};
    enum fsp_status status = FSP_AGAIN;
    for (uint32_t pages = xen->sizes.ring_pages;
         status == FSP_AGAIN && pages >= xen->sizes.least_ring_pages; pages /= 2)
        status = fsp_xen_channel_grant(&channel, &xen->devices, domain, pages, &offer);
    if (status != FSP_OK) {
        fsp_module_warn(FSP_SLOWED_BY_SHORTAGE, "xen cannot reach rank %u: %s", rank, fsp_reason());
        return false;
    }
    struct peer *peer = add_peer(xen, rank, domain);
    peer->channels[peer->channel_count++] = channel;
    peer->unsent_offer = memcpy(fsp_allocate(sizeof offer), &offer, sizeof offer);
    return true;
}

/* The pages are granted now, while a lack of them can still be met with another transport. */
static bool reaches(struct fsp_conduit *conduit, uint32_t rank, const struct fsp_address *address)
{
    struct xen *xen = xen_of(conduit);
    struct fsp_xen_address there;
    if (xen->by_rank[rank])
        return true;
    memcpy(&there, address->bytes, sizeof there);
    if (address->length == sizeof there && fsp_xen_directory_has(&xen->directory, rank, &there))
        return grant_channel(xen, rank, there.domain);
    fsp_fail(FSP_UNSUPPORTED, "it is on another Xen host");
    return false;
}

static void send_offer(struct xen *xen, struct peer *peer)
{
    if (fsp_xen_directory_offer(&xen->directory, peer->rank, peer->domain, peer->unsent_offer) !=
        FSP_OK)
        lose(peer, fsp_reason());
    free(peer->unsent_offer);
    peer->unsent_offer = NULL;
}

static enum fsp_status send_packet(struct fsp_conduit *conduit, uint32_t rank,
                                   const struct fsp_packet *packet)
{
    struct xen *xen = xen_of(conduit);
    struct peer *peer = xen->by_rank[rank];
    if (FSP_UNLIKELY(peer->unsent_offer))
        send_offer(xen, peer);
    if (FSP_UNLIKELY(peer->loss))
        return FSP_AGAIN;
    struct fsp_xen_channel *channel = &peer->channels[0];
    const enum fsp_status status = fsp_ring_push(&channel->out, packet);
    if (FSP_UNLIKELY(status == FSP_INVALID))
        lose(peer, "it has spoilt the ring that it reads");
    if (fsp_ring_claim_alarm(&channel->out, packet->urgent || status != FSP_OK) &&
        !fsp_xen_channel_wake(channel))
        fsp_xen_directory_ring(&xen->directory, rank, peer->domain);
    return status == FSP_OK ? FSP_OK : FSP_AGAIN;
}

static void accept_offer(void *context, const struct fsp_xen_offer *offer)
{
    struct xen *xen = context;
    struct peer *peer = xen->by_rank[offer->rank];
    const uint32_t pages = offer->ring_pages;
    if (!peer)
        peer = add_peer(xen, offer->rank, offer->domain);
    if (peer->has_accepted || peer->loss)
        return;
    peer->has_accepted = true;
    if (peer->unsent_offer) { /* so its own channel is not needed */
        fsp_xen_channel_close(&peer->channels[--peer->channel_count]);
        free(peer->unsent_offer);
        peer->unsent_offer = NULL;
    }
    if (pages < xen->sizes.least_ring_pages || pages > FSP_XEN_LARGEST_RING || pages & (pages - 1))
        lose(peer, "it offered rings of an impossible size");
    else if (fsp_xen_channel_accept(&peer->channels[peer->channel_count], &xen->devices, offer))
        lose(peer, fsp_reason());
    else if (peer->channels[peer->channel_count++].port < 0)
        fsp_module_warn(FSP_SLOWED_BY_SHORTAGE,
                        "xen: this guest is out of event channels, so ranks wake each other "
                        "through xenstore; raise its max_event_channels");
}

/* An event only ends a sleep: every poll looks at every ring. */
static void take_events(struct xen *xen)
{
    struct epoll_event event;
    for (int i = 0; i < EVENTS_PER_POLL && epoll_wait(xen->conduit.fd, &event, 1, 0) == 1; i++) {
        if (event.data.fd == xen->directory.fd) {
            fsp_xen_directory_collect(&xen->directory, accept_offer, xen);
            continue;
        }
        const int port = xenevtchn_pending(xen->devices.events);
        if (port >= 0)
            xenevtchn_unmask(xen->devices.events, (uint32_t)port);
    }
}

static void check_health(const struct xen *xen, struct peer *peer)
{
    const int64_t timeout = fsp_settings.peer_timeout;
    peer->liveness.heard = peer->unsent_offer;
    for (uint32_t i = 0; i < peer->channel_count; i++)
        peer->liveness.heard |= fsp_xen_channel_beat(&peer->channels[i]);
    if (!fsp_liveness_end_round(&peer->liveness, xen->beat_interval) || peer->loss)
        return;
    fsp_fail(FSP_FAILED, "it has been silent for %g s (FARSPAN_PEER_TIMEOUT)",
             (double)timeout / (double)FSP_SECOND);
    lose(peer, fsp_reason());
    peer->loss_kind = FSP_LOSS_SILENT;
}

static void beat_if_due(struct xen *xen)
{
    const int64_t now = fsp_now();
    struct peer *peer = NULL;
    if (now < xen->next_beat)
        return;
    xen->next_beat = now + xen->beat_interval;
    SLIST_FOREACH(peer, &xen->peers, next)
        check_health(xen, peer);
}

static bool receive(struct xen *xen, struct peer *peer, struct fsp_xen_channel *channel)
{
    const bool was_open = fsp_xen_channel_is_open(channel); /* first, or a last packet is missed */
    for (int count = 0; count < PACKETS_PER_POLL; count++) {
        size_t length = 0;
        const enum fsp_status status =
            fsp_ring_pop(&channel->in, xen->packet, xen->sizes.packet_limit, &length);
        if (status == FSP_INVALID)
            lose(peer, "it has spoilt the ring that it writes");
        else if (status == FSP_AGAIN && !was_open)
            lose(peer, "it has closed its channel");
        if (status != FSP_OK)
            return count > 0;
        xen->host->deliver(&xen->conduit, peer->rank, xen->packet, length);
    }
    return true;
}

static bool poll_conduit(struct fsp_conduit *conduit, bool thorough)
{
    struct xen *xen = xen_of(conduit);
    struct peer *peer = NULL;
    bool worked = false;
    if (FSP_UNLIKELY(thorough)) {
        take_events(xen);
        beat_if_due(xen);
    }
    SLIST_FOREACH(peer, &xen->peers, next) {
        for (uint32_t i = 0; i < peer->channel_count && !peer->loss; i++)
            worked |= receive(xen, peer, &peer->channels[i]);
        if (FSP_UNLIKELY(peer->loss) && !peer->loss_reported) {
            worked = peer->loss_reported = true;
            xen->host->lost(conduit, peer->rank, peer->loss_kind, peer->loss);
        }
    }
    return worked;
}

static int64_t arm(struct fsp_conduit *conduit, bool urgent_only)
{
    struct xen *xen = xen_of(conduit);
    struct peer *peer = NULL;
    SLIST_FOREACH(peer, &xen->peers, next) {
        if (peer->loss && !peer->loss_reported)
            return 0;
        for (uint32_t i = 0; i < peer->channel_count && !peer->loss; i++)
            if (!fsp_ring_set_alarm(&peer->channels[i].in,
                                    urgent_only ? FSP_RING_URGENT : FSP_RING_ANY))
                return 0;
    }
    const int64_t until_beat = xen->next_beat - fsp_now();
    return FSP_MAX(until_beat, 0);
}

static const struct fsp_conduit_ops xen_ops = {
    .name = "xen",
    .probe = probe,
    .open = open_conduit,
    .reaches = reaches,
    .send = send_packet,
    .poll = poll_conduit,
    .arm = arm,
    .close = close_conduit,
};

const struct fsp_module fsp_this_module = {.conduits = {&xen_ops}};
