/* Initialisation, which nests and can be repeated, finalisation and exit. */
#include <pthread.h>

#include "frontend/shmem/environment.h"
#include "frontend/shmem/routine.h"
#include "frontend/shmem/state.h"
#include "runtime/job.h"

bool fsp_shmem_debug;
bool fsp_shmem_threaded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned depth; /* initialisations not yet finalised */

/* The most that the program has asked for. Only locks and SHMEM_DEBUG behave differently by it. */
static _Atomic int thread_level;

static void start(const char *call)
{
    const bool first = fsp_job_state == FSP_JOB_NEW;
    const struct fsp_shmem_environment environment = fsp_shmem_environment_read(call);
    fsp_shmem_debug = environment.debug;
    thread_level = SHMEM_THREAD_SINGLE;
    fsp_job_start(call, environment.symmetric_size);
    fsp_shmem_teams_start();
    fsp_shmem_contexts_start();
    if (first && fsp_rank == 0)
        fsp_shmem_environment_print(&environment);
}

static void finish(const char *call)
{
    pshmem_quiet();
    fsp_shmem_contexts_finish();
    fsp_shmem_teams_finish();
    fsp_job_finish(call);
}

static void initialize(const char *call, int level)
{
    if (fsp_job_state == FSP_JOB_FORKED)
        fsp_job_refuse(call);
    pthread_mutex_lock(&lock);
    if (depth == 0)
        start(call);
    if (level > thread_level)
        thread_level = level;
    if (level == SHMEM_THREAD_MULTIPLE)
        fsp_shmem_threaded = true;
    depth++;
    pthread_mutex_unlock(&lock);
}

ROUTINE(void, shmem_init, void)
{
    initialize(__func__, SHMEM_THREAD_SERIALIZED);
}

ROUTINE(int, shmem_init_thread, int requested, int *provided)
{
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE)
        fsp_fatal("%s: requested level %d is none of SHMEM_THREAD_SINGLE, FUNNELED, SERIALIZED "
                  "and MULTIPLE",
                  __func__, requested);
    initialize(__func__, requested);
    if (provided)
        *provided = thread_level;
    return 0;
}

ROUTINE(void, start_pes, int npes)
{
    (void)npes;
    if (depth == 0)
        initialize(__func__, SHMEM_THREAD_SERIALIZED);
}

ROUTINE(void, shmem_finalize, void)
{
    if (fsp_job_state == FSP_JOB_NEW)
        fsp_job_refuse(__func__);
    /* Exit handlers call this again: after the last call, in a child, and in a global exit. */
    if (!fsp_job_is_running() || depth == 0)
        return;
    pthread_mutex_lock(&lock);
    if (depth == 1)
        finish(__func__);
    else if (depth > 1)
        pshmem_barrier_all();
    depth -= depth > 0;
    pthread_mutex_unlock(&lock);
}

ROUTINE(void, shmem_global_exit, int status)
{
    depth = 0;
    fsp_job_exit(status);
}

ROUTINE(void, shmem_query_initialized, int *initialized)
{
    fsp_shmem_require_pointer(__func__, "initialized", initialized);
    *initialized = depth > 0 && fsp_job_is_running();
}

ROUTINE(void, shmem_query_thread, int *provided)
{
    fsp_shmem_require_pointer(__func__, "provided", provided);
    *provided = thread_level;
}
