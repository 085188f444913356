/* Most systems give a memory file no huge pages when it faults, but MADV_COLLAPSE (Linux 6.1) makes
 * them whatever the settings. It copies the data, which is slow, so a thread is started for it when
 * the segments have grown. */
#include "am/huge_pages.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "am/self.h"
#include "base/arch/cpu.h"
#include "base/clock.h"
#include "base/ipc/memfd.h"
#include "base/memory.h"
#include "base/sync.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define FIRST_INTERVAL (500 * FSP_MILLISECOND) /* a shorter job would not earn the copying back */
#define SHORTEST_INTERVAL (200 * FSP_MILLISECOND)
#define LONGEST_INTERVAL (2 * FSP_SECOND)

enum {
    DENSE_EIGHTHS = 7,
    ATTEMPTS = 8,          /* one in each search, since a page may be busy for a while */
    REST_PER_SEARCH = 100, /* so searching takes a hundredth of a core at most */
    BLOCK_SIZE = 512,      /* of st_blocks */
};

static struct {
    /* For each huge page of a segment; at ATTEMPTS, it is not worth another. Null until needed. */
    _Atomic uint8_t *_Atomic attempts[FSP_SEGMENT_COUNT];
    _Atomic size_t bytes_searched; /* that the segments held when the last search began */
    atomic_bool is_unfinished;     /* so another search is due, even if they hold no more */
    int64_t next_look;
    int64_t interval;

    pthread_t thread;
    bool has_thread;
    atomic_bool searching;
    atomic_bool stopping;
    atomic_bool deferred;
    bool is_overdue;
    pthread_mutex_t turn; /* to search */
    int64_t copying_time;
    _Atomic int64_t search_time; /* without the copying */
    struct fsp_spinlock moving;
} huge = {.turn = PTHREAD_MUTEX_INITIALIZER};

void fsp_huge_pages_hold(void)
{
    fsp_spinlock_take(&huge.moving);
}

void fsp_huge_pages_release(void)
{
    fsp_spinlock_release(&huge.moving);
}

static size_t huge_pages_in(const struct fsp_segment *segment)
{
    return segment->base && segment->fd >= 0 ? segment->size / fsp_huge_page_size() : 0;
}

static bool is_dense(char *start)
{
    unsigned char resident[FSP_LARGEST_PAGE / sizeof(uint64_t)];
    const size_t pages = fsp_huge_page_size() / fsp_page_size();
    size_t count = 0;
    if (mincore(start, fsp_huge_page_size(), resident) != 0)
        return false;
    for (size_t page = 0; page < pages; page++)
        count += resident[page] & 1;
    return count >= pages / 8 * DENSE_EIGHTHS;
}

/* Returns an error number. A range of the statics is seldom aligned as it is in their file, and is
 * then collapsed through a second mapping that is. */
static int collapse(char *start)
{
    const size_t size = fsp_huge_page_size();
    char *view = (uintptr_t)start % size == 0 ? start : fsp_memfd_map_again(start, size);
    if (!view)
        return ENOMEM;
    const int error = madvise(view, size, MADV_COLLAPSE) == 0 ? 0 : errno;
    if (view != start)
        munmap(view, size);
    return error;
}

/* Returns false if the search should end. */
static bool settle(char *start, _Atomic uint8_t *attempts)
{
    while (!fsp_spinlock_try(&huge.moving)) {
        if (huge.stopping)
            return false;
        _Atomic uint32_t never_woken = 0;
        fsp_futex_wait(&never_woken, 0, FSP_MILLISECOND);
    }
    const int64_t began = fsp_thread_time();
    const uint8_t before = atomic_exchange(attempts, ATTEMPTS);
    const int error = collapse(start);
    fsp_spinlock_release(&huge.moving);
    const bool out_of_memory = error == ENOMEM || error == EBUSY; /* the second is the cgroup's */
    if (error == 0) {
        huge.copying_time += fsp_thread_time() - began;
    } else if (out_of_memory) {
        *attempts = before; /* until the segments' sizes change */
    } else if (error == EAGAIN) {
        *attempts = (uint8_t)(before + 1);
        huge.is_unfinished = true;
    }
    return !out_of_memory;
}

static bool search_segment(enum fsp_segment_id id)
{
    const struct fsp_segment *segment = &fsp_segments[id];
    const size_t size = fsp_huge_page_size(), count = huge_pages_in(segment);
    if (count > 0 && !huge.attempts[id])
        huge.attempts[id] = fsp_allocate_zeroed(count, sizeof(uint8_t));
    _Atomic uint8_t *attempts = huge.attempts[id];
    for (size_t index = 0; index < count && !huge.stopping; index++) {
        if (attempts[index] == ATTEMPTS)
            continue;
        if (huge.deferred) {
            huge.bytes_searched = 0;
            return false;
        }
        const off_t data = lseek(segment->fd, (off_t)(index * size), SEEK_DATA);
        if (data < 0 || (index = (size_t)data / size) >= count)
            break;
        char *start = segment->base + index * size;
        if (attempts[index] < ATTEMPTS && is_dense(start) && !settle(start, &attempts[index]))
            return false;
    }
    return true;
}

static void search_segments(void)
{
    pthread_mutex_lock(&huge.turn);
    huge.copying_time = 0;
    const int64_t began = fsp_thread_time();
    for (enum fsp_segment_id id = 0; id < FSP_SEGMENT_COUNT && search_segment(id); id++)
        continue;
    huge.search_time = fsp_thread_time() - began - huge.copying_time;
    pthread_mutex_unlock(&huge.turn);
}

static void *search(void *unused)
{
    if (sched_getscheduler(0) == SCHED_OTHER) /* it need not preempt anybody */
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    search_segments();
    huge.searching = false;
    return unused;
}

static size_t bytes_held(void)
{
    size_t bytes = 0;
    struct stat file;
    for (const struct fsp_segment *each = fsp_segments; each < fsp_segments + FSP_SEGMENT_COUNT;
         each++)
        if (huge_pages_in(each) > 0 && fstat(each->fd, &file) == 0)
            bytes += (size_t)file.st_blocks * BLOCK_SIZE;
    return bytes;
}

void fsp_huge_pages_defer(bool deferred)
{
    if (deferred)
        huge.is_overdue =
            huge.searching || bytes_held() >= huge.bytes_searched + fsp_huge_page_size();
    huge.deferred = deferred;
}

void fsp_huge_pages_catch_up(void)
{
    if (!huge.is_overdue)
        return;
    huge.bytes_searched = bytes_held();
    search_segments();
}

static void join_thread(void)
{
    if (huge.has_thread)
        pthread_join(huge.thread, NULL);
    huge.has_thread = false;
}

/* Returns the time until the next look. */
static int64_t look(void)
{
    if (huge.searching || huge.deferred)
        return SHORTEST_INTERVAL;
    if (huge.has_thread) {
        join_thread();
        if (huge.search_time * REST_PER_SEARCH > SHORTEST_INTERVAL)
            return huge.search_time * REST_PER_SEARCH;
    }
    const size_t bytes = bytes_held();
    const int64_t longer = FSP_MIN(huge.interval + huge.interval / 4, LONGEST_INTERVAL);
    const bool has_changed = atomic_exchange(&huge.bytes_searched, bytes) != bytes;
    if (!(atomic_exchange(&huge.is_unfinished, false) || has_changed) ||
        bytes < fsp_huge_page_size() / 8 * DENSE_EIGHTHS)
        return longer;
    huge.searching = true;
    huge.has_thread = fsp_thread_start(&huge.thread, "fsp-pages", search, NULL) == FSP_OK;
    if (!huge.has_thread)
        huge.searching = false;
    return has_changed ? SHORTEST_INTERVAL : FSP_MIN(2 * longer, LONGEST_INTERVAL);
}

int64_t fsp_huge_pages_attend(int64_t now)
{
    if (now >= huge.next_look) {
        huge.interval = huge.interval == 0 ? FIRST_INTERVAL : look();
        huge.next_look = now + huge.interval;
    }
    return huge.next_look;
}

/* The schedule stands, so that frequent checkpoints do not put off every look. */
void fsp_huge_pages_stop(void)
{
    if (huge.searching)
        huge.bytes_searched = 0;
    huge.stopping = true;
    join_thread();
    huge.stopping = false;
}

void fsp_huge_pages_forget(enum fsp_segment_id segment, size_t offset, size_t length)
{
    const size_t size = fsp_huge_page_size(), count = huge_pages_in(&fsp_segments[segment]);
    _Atomic uint8_t *attempts = huge.attempts[segment];
    for (size_t index = offset / size; attempts && index < count && index * size < offset + length;
         index++)
        if (attempts[index])
            attempts[index] = 0;
    huge.bytes_searched = 0;
}

void fsp_huge_pages_forget_all(void)
{
    for (enum fsp_segment_id id = 0; id < FSP_SEGMENT_COUNT; id++)
        fsp_huge_pages_forget(id, 0, fsp_segments[id].size);
    huge.next_look = huge.interval = 0;
    huge.is_overdue = false;
}
