#!/bin/sh
# Lends a Slurm allocation to a grid, with one node on each machine. See docs/workflows.md.
#
#   GROVE_JOIN=$(grove invite --uses 4 --expires 7d) sbatch --nodes=4 configs/slurm.sbatch
#
# Arguments after this file's name go to `grove up`.
#
#SBATCH --job-name=grove
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=8:00:00
#SBATCH --signal=B:USR1@180
set -eu
: "${GROVE_JOIN:?set it to a token from grove invite}"

# Each machine has its home on its own disk, and forgets it afterwards.
export GROVE_HOME="/tmp/grove-$USER-$SLURM_JOB_ID"

# shellcheck disable=SC2016 # each machine expands these itself
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" sh -c '
	mkdir -m 700 "$GROVE_HOME" || exit
	trap "rm -rf \"$GROVE_HOME\"" EXIT
	grove up --name "$SLURMD_NODENAME-$SLURM_JOB_ID" --slots "$SLURM_CPUS_PER_TASK" --dedicated "$@"' sh "$@" &
nodes=$!

# Slurm's own SIGTERM would reach the tasks too, and fail them. So the nodes leave before it comes.
trap 'srun --overlap grove leave --force' USR1
wait "$nodes" || wait "$nodes"
