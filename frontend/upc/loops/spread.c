/* A strip stays inside the gate, so an access is a look-up in the table of mappings, with no test
 * of its thread. */
#include "frontend/upc/loops/spread.h"

#include "am/direct.h"
#include "runtime/state.h"

/* For each area, what was found, and in which opening of the conduits. */
static FSP_THREAD_LOCAL struct finding {
    uint32_t opening;
    bool is_near;
} findings[FSP_SEGMENT_STATICS + 1];

bool fsp_upc_is_near(farspan_upc_pointer pointer)
{
    const struct fsp_remote place = {pointer.thread, fsp_upc_place_of(pointer).segment, 0};
    if (pointer.thread == fsp_rank)
        return true;
    if (!fsp_direct_begin(place) && !fsp_direct_connect(place))
        return false;
    fsp_direct_end();
    return true;
}

bool fsp_upc_may_spread(farspan_upc_pointer base, long work)
{
    const uint64_t area = base.address >> FARSPAN_UPC_AREA_SHIFT;
    const uint32_t opening = fsp_job_openings;
    if (area != FARSPAN_UPC_AREA_HEAP && area != FARSPAN_UPC_AREA_STATICS)
        return false;
    struct finding *finding = &findings[fsp_upc_place_of(base).segment];
    if (finding->opening == opening)
        return finding->is_near;
    if (work < (long)fsp_size)
        return false;
    for (base.thread = 0; base.thread < fsp_size && fsp_upc_is_near(base);)
        base.thread++;
    *finding = (struct finding){opening, base.thread == fsp_size};
    return finding->is_near;
}

bool fsp_upc_spread(struct farspan_upc_view *view, farspan_upc_pointer base)
{
    const enum fsp_segment_id segment = fsp_upc_place_of(base).segment;
    view->bases = (char *const *)&fsp_mappings->base[segment];
    view->origin = fsp_upc_area_start(segment);
    view->size = fsp_segments[segment].size;
    return findings[segment].is_near && findings[segment].opening == fsp_job_openings;
}

void farspan_upc_refuse_access(farspan_upc_pointer pointer, unsigned long size, _Bool writes)
{
    const char *access = writes ? "shared write" : "shared read";
    fsp_gate_leave();
    fsp_upc_require(access, "the pointer", pointer, size);
    fsp_fatal("%s: the subscript is far outside its array", access);
}
