/* Which of a job's hosts can still run anything. */
#pragma once

#include "launcher/delegate/hosts.h"

enum fsp_delegate {
    FSP_DELEGATE_HYDRA,
    FSP_DELEGATE_SRUN,
};

/* Asks the launcher to run `true` on each host, and takes those off the list, with a message, where
 * that fails, or takes longer than `grace` and much longer than on the others. Returns how many
 * they were. If none answers, or this process is told to end, the list stays as it is. */
uint32_t fsp_survivors_keep(enum fsp_delegate launcher, struct fsp_hosts *hosts, int64_t grace);

/* Adds the nodes of this Slurm allocation. */
enum fsp_status fsp_survivors_list_allocation(struct fsp_hosts *hosts);
