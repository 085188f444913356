/* Usage: footprint TRANSPORT
 * Measures a rank's memory in a job of 16,384, of which a few ranks exist, all in this process.
 * Fails if an idle peer costs too much, or if ud's pinned memory grows. The kernel's own memory is
 * not counted, except for queues that it shares with the process. */
#include <malloc.h>
#include <unistd.h>

#include "am/direct.h"
#include "am/transports.h"
#include "base/clock.h"
#include "base/log.h"
#include "tests/support/scenario.h"

enum {
    JOB_SIZE = 16384,
    PEERS = 8,
    /* am/ has a mapping, a link pointer and a lane pointer for each rank. */
    COST_ABOVE_THE_CONDUIT = sizeof(struct fsp_mapping) + 2 * sizeof(void *),
};

struct rank {
    struct fsp_conduit_host host;
    struct fsp_conduit *conduit;
    struct fsp_address address;
};

static const struct fsp_segment no_segments[FSP_SEGMENT_COUNT];
static struct rank ranks[PEERS + 1];
static uint32_t delivered;

static void deliver(struct fsp_conduit *conduit, uint32_t source, const void *packet, size_t length)
{
    (void)conduit, (void)source, (void)packet, (void)length;
    delivered++;
}

static void lost(struct fsp_conduit *conduit, uint32_t rank, enum fsp_loss loss, const char *cause)
{
    (void)loss;
    fsp_fatal("%s: lost rank %u: %s", conduit->ops->name, rank, cause);
}

struct footprint {
    double total, pinned;
};

/* All that malloc has handed out, and all that is mapped but not by it. */
static struct footprint measure(void)
{
    struct footprint footprint = {0};
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    while (fgets(line, sizeof line, status))
        if (sscanf(line, "VmSize: %lf", &footprint.total) != 1)
            sscanf(line, "VmPin: %lf", &footprint.pinned);
    fclose(status);
    const struct mallinfo2 heap = mallinfo2();
    return (struct footprint){footprint.total * 1024 - (double)heap.fordblks,
                              footprint.pinned * 1024};
}

static struct footprint growth_since(struct footprint before)
{
    const struct footprint after = measure();
    return (struct footprint){after.total - before.total, after.pinned - before.pinned};
}

static struct footprint open_rank(const struct fsp_conduit_ops *ops, uint32_t number, uint32_t size)
{
    struct rank *rank = &ranks[number];
    const struct footprint before = measure();
    rank->host = (struct fsp_conduit_host){number,        size,    .segments = no_segments,
                                           &fsp_settings, deliver, .lost = lost};
    if (ops->open(&rank->host, &rank->conduit, &rank->address) != FSP_OK)
        fsp_fatal("%s", fsp_reason());
    for (uint32_t peer = 1; number == 0 && peer < size; peer++)
        CHECK(rank->conduit->ops->reaches(rank->conduit, peer,
                                          &ranks[peer <= PEERS ? peer : 1].address));
    return growth_since(before);
}

static void greet(uint32_t peer)
{
    const struct fsp_packet packet = {.head = "greeting", .head_length = 8};
    const int64_t limit = fsp_now() + 120 * FSP_SECOND;
    for (bool sent = false; delivered < peer; CHECK(fsp_now() < limit)) {
        sent = sent || ranks->conduit->ops->send(ranks->conduit, peer, &packet) == FSP_OK;
        ranks->conduit->ops->poll(ranks->conduit, true);
        ranks[peer].conduit->ops->poll(ranks[peer].conduit, true);
    }
}

int main(int argc, char **argv)
{
    struct fsp_transport_list list;
    CHECK(argc == 2 && fsp_settings_load(environ) == FSP_OK);
    CHECK(fsp_transports_parse(argv[1], &list) == FSP_OK);
    struct footprint small = {0};
    for (uint32_t peer = 1; peer <= PEERS; peer++)
        small = open_rank(list.ops[0], peer, PEERS + 1);
    const struct footprint large = open_rank(list.ops[0], 0, JOB_SIZE);
    const double idle = (large.total - small.total) / JOB_SIZE + COST_ABOVE_THE_CONDUIT;

    greet(1);
    const struct footprint before = measure();
    for (uint32_t peer = 2; peer <= PEERS; peer++)
        greet(peer);
    const struct footprint links = growth_since(before);
    const double busy = links.total / (PEERS - 1) / 2; /* both ends are here */

    printf("# %s: %.0f KiB a rank, %.0f bytes a peer, and %.1f KiB more once in use; so with %d "
           "ranks, from %.1f to %.1f MiB\n",
           argv[1], small.total / 1024, idle, busy / 1024, JOB_SIZE,
           (small.total + idle * JOB_SIZE) / (1 << 20),
           (small.total + (idle + busy) * JOB_SIZE) / (1 << 20));
    CHECK(idle < 256 && large.pinned == small.pinned);
    CHECK(strcmp(argv[1], "ud") != 0 || links.pinned == 0);
    for (struct rank *rank = ranks; rank <= ranks + PEERS; rank++)
        rank->conduit->ops->close(rank->conduit);
    return 0;
}
