/* For programs that tests run as jobs. One program holds many scenarios, in any number of files,
 * and its first argument picks one:
 *
 *     SCENARIO(a_put_arrives) { ...; CHECK(value == 7); }
 *     int main(int argc, char **argv) { shmem_init(); run_scenario(argc, argv); shmem_finalize(); }
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

static inline _Noreturn void check_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    exit(99);
}

/* Makes no call of Farspan's, so the rank is idle meanwhile. */
static inline void idle_until_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(1000);
}

struct scenario {
    const char *name;
    void (*body)(char **arguments);
    struct scenario *next;
};

__attribute__((weak)) struct scenario *all_scenarios;

/* The body sees the program's further arguments as `char **arguments`. */
#define SCENARIO(name)                                                 \
    static void scenario_##name(char **arguments);                     \
    __attribute__((constructor)) static void add_scenario_##name(void) \
    {                                                                  \
        static struct scenario entry = {#name, scenario_##name, NULL}; \
        entry.next = all_scenarios;                                    \
        all_scenarios = &entry;                                        \
    }                                                                  \
    static void scenario_##name(__attribute__((unused)) char **arguments)

static inline void run_scenario(int argc, char **argv)
{
    CHECK(argc > 1);
    const struct scenario *scenario = all_scenarios;
    while (scenario && strcmp(scenario->name, argv[1]) != 0)
        scenario = scenario->next;
    CHECK(scenario);
    scenario->body(argv + 2);
}
