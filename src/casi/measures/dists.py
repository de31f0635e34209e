"""DISTS (Ding et al., 2020), with its authors' learned weights."""

from itertools import chain

import torch
import torch.nn.functional as F
from torch import Tensor

from casi.measures.pretrained import packaged_weights
from casi.measures.vgg import stage_outputs

_STABILISER = 1e-6


def _l2_pool(features: Tensor) -> Tensor:
    window = features.new_tensor([0.25, 0.5, 0.25])
    kernel = window.outer(window).repeat(features.shape[1], 1, 1, 1)
    return (F.conv2d(features.square(), kernel, stride=2, padding=1, groups=len(kernel)) + 1e-12).sqrt()


def dists(truth: Tensor, result: Tensor) -> Tensor:
    """One value for each pair of N x 3 x H x W pictures in [0, 1]. Lower is closer."""
    pair = torch.cat([truth, result])
    textures, structures = [], []
    for features in chain([pair], stage_outputs(pair, _l2_pool)):
        means = features.mean((2, 3), keepdim=True, dtype=torch.float32)
        (one, other), (mean, other_mean) = (features - means).chunk(2), means.flatten(1).chunk(2)
        variances = one.square().mean((2, 3)) + other.square().mean((2, 3))
        textures.append((2 * mean * other_mean + _STABILISER) / (mean**2 + other_mean**2 + _STABILISER))
        structures.append((2 * (one * other).mean((2, 3)) + _STABILISER) / (variances + _STABILISER))
    learned = packaged_weights("dists-pytorch", "DISTS_pytorch/weights.pt")
    weights = torch.cat([learned["alpha"].flatten(), learned["beta"].flatten()])
    return 1 - (torch.cat(textures + structures, 1) * weights).sum(1) / weights.sum()
