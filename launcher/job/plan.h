/* What a launcher is asked to run, and how that ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "launcher/io/streams.h"

struct fsp_job_plan {
    uint32_t ranks;    /* of the whole job; 0 for one a core */
    char *const *argv; /* every rank runs this, in the launcher's environment */

    /* Optional. Runs in each new rank just before its exec, with its variables set and all
     * descriptors closed but the standard three and PMI_FD. */
    void (*prepare_rank)(uint32_t rank, void *context);

    /* Optional. Sees SIGINT, SIGTERM, SIGHUP and SIGQUIT first, and must not block. It returns true
     * to let the job run on, unsignalled. One signal to the process group is seen twice. */
    bool (*intercept_signal)(int number, void *context);

    /* Optional, for a job of several nodes. Node 0 calls it once all have met, and they wait for it
     * however long it takes. No rank starts if it fails. */
    enum fsp_status (*prepare_job)(void *context);

    /* Optional. Asked every second while another launcher runs the job, since that may wait for a
     * dead host for ever. It returns true if the job has failed, or can no longer start. */
    bool (*has_died)(void *context);

    void *context;

    const struct fsp_job_streams *streams; /* optional */

    /* Optional. A rank that fails with this status has said why itself. */
    int explained_status;
};

enum fsp_job_end {
    FSP_JOB_COMPLETED,   /* every rank ended in its own time, with any status */
    FSP_JOB_ABORTED,     /* a rank asked for the end: a global exit or a fatal error */
    FSP_JOB_RANK_DIED,   /* a rank was killed, or left while it was needed */
    FSP_JOB_INTERRUPTED, /* the launcher was signalled, or its output was closed */
    FSP_JOB_NOT_STARTED, /* the system refused a process, or the nodes did not meet */
};

struct fsp_job_outcome {
    enum fsp_job_end end;
    int status;           /* for the launcher to exit with */
    bool reported;        /* a message has said why the job ended */
    bool was_signalled;   /* this launcher itself */
    uint32_t silent_node; /* 1 more than the number of one that was lost; or 0 */
};
