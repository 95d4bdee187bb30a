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
export HOMES="/tmp/grove-$USER-$SLURM_JOB_ID"

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" sh -c '
	home=$HOMES-$SLURMD_NODENAME
	mkdir -m 700 "$home" || exit
	trap "rm -rf \"\$home\"" EXIT
	grove up --home "$home" --name "$SLURMD_NODENAME-$SLURM_JOB_ID" --slots "$SLURM_CPUS_PER_TASK" --dedicated "$@"' sh "$@" &
nodes=$!

# Slurm's own SIGTERM would reach the tasks too, and fail them. So the nodes leave before it comes.
leave() { srun --overlap sh -c 'grove leave --force --home "$HOMES-$SLURMD_NODENAME"' || true; }
trap leave USR1
wait "$nodes" || wait "$nodes" # the signal ends the first
