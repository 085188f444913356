/* Whoever creates the file fills it. All then read it back, and look their own pages up in it. */
#include "image/capture/common.h"

#include "image/format/load.h"

struct visit {
    struct fsp_session *session;
    enum fsp_status (*take)(void *context, uint64_t address, const char *bytes, size_t size);
    void *context;
};

/* A restart brings code back as plain memory. */
static bool may_be_common(const struct fsp_listed_mapping *mapping)
{
    return fsp_mapping_is_pristine(mapping) ||
           (fsp_mapping_is_anonymous(mapping) &&
            mapping->region.protection == (PROT_READ | PROT_EXEC));
}

static enum fsp_status read_run(const void *context, uint64_t start, uint64_t end)
{
    const struct visit *visit = context;
    for (size_t size; start < end; start += size) {
        const char *bytes;
        size = end - start;
        FSP_TRY(fsp_session_read(visit->session, start, &size, &bytes));
        if (bytes)
            FSP_TRY(visit->take(visit->context, start, bytes, size));
    }
    return FSP_OK;
}

static enum fsp_status list_mappings(struct fsp_session *session)
{
    FSP_TRY(fsp_session_list_mappings(session));
    fsp_mappings_find_open(&session->mappings);
    return FSP_OK;
}

static enum fsp_status store(void *writer, uint64_t address, const char *bytes, size_t size)
{
    return fsp_writer_store_run(writer, address, bytes, size);
}

static enum fsp_status fill(struct fsp_session *session, struct fsp_writer *writer)
{
    struct fsp_description *description = &writer->description;
    uint32_t *count = &description->process.region_count;
    uint64_t end = 0;
    FSP_TRY(fsp_describe_text(description, "", &description->process.command));
    FSP_TRY(list_mappings(session));
    FSP_EACH_MAPPING(&session->mappings, mapping) {
        /* A list that was read while the mappings changed may have some twice. */
        if (!may_be_common(mapping) || mapping->region.start < end || *count == FSP_MOST_REGIONS)
            continue;
        end = mapping->region.start + mapping->region.size;
        description->regions[(*count)++] = (struct fsp_region_record){
            mapping->region.start, mapping->region.size, 0, FSP_NO_FILE, 0, FSP_REGION_HAS_PAGES};
        FSP_TRY(fsp_mapping_each_run(mapping, read_run, &(struct visit){session, store, writer}));
    }
    return fsp_writer_complete(writer);
}

enum fsp_status fsp_common_write(struct fsp_session *session)
{
    if (!fsp_chains_are_starting(&session->capture.chains))
        return FSP_OK;
    struct fsp_writer *writer = fsp_area_reserve(FSP_AREA_COMMON, sizeof *writer);
    if (!writer)
        return FSP_FAILED;
    enum fsp_status status = fsp_writer_create(writer, session->request->common, session->request);
    if (status == FSP_OK) {
        status = fill(session, writer);
        const enum fsp_status closed = fsp_writer_close(writer, status == FSP_OK);
        status = status == FSP_OK ? closed : status;
        session->common_bytes = writer->size;
    }
    session->writer->error = writer->error;
    fsp_area_release(FSP_AREA_COMMON);
    return status == FSP_AGAIN ? FSP_OK : status;
}

struct common_page {
    struct fsp_digest digest;
    struct fsp_page_record where; /* its offset is 0 while the entry is free */
};

struct index {
    struct fsp_capture *capture;
    struct common_page *pages;
    size_t capacity;
    unsigned file;
};

static struct common_page *look_up(const struct index *index, struct fsp_digest digest)
{
    size_t at = (digest.low ^ digest.high) % index->capacity;
    while (index->pages[at].where.offset && !fsp_digests_are_equal(index->pages[at].digest, digest))
        at = (at + 1) % index->capacity;
    return &index->pages[at];
}

static enum fsp_status add_to_index(void *context, const struct fsp_page_run *run,
                                    const char *bytes)
{
    const struct index *index = context;
    for (size_t i = 0; i < run->size / FSP_IMAGE_PAGE; i++) {
        const struct fsp_digest digest =
            fsp_digest_of(&index->capture->key, bytes + i * FSP_IMAGE_PAGE);
        *look_up(index, digest) = (struct common_page){digest, run->pages[i]};
    }
    return FSP_OK;
}

/* What was read here is no capture, so the page stays to be compared. */
static enum fsp_status adopt(void *context, uint64_t address, const char *bytes, size_t size)
{
    const struct index *index = context;
    struct fsp_capture *capture = index->capture;
    for (size_t at = 0; at < size; at += FSP_IMAGE_PAGE) {
        const struct fsp_digest digest = fsp_digest_of(&capture->key, bytes + at);
        struct fsp_page_record where = look_up(index, digest)->where;
        struct fsp_page page;
        if (!where.offset)
            continue;
        where.source = (uint16_t)index->file;
        FSP_TRY(fsp_ledger_find(&capture->ledger, address + at, &page));
        fsp_page_learn(&capture->ledger, page, bytes + at, digest);
        fsp_page_store(&capture->ledger, page, capture->chains.chain, &where);
        fsp_page_set(page, FSP_MARK_DIRTY, true);
    }
    return FSP_OK;
}

static enum fsp_status adopt_from(struct fsp_session *session, const struct fsp_image *image)
{
    struct index index = {.capture = &session->capture, .capacity = 2 * image->pages + 1};
    index.pages = fsp_area_reserve(FSP_AREA_COMMON, index.capacity * sizeof *index.pages);
    if (!index.pages ||
        fsp_image_load(image, &(struct fsp_page_sink){.store = add_to_index, .context = &index}))
        return FSP_OK;
    index.file =
        fsp_chains_add_common(&session->capture.chains, image->path, image->sources[0].identity);
    FSP_TRY(list_mappings(session));
    FSP_EACH_MAPPING(&session->mappings, mapping)
        if (may_be_common(mapping))
            FSP_TRY(
                fsp_mapping_each_run(mapping, read_run, &(struct visit){session, adopt, &index}));
    return FSP_OK;
}

enum fsp_status fsp_common_adopt(struct fsp_session *session)
{
    if (!fsp_chains_are_starting(&session->capture.chains))
        return FSP_OK;
    struct fsp_image image;
    enum fsp_status status = FSP_OK;
    if (fsp_image_open(&image, session->request->common) == FSP_OK && !image.process->earlier_count)
        status = adopt_from(session, &image);
    fsp_image_close(&image);
    fsp_area_release(FSP_AREA_COMMON);
    return status;
}
