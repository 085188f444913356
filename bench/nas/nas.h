/* What the NAS kernels share: the job, its memory and sums, random numbers and the report. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The job */

enum nas_class {
    CLASS_S,
    CLASS_W,
    CLASS_A,
    CLASS_B,
    CLASS_COUNT
};

extern int nas_rank;
extern int nas_ranks;

/* Starts OpenSHMEM and returns the class that the command line names. */
enum nas_class nas_start(const char *kernel, int argc, char **argv);

/* Rank 0 prints the line at once. */
__attribute__((format(printf, 1, 2))) void nas_say(const char *format, ...);

/* Both are collective. The time is the slowest rank's, in seconds. */
void nas_start_timer(void);
double nas_stop_timer(void);

struct nas_result {
    size_t size[3]; /* as many dimensions as the problem has */
    int iterations;
    double seconds;
    double operations;
    const char *operation_type;
    bool verified;
};

/* Prints the report, ends OpenSHMEM and returns the program's exit status. */
int nas_finish(const struct nas_result *result);

/* False for a NaN. */
bool nas_agrees(double value, double reference, double relative_tolerance);

/* Memory: zeroed, and the job ends if there is none. Symmetric memory lasts until nas_finish. */

void *nas_private(size_t count, size_t size);
void *nas_symmetric(size_t count, size_t size);

/* Sharing out work */

struct range {
    size_t begin;
    size_t end;
};

static inline size_t length(struct range range)
{
    return range.end - range.begin;
}

static inline bool contains(struct range range, size_t index)
{
    return range.begin <= index && index < range.end;
}

/* A rank's part of `total` things, dealt in order and as evenly as can be. It may be empty. */
static inline struct range nas_share(size_t total, int rank)
{
    const size_t ranks = (size_t)nas_ranks;
    return (struct range){total * (size_t)rank / ranks, total * ((size_t)rank + 1) / ranks};
}

static inline size_t nas_largest_share(size_t total)
{
    return (total + (size_t)nas_ranks - 1) / (size_t)nas_ranks;
}

/* Reductions over all ranks. Nobody has a result before everybody has called. */

enum {
    NAS_MOST_SUMS = 2048
};

void nas_sum_each(double *values, size_t count);
double nas_sum(double value);
double nas_max(double value);

/* NAS's random numbers: x' = 5^13 x mod 2^46, scaled into (0, 1). */

#define NAS_SEED UINT64_C(314159265)
#define NAS_MULTIPLIER UINT64_C(1220703125)
#define NAS_MODULUS (UINT64_C(1) << 46)

static inline double nas_random(uint64_t *state)
{
    *state = *state * NAS_MULTIPLIER % NAS_MODULUS;
    return (double)(int64_t)*state / (double)NAS_MODULUS;
}

/* The state after `draws` numbers, so that each rank can start at its own part of the sequence. */
static inline uint64_t nas_skip(uint64_t state, uint64_t draws)
{
    for (uint64_t power = NAS_MULTIPLIER; draws > 0; draws /= 2, power *= power)
        if (draws % 2)
            state *= power;
    return state % NAS_MODULUS;
}
