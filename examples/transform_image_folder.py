"""Contour channels on the fly, in ImageFolder's workers.

python transform_image_folder.py photos/train
"""

import sys

from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

from mat_gpu.transforms import train_preset

if __name__ == "__main__":
    dataset = ImageFolder(sys.argv[1], transform=train_preset(("contour", "separation", "mirror")))
    images, labels = next(iter(DataLoader(dataset, batch_size=4, shuffle=True, num_workers=2)))
    print(tuple(images.shape), labels.tolist())
