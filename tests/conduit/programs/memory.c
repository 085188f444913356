/* What a conduit may do better than packets: map a peer's segments, put and get. */
#include <pthread.h>

#include "tests/conduit/programs/rank.h"

enum {
    MOST_REGIONS = 64,
    GUARD = 64,
    UNTOUCHED = 0x5b, /* odd, as the first byte of a filled word never is */
};

/* The regions that cover a rank's segments. None, where `expose` refused. */
struct regions {
    struct fsp_region of[FSP_SEGMENT_COUNT][MOST_REGIONS];
};

static struct regions regions[MOST_RANKS];
static uint32_t outstanding;

static const struct fsp_segment *segment(enum fsp_segment_id id)
{
    return &self.host.segments[id];
}

SCENARIO(a_mapped_segment_is_the_peers_own_memory)
{
    if (!OPS->map) {
        self.skipped = "it maps nothing";
        return;
    }
    introduce_all();
    for (enum fsp_segment_id id = 0; id < FSP_SEGMENT_COUNT; id++) {
        const size_t size = segment(id)->size;
        enum fsp_status status, all[MOST_RANKS];
        char *base = NULL;
        RETRY_UNTIL((status = OPS->map(self.conduit, next_rank(), id, &base)) != FSP_AGAIN);
        CHECK(status == FSP_OK || status == FSP_UNSUPPORTED);
        if (status == FSP_OK && segment(id)->writable)
            fill(base, size, next_rank());
        gather(&status, all, sizeof status);
        CHECK(all[previous_rank()] != FSP_OK || is_filled(segment(id)->base, size, RANK));
    }
}

static void expose_segment(enum fsp_segment_id id, struct fsp_region *region)
{
    const size_t size = segment(id)->size;
    if (!OPS->expose) {
        *region = (struct fsp_region){.length = size};
        return;
    }
    for (size_t offset = 0, count = 0; offset < size; count++, region++) {
        CHECK(count < MOST_REGIONS);
        const enum fsp_status status = OPS->expose(self.conduit, id, offset, region);
        CHECK(status == FSP_OK && region->offset <= offset);
        CHECK(region->offset + region->length > offset && region->offset + region->length <= size);
        offset = region->offset + region->length;
    }
}

static bool prepare_transfers(void)
{
    static struct regions own;
    if (!OPS->put) {
        self.skipped = "it leaves puts and gets to packets";
        return false;
    }
    introduce_all();
    for (enum fsp_segment_id id = 0; id < FSP_SEGMENT_COUNT; id++) {
        expose_segment(id, own.of[id]);
        if (segment(id)->writable)
            memset(segment(id)->base, UNTOUCHED, segment(id)->size);
    }
    gather(&own, regions, sizeof own);
    return true;
}

typedef enum fsp_status transfer_call(struct fsp_conduit *, const struct fsp_transfer *);

/* Starts a transfer with the next rank, one piece for each region. */
static void start(transfer_call *call, enum fsp_segment_id id, size_t offset, void *local,
                  size_t length)
{
    for (const struct fsp_region *region = regions[next_rank()].of[id]; length > 0; region++) {
        if (offset >= region->offset + region->length)
            continue;
        const struct fsp_transfer transfer = {
            .rank = next_rank(),
            .segment = id,
            .offset = offset,
            .address = region->address + (offset - region->offset),
            .key = region->key,
            .local = local,
            .length = FSP_MIN(length, region->offset + region->length - offset),
            .cookie = &outstanding,
        };
        enum fsp_status status;
        RETRY_UNTIL((status = call(self.conduit, &transfer)) != FSP_AGAIN);
        CHECK(status == FSP_OK);
        outstanding++;
        offset += transfer.length;
        local = (char *)local + transfer.length;
        length -= transfer.length;
    }
}

static bool is_untouched(const char *bytes)
{
    for (size_t i = 0; i < GUARD; i++)
        if (bytes[i] != UNTOUCHED)
            return false;
    return true;
}

/* Ranges of awkward lengths at awkward offsets, side by side in the heap with guards between. */
struct range {
    size_t offset;
    size_t length;
    size_t index;
};

static bool next_range(struct range *range)
{
    static const size_t lengths[] = {1,    7,     8,     513,    4095,    8192,
                                     8193, 64754, 65536, 262147, 1048576, 9 * 1048576 + 5};
    if (range->index == FSP_COUNT_OF(lengths))
        return false;
    range->offset += range->length + GUARD + range->index;
    range->length = lengths[range->index++];
    return range->offset + range->length + GUARD <= segment(FSP_SEGMENT_HEAP)->size;
}

static void check_ranges(const char *base, uint32_t rank)
{
    for (struct range range = {0}; next_range(&range);) {
        const char *bytes = base + range.offset;
        CHECK(is_filled(bytes, range.length, range.index + 100 * rank));
        CHECK(is_untouched(bytes - GUARD) && is_untouched(bytes + range.length));
    }
}

static void check_heap(uint32_t source)
{
    check_ranges(segment(FSP_SEGMENT_HEAP)->base, source);
}

SCENARIO(puts_are_in_place_before_a_later_packet)
{
    if (!prepare_transfers())
        return;
    const size_t size = segment(FSP_SEGMENT_HEAP)->size;
    char *source = malloc(size);
    self.on_packet = check_heap;
    barrier();
    for (struct range range = {0}; next_range(&range);) {
        fill(source + range.offset, range.length, range.index + 100 * RANK);
        start(OPS->put, FSP_SEGMENT_HEAP, range.offset, source + range.offset, range.length);
    }
    send_packet(next_rank(), 8);
    AWAIT(outstanding == 0);
    memset(source, 0, size);
    free(source);
    AWAIT(self.peers[previous_rank()].received == 1);
}

SCENARIO(gets_fetch_exactly_their_range)
{
    if (!prepare_transfers())
        return;
    const struct fsp_segment *heap = segment(FSP_SEGMENT_HEAP);
    char *sink = memset(malloc(heap->size), UNTOUCHED, heap->size);
    memset(heap->base, 0, heap->size);
    for (struct range range = {0}; next_range(&range);)
        fill(heap->base + range.offset, range.length, range.index + 100 * RANK);
    barrier();
    for (struct range range = {0}; next_range(&range);)
        start(OPS->get, FSP_SEGMENT_HEAP, range.offset, sink + range.offset, range.length);
    AWAIT(outstanding == 0);
    check_ranges(sink, next_rank());
    free(sink);
}

SCENARIO(a_later_put_wins)
{
    if (!prepare_transfers())
        return;
    const struct fsp_segment *statics = segment(FSP_SEGMENT_STATICS);
    char *source = segment(FSP_SEGMENT_HEAP)->base;
    for (size_t length = statics->size; length > 0; source += length, length /= 4) {
        memset(source, __builtin_ctzl(length), length);
        start(OPS->put, FSP_SEGMENT_STATICS, 0, source, length);
    }
    send_packet(next_rank(), 8);
    AWAIT(outstanding == 0 && self.peers[previous_rank()].received == 1);
    for (size_t length = statics->size; length > 0; length /= 4)
        for (size_t i = length / 4; i < length; i++)
            CHECK(statics->base[i] == __builtin_ctzl(length));
}

SCENARIO(a_get_sees_an_earlier_put)
{
    if (!prepare_transfers())
        return;
    const size_t size = segment(FSP_SEGMENT_STATICS)->size;
    char *source = segment(FSP_SEGMENT_HEAP)->base, *sink = source + size;
    for (size_t length = size; length > 0; length /= 16) {
        fill(source, size, length);
        start(OPS->put, FSP_SEGMENT_STATICS, 0, source, size);
        start(OPS->get, FSP_SEGMENT_STATICS, size - length, sink, length);
        AWAIT(outstanding == 0);
        CHECK(memcmp(sink, source + size - length, length) == 0);
    }
}

SCENARIO(constants_can_be_got_and_put_from)
{
    if (!prepare_transfers())
        return;
    const struct fsp_segment *constants = segment(FSP_SEGMENT_CONSTANTS);
    char on_stack[128 * FSP_KIB];
    CHECK(constants->size == sizeof on_stack);
    start(OPS->get, FSP_SEGMENT_CONSTANTS, 0, on_stack, sizeof on_stack);
    start(OPS->put, FSP_SEGMENT_STATICS, 0, constants->base, constants->size);
    send_packet(next_rank(), 8);
    AWAIT(outstanding == 0 && self.peers[previous_rank()].received == 1);
    CHECK(is_filled(on_stack, sizeof on_stack, next_rank()));
    CHECK(is_filled(segment(FSP_SEGMENT_STATICS)->base, constants->size, previous_rank()));
}

SCENARIO(many_transfers_and_packets_mix)
{
    enum {
        PIECE = 1024
    };
    if (!prepare_transfers())
        return;
    const size_t count = repeats(1000), half = count * PIECE;
    char *heap = segment(FSP_SEGMENT_HEAP)->base, *local = malloc(2 * half);
    fill(heap, half, RANK);
    fill(local + half, half, ~RANK);
    barrier();
    for (size_t at = 0; at < half; at += PIECE) {
        start(OPS->get, FSP_SEGMENT_HEAP, at, local + at, PIECE);
        start(OPS->put, FSP_SEGMENT_HEAP, half + at, local + half + at, PIECE);
        send_packet(next_rank(), 1 + at % 499);
    }
    AWAIT(outstanding == 0 && self.peers[previous_rank()].received == count);
    CHECK(is_filled(local, half, next_rank()) && is_filled(heap + half, half, ~previous_rank()));
    free(local);
}

SCENARIO(bursts_of_gets_may_cross)
{
    enum {
        PIECE = 8,
        COUNT = 100
    };
    if (!prepare_transfers())
        return;
    char local[COUNT * PIECE];
    fill(segment(FSP_SEGMENT_HEAP)->base, sizeof local, RANK);
    barrier();
    for (size_t at = 0; at < sizeof local; at += PIECE)
        start(OPS->get, FSP_SEGMENT_HEAP, at, local + at, PIECE);
    AWAIT(outstanding == 0);
    CHECK(is_filled(local, sizeof local, next_rank()));
}

/* Whatever cuts the stream into pieces will cut some of these in their padding. */
SCENARIO(a_burst_of_short_odd_puts_lands)
{
    if (!prepare_transfers())
        return;
    const size_t length = 8 * repeats(3000);
    char *local = malloc(length);
    fill(local, length, RANK);
    for (size_t at = 0, piece; at < length; at += piece) {
        piece = FSP_MIN(1 + 2 * (at * at / 7 % 5), length - at);
        start(OPS->put, FSP_SEGMENT_HEAP, at, local + at, piece);
    }
    AWAIT(outstanding == 0);
    send_packet(next_rank(), 1);
    AWAIT(self.peers[previous_rank()].received == 1);
    CHECK(is_filled(segment(FSP_SEGMENT_HEAP)->base, length, previous_rank()));
    free(local);
}

static atomic_bool stops_changing;

static void *keep_changing(void *memory)
{
    for (int value = 0; !stops_changing; value++)
        memset(memory, value, segment(FSP_SEGMENT_STATICS)->size);
    return NULL;
}

/* The bytes mean nothing, but no checksum may take them for damage. */
SCENARIO(a_get_may_read_memory_that_is_changing)
{
#ifdef __SANITIZE_THREAD__
    self.skipped = "it is a race on purpose";
    return;
#endif
    if (!prepare_transfers())
        return;
    const struct fsp_segment *statics = segment(FSP_SEGMENT_STATICS);
    pthread_t thread;
    CHECK(RANK != 1 || pthread_create(&thread, NULL, keep_changing, statics->base) == 0);
    for (uint32_t round = 0; RANK == 0 && round < repeats(50); round++) {
        start(OPS->get, FSP_SEGMENT_STATICS, 0, segment(FSP_SEGMENT_HEAP)->base, statics->size);
        AWAIT(outstanding == 0);
    }
    barrier();
    stops_changing = true;
    CHECK(RANK != 1 || pthread_join(thread, NULL) == 0);
}
