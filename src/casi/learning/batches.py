"""Training batches: random crops with random holes. Each is a function of the seed and the step alone."""

import os
import signal
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from casi.imaging.detail import detail, gradient_energy, with_detail
from casi.imaging.holes import draw_hole
from casi.imaging.smooth import smooth_fill
from casi.learning.photos import PackedPhotos
from casi.learning.settings import Settings

_GREY_SHARE = 0.05
_MOST_ENLARGEMENT = 1.15
_PAPER_CROP = 128 / 160


class Batch(NamedTuple):
    """N x C x H x W, in [0, 1]. `image` holds nothing of `truth` where `hole` is 1."""

    image: Tensor
    hole: Tensor
    truth: Tensor

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(part.to(device, non_blocking=True) for part in self))


def _crop(picture: np.ndarray, size: int, augment: bool, rng: np.random.Generator) -> np.ndarray:
    longest = min(picture.shape[:2])
    shortest = min(size / _MOST_ENLARGEMENT, longest)
    side = round(rng.uniform(shortest, longest) if augment else longest * _PAPER_CROP)
    top, left = (rng.integers(extent - side + 1) for extent in picture.shape[:2])
    crop = picture[top : top + side, left : left + side]
    if rng.random() < 0.5:
        crop = cv2.flip(crop, 1)
    if augment and rng.random() < _GREY_SHARE:
        crop = cv2.cvtColor(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return crop.astype(np.float32) * np.float32(1 / 255)


def _sample(
    crop: np.ndarray, hole: np.ndarray, channels: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    def resized(values: np.ndarray) -> np.ndarray:
        method = cv2.INTER_AREA if len(values) > len(hole) else cv2.INTER_LINEAR
        return cv2.resize(values, hole.shape, interpolation=method)

    rgb, mask = resized(crop), hole[..., None].astype(np.float32)
    if channels == 3:
        return smooth_fill(rgb, hole), mask, rgb
    # A fill may measure detail at a finer scale than the guide's, so the guide learns to carry either.
    energy = resized(gradient_energy(crop)) if rng.random() < 0.5 else gradient_energy(rgb)
    truth = np.dstack([rgb, detail(energy, np.zeros_like(hole))])
    return with_detail(rgb, energy, hole), mask, truth


@dataclass
class Batches(Dataset[Batch]):
    """Item `step` is that step's whole batch, so a resumed run sees what an unbroken one would."""

    photos: PackedPhotos
    indices: np.ndarray
    settings: Settings
    channels: int
    rank: int = 0

    def __getitem__(self, step: int) -> Batch:
        settings = self.settings
        rng = np.random.default_rng([settings.seed, step, self.rank])
        size = settings.sizes[step % len(settings.sizes)]
        return self._of(rng.choice(self.indices, settings.batch), size, rng)

    def _of(self, indices: np.ndarray, size: int, rng: np.random.Generator) -> Batch:
        samples = []
        for index in indices:
            crop = _crop(self.photos[index], size, self.settings.augment, rng)
            samples.append(
                _sample(crop, draw_hole((size, size), self.settings.holes, rng), self.channels, rng)
            )
        return Batch(
            *(torch.from_numpy(np.stack(part)).permute(0, 3, 1, 2) for part in zip(*samples, strict=True))
        )

    def fixed(self, least: int) -> list[Batch]:
        """Batches that hold each picture, and at least `least` samples. They are the same for every seed."""
        rng, sizes = np.random.default_rng(0), self.settings.sizes
        indices = np.resize(self.indices, max(least, len(self.indices)))
        parts = np.array_split(indices, -(-len(indices) // self.settings.batch))
        return [self._of(part, sizes[number % len(sizes)], rng) for number, part in enumerate(parts)]

    def stream(self, first_step: int, device: torch.device) -> Generator[Batch, None, None]:
        """Endless batches on `device`. Beside an accelerator, the cores are free to prepare them."""
        workers = 0 if device.type == "cpu" else max(1, (os.cpu_count() or 1) - 1)
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=range(first_step, 2**31),
            num_workers=workers,
            pin_memory=device.type == "cuda",
            worker_init_fn=_start_worker,
        )
        return (batch.to(device) for batch in loader)


def _start_worker(worker: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the main process, which saves first.
    cv2.setNumThreads(1)
