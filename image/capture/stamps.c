/* A file without a stamp is read each time. */
#include "image/capture/stamps.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "image/format/fingerprint.h"

enum {
    SETTLING_SECONDS = 2 /* within which a second change may leave a file's times as they are */
};

static bool make_stamp(const struct fsp_listed_mapping *mapping, struct fsp_stamp *stamp)
{
    const struct fsp_region_record *region = &mapping->region;
    struct stat status = {0};
    if (!fsp_mapping_is_restored_file(mapping) &&
        (stat(mapping->name, &status) != 0 || status.st_ino != mapping->inode ||
         status.st_ctim.tv_sec + SETTLING_SECONDS >= time(NULL)))
        return false;
    *stamp =
        (struct fsp_stamp){.start = region->start,
                           .size = region->size,
                           .offset = region->offset,
                           .inode = mapping->inode,
                           .device = mapping->device,
                           .file_size = (uint64_t)status.st_size,
                           .modified = fsp_modification_time(&status),
                           .changed = status.st_ctim.tv_sec * FSP_SECOND + status.st_ctim.tv_nsec};
    return true;
}

/* Returns the count if none starts there. */
static size_t find(struct fsp_stamps *stamps, uint64_t start)
{
    for (size_t tried = 0; tried < stamps->count; tried++) {
        const size_t at = stamps->next++ % stamps->count;
        if (stamps->stamps[at].start == start)
            return at;
    }
    return stamps->count;
}

/* A program that may write a page can also drop it again, and nothing would show that it had. */
static bool has_stayed(const struct fsp_region_record *region, int page_map)
{
    return !(region->protection & PROT_WRITE) && fsp_is_registered(page_map, region->start);
}

bool fsp_stamps_renew(struct fsp_stamps *stamps, const struct fsp_listed_mapping *mapping,
                      int page_map)
{
    struct fsp_stamp stamp;
    if (!make_stamp(mapping, &stamp))
        return false;
    const size_t at = find(stamps, stamp.start);
    if (at == FSP_COUNT_OF(stamps->stamps))
        return false;
    stamps->is_renewed[at] = true;
    if (at < stamps->count && memcmp(&stamps->stamps[at], &stamp, sizeof stamp) == 0 &&
        (!stamps->is_exposed[at] || has_stayed(&mapping->region, page_map)))
        return true;
    stamps->stamps[at] = stamp;
    stamps->is_exposed[at] = false;
    stamps->count += at == stamps->count;
    return false;
}

/* Registering it again would hide that it has been replaced since the first time. */
void fsp_stamps_expose(struct fsp_stamps *stamps, const struct fsp_listed_mapping *mapping,
                       const struct fsp_tracker *tracker)
{
    const struct fsp_region_record *region = &mapping->region;
    const size_t at = find(stamps, region->start);
    if (at == stamps->count || stamps->is_exposed[at])
        return;
    stamps->is_exposed[at] = true;
    fsp_tracker_register_listed(tracker, region->start, region->start + region->size);
}

void fsp_stamps_sweep(struct fsp_stamps *stamps, bool is_frozen)
{
    size_t kept = 0;
    for (size_t at = 0; at < stamps->count; at++) {
        if (stamps->is_renewed[at]) {
            stamps->is_exposed[kept] = stamps->is_exposed[at] && !is_frozen;
            stamps->stamps[kept++] = stamps->stamps[at];
        }
        stamps->is_renewed[at] = false;
    }
    stamps->count = kept;
    stamps->next = 0;
}
