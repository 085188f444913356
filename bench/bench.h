/* What the micro-benchmarks share: the clock, how long to measure, and which tests to run. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* A figure is the best of `repetitions` runs of about `seconds` each. */
struct effort {
    double seconds;
    int repetitions;
};

static inline double number_from_environment(const char *name, double fallback, double least)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    const double value = strtod(text, &end);
    if (*end || !(value >= least && value <= 1e6)) {
        fprintf(stderr, "%s=%s: expected a number from %g to 1000000\n", name, text, least);
        exit(2);
    }
    return value;
}

static inline struct effort effort_from_environment(void)
{
    return (struct effort){number_from_environment("BENCH_SECS", 0.15, 1e-6),
                           (int)number_from_environment("BENCH_REPS", 5, 1)};
}

/* A command line names the tests to run, or none for all. */
static inline bool is_wanted(const char *test, int argc, char **argv)
{
    for (int i = 1; argv[i]; i++)
        if (strcmp(argv[i], test) == 0)
            return true;
    return argc == 1;
}

/* The first argument that names no test, or NULL. */
static inline const char *unknown_test(bool (*exists)(const char *name), int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!exists(argv[i]))
            return argv[i];
    return NULL;
}

/* Every figure is one such line, which `compare` reads. */
static inline void print_figure(const char *name, double value, const char *unit)
{
    printf("%s %.4g %s\n", name, value, unit);
    fflush(stdout);
}
