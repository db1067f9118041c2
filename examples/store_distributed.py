"""Each rank reads its own part of a store.

torchrun --nproc-per-node 8 store_distributed.py store
"""

import os
import sys

import torch
from torch import distributed
from torch.utils.data import DistributedSampler

from mat_gpu.datasets import ContourDataset, ContourLoader

has_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
device = f"cuda:{os.environ['LOCAL_RANK']}" if has_gpus else "cpu"
distributed.init_process_group("nccl" if has_gpus else "gloo")

dataset = ContourDataset(sys.argv[1])
sampler = DistributedSampler(dataset)
loader = ContourLoader(dataset, 4, sampler=sampler, device=device, crop=224, augment=True)
for epoch in range(2):
    sampler.set_epoch(epoch)
    seen = sum(len(images) for images, labels in loader)
    print(f"rank {distributed.get_rank()} saw {seen} images in epoch {epoch}")
distributed.destroy_process_group()
