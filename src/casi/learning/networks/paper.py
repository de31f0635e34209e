"""The generators of the CASI paper (Section III-A) and its baseline, Context Encoder."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn.modules.conv import _ConvNd

from casi.models.card import Needs

PAPER_SIDE = 128


def normalised(layer: _ConvNd, activation: nn.Module | None = None) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), activation or nn.ReLU(inplace=True))


def halving(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False)


def _doubling(inputs: int, outputs: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False)


def _flat(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, 1, 1, bias=False)


def initialise(module: nn.Module) -> None:
    """DCGAN's initial weights, for `nn.Module.apply`."""
    if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
        nn.init.normal_(module.weight, 0, 0.02)
    elif isinstance(module, nn.BatchNorm2d):
        nn.init.normal_(module.weight, 1, 0.02)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            *(layer for _ in range(2) for layer in (nn.BatchNorm2d(width), nn.ReLU(), _flat(width, width)))
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


def _fully_connected(channels: int, units: int) -> nn.Sequential:
    shape = (channels, PAPER_SIDE // 8, PAPER_SIDE // 8)
    size = channels * shape[1] * shape[2]
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(size, units),
        nn.Tanh(),
        nn.Linear(units, size),
        nn.Tanh(),
        nn.Unflatten(1, shape),
    )


class PaperGenerator(nn.Module):
    """Has no mask input: it sees the hole painted in the training set's mean colour, and works in [-1, 1]."""

    needs = Needs(channels=3, side_multiple=8, centre_square=PAPER_SIDE)
    mean_colour: Tensor

    def __init__(self, **blocks: nn.Module) -> None:
        super().__init__()
        self.register_buffer("mean_colour", torch.full((1, 3, 1, 1), 0.5))
        self.blocks = nn.Sequential(OrderedDict(blocks)).apply(initialise)

    def forward(self, image: Tensor, hole: Tensor) -> Tensor:
        context = image * (1 - hole) + self.mean_colour * hole
        return (torch.tanh(self.blocks(2 * context - 1).float()) + 1) / 2


class Casi(PaperGenerator):
    """Without `residual` it is the paper's CASI-, and with `fully_connected` its CASI+fc."""

    def __init__(self, width: int = 64, *, residual: bool = True, fully_connected: bool = False) -> None:
        w = width
        super().__init__(
            down=nn.Sequential(
                halving(3, w),
                nn.ReLU(inplace=True),
                *map(
                    normalised, [_flat(w, w), halving(w, 2 * w), _flat(2 * w, 2 * w), halving(2 * w, 4 * w)]
                ),
            ),
            flat=nn.Sequential(
                normalised(_flat(4 * w, 4 * w)),
                _Residual(4 * w) if residual else nn.Identity(),
                normalised(_flat(4 * w, 8 * w)),
                _fully_connected(8 * w, 32 * w) if fully_connected else nn.Identity(),
                _Residual(8 * w) if residual else nn.Identity(),
                normalised(_flat(8 * w, 4 * w)),
            ),
            up=nn.Sequential(
                *map(normalised, [_doubling(4 * w, 4 * w), _flat(4 * w, 2 * w)]),
                *map(normalised, [_doubling(2 * w, 2 * w), _flat(2 * w, w), _doubling(w, w // 2)]),
                _flat(w // 2, 3),
            ),
        )


class ContextEncoder(PaperGenerator):
    """Pathak et al.'s encoder and decoder. It predicts the central 64 px alone; the rest is left grey."""

    def __init__(self, width: int = 64) -> None:
        w, code = width, width * 125 // 2
        steps = [(w, w), (w, 2 * w), (2 * w, 4 * w), (4 * w, 8 * w)]
        super().__init__(
            encoder=nn.Sequential(
                halving(3, w),
                nn.LeakyReLU(0.2),
                *(normalised(halving(*step), nn.LeakyReLU(0.2)) for step in steps),
                normalised(nn.Conv2d(8 * w, code, 4, bias=False), nn.LeakyReLU(0.2)),
            ),
            decoder=nn.Sequential(
                normalised(nn.ConvTranspose2d(code, 8 * w, 4, bias=False)),
                *(normalised(_doubling(wide, narrow)) for narrow, wide in steps[:0:-1]),
                _doubling(w, 3),
            ),
            frame=nn.ZeroPad2d(PAPER_SIDE // 4),
        )
