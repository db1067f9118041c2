"""This process's share of a job that `torchrun` or SLURM's `srun` started several times."""

import os
from typing import NamedTuple


class Rank(NamedTuple):
    number: int = 0
    total: int = 1
    #: The same among the processes of this machine.
    local_number: int = 0
    local_total: int = 1


def current_rank() -> Rank:
    env = os.environ
    if "RANK" in env and "WORLD_SIZE" in env:
        local = int(env.get("LOCAL_RANK", 0)), int(env.get("LOCAL_WORLD_SIZE", 1))
        return Rank(int(env["RANK"]), int(env["WORLD_SIZE"]), *local)
    # A batch script knows its job's number of tasks too, though only `srun` starts them.
    is_batch_script = env.get("ENVIRONMENT") == "BATCH" and "SLURM_STEP_ID" not in env
    if "SLURM_PROCID" in env and not is_batch_script:
        count = int(env.get("SLURM_STEP_NUM_TASKS", env.get("SLURM_NTASKS", 1)))
        # SLURM gives each task its own cores, so they need no dividing.
        return Rank(int(env["SLURM_PROCID"]), count, int(env.get("SLURM_LOCALID", 0)))
    return Rank()
