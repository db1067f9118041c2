#!/usr/bin/env bash
#SBATCH --job-name=mat-gpu
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
#SBATCH --requeue
# sbatch preprocess.slurm /data/places365 /data/stores
# The stores must be on a file system that all nodes share. Submit it again to resume.
set -euo pipefail

for split in train val; do
    srun --cpus-per-task="$SLURM_CPUS_PER_TASK" mat-gpu preprocess "$1" "$2/$split" --split "$split"
done
