/* What a running rank knows of its checkpoint folder. */
#pragma once

#include "runtime/checkpoint/folder.h"

struct fsp_tenancy {
    char *const *environment; /* the restart's, which the program does not see; or null */
    struct fsp_path folder;
    int lock;        /* -1 until the job has a folder */
    int watch;       /* rank 0's, from fsp_control_watch; else -1 */
    uint64_t job;    /* as in the manifest */
    uint64_t latest; /* the checkpoint in this folder that the job last took or resumed, or 0 */
};
