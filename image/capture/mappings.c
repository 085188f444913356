/* Only /proc/PID/smaps has a mapping's flags, but reading it walks every page table. So a large
 * process reads it while the program runs, and in the freeze only /proc/PID/maps. */
#include "image/capture/mappings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/os/io.h"
#include "image/files/loans.h"
#include "image/tracking/tracker.h"
#include "image/tracking/watches.h"

/* A new mapping in the place of one with these must not be taken for it. */
#define FLAGS_THAT_MATTER (FSP_REGION_GROWS_DOWN | FSP_REGION_NO_FORK | FSP_REGION_WIPE_ON_FORK)

/* Entries fill an area from its start, and their names from its end. */
struct lister {
    struct fsp_mappings list;
    char *names;
    struct fsp_listed_mapping latest;
    ino_t latest_code; /* the file of the last executable mapping */

    const struct fsp_listed_mapping *old; /* for an update: the first that may still overlap */
    const struct fsp_listed_mapping *old_end;
    int page_map;
};

static uint64_t end_of(const struct fsp_listed_mapping *mapping)
{
    return mapping->region.start + mapping->region.size;
}

/* "start-end rwxp offset major:minor inode   name" */
struct fsp_listed_mapping fsp_mapping_parse(char *line)
{
    struct fsp_listed_mapping mapping = {
        .region = {.start = strtoull(line, &line, 16), .file = FSP_NO_FILE}};
    struct fsp_region_record *region = &mapping.region;
    region->size = strtoull(line + 1, &line, 16) - region->start;
    region->protection = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
                         (line[3] == 'x' ? PROT_EXEC : 0);
    region->flags = line[4] == 's' ? FSP_REGION_SHARED : 0;
    region->offset = strtoull(line + 5, &line, 16);
    const unsigned major = (unsigned)strtoul(line, &line, 16);
    mapping.device = makedev(major, (unsigned)strtoul(line + 1, &line, 16));
    mapping.inode = strtoull(line, &line, 10);
    mapping.name = line + strspn(line, " ");
    return mapping;
}

static void parse_flags(struct fsp_listed_mapping *mapping, const char *line)
{
    static const struct {
        char name[4];
        uint16_t flag;
    } names[] = {
        {" mw", FSP_REGION_MAY_WRITE},  {" gd", FSP_REGION_GROWS_DOWN},
        {" nr", FSP_REGION_NO_RESERVE}, {" dd", FSP_REGION_NO_DUMP},
        {" dc", FSP_REGION_NO_FORK},    {" wf", FSP_REGION_WIPE_ON_FORK},
        {" hg", FSP_REGION_HUGE},       {" nh", FSP_REGION_NOT_HUGE},
    };
    for (size_t i = 0; i < FSP_COUNT_OF(names); i++)
        if (strstr(line, names[i].name))
            mapping->region.flags |= names[i].flag;
    mapping->of_device = strstr(line, " io") || strstr(line, " pf");
}

/* FSP_AGAIN if the area has no room for the name, and for the pieces that the mapping may have. */
static enum fsp_status take_heading(struct lister *lister, char *line)
{
    struct fsp_listed_mapping *mapping = &lister->latest;
    *mapping = fsp_mapping_parse(line);
    const size_t length = strnlen(mapping->name, PATH_MAX - 1);
    if ((char *)(lister->list.entries + lister->list.count + FSP_AREA_COUNT + 1) + length >=
        lister->names)
        return FSP_AGAIN;
    lister->names -= length + 1;
    *(char *)mempcpy(lister->names, mapping->name, length) = '\0';
    mapping->name = lister->names;
    mapping->follows_code = mapping->inode == lister->latest_code;
    if (mapping->region.protection & PROT_EXEC)
        lister->latest_code = mapping->inode;
    return FSP_OK;
}

/* Shortens `piece` so that it lies wholly in an area or outside all, and says which. */
static bool is_in_area(struct fsp_region_record *piece)
{
    for (size_t i = 0; i < FSP_AREA_COUNT; i++) {
        const uint64_t start = (uintptr_t)fsp_areas[i].base;
        if (piece->start - start < fsp_areas[i].size) {
            piece->size = FSP_MIN(piece->size, start + fsp_areas[i].size - piece->start);
            return true;
        }
        if (piece->start < start)
            piece->size = FSP_MIN(piece->size, start - piece->start);
    }
    return false;
}

/* The kernel may have merged an area with a neighbour. */
static void add_latest(struct lister *lister)
{
    struct fsp_listed_mapping piece = lister->latest;
    for (const uint64_t end = end_of(&piece); piece.region.start < end;
         piece.region.start += piece.region.size) {
        piece.region.size = end - piece.region.start;
        if (!is_in_area(&piece.region))
            lister->list.entries[lister->list.count++] = piece;
    }
}

/* A mapping's fields begin with capitals, and the last of them is VmFlags. */
static enum fsp_status take_detailed_line(void *context, char *line)
{
    struct lister *lister = context;
    struct fsp_listed_mapping *mapping = &lister->latest;
    if (line[0] < 'A' || line[0] > 'Z')
        return take_heading(lister, line);
    const uint64_t swapped = fsp_number_field(line, "Swap:", 10);
    mapping->touched_bytes += (fsp_number_field(line, "Rss:", 10) + swapped) * FSP_KIB;
    mapping->written_bytes += (fsp_number_field(line, "Anonymous:", 10) + swapped) * FSP_KIB;
    if (fsp_starts_with(line, "VmFlags:")) {
        parse_flags(mapping, line);
        add_latest(lister);
    }
    return FSP_OK;
}

static bool is_same(const struct fsp_listed_mapping *old, const struct fsp_listed_mapping *mapping)
{
    const bool has_grown_down = old->region.flags & FSP_REGION_GROWS_DOWN;
    return (has_grown_down || old->region.start == mapping->region.start) &&
           end_of(old) == end_of(mapping) && old->inode == mapping->inode &&
           (!old->inode || old->region.offset == mapping->region.offset) &&
           old->device == mapping->device &&
           !((old->region.flags ^ mapping->region.flags) & FSP_REGION_SHARED) &&
           strcmp(old->name, mapping->name) == 0;
}

/* Plain memory comes and goes all the time, and takes after what lay in its place. */
static bool recall(struct lister *lister, struct fsp_listed_mapping *mapping)
{
    while (lister->old < lister->old_end && end_of(lister->old) <= mapping->region.start)
        lister->old++;
    uint16_t flags = FSP_REGION_MAY_WRITE | FSP_REGION_NO_RESERVE;
    for (const struct fsp_listed_mapping *old = lister->old;
         old < lister->old_end && old->region.start < end_of(mapping); old++) {
        if (is_same(old, mapping)) {
            mapping->region.flags = old->region.flags;
            mapping->of_device = old->of_device;
            mapping->touched_bytes = old->touched_bytes;
            mapping->written_bytes = old->written_bytes;
            return true;
        }
        if (old->region.flags & FLAGS_THAT_MATTER)
            return false;
        if (fsp_mapping_is_anonymous(old))
            flags = old->region.flags;
    }
    if (!fsp_mapping_is_anonymous(mapping))
        return false;
    mapping->region.flags = flags;
    return true;
}

static enum fsp_status stop_at_first(void *unused, const struct fsp_page_range *range)
{
    (void)unused, (void)range;
    return FSP_AGAIN;
}

static enum fsp_status take_brief_line(void *context, char *line)
{
    struct lister *lister = context;
    const size_t first = lister->list.count;
    FSP_TRY(take_heading(lister, line));
    add_latest(lister);
    for (size_t i = first; i < lister->list.count; i++) {
        struct fsp_listed_mapping *mapping = &lister->list.entries[i];
        if (!recall(lister, mapping))
            return FSP_UNSUPPORTED;
        if (!mapping->written_bytes && !(mapping->region.flags & FSP_REGION_SHARED) &&
            (mapping->inode || fsp_mapping_is_anonymous(mapping)) &&
            fsp_scan(lister->page_map, FSP_SCAN_PRIVATE, false, mapping->region.start,
                     end_of(mapping), stop_at_first, NULL) != FSP_OK) {
            mapping->written_bytes = FSP_IMAGE_PAGE;
            mapping->touched_bytes += FSP_IMAGE_PAGE;
        }
    }
    return FSP_OK;
}

/* An area that grows moves, so the reading starts again. */
static enum fsp_status read_list(struct fsp_mappings *list, const char *path,
                                 enum fsp_status (*take_line)(void *, char *), int page_map)
{
    const enum fsp_area area = list->entries == fsp_areas[FSP_AREA_MAPPINGS].base
                                   ? FSP_AREA_OTHER_MAPPINGS
                                   : FSP_AREA_MAPPINGS;
    for (size_t size = 1;; size = 2 * fsp_areas[area].size) {
        char *room = fsp_area_reserve(area, size);
        if (!room)
            return FSP_FAILED;
        struct lister lister = {.list = {(void *)room, 0, fsp_watches_flag_changes()},
                                .names = room + fsp_areas[area].size,
                                .old = list->entries,
                                .old_end = list->entries + list->count,
                                .page_map = page_map};
        const enum fsp_status status = fsp_each_line(path, take_line, &lister);
        if (status == FSP_OK)
            *list = lister.list;
        if (status != FSP_AGAIN)
            return status;
    }
}

enum fsp_status fsp_mappings_read(struct fsp_mappings *list)
{
    return read_list(list, FSP_PROC "smaps", take_detailed_line, -1);
}

enum fsp_status fsp_mappings_update(struct fsp_mappings *list, int page_map)
{
    if (list->flag_changes == fsp_watches_flag_changes() &&
        read_list(list, FSP_PROC "maps", take_brief_line, page_map) == FSP_OK)
        return FSP_OK;
    return fsp_mappings_read(list);
}

static enum fsp_status note_open(void *list, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return FSP_OK;
    FSP_EACH_MAPPING((struct fsp_mappings *)list, mapping)
        mapping->is_open |= mapping->inode == status.st_ino;
    if (status.st_nlink > 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return FSP_OK;
}

void fsp_mappings_find_open(struct fsp_mappings *list)
{
    fsp_loan_each(note_open, list);
}

bool fsp_mapping_is_anonymous(const struct fsp_listed_mapping *mapping)
{
    const char *name = mapping->name;
    return mapping->inode == 0 && !(mapping->region.flags & FSP_REGION_SHARED) &&
           (!name[0] || strcmp(name, "[heap]") == 0 || strcmp(name, "[stack]") == 0 ||
            fsp_starts_with(name, "[anon:"));
}

bool fsp_mapping_is_restored_file(const struct fsp_listed_mapping *mapping)
{
    return strcmp(mapping->name, "/memfd:" FSP_COPIED_FILE_NAME " (deleted)") == 0;
}

bool fsp_mapping_is_pristine(const struct fsp_listed_mapping *mapping)
{
    struct stat status;
    return mapping->inode != 0 && !(mapping->region.flags & FSP_REGION_SHARED) &&
           mapping->written_bytes == 0 && !mapping->of_device &&
           (!mapping->is_open || mapping->region.protection & PROT_EXEC) &&
           (fsp_mapping_is_restored_file(mapping) ||
            (stat(mapping->name, &status) == 0 && S_ISREG(status.st_mode)));
}

enum fsp_status fsp_mapping_each_run(const struct fsp_listed_mapping *mapping,
                                     fsp_run_visitor *visit, const void *context)
{
    return fsp_mapping_is_restored_file(mapping)
               ? fsp_each_resident_run(mapping->region.start, end_of(mapping), visit, context)
               : visit(context, mapping->region.start, end_of(mapping));
}
