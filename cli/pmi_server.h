/* Serves PMI-1 to the ranks of one job: a table of keys and values, and a barrier. Never blocks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum fsp_pmi_phase {
    FSP_PMI_UNKNOWN, /* has never sent init */
    FSP_PMI_ACTIVE,
    FSP_PMI_FINALIZED,
    FSP_PMI_ABORTED,
};

/* Hears of each abort, and of a bad request as if it were one. `message` may be null. */
typedef void fsp_pmi_abort_handler(void *context, int status, const char *message);

struct fsp_pmi_server;

struct fsp_pmi_server *fsp_pmi_open(uint32_t ranks, fsp_pmi_abort_handler *on_abort, void *context);
void fsp_pmi_close(struct fsp_pmi_server *server);

/* Takes over a rank's socket. */
void fsp_pmi_attach(struct fsp_pmi_server *server, uint32_t rank, int fd);

/* Readable when fsp_pmi_serve has work. */
int fsp_pmi_fd(const struct fsp_pmi_server *server);
void fsp_pmi_serve(struct fsp_pmi_server *server);

/* Handles all that a rank sent before it ended, and tells how far it got. */
enum fsp_pmi_phase fsp_pmi_last_phase(struct fsp_pmi_server *server, uint32_t rank);

/* Whether a barrier is under way that `rank` has not entered. */
bool fsp_pmi_awaits(const struct fsp_pmi_server *server, uint32_t rank);

/* Closes every rank's socket. Farspan's ranks take that as the order to flush and exit. */
void fsp_pmi_hang_up(struct fsp_pmi_server *server);
