/* No earlier image is read. A file is trusted for as long as its inode, size and time stay. */
#include "image/capture/chains.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "base/arch/processor.h"
#include "image/format/fingerprint.h"

/* As shares of a full image. Two chains that waste this much fit in the room of three images. */
#define MOST_WASTE 0.45
#define SMALL_INCREMENT 0.03
/* A hundredth that changes costs each chain two, and the table a third of one. This keeps that
 * increment small, with the library's own changes too. */
#define MOST_TIDYING (1.0 / 512)

static struct fsp_chain_file *files_of(struct fsp_chains *chains)
{
    return chains->files[chains->chain];
}

static void take_stock(struct fsp_chain_file *file, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    snprintf(file->path, sizeof file->path, "%s", path);
    file->size = (uint64_t)status.st_size;
    file->inode = status.st_ino;
    file->modified = fsp_modification_time(&status);
}

static bool is_at(const struct fsp_chain_file *file, const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 && (uint64_t)status.st_size == file->size &&
           status.st_ino == file->inode && fsp_modification_time(&status) == file->modified;
}

/* The way to the file `to` from the folder of the file `from`. */
static bool relate(const char *from, const char *to, char relative[FSP_IMAGE_NAME_SIZE])
{
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        if (from[i] == '/')
            shared = i + 1;

    size_t length = 0;
    for (const char *rest = from + shared; (rest = strchr(rest, '/')); rest++) {
        if (length + sizeof "../" > FSP_IMAGE_NAME_SIZE)
            return false;
        length = (size_t)(stpcpy(relative + length, "../") - relative);
    }
    const size_t room = FSP_IMAGE_NAME_SIZE - length;
    return (size_t)snprintf(relative + length, room, "%s", to + shared) < room;
}

static void release(struct fsp_chains *chains, struct fsp_ledger *ledger, unsigned chain,
                    const bool unwanted[FSP_CHAIN_FILES])
{
    fsp_ledger_release(ledger, chain, unwanted);
    for (size_t i = 0; i < FSP_CHAIN_FILES; i++)
        if (unwanted[i] && chains->files[chain][i].exists)
            chains->files[chain][i].exists = false;
}

static void release_newest(struct fsp_chains *chains, struct fsp_ledger *ledger)
{
    bool unwanted[FSP_CHAIN_FILES] = {0};
    unwanted[chains->own] = true;
    unwanted[chains->common] |= chains->has_common;
    release(chains, ledger, chains->chain, unwanted);
}

/* Returns whether the caller kept the newest image. If so, it has moved to `previous`, and its
 * common file with it. */
static bool follow_newest(struct fsp_chains *chains, struct fsp_ledger *ledger,
                          const char *previous)
{
    struct fsp_chain_file *own = &files_of(chains)[chains->own];
    if (!is_at(own, previous) || !realpath(previous, own->path)) {
        release_newest(chains, ledger);
        return false;
    }
    if (chains->has_common) {
        struct fsp_chain_file *common = &files_of(chains)[chains->common];
        const size_t folder = (size_t)(basename(own->path) - own->path);
        const size_t name = strnlen(common->relative, sizeof common->path - folder - 1);
        memcpy(common->path, own->path, folder);
        *(char *)mempcpy(common->path + folder, common->relative, name) = '\0';
    }
    chains->has_kept = true;
    chains->kept_chain = chains->chain;
    chains->kept = *own;
    return true;
}

static uint64_t live_bytes(const struct fsp_chain_file *file, uint64_t live_pages)
{
    return (uint64_t)((double)file->bytes_of_pages * (double)live_pages /
                      (double)FSP_MAX(file->pages, 1));
}

/* Copying its last few pages lets a file go that is mostly out of date. The smallest goes in any
 * case if there is no room for another. */
static void choose_unwanted(struct fsp_chains *chains, const struct fsp_ledger *ledger,
                            const char *path, double tidying, bool unwanted[FSP_CHAIN_FILES])
{
    const uint64_t *live = ledger->live_pages[chains->chain];
    const uint64_t known = fsp_ledger_count(ledger, FSP_MARK_KNOWN, FSP_MARK_COUNT);
    uint64_t allowance = (uint64_t)((double)known * tidying) / FSP_IMAGE_PAGE;
    char start[PATH_MAX];
    const bool has_start = realpath(path, start);
    bool is_full = true;
    size_t smallest = 0;
    for (size_t i = 0; i < FSP_CHAIN_FILES; i++) {
        struct fsp_chain_file *file = &files_of(chains)[i];
        unwanted[i] = !file->exists || live[i] == 0 || !has_start || !is_at(file, file->path) ||
                      !relate(start, file->path, file->relative);
        if (!unwanted[i] && !file->is_common && live[i] <= allowance &&
            live_bytes(file, live[i]) < file->size / 4) {
            unwanted[i] = true;
            allowance -= live[i];
        }
        is_full &= !unwanted[i];
        smallest = live[i] < live[smallest] ? i : smallest;
    }
    unwanted[smallest] |= is_full;
}

static unsigned add_file(struct fsp_chains *chains, uint64_t identity)
{
    unsigned number = 0;
    while (files_of(chains)[number].exists)
        number++;
    files_of(chains)[number] = (struct fsp_chain_file){.exists = true, .identity = identity};
    return number;
}

void fsp_chains_begin(struct fsp_chains *chains, struct fsp_ledger *ledger,
                      const struct fsp_image_request *request, const struct fsp_writer *writer)
{
    bool unwanted[FSP_CHAIN_FILES];
    const bool was_kept = chains->is_unproven && follow_newest(chains, ledger, request->previous);
    chains->is_unproven = chains->has_common = false;
    if (!chains->has_kept || !is_at(&chains->kept, request->previous)) {
        memset(unwanted, true, sizeof unwanted);
        for (unsigned chain = 0; chain < FSP_CHAINS; chain++)
            release(chains, ledger, chain, unwanted);
    }
    chains->chain = (chains->kept_chain + request->is_independent) % FSP_CHAINS;

    /* The pages of what a failed attempt let go of have yet to be stored. */
    choose_unwanted(chains, ledger, request->path, was_kept ? MOST_TIDYING : 0, unwanted);
    release(chains, ledger, chains->chain, unwanted);
    chains->own = add_file(chains, writer->identity);
    chains->can_be_trimmed =
        request->room.make && FSP_KERNEL(SYS_fallocate, writer->fd,
                                         FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 1) == 0;
    fsp_ledger_want(ledger, chains->chain);
}

bool fsp_chains_are_starting(const struct fsp_chains *chains)
{
    for (unsigned i = 0; i < FSP_CHAIN_FILES; i++)
        if (i != chains->own && chains->files[chains->chain][i].exists)
            return false;
    return true;
}

unsigned fsp_chains_add_common(struct fsp_chains *chains, const char *path, uint64_t identity)
{
    chains->has_common = true;
    chains->common = add_file(chains, identity);
    struct fsp_chain_file *file = &files_of(chains)[chains->common];
    file->is_common = true;
    take_stock(file, path);
    snprintf(file->relative, sizeof file->relative, "%s", basename(path));
    return chains->common;
}

struct usage {
    uint64_t live;
    uint64_t waste;
    bool is_earlier[FSP_CHAIN_FILES];
};

/* The common file belongs to the job, and not to this process. Where pages compress well, an old
 * table is much of its file, but is no reason to copy them all if one hole can free it. */
static struct usage usage_of_earlier(struct fsp_chains *chains, const struct fsp_ledger *ledger)
{
    struct usage usage = {0};
    for (unsigned i = 0; i < FSP_CHAIN_FILES; i++) {
        const struct fsp_chain_file *file = &files_of(chains)[i];
        const uint64_t pages = ledger->live_pages[chains->chain][i];
        usage.is_earlier[i] = pages > 0 && i != chains->own && !file->is_common;
        if (usage.is_earlier[i]) {
            const uint64_t size = chains->can_be_trimmed ? file->bytes_of_pages : file->size;
            usage.live += live_bytes(file, pages);
            usage.waste += size - FSP_MIN(size, live_bytes(file, pages));
        }
    }
    return usage;
}

/* A small increment stays small if holes can be made in the waste instead. */
bool fsp_chains_shed(struct fsp_chains *chains, struct fsp_ledger *ledger,
                     const struct fsp_writer *writer)
{
    const struct usage earlier = usage_of_earlier(chains, ledger);
    const uint64_t *live = ledger->live_pages[chains->chain];
    uint64_t earlier_pages = 0;
    for (size_t i = 0; i < FSP_CHAIN_FILES; i++)
        earlier_pages += earlier.is_earlier[i] ? live[i] : 0;
    const uint64_t staged = fsp_ledger_count(ledger, FSP_MARK_STAGED, FSP_MARK_COUNT);
    const double page_size = (double)earlier.live / (double)FSP_MAX(earlier_pages, 1);
    const double added = (double)writer->size + (double)staged / FSP_IMAGE_PAGE * page_size;
    const double full = (double)earlier.live + added;
    if ((double)earlier.waste <= full * MOST_WASTE ||
        (chains->can_be_trimmed && added < full * SMALL_INCREMENT))
        return false;
    release(chains, ledger, chains->chain, earlier.is_earlier);
    fsp_ledger_want(ledger, chains->chain);
    return true;
}

static enum fsp_status name_earlier(const struct fsp_chain_file *file, uint64_t pages,
                                    struct fsp_description *description)
{
    if (!is_at(file, file->path))
        return fsp_fail(FSP_FAILED, "%s, which it builds on, has been removed or changed",
                        file->path);
    struct fsp_earlier_record *record = &description->earlier[description->process.earlier_count++];
    *record = (struct fsp_earlier_record){file->identity, file->size, pages, 0, 0};
    return fsp_describe_text(description, file->relative, &record->path);
}

enum fsp_status fsp_chains_list(struct fsp_chains *chains, struct fsp_ledger *ledger,
                                struct fsp_writer *writer)
{
    uint16_t sources[FSP_CHAIN_FILES] = {0};
    for (unsigned i = 0; i < FSP_CHAIN_FILES; i++) {
        const uint64_t pages = ledger->live_pages[chains->chain][i];
        if (pages == 0 || i == chains->own)
            continue;
        FSP_TRY(name_earlier(&files_of(chains)[i], pages, &writer->description));
        sources[i] = (uint16_t)writer->description.process.earlier_count;
    }
    files_of(chains)[chains->own].pages = writer->pages_stored;
    files_of(chains)[chains->own].bytes_of_pages = writer->size;

    FSP_EACH_PAGE(ledger, FSP_MARK_KNOWN, 0, FSP_LAST_PLACE, page) {
        if (!fsp_page_has(page, FSP_MARK_STORED + chains->chain) ||
            fsp_page_has(page, FSP_MARK_DIRTY))
            return fsp_fail(FSP_FAILED, "the page at %#lx was not saved; please report this",
                            page.place);
        struct fsp_page_record record = fsp_page_locate(page, chains->chain);
        record.source = sources[record.source];
        fsp_page_entry(page)->owns_location = false;
        FSP_TRY(fsp_writer_list(writer, &record));
    }
    return FSP_OK;
}

uint64_t fsp_chains_end(struct fsp_chains *chains, struct fsp_ledger *ledger,
                        const struct fsp_writer *writer, bool is_kept)
{
    chains->is_unproven = is_kept;
    if (is_kept) {
        take_stock(&files_of(chains)[chains->own], writer->path);
        return usage_of_earlier(chains, ledger).live + writer->size;
    }
    release_newest(chains, ledger);
    FSP_EACH_PAGE(ledger, FSP_MARK_KNOWN, 0, FSP_LAST_PLACE, page)
        fsp_page_entry(page)->owns_location = false;
    return 0;
}
