/* In a static program, libc's own variables are in shared memory with the program's, and the child
 * of `fork` writes to them before any handler runs. So there the variables are copied around the
 * bare fork inside it, where libc's locks also keep them consistent. */
#include "runtime/fork.h"

#include <errno.h>
#include <pthread.h>

#include "am/gate.h"
#include "am/stats/query.h"
#include "base/log.h"
#include "image/wrappers/fork.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/copy_ahead.h"
#include "runtime/control/migration.h"
#include "runtime/memory/heap_fork.h"
#include "runtime/memory/statics.h"
#include "runtime/state.h"

static FSP_THREAD_LOCAL bool in_handlers; /* between the first and the last of one fork */

static void leave_job(void)
{
    fsp_heap_in_child();
    if (fsp_job_state == FSP_JOB_NEW)
        return;
    fsp_job_state = FSP_JOB_FORKED;
    fsp_gate_forsake();
    fsp_query_close();
    fsp_checkpoint_forsake();
    fsp_migration_finish();
    fsp_on_fatal(NULL);
}

static void stay_in_job(void)
{
    fsp_checkpoint_note_fork();
    fsp_heap_in_parent();
}

static void before(void)
{
    if (fsp_statics_hold_libc() && !fsp_bare_fork_is_linked())
        fsp_fatal("fork: a static program must be linked by `oshcc -static`, or with the flags of "
                  "`pkg-config --static farspan`, and with glibc 2.34 or later");
    in_handlers = true;
    fsp_heap_before_fork();
    if (!fsp_statics_hold_libc())
        fsp_statics_before_fork();
}

static void in_parent(void)
{
    in_handlers = false;
    if (!fsp_statics_hold_libc())
        fsp_statics_in_parent();
    stay_in_job();
}

static void in_child(void)
{
    in_handlers = false;
    if (!fsp_statics_hold_libc())
        fsp_statics_in_child();
    leave_job();
}

static pid_t around_bare_fork(pid_t (*bare_fork)(void))
{
    const bool is_direct = !in_handlers;
    if (is_direct)
        fsp_heap_before_fork();
    fsp_statics_before_fork();
    const pid_t child = bare_fork();
    const int error = errno;
    if (child == 0)
        fsp_statics_in_child();
    else
        fsp_statics_in_parent();
    if (is_direct && child == 0)
        leave_job();
    else if (is_direct)
        stay_in_job();
    errno = error;
    return child;
}

void fsp_fork_watch(void)
{
    pthread_atfork(before, in_parent, in_child);
    fsp_bare_fork_hook(around_bare_fork);
}
