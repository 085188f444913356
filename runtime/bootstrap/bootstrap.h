/* What a rank asks of its launcher, over the PMI-1 wire protocol. With no launcher, the rank is a
 * job of one and the same calls work.
 *
 * Nothing here allocates or takes a libc lock, so it may run while the program's threads are
 * frozen. A call that loses the launcher ends the process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "runtime/bootstrap/connection.h"
#include "runtime/bootstrap/pmi_client.h"

/* Hydra allows keys of 63 characters, and Slurm lines of 1024. Values travel in hexadecimal. */
enum {
    FSP_BOOTSTRAP_VALUE_LIMIT = 400
};

/* Whether a launcher has started this process as one rank of a job. */
bool fsp_bootstrap_is_rank(char *const *environment);

/* Fills in fsp_launch from `environment`, and forgets any earlier launcher without closing its
 * socket: after a restart, that is gone. Under a launcher other than oshrun it starts an agent,
 * which allocates, unless the environment comes from fsp_bootstrap_export. */
enum fsp_status fsp_bootstrap_find(char *const *environment);

/* Sets the variables by which a program that this process executes takes its place. It allocates.
 */
void fsp_bootstrap_export(void);

/* Greets the launcher, unless that has been done. */
void fsp_bootstrap_connect(void);

/* Publishes this rank's value for `name`; others can get it after the next barrier. A name can be
 * published once in an epoch. */
void fsp_bootstrap_put(const char *name, const void *value, size_t length);
void fsp_bootstrap_barrier(void);

/* A barrier that only oshrun and agents offer. It turns `sum` into the total over all ranks, and
 * `note` into that of the lowest rank whose `length` was not 0. Returns that note's length, or 0.
 */
size_t fsp_bootstrap_tally(uint64_t *sum, void *note, size_t length, size_t capacity);

/* Returns the length of `rank`'s value. */
size_t fsp_bootstrap_get(uint32_t rank, const char *name, void *value, size_t capacity);

/* While a guest is away, the launchers must not take their silent partners for dead either. */
void fsp_bootstrap_suspend_timeout(bool suspended);

/* Sends oshrun a request about the job's output (see launcher/io/output.h). */
enum fsp_status fsp_bootstrap_ask_about_output(struct fsp_pmi_line request, bool *was_cut);

/* Makes every name new again, and lets the launcher forget the old values at the next barrier. All
 * ranks call it at the same point. */
void fsp_bootstrap_next_epoch(void);

/* Tells the launcher that this rank may now exit on its own. Only oshrun and agents can be greeted
 * again, so others are not told until `for_good`. */
void fsp_bootstrap_disconnect(bool for_good);

/* Disconnects from an agent for good, and returns when an exit with `status` would harm no other
 * rank. */
void fsp_bootstrap_fail_last(int status);

/* Collective. The same for good, when the job has stopped at a checkpoint. */
void fsp_bootstrap_report_stop(void);
