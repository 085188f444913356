/* A table that only grows, and takes no lock, since a signal handler may give advice. */
#include "image/tracking/watches.h"

#include <stdatomic.h>

#define GRAIN (2 * FSP_MIB)

static struct watch {
    uint64_t origin;
    uint64_t size;
    uint64_t inode;
    _Atomic uint64_t changed; /* in grains: the first, above the one after the last; or 0 */
} watches[2048];

static _Atomic size_t watch_count;
static _Atomic uint32_t flag_changes;

static void widen(struct watch *watch, uint64_t start, uint64_t end)
{
    uint64_t old = watch->changed;
    uint64_t wider;
    do {
        const uint64_t first = old ? FSP_MIN(old >> 32, start / GRAIN) : start / GRAIN;
        wider = first << 32 | FSP_MAX(old & UINT32_MAX, (end - 1) / GRAIN + 1);
    } while (!atomic_compare_exchange_weak(&watch->changed, &old, wider));
}

static void note_change(struct fsp_critical_section *section)
{
    const struct fsp_watched_change *change =
        FSP_CONTAINER_OF(section, struct fsp_watched_change, section);
    const uint64_t start = (uintptr_t)change->address;
    const uint64_t end = start + change->size;
    for (struct watch *watch = watches, *last = watches + watch_count; watch < last; watch++)
        if (start < end && start < watch->origin + watch->size && watch->origin < end)
            widen(watch, FSP_MAX(start, watch->origin) - watch->origin,
                  FSP_MIN(end - watch->origin, watch->size));
}

void fsp_watches_before_change(struct fsp_watched_change *change, const void *address, size_t size)
{
    change->address = address;
    change->size = size;
    fsp_critical_begin(&change->section, note_change);
}

void fsp_watches_after_change(struct fsp_watched_change *change)
{
    note_change(&change->section);
    fsp_critical_end(&change->section);
}

void fsp_watches_note_flags(void)
{
    flag_changes++;
}

uint32_t fsp_watches_flag_changes(void)
{
    return flag_changes;
}

void fsp_watches_take(uint64_t origin, uint64_t size, uint64_t inode, uint64_t *start,
                      uint64_t *end)
{
    struct watch *watch = watches;
    for (; watch < watches + watch_count; watch++) {
        if (watch->origin == origin && watch->inode == inode) {
            const uint64_t changed = atomic_exchange(&watch->changed, 0);
            *start = (changed >> 32) * GRAIN;
            *end = FSP_MIN((changed & UINT32_MAX) * GRAIN, size);
            return;
        }
    }
    if (watch_count < FSP_COUNT_OF(watches)) {
        *watch = (struct watch){origin, size, inode, 0};
        watch_count++;
    }
    *start = 0;
    *end = size;
}

bool fsp_watches_cover(const void *address, size_t size)
{
    for (const struct watch *watch = watches, *last = watches + watch_count; watch < last; watch++)
        if (size <= watch->size && (uintptr_t)address - watch->origin <= watch->size - size)
            return true;
    return false;
}

void fsp_watches_forget(void)
{
    watch_count = 0;
}
