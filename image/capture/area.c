/* Each area is one mapping, and its calls go past the wrappers. */
#include "image/capture/area.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/arch/processor.h"
#include "base/os/pages.h"
#include "image/format/writer.h"

#define GRAIN (2 * FSP_MIB)

struct fsp_image_range fsp_areas[FSP_AREA_COUNT];

void *fsp_area_reserve(enum fsp_area area, size_t size)
{
    struct fsp_image_range *range = &fsp_areas[area];
    if (size <= range->size)
        return range->base;
    size = fsp_align_up(size + range->size / 4, GRAIN);
    const long base = range->base ? FSP_KERNEL(SYS_mremap, (long)range->base, (long)range->size,
                                               (long)size, MREMAP_MAYMOVE)
                                  : FSP_KERNEL(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (base < 0) {
        errno = (int)-base;
        fsp_fail(FSP_FAILED, "cannot get the memory to write an image: %m");
        return NULL;
    }
    if (!range->base) {
        FSP_KERNEL(SYS_madvise, base, (long)size, MADV_DONTFORK);
        FSP_KERNEL(SYS_madvise, base, (long)size, MADV_DONTDUMP);
        FSP_KERNEL(SYS_madvise, base, (long)size,
                   area == FSP_AREA_STAGING ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    }
    *range = (struct fsp_image_range){(void *)base, size};
    return range->base;
}

void fsp_area_release(enum fsp_area area)
{
    if (fsp_areas[area].base)
        FSP_KERNEL(SYS_munmap, (long)fsp_areas[area].base, (long)fsp_areas[area].size);
    fsp_areas[area] = (struct fsp_image_range){0};
}

/* A page that the kernel takes turns to zeros, so it is enough to count those that are not. */
static uint64_t count_filled(const struct fsp_image_range *range, bool claims)
{
    uint64_t count = 0;
    for (char *page = range->base; page != (char *)range->base + range->size;
         page += FSP_IMAGE_PAGE) {
        if (claims && !fsp_page_is_zeros(page))
            fsp_own_page(page); /* takes it back */
        count += !fsp_page_is_zeros(page);
    }
    return count;
}

uint64_t fsp_area_lend(enum fsp_area area)
{
    const uint64_t receipt = count_filled(&fsp_areas[area], false);
    FSP_KERNEL(SYS_madvise, (long)fsp_areas[area].base, (long)fsp_areas[area].size, MADV_FREE);
    return receipt;
}

bool fsp_area_recall(enum fsp_area area, uint64_t receipt)
{
    return count_filled(&fsp_areas[area], true) == receipt;
}

void fsp_areas_forget(void)
{
    memset(fsp_areas, 0, sizeof fsp_areas);
}
