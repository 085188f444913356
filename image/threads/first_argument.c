/* A hint is the argument, under a checksum of all else that is known of the call. */
#include "image/threads/first_argument.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <xxhash.h>

#include "base/os/io.h"

#define ARGUMENT_MASK ((UINT64_C(1) << 48) - 1)

/* Counts that tell one call from the next, should the thread move on before the signal comes. */
struct progress {
    uint64_t sleeps;
    uint64_t writes;
};

static uint64_t read_count(int thread, const char *file, const char *key)
{
    char text[FSP_STATUS_SIZE];
    fsp_read_text(text, sizeof text, "/proc/self/task/%d/%s", thread, file);
    return fsp_number_field(text, key, 10);
}

static struct progress progress_of(int thread)
{
    return (struct progress){read_count(thread, "status", "voluntary_ctxt_switches:"),
                             read_count(thread, "io", "syscw:")};
}

/* One write may sleep many times. */
static uint64_t checksum_of(struct fsp_system_call call, uintptr_t address,
                            struct progress progress)
{
    const bool is_write = call.number == SYS_write || call.number == SYS_writev;
    call.arguments[0] = (long)(is_write ? progress.writes : progress.sleeps);
    return (XXH3_64bits_withSeed(&call, sizeof call, address) | UINT64_C(1) << 63) & ~ARGUMENT_MASK;
}

/* The file reads "number arguments... stack address", or "running". */
uint64_t fsp_first_argument_hint(int thread)
{
    struct progress progress = progress_of(thread);
    progress.writes++; /* a write is counted when it ends */
    char text[256];
    fsp_read_text(text, sizeof text, "/proc/self/task/%d/syscall", thread);
    const char *address = strrchr(text, ' ');
    if (!address || text[0] == '-')
        return 0;
    char *rest = text;
    struct fsp_system_call call = {.number = strtol(rest, &rest, 10)};
    for (size_t i = 0; i < FSP_COUNT_OF(call.arguments); i++)
        call.arguments[i] = (long)strtoull(rest, &rest, 16);
    return checksum_of(call, strtoull(address, NULL, 16), progress) |
           ((uint64_t)call.arguments[0] & ARGUMENT_MASK);
}

bool fsp_first_argument_recover(struct fsp_system_call *call, uintptr_t address, uint64_t hint)
{
    if (!hint || checksum_of(*call, address, progress_of((int)FSP_KERNEL(SYS_gettid, 0))) !=
                     (hint & ~ARGUMENT_MASK))
        return false;
    call->arguments[0] = (long)(hint & ARGUMENT_MASK);
    return true;
}
