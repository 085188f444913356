/* The requests of the PMI-1 wire protocol: lines of NAME=VALUE words, such as "cmd=get key=k". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

/* The limits are Hydra's, and count the terminating null character. */
enum {
    FSP_PMI_NAME_SIZE = 256,
    FSP_PMI_KEY_SIZE = 64,
    FSP_PMI_VALUE_SIZE = 1024,
    FSP_PMI_LINE_SIZE = 2048,
};

enum fsp_pmi_command {
    FSP_PMI_INIT,
    FSP_PMI_GET_MAXES,
    FSP_PMI_GET_APPNUM,
    FSP_PMI_GET_UNIVERSE_SIZE,
    FSP_PMI_GET_MY_KVSNAME,
    FSP_PMI_PUT,
    FSP_PMI_GET,
    FSP_PMI_BARRIER_IN,
    FSP_PMI_FINALIZE,
    FSP_PMI_ABORT,
    /* Our additions: for the time that a guest is being moved. */
    FSP_PMI_SUSPEND_TIMEOUT,
    FSP_PMI_RESUME_TIMEOUT,
    /* And for a checkpoint and a restart. */
    FSP_PMI_MARK_OUTPUT,
    FSP_PMI_REWIND_OUTPUT,
    /* And for MPI in the same process: it brings a socket, on which to serve that. */
    FSP_PMI_SHARE,
};

/* Our addition: what the ranks bring to a barrier, and all get back from it. Zero is nothing. */
struct fsp_pmi_tally {
    uint64_t sum;
    uint32_t rank; /* the lowest that brought a note */
    char note[FSP_PMI_VALUE_SIZE];
};

void fsp_pmi_tally_add(struct fsp_pmi_tally *tally, struct fsp_pmi_tally part);

struct fsp_pmi_request {
    enum fsp_pmi_command command;
    const char *version; /* init; may be null */
    const char *key;     /* put and get */
    const char *value;   /* put */
    const char *message; /* abort; may be null. Our addition: it takes the rest of the line. */
    bool is_last;        /* finalize: no init will follow. Our addition. */
    bool has_stopped;    /* finalize: the job has stopped at a checkpoint. Our addition. */
    bool is_open;        /* share: MPI has sent its init already */
    int exit_code;       /* abort, and our last finalize: 0 to 255, or 1 if it is not given */

    /* Our additions to barrier_in */
    uint64_t sum;
    const char *note; /* may be null */
    bool begins_epoch;

    /* mark_output and rewind_output */
    uint64_t attempt;
    uint64_t sequence;
    uint64_t inode; /* of the rank's standard output */
};

/* Cuts up `line`, which has no newline, and points the request into it. */
enum fsp_status fsp_pmi_parse(char *line, struct fsp_pmi_request *request);
