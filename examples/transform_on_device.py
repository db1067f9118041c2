"""Contour channels as a model's first layer, so that they are computed on the GPU.

python transform_on_device.py photos/train
"""

import sys

import torch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.models import resnet18
from torchvision.transforms import v2

from mat_gpu.transforms import ContourChannels, Crop

device = "cuda" if torch.cuda.is_available() else "cpu"
# Places365's small photos are 256 x 256 already. Others need one size to share a batch.
decode = v2.Compose([v2.Resize(256), v2.CenterCrop(256), v2.PILToTensor()])
dataset = ImageFolder(sys.argv[1], transform=decode)
model = torch.nn.Sequential(
    ContourChannels(),
    Crop(224, augment=True),
    v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    resnet18(num_classes=len(dataset.classes)),
).to(device)

photos, labels = next(iter(DataLoader(dataset, batch_size=4, shuffle=True)))
loss = torch.nn.functional.cross_entropy(model(photos.to(device)), labels.to(device))
loss.backward()
print(f"loss {loss.item():.3f} on {device}")
