/* Usage: oshrun -np N [--checkpoint-dir DIR --checkpoint-every TIME] KERNEL-checkpointed CLASS
 * Linked around a NAS kernel's timer. It takes the two full checkpoints before the timed part, and
 * says what later ones cost: the longest stand-still, and how long the program was kept from its
 * processors. That is steadier than the kernel's own time. */
#include <farspan.h>
#include <pthread.h>
#include <shmem.h>
#include <stdatomic.h>
#include <unistd.h>

#include "bench.h"
#include "nas/nas.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void __real_nas_start_timer(void);
double __real_nas_stop_timer(void);
void __wrap_nas_start_timer(void);
double __wrap_nas_stop_timer(void);

static pthread_t watcher;
static atomic_bool is_over;
static double longest_still, absent_at_start;
static size_t memory;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "checkpointed: %s\n", what);
    shmem_global_exit(2);
}

static void *watch(void *unused)
{
    for (double last = now(); !is_over;) {
        usleep(2000);
        const double before = last;
        last = now();
        if (last - before > longest_still)
            longest_still = last - before;
    }
    return unused;
}

/* A clock that runs while this thread does not. */
static double time_absent(void)
{
    return now() - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* A page that several ranks map counts in part for each. */
static size_t count_memory(void)
{
    size_t kibibytes = 0;
    FILE *totals = fopen("/proc/self/smaps_rollup", "r");
    require(totals, "cannot read /proc/self/smaps_rollup");
    for (char line[256]; fgets(line, sizeof line, totals);)
        if (strncmp(line, "Pss:", 4) == 0)
            kibibytes = strtoul(line + 4, NULL, 10);
    fclose(totals);
    return kibibytes * 1024;
}

void __wrap_nas_start_timer(void)
{
    memory = count_memory();
    for (int full = 0; full < 2 && getenv("FARSPAN_CHECKPOINT_DIR"); full++)
        require(farspan_checkpoint() == FARSPAN_CONTINUED, "no checkpoint was taken");
    require(pthread_create(&watcher, NULL, watch, NULL) == 0, "cannot start a thread");
    __real_nas_start_timer();
    absent_at_start = time_absent();
}

double __wrap_nas_stop_timer(void)
{
    const double absent = time_absent() - absent_at_start;
    const double seconds = __real_nas_stop_timer();
    is_over = true;
    pthread_join(watcher, NULL);
    const double mebibytes = nas_sum((double)memory) / (1 << 20);
    const double still = nas_max(longest_still);
    const double absent_in_all = nas_sum(absent);
    nas_say("longest stand-still %.3f s with %.0f MiB; kept from processors %.3f s, "
            "over all ranks",
            still, mebibytes, absent_in_all);
    return seconds;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
