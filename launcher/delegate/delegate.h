/* Hands a job to a launcher that can reach other hosts: Hydra if hosts are named, and srun inside a
 * Slurm allocation. */
#pragma once

#include "launcher/job/placement.h"
#include "launcher/job/plan.h"

/* Returns false, having done nothing, if the job is this launcher's own. Bad options end the
 * process. The other launcher's status does not tell a rank's death from an exit that the program
 * chose, so every failure counts as FSP_JOB_RANK_DIED. `prepare_rank` is not called. */
bool fsp_delegate_job(const struct fsp_job_plan *plan, const struct fsp_placement *placement,
                      struct fsp_job_outcome *outcome);

/* Leaves the hosts that have died out of later jobs, which get as many ranks as before. Returns
 * whether there were any. A host has at least `grace` to answer. */
bool fsp_delegate_drop_dead_hosts(int64_t grace);
