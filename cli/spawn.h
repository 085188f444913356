/* Starts the process of one rank. */
#pragma once

#include <sys/types.h>

#include "base/status.h"
#include "cli/binding.h"
#include "cli/launch.h"

/* The launcher's ends of a rank's connections. */
struct fsp_spawned {
    pid_t pid;
    int pmi;
    int out;
    int err;
};

/* Makes room for the descriptors of `ranks` ranks. */
enum fsp_status fsp_spawn_reserve(uint32_t ranks);

/* The caller has one thread. A program that cannot be executed is no failure here: the rank reports
 * it as an abort, with status 126 or 127. */
enum fsp_status fsp_spawn(const struct fsp_job_plan *plan, const struct fsp_binding *binding,
                          uint32_t rank, struct fsp_spawned *spawned);
