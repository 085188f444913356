/* Serves PMI-1 to this node's ranks: a table of keys and values, and a barrier. Never blocks. An
 * `index` counts this node's ranks from 0. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "launcher/job/share.h"
#include "launcher/pmi/wire.h"

/* Of a rank with two connections, the later in this list counts. */
enum fsp_pmi_phase {
    FSP_PMI_UNKNOWN, /* has never sent init */
    FSP_PMI_FINALIZED,
    FSP_PMI_ACTIVE,
    FSP_PMI_ABORTED,
};

/* Hears of each abort, and of a bad request as if it were one. `message` may be null. */
typedef void fsp_pmi_abort_handler(void *context, int status, const char *message);

struct fsp_pmi_server;

struct fsp_pmi_server *fsp_pmi_open(uint32_t ranks, const struct fsp_share *share,
                                    fsp_pmi_abort_handler *on_abort, void *context);
void fsp_pmi_close(struct fsp_pmi_server *server);

/* Optional, with the same context. Carries out mark_output and rewind_output, and hears of each
 * finalize after a stop. */
typedef enum fsp_status fsp_pmi_output_handler(void *context, uint32_t index,
                                               const struct fsp_pmi_request *request,
                                               bool *was_cut);
void fsp_pmi_set_output_handler(struct fsp_pmi_server *server, fsp_pmi_output_handler *on_output);

/* Takes over a rank's socket. */
void fsp_pmi_attach(struct fsp_pmi_server *server, uint32_t index, int fd);

/* Readable when fsp_pmi_serve has work. */
int fsp_pmi_fd(const struct fsp_pmi_server *server);
void fsp_pmi_serve(struct fsp_pmi_server *server);

/* Handles all that a rank sent before it ended, and tells how far it got. */
enum fsp_pmi_phase fsp_pmi_last_phase(struct fsp_pmi_server *server, uint32_t index);

/* Whether Farspan is running in the rank, and so would notice that the launcher has hung up. */
bool fsp_pmi_is_heeded(const struct fsp_pmi_server *server, uint32_t index);

/* Whether a rank has said that the job has stopped at a checkpoint. */
bool fsp_pmi_has_stopped(const struct fsp_pmi_server *server);

/* Whether a barrier is under way that the rank has not entered. */
bool fsp_pmi_awaits(const struct fsp_pmi_server *server, uint32_t index);

/* Closes every rank's socket. Farspan's ranks take that as the order to flush and exit. */
void fsp_pmi_hang_up(struct fsp_pmi_server *server);

/* The way to the rest of the job. It must be set before the first request. */
struct fsp_pmi_relay {
    void (*put)(struct fsp_pmi_relay *relay, const char *key, const char *value);
    void (*get)(struct fsp_pmi_relay *relay, const char *key); /* answered by fsp_pmi_deliver */
    void (*barrier)(struct fsp_pmi_relay *relay);              /* answered by fsp_pmi_release */
    void (*leave)(struct fsp_pmi_relay *relay, int status); /* optional: a rank is about to exit */
};

void fsp_pmi_set_relay(struct fsp_pmi_server *server, struct fsp_pmi_relay *relay);

/* A null value means that there is none. */
const char *fsp_pmi_look_up(const struct fsp_pmi_server *server, const char *key);
void fsp_pmi_deliver(struct fsp_pmi_server *server, const char *key, const char *value);

/* What the barrier has gathered so far. The relay makes it the whole job's before the release. */
struct fsp_pmi_tally *fsp_pmi_tally(struct fsp_pmi_server *server);

/* Says that ranks elsewhere are in a barrier, and that all the job's are. */
void fsp_pmi_expect_barrier(struct fsp_pmi_server *server);
void fsp_pmi_release(struct fsp_pmi_server *server);
