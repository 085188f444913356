/* A descriptor is a conduit's if it appeared while the conduits opened, or has their mark. A
 * mapping is if it maps such a descriptor, or another rank's memory. */
#include "runtime/checkpoint/footprint.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include "am/open.h"
#include "base/ipc/memfd.h"
#include "base/memory.h"
#include "base/os/io.h"
#include "base/settings.h"
#include "conduit/common/mark.h"
#include "image/files/loans.h"

#define REMAINS "farspan-remains"

/* Numbers are used again, so each goes with a hash of the name of what it led to. */
struct entry {
    uint64_t name;
    bool is_conduits;
};

static struct entry *entries; /* by descriptor */
static size_t entry_count;
static uint64_t files[64]; /* the names of those that can be mapped */
static size_t file_count;

struct mapping {
    char *base;
    size_t size;
};

static FSP_ARRAY(struct mapping) device_mappings;

static uint64_t hash(const char *name)
{
    return XXH3_64bits(name, strlen(name));
}

static struct entry *entry_of(int fd)
{
    if ((size_t)fd >= entry_count) {
        const size_t count = 2 * (size_t)fd + 1;
        entries = fsp_reallocate(entries, count, sizeof *entries);
        memset(entries + entry_count, 0, (count - entry_count) * sizeof *entries);
        entry_count = count;
    }
    return &entries[fd];
}

static uint64_t name_of(int fd)
{
    char name[PATH_MAX] = "";
    return readlink(fsp_descriptor_link(fd).path, name, sizeof name - 1) > 0 ? hash(name) : 0;
}

static enum fsp_status note_old(void *context, int fd)
{
    (void)context;
    entry_of(fd)->name = name_of(fd);
    return FSP_OK;
}

static enum fsp_status note_new(void *context, int fd)
{
    (void)context;
    const uint64_t name = name_of(fd);
    if (entry_of(fd)->name == name)
        return FSP_OK;
    *entry_of(fd) = (struct entry){name, true};
    if (file_count < FSP_COUNT_OF(files))
        files[file_count++] = name;
    return FSP_OK;
}

void fsp_footprint_before_opening(void)
{
    if (!fsp_settings.checkpoint_dir)
        return;
    entry_count = file_count = 0;
    fsp_loan_each(note_old, NULL);
}

void fsp_footprint_after_opening(void)
{
    if (fsp_settings.checkpoint_dir)
        fsp_loan_each(note_new, NULL);
}

bool fsp_footprint_has_descriptor(int fd)
{
    return fsp_is_marked_as_conduits(fd) ||
           ((size_t)fd < entry_count && entries[fd].is_conduits && entries[fd].name == name_of(fd));
}

bool fsp_footprint_has_mapping(const char *name)
{
    const uint64_t wanted = hash(name);
    for (size_t i = 0; i < file_count; i++)
        if (files[i] == wanted)
            return true;
    return fsp_is_conduits_mapping(name);
}

bool fsp_is_conduits_descriptor(int fd)
{
    return fsp_is_marked_as_conduits(fd);
}

/* A program that maps one itself has a descriptor of it too, and is refused for that. */
static bool is_device(const char *name)
{
    return fsp_starts_with(name, "/dev/infiniband/") || fsp_starts_with(name, "/dev/xen/");
}

bool fsp_is_conduits_mapping(const char *name)
{
    return fsp_starts_with(name, "/memfd:farspan-heap ") ||
           fsp_starts_with(name, "/memfd:farspan-statics ") ||
           fsp_starts_with(name, "/memfd:farspan-queue ") || is_device(name);
}

static struct mapping parse_range(char *line)
{
    const uintptr_t start = strtoull(line, &line, 16);
    return (struct mapping){(char *)start, strtoull(line + 1, NULL, 16) - start};
}

static enum fsp_status note_device(void *unused, char *line)
{
    (void)unused;
    if (is_device(strchrnul(line, '/')))
        FSP_APPEND(device_mappings, parse_range(line));
    return FSP_OK;
}

void fsp_footprint_note_devices(void)
{
    device_mappings.count = 0;
    fsp_each_line(FSP_PROC "maps", note_device, NULL);
}

static enum fsp_status unmap_remains(void *unused, char *line)
{
    (void)unused;
    const struct mapping mapping = parse_range(line);
    if (fsp_starts_with(strchrnul(line, '/'), "/memfd:" REMAINS " "))
        munmap(mapping.base, mapping.size);
    return FSP_OK;
}

/* A library finds zeros there, as it would if its device had been unplugged. It unmaps some, and
 * the program may take their addresses at once, so the rest are then told by their name. */
void fsp_footprint_abandon(void)
{
    for (size_t i = 0; i < device_mappings.count; i++) {
        const struct mapping *mapping = &device_mappings.items[i];
        int fd;
        if (fsp_memfd_create(REMAINS, mapping->size, &fd) != FSP_OK)
            continue;
        (void)!mmap(mapping->base, mapping->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
                    fd, 0);
        close(fd);
    }
    fsp_am_abandon();
    if (device_mappings.count > 0)
        fsp_each_line(FSP_PROC "maps", unmap_remains, NULL);
}
