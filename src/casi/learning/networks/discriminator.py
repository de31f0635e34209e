"""The CASI paper's discriminator (Section III-B)."""

from torch import Tensor, nn

from casi.learning.networks.paper import halving, initialise, normalised

SMALLEST_SIDE = 64


class Discriminator(nn.Module):
    """Gives one logit for a 64 px picture in [0, 1], and a grid of them for a larger one.

    WGAN-GP's penalty is per picture, so its critic goes without `batch_norm`.
    """

    def __init__(self, width: int = 64, *, batch_norm: bool = True) -> None:
        super().__init__()
        block = normalised if batch_norm else nn.Sequential
        self.layers = nn.Sequential(
            halving(3, width),
            nn.LeakyReLU(0.2),
            *(block(halving(width * n, width * 2 * n), nn.LeakyReLU(0.2)) for n in (1, 2, 4)),
            nn.Conv2d(8 * width, 1, 4, bias=False),
        ).apply(initialise)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.layers(2 * pictures - 1).float().flatten(1)
