/* The cache is direct-mapped, and reads ahead of runs. Its lines also expire, by use and by time,
 * so that a program that spins on a relaxed read sees the change. While lines go unused, a read
 * fetches only its own bytes. */
#include "frontend/upc/loops/cache.h"

#include <string.h>

#include "am/copy.h"
#include "am/self.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/race_detector.h"
#include "base/settings.h"
#include "runtime/state.h"

enum {
    LINE = 256,       /* bytes; they take hardly longer to fetch than one word */
    CHUNK = 128,      /* lines that lie side by side in the cache, so that one get can fill them */
    SLOTS = 2048,     /* at which a chunk may start */
    GROWTH = 4,       /* of the read-ahead, with each miss in a run */
    MOST_HITS = 8192, /* on a line; they take about as long as fetching it again */
    MOST_UNTIMED_HITS = 32,
    WRITTEN_RUNS = 4, /* that are followed at once */
    MOST_WASTE = 16,  /* fetches in a row whose lines are not read again */
    WORTH_OF_A_HIT = 3,
};

#define LIFETIME (20 * FSP_MILLISECOND)
#define SLOWEST_HIT (50 * FSP_MICROSECOND) /* rarer ones come from a loop that sleeps */

struct tag {
    uint64_t generation;
    uint64_t line;
    uint32_t rank;
    uint32_t hits;
};

struct lines {
    struct tag tags[SLOTS + CHUNK];
    char bytes[SLOTS + CHUNK][LINE];
    uint32_t passed[SLOTS + CHUNK]; /* a mark of the last line that was read but not fetched */
};

static struct {
    struct lines *lines;
    uint64_t generation; /* of the lines that are valid */
    uint32_t opening;    /* a peer may be mapped after the next, and written past the cache */
    int64_t began, timed;
    struct fsp_remote writes[WRITTEN_RUNS]; /* the last in each run */
    uint32_t next_run;
    uint32_t untimed_hits, hits_between_timings;
    uint32_t waste, last_passed;
} cache;

static FSP_THREAD_LOCAL bool is_owner;
static bool may_read_ahead;
atomic_bool fsp_upc_cache_is_live;

extern void fsp_asan_init(void) FSP_IF_LINKED("__asan_init");
extern void fsp_mpi_barrier(void) FSP_IF_LINKED("PMPI_Barrier");

/* A sanitizer reports reads beyond an object, and MPI's calls order threads without a fence. */
void fsp_upc_cache_start(void)
{
    const enum fsp_switch choice = fsp_settings.upc_read_ahead;
    const bool is_auto = choice == FSP_SWITCH_AUTO;
    may_read_ahead = is_auto ? !fsp_asan_init && !fsp_tsan_acquire : choice == FSP_SWITCH_ON;
    is_owner = may_read_ahead && !(is_auto && fsp_mpi_barrier);
}

bool fsp_upc_may_read_ahead(void)
{
    return may_read_ahead;
}

static uint64_t line_of(struct fsp_remote place)
{
    return (uint64_t)place.segment << 56 | place.offset / LINE;
}

static size_t slot_of(uint32_t rank, uint64_t line)
{
    const uint64_t hash = (line / CHUNK + ((uint64_t)rank << 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return hash / (UINT64_MAX / SLOTS + 1) + line % CHUNK;
}

static bool holds(uint32_t rank, uint64_t line)
{
    const struct tag *tag = &cache.lines->tags[slot_of(rank, line)];
    return tag->line == line && tag->rank == rank && tag->generation == cache.generation;
}

static bool is_current(void)
{
    return atomic_load_explicit(&fsp_upc_cache_is_live, memory_order_relaxed) &&
           cache.opening == atomic_load_explicit(&fsp_job_openings, memory_order_relaxed);
}

static FSP_NOINLINE bool has_expired(void)
{
    const int64_t now = fsp_now();
    const bool is_slow = now - cache.timed > SLOWEST_HIT * cache.untimed_hits;
    cache.timed = now;
    cache.untimed_hits = 0;
    cache.hits_between_timings = FSP_MIN(2 * cache.hits_between_timings, MOST_UNTIMED_HITS);
    if (!is_slow && now - cache.began < LIFETIME)
        return false;
    fsp_upc_cache_is_live = false;
    return true;
}

static void get(void *to, struct fsp_remote from, size_t length)
{
    fsp_fence(&fsp_default_context);
    fsp_get(&fsp_default_context, to, from, length);
}

/* The lines lie in one chunk. */
static void fetch(struct fsp_remote start, size_t count)
{
    const uint64_t line = line_of(start);
    const size_t slot = slot_of(start.rank, line);
    get(cache.lines->bytes[slot], start,
        FSP_MIN(count * LINE, fsp_segments[start.segment].size - start.offset));
    for (size_t i = 0; i < count; i++)
        cache.lines->tags[slot + i] = (struct tag){cache.generation, line + i, start.rank, 0};
    cache.timed = fsp_now();
    cache.untimed_hits = 0;
    cache.hits_between_timings = 1;
}

static struct fsp_remote start_of_line(struct fsp_remote place)
{
    place.offset = fsp_align_down(place.offset, LINE);
    return place;
}

/* A line that has changed may hold a flag, whose reader expects all else to be as new. */
static FSP_NOINLINE void refresh(struct fsp_remote place, size_t slot)
{
    char old[LINE];
    memcpy(old, cache.lines->bytes[slot], LINE);
    fetch(start_of_line(place), 1);
    if (memcmp(old, cache.lines->bytes[slot], LINE) != 0)
        cache.lines->tags[slot].generation = ++cache.generation;
}

static void note_reuse(void)
{
    cache.waste -= FSP_MIN(cache.waste, (uint32_t)WORTH_OF_A_HIT);
}

/* After too much waste, only a line that is wanted again is, or one that continues a run. */
static bool is_worth_fetching(struct fsp_remote place)
{
    if (cache.waste < MOST_WASTE)
        return true;
    const uint64_t line = line_of(place);
    const uint32_t mark = (uint32_t)line + (place.rank << 20), last = cache.last_passed;
    uint32_t *passed = &cache.lines->passed[slot_of(place.rank, line)];
    if (*passed == mark || mark - last + 1 <= 2)
        note_reuse();
    cache.last_passed = *passed = mark;
    return cache.waste < MOST_WASTE;
}

FSP_INLINE const char *find(struct fsp_remote place)
{
    const uint64_t line = line_of(place);
    if (!is_current() || !holds(place.rank, line) ||
        (++cache.untimed_hits >= cache.hits_between_timings && has_expired()))
        return NULL;
    const size_t slot = slot_of(place.rank, line);
    const uint32_t hits = ++cache.lines->tags[slot].hits;
    if (FSP_UNLIKELY(hits == 1))
        note_reuse();
    else if (FSP_UNLIKELY(hits > MOST_HITS))
        refresh(place, slot);
    return cache.lines->bytes[slot] + place.offset % LINE;
}

/* How many lines in a row the cache holds, from the neighbour of `line` on. */
static size_t run_beside(uint32_t rank, uint64_t line, int direction)
{
    size_t count = 0;
    while (count < CHUNK / GROWTH && holds(rank, line += (uint64_t)direction))
        count++;
    return count;
}

/* Null for a peer that is mapped, or a line that is better left out. */
static const char *fill(struct fsp_remote place, size_t length)
{
    const uint32_t opening = fsp_job_openings;
    if (!is_worth_fetching(place))
        return NULL;
    if (fsp_direct_connect(place)) {
        fsp_direct_end();
        return NULL;
    }
    if (!cache.lines)
        cache.lines = fsp_allocate_zeroed(1, sizeof *cache.lines);
    if (!is_current()) {
        cache.generation++;
        cache.opening = opening;
        cache.began = fsp_now();
        fsp_upc_cache_is_live = true;
    }
    const uint64_t line = line_of(place);
    const size_t wanted = (place.offset % LINE + length + LINE - 1) / LINE;
    const size_t rising = GROWTH * run_beside(place.rank, line, -1);
    const size_t falling = rising ? 0 : GROWTH * run_beside(place.rank, line + wanted - 1, 1);
    const size_t before = FSP_MIN(falling, line % CHUNK);
    const size_t onwards = FSP_MIN(FSP_MAX(rising, wanted), CHUNK - line % CHUNK);
    const size_t left = (fsp_segments[place.segment].size - 1) / LINE - place.offset / LINE + 1;
    cache.waste++;
    fetch(fsp_remote_plus(start_of_line(place), -(int64_t)(before * LINE)),
          before + FSP_MIN(onwards, left));
    return cache.lines->bytes[slot_of(place.rank, line)] + place.offset % LINE;
}

static FSP_NOINLINE void get_by_lines(char *to, struct fsp_remote from, size_t length)
{
    while (length > 0) {
        const char *bytes = find(from);
        if (!bytes && !(bytes = fill(from, length))) {
            get(to, from, length);
            return;
        }
        const size_t part = FSP_MIN(length, LINE - from.offset % LINE);
        memmove(to, bytes, part);
        to += part;
        from.offset += part;
        length -= part;
    }
}

void fsp_upc_cached_get(void *to, struct fsp_remote from, size_t length)
{
    const char *bytes = NULL;
    if (!is_owner || length > FSP_UPC_LONGEST_CACHED)
        get(to, from, length);
    else if (length - 1 < FSP_LONGEST_SHORT_COPY && from.offset % LINE + length <= LINE &&
             (bytes = find(from)))
        fsp_copy_short(to, bytes, length);
    else
        get_by_lines(to, from, length);
}

static bool continues_a_run(struct fsp_remote write)
{
    for (struct fsp_remote *last = cache.writes; last < cache.writes + WRITTEN_RUNS; last++)
        if (last->rank == write.rank && last->segment == write.segment &&
            write.offset - last->offset + LINE <= 2 * (uint64_t)LINE) {
            *last = write;
            return true;
        }
    cache.writes[cache.next_run++ % WRITTEN_RUNS] = write;
    return false;
}

/* Programs that update scattered words, as RandomAccess does, often race and tolerate a few lost
 * updates. Old values would lose more, so such a write empties the cache. */
void fsp_upc_cache_update(struct fsp_remote to, const void *from, size_t length)
{
    if (!is_owner || length > FSP_UPC_LONGEST_CACHED) {
        fsp_upc_cache_is_live = false;
        return;
    }
    for (size_t done = 0, part; done < length; done += part, to.offset += part) {
        part = FSP_MIN(length - done, LINE - to.offset % LINE);
        if (!holds(to.rank, line_of(to)))
            continue;
        if (!continues_a_run(to))
            fsp_upc_cache_is_live = false;
        memmove(cache.lines->bytes[slot_of(to.rank, line_of(to))] + to.offset % LINE,
                (const char *)from + done, part);
    }
}
