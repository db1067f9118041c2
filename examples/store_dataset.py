"""Batches from a store: by a plain DataLoader, and expanded on the GPU.

mat-gpu preprocess photos/train store
python store_dataset.py store
"""

import sys

import torch
from torch.utils.data import DataLoader

from mat_gpu.datasets import ContourDataset, ContourLoader
from mat_gpu.transforms import Crop

channels = ("contour", "parallelism", "taper")
dataset = ContourDataset(sys.argv[1], channels, transform=Crop(224, augment=True))
images, labels = next(iter(DataLoader(dataset, batch_size=4, shuffle=True)))
print(tuple(images.shape), [dataset.classes[label] for label in labels])

device = "cuda" if torch.cuda.is_available() else "cpu"
dataset = ContourDataset(sys.argv[1], channels)
loader = ContourLoader(dataset, batch_size=4, shuffle=True, device=device, crop=224, augment=True)
images, labels = next(iter(loader))
print(tuple(images.shape), images.device)
