/* Finds unchanged pages by their checksums, which also see what peers stored. The earlier table is
 * read a block at a time, so that the cost in memory does not grow with the process. */
#include "runtime/checkpoint/image/previous.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "runtime/checkpoint/image/load.h"

/* The way to the file `to` from the folder of the file `from`. */
static bool relate(const char *from, const char *to, char relative[FSP_IMAGE_NAME_SIZE])
{
    char start[PATH_MAX];
    char goal[PATH_MAX];
    if (!realpath(from, start) || !realpath(to, goal))
        return false;
    size_t shared = 0;
    for (size_t i = 0; start[i] && start[i] == goal[i]; i++)
        if (start[i] == '/')
            shared = i + 1;

    size_t length = 0;
    for (const char *rest = start + shared; (rest = strchr(rest, '/')); rest++) {
        if (length + sizeof "../" > FSP_IMAGE_NAME_SIZE)
            return false;
        length = (size_t)(stpcpy(relative + length, "../") - relative);
    }
    const size_t room = FSP_IMAGE_NAME_SIZE - length;
    return (size_t)snprintf(relative + length, room, "%s", goal + shared) < room;
}

/* A file that is mostly out of date is let go if copying the rest is cheap, or if the files
 * together have grown far larger than the process. */
static void choose_sources(struct fsp_previous *previous, const char *new_path)
{
    const struct fsp_image *image = &previous->image;
    uint64_t on_disk = 0;
    for (uint32_t i = 0; i < image->source_count; i++)
        on_disk += image->sources[i].size;
    const bool bloated = on_disk > 4 * image->pages * FSP_PAGE_SIZE;

    uint32_t usable = 0;
    uint32_t smallest = 0;
    uint64_t allowance = image->pages / 100;
    for (uint32_t i = 0; i < image->source_count; i++) {
        const struct fsp_source *source = &image->sources[i];
        if (source->pages < image->sources[smallest].pages)
            smallest = i;
        if (source->pages * FSP_PAGE_SIZE < source->size / 4 &&
            (bloated || source->pages <= allowance))
            allowance -= FSP_MIN(allowance, source->pages);
        else
            previous->sources[i].usable = relate(new_path, source->path, previous->sources[i].path);
        usable += previous->sources[i].usable;
    }
    if (usable > FSP_IMAGE_MOST_EARLIER)
        previous->sources[smallest].usable = false;
}

/* Every page is checked first: one that had rotted would spoil all later images too. */
void fsp_previous_open(struct fsp_previous *previous, const char *path, const char *new_path)
{
    struct fsp_image *image = &previous->image;
    if (fsp_image_open_in(image, path, previous->description) == FSP_OK &&
        fsp_image_open_earlier(image) == FSP_OK &&
        fsp_image_load(image, &(struct fsp_page_sink){0}) == FSP_OK)
        choose_sources(previous, new_path);
    else
        fsp_image_close(image);
}

static const struct fsp_page_record *first_from(struct fsp_previous *previous, uint64_t place)
{
    const struct fsp_image *image = &previous->image;
    for (;;) {
        for (; previous->next != previous->end; previous->next++)
            if (previous->next->place >= place)
                return previous->next;
        if (!image->process || previous->next_block == image->process->block_count)
            return NULL;
        const uint32_t block = previous->next_block++;
        if (fsp_image_read_block(image, block, previous->block) == FSP_OK) {
            previous->next = previous->block;
            previous->end = previous->block + image->blocks[block].pages;
        }
    }
}

bool fsp_previous_find(struct fsp_previous *previous, struct fsp_description *description,
                       struct fsp_page_record *page)
{
    const struct fsp_page_record *old = first_from(previous, page->place);
    if (!old || old->place != page->place || old->checksum != page->checksum ||
        !previous->sources[old->source].usable)
        return false;

    uint16_t *number = &previous->sources[old->source].number;
    if (*number == 0) {
        const struct fsp_source *source = &previous->image.sources[old->source];
        struct fsp_earlier_record record = {.identity = source->identity,
                                            .file_size = source->size};
        if (fsp_describe_text(description, previous->sources[old->source].path, &record.path))
            return false;
        description->earlier[description->process.earlier_count++] = record;
        *number = (uint16_t)description->process.earlier_count;
    }
    description->earlier[*number - 1].pages++;
    *page = *old;
    page->source = *number;
    return true;
}
