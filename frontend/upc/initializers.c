/* Applies the records that upcc left in the executable. */
#include "frontend/upc/initializers.h"

#include <string.h>

/* The records take any qualifiers, but what they point to is plain, writable memory. */
static char *plain(volatile const void *pointer)
{
    return (char *)pointer;
}

static void set_address(const struct farspan_upc_address *record)
{
    const ptrdiff_t offset = plain(record->object) - fsp_segments[FSP_SEGMENT_STATICS].base;
    farspan_upc_pointer pointer =
        fsp_upc_pointer_to((struct fsp_remote){0, FSP_SEGMENT_STATICS, (uint64_t)offset});
    for (long i = 0; i < record->step_count; i++) {
        const struct farspan_upc_step *step = &record->steps[i];
        if (step->resets_phase)
            pointer.phase = 0;
        pointer = fsp_upc_advance(pointer, step->count + step->per_thread * fsp_size, step->block,
                                  step->size);
    }
    memcpy(plain(record->destination), &pointer, sizeof pointer);
}

/* Values past the end of a row are for threads that this job does not have. */
static void fill_array(const struct farspan_upc_array *record)
{
    const long length = record->length + record->length_per_thread * fsp_size;
    for (long row = 0; row < record->rows; row++) {
        for (long column = 0; column < FSP_MIN(record->given, length); column++) {
            const farspan_upc_pointer element =
                fsp_upc_advance(FSP_UPC_NULL, row * length + column, record->block, record->size);
            if (element.thread == fsp_rank)
                memcpy(plain(record->part) + element.address,
                       plain(record->values) + (row * record->given + column) * record->size,
                       (size_t)record->size);
        }
    }
}

void fsp_upc_initialize(const struct farspan_upc_program *program)
{
    /* Addresses come first, because an array's values may hold some. */
    for (const struct farspan_upc_address *each = program->addresses; each < program->addresses_end;
         each++)
        set_address(each);
    for (const struct farspan_upc_array *each = program->arrays; each < program->arrays_end; each++)
        fill_array(each);
}
