/* Merges tallies, and gathers them through the launcher. */
#include "runtime/tally.h"

#include <stdio.h>
#include <string.h>

#include "runtime/bootstrap.h"

_Static_assert(sizeof(struct fsp_tally) <= FSP_BOOTSTRAP_VALUE_LIMIT, "it must fit in a value");

struct fsp_tally fsp_tally_of(enum fsp_status status, uint64_t amount)
{
    struct fsp_tally tally = {.sum = amount, .status = status, .rank = fsp_launch.rank};
    if (status == FSP_OK)
        return tally;
    /* A reason that is too long has a path in the middle, and the cause at its end. */
    const char *reason = fsp_reason();
    const size_t length = strlen(reason);
    const int half = (int)(sizeof tally.reason - sizeof "...") / 2;
    if (length < sizeof tally.reason)
        memcpy(tally.reason, reason, length);
    else
        snprintf(tally.reason, sizeof tally.reason, "%.*s...%.*s", half, reason, half,
                 reason + length - half);
    return tally;
}

size_t fsp_tally_length(const struct fsp_tally *tally)
{
    return offsetof(struct fsp_tally, reason) + strlen(tally->reason) + 1;
}

void fsp_tally_merge(struct fsp_tally *into, const struct fsp_tally *other)
{
    const uint64_t sum = into->sum + other->sum;
    if (other->status != FSP_OK && (into->status == FSP_OK || other->rank < into->rank))
        *into = *other;
    into->sum = sum;
}

static struct fsp_tally fetch(uint32_t rank, const char *name)
{
    struct fsp_tally tally = {0};
    fsp_bootstrap_get(rank, name, &tally, sizeof tally);
    tally.reason[sizeof tally.reason - 1] = '\0';
    return tally;
}

void fsp_agree_by_launcher(struct fsp_tally *tally)
{
    if (fsp_launch.size == 1)
        return;
    static uint32_t agreements;
    char name[24];
    snprintf(name, sizeof name, "tally%u", agreements++);

    if (fsp_launch.rank != 0)
        fsp_bootstrap_put(name, tally, fsp_tally_length(tally));
    fsp_bootstrap_barrier();
    if (fsp_launch.rank == 0) {
        for (uint32_t rank = 1; rank < fsp_launch.size; rank++) {
            const struct fsp_tally other = fetch(rank, name);
            fsp_tally_merge(tally, &other);
        }
        fsp_bootstrap_put(name, tally, fsp_tally_length(tally));
    }
    fsp_bootstrap_barrier();
    if (fsp_launch.rank != 0)
        *tally = fetch(0, name);
}

struct fsp_tally fsp_tally_by_launcher(enum fsp_status status, uint64_t amount)
{
    struct fsp_tally tally = fsp_tally_of(status, amount);
    fsp_agree_by_launcher(&tally);
    return tally;
}
