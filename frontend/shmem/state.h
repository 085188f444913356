/* What lives from the first shmem_init to the matching shmem_finalize, and who keeps it. */
#pragma once

#include <shmem.h>
#include <stdbool.h>

#include "base/compiler.h"

/* setup.c: SHMEM_DEBUG or SMA_DEBUG is set. */
extern FSP_HIDDEN bool fsp_shmem_debug;

/* setup.c: the program asked for SHMEM_THREAD_MULTIPLE by name. */
extern FSP_HIDDEN bool fsp_shmem_threaded;

/* teams.c: `start` follows fsp_job_start. `finish` precedes fsp_job_finish, and destroys the teams
 * that the program has left. */
void fsp_shmem_teams_start(void);
void fsp_shmem_teams_finish(void);

/* contexts.c: likewise. */
void fsp_shmem_contexts_start(void);
void fsp_shmem_contexts_finish(void);

/* Completes and destroys the contexts that were made from a team, which is about to go. */
void fsp_shmem_contexts_drop_team(shmem_team_t team);

/* A barrier need complete only the default context, but programs count on it for the others too.
 * It obliges them, unless other threads may be busy with theirs. */
void fsp_shmem_quiet_for_barrier(void);
