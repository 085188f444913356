/* How a UPC program starts and ends (UPC 1.3, 5.1.2). */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/os/flush.h"
#include "frontend/upc/access.h"
#include "frontend/upc/barrier.h"
#include "frontend/upc/berkeley/environment.h"
#include "frontend/upc/heap.h"
#include "frontend/upc/initializers.h"
#include "runtime/collectives/collectives.h"
#include "runtime/job.h"
#include "runtime/memory/heap_segment.h"

#define START_UP "start-up"

enum {
    /* How long a thread that has failed waits for the others, which may be spinning on it. */
    GRACE_SECONDS = 10
};

struct farspan_upc_job farspan_upc_job;
bool farspan_upc_in_forall;

static int exit_status;

static void *end_job_after_grace(void *unused)
{
    (void)unused;
    char line[FSP_LOG_LINE_SIZE];
    snprintf(line, sizeof line,
             "farspan: rank %u: exited with status %d, and other threads still ran %d s later",
             fsp_rank, exit_status, GRACE_SECONDS);
    for (unsigned left = GRACE_SECONDS; left > 0;)
        left = sleep(left);
    if (!fsp_job_is_running())
        return NULL;
    fsp_job_abort(exit_status, line);
}

/* UPC has a barrier at the end whatever the status, so that the other threads can finish their
 * output. The runtime has one only after status 0. */
static void at_exit(int status, void *unused)
{
    (void)unused;
    if (!fsp_job_can_finish())
        return;
    exit_status = status & 0xff;
    if (exit_status == 0) {
        fsp_upc_require_collective("exit");
        return;
    }
    static char call[16];
    pthread_t timer;
    snprintf(call, sizeof call, "exit(%d)", exit_status);
    fsp_flush_streams();
    if (pthread_create(&timer, NULL, end_job_after_grace, NULL) != 0)
        return;
    pthread_detach(timer);
    fsp_job_finish_with_status(call, exit_status);
}

static void describe_job(void)
{
    farspan_upc_job.thread = (int)fsp_rank;
    farspan_upc_job.threads = (int)fsp_size;
    farspan_upc_job.reciprocal = (UINT64_C(1) << 63) / fsp_size + 1;
    fsp_upc_describe_memory(&farspan_upc_job);
}

static void check_unit(const struct farspan_upc_program *program)
{
    char *file;
    if (program->abi_version != FARSPAN_UPC_ABI_VERSION)
        fsp_fatal("the program was translated by another version of upcc; compile it again");
    const unsigned long threads = strtoul(program->unit, &file, 10);
    if (threads != 0 && threads != fsp_size)
        fsp_fatal("%s was compiled for %lu threads (-T %lu), but the job has %u; run it with "
                  "`upcrun -n %lu`",
                  file + 1, threads, threads, fsp_size, threads);
}

void farspan_upc_start(const struct farspan_upc_program *program)
{
    const bool is_first = farspan_upc_job.threads == 0;
    if (is_first) {
        fsp_heap_segment_wish(fsp_upc_wished_heap_size());
        fsp_job_start(START_UP, 0);
    }
    check_unit(program);
    if (!is_first)
        return;
    describe_job();
    fsp_upc_prepare_backtrace();
    fsp_upc_heap_start();
    fsp_upc_cache_start();
    fsp_upc_initialize(program);
    on_exit(at_exit, NULL);
    fsp_barrier(START_UP, &fsp_world);
}

void upc_global_exit(int status)
{
    fsp_job_exit(status);
}
