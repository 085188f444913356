#!/bin/bash
# A Slurm job that outlives its time limit. Five minutes before the limit, Slurm sends the ranks
# SIGTERM; they checkpoint and exit with status 75; the job is queued again, and resumes.
#
#     sbatch --nodes=2 --ntasks=64 --time=4:00:00 requeue.sbatch ./app ARGUMENT...
#SBATCH --signal=TERM@300
#SBATCH --requeue
#SBATCH --open-mode=append

# A requeued job keeps its number. The folder must be on a file system that all nodes share.
export FARSPAN_CHECKPOINT_DIR=checkpoints-$SLURM_JOB_ID
export FARSPAN_RESUME=on
export FARSPAN_CHECKPOINT_EVERY=1h # in case a node fails, after which Slurm requeues the job itself

srun --mpi=pmi2 "$@"
status=$?
if ((status == 75)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
