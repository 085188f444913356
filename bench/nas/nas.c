/* The frame around each NAS kernel: start, memory, reductions, timing and the report. */
#include "nas.h"

#include <ctype.h>
#include <math.h>
#include <shmem.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int nas_rank;
int nas_ranks;

static const char class_letters[] = "SWAB";
static const char *kernel_name;
static enum nas_class problem_class;
static double start_time;

/* A rank may enter a reduction while another is still leaving the last, so two take turns. */
static struct reduction {
    long sync[SHMEM_REDUCE_SYNC_SIZE];
    double work[NAS_MOST_SUMS / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    double source[NAS_MOST_SUMS];
    double result[NAS_MOST_SUMS];
} * reductions;

static _Noreturn void run_out_of(const char *what, size_t bytes, const char *advice)
{
    fprintf(stderr, "%s: rank %d: no room for %zu bytes in %s; %s\n", kernel_name, nas_rank, bytes,
            what, advice);
    shmem_global_exit(EXIT_FAILURE);
    abort();
}

void *nas_private(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (!memory)
        run_out_of("memory", count * size, "try a smaller class");
    return memory;
}

void *nas_symmetric(size_t count, size_t size)
{
    void *memory = shmem_align(64, count * size);
    if (!memory)
        run_out_of("the symmetric heap", count * size, "raise SHMEM_SYMMETRIC_SIZE");
    memset(memory, 0, count * size);
    shmem_barrier_all();
    return memory;
}

static void prepare_reductions(void)
{
    reductions = nas_symmetric(2, sizeof *reductions);
    for (size_t i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++)
        reductions[0].sync[i] = reductions[1].sync[i] = SHMEM_SYNC_VALUE;
    shmem_barrier_all();
}

static struct reduction *next_reduction(void)
{
    static unsigned turn;
    return &reductions[turn++ % 2];
}

void nas_sum_each(double *values, size_t count)
{
    struct reduction *sum = next_reduction();
    memcpy(sum->source, values, count * sizeof *values);
    shmem_double_sum_to_all(sum->result, sum->source, (int)count, 0, 0, nas_ranks, sum->work,
                            sum->sync);
    memcpy(values, sum->result, count * sizeof *values);
}

double nas_sum(double value)
{
    nas_sum_each(&value, 1);
    return value;
}

double nas_max(double value)
{
    struct reduction *max = next_reduction();
    max->source[0] = value;
    shmem_double_max_to_all(max->result, max->source, 1, 0, 0, nas_ranks, max->work, max->sync);
    return max->result[0];
}

void nas_say(const char *format, ...)
{
    if (nas_rank != 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

enum nas_class nas_start(const char *kernel, int argc, char **argv)
{
    shmem_init();
    nas_rank = shmem_my_pe();
    nas_ranks = shmem_n_pes();
    kernel_name = kernel;

    const char *letter = NULL;
    if (argc == 2 && strlen(argv[1]) == 1)
        letter = strchr(class_letters, toupper((unsigned char)argv[1][0]));
    if (!letter) {
        if (nas_rank == 0)
            fprintf(stderr, "usage: %s CLASS, where CLASS is S, W, A or B\n", argv[0]);
        shmem_finalize();
        exit(2);
    }
    problem_class = (enum nas_class)(letter - class_letters);

    prepare_reductions();
    nas_say("NAS %s, class %c, on %d rank%s\n", kernel, *letter, nas_ranks,
            nas_ranks == 1 ? "" : "s");
    return problem_class;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void nas_start_timer(void)
{
    shmem_barrier_all();
    start_time = now();
}

double nas_stop_timer(void)
{
    return nas_max(now() - start_time);
}

bool nas_agrees(double value, double reference, double relative_tolerance)
{
    return fabs(value - reference) <= relative_tolerance * fabs(reference);
}

int nas_finish(const struct nas_result *result)
{
    const size_t *size = result->size;

    nas_say("\n%s Benchmark Completed", kernel_name);
    nas_say("          Class = %c", class_letters[problem_class]);
    if (size[1] > 0)
        nas_say("           Size = %zu x %zu x %zu", size[0], size[1], size[2]);
    else
        nas_say("           Size = %zu", size[0]);
    nas_say("     Iterations = %d", result->iterations);
    nas_say("Time in seconds = %.4f", result->seconds);
    nas_say("Total processes = %d", nas_ranks);
    nas_say("    Mop/s total = %.2f", result->operations / result->seconds * 1e-6);
    nas_say(" Operation type = %s", result->operation_type);
    nas_say("   Verification = %s", result->verified ? "SUCCESSFUL" : "FAILED");

    shmem_finalize();
    return result->verified ? EXIT_SUCCESS : EXIT_FAILURE;
}
