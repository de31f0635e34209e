"""The network's prediction of the hole, at the scale at which it was trained."""

from dataclasses import dataclass

import numpy as np

from casi.imaging.boxes import Box
from casi.imaging.resampling import enlarge, mirrored_crop, reduce
from casi.imaging.texture import with_texture
from casi.models.inpainter import Inpainter
from casi.pipeline.guide.surface import fit_surface
from casi.pipeline.params import ContextParams, GuideParams
from casi.pipeline.pyramid import Level, Pyramid


@dataclass(frozen=True)
class Copies:
    """The shifted copies that a guide was mixed from. Their patches are the best first sources."""

    homographies: list[np.ndarray]  # From the hole to its source, in the guide's pixels.
    shares: np.ndarray  # Each one's share of the mix, on a grid over `box`.
    box: Box


@dataclass(frozen=True)
class Guide:
    """What the first stage hands to the other two."""

    image: np.ndarray  # The whole of a level, with its hole filled: RGB and texture, from 0 to 255.
    level: int
    # The error to expect at each pixel, in grey levels. The fill keeps the edges of a guide that states it.
    error: np.ndarray | None = None
    confidence: float = 0.0  # From 0 to 1. The greater it is, the closer the fill keeps to its broad colours.
    predicted: bool = True  # False for a mere smooth fill.
    start: int | None = None  # The level at which synthesis starts. None: the guide is the fill.
    copies: Copies | None = None
    distinct: np.ndarray | None = None  # A mask over the level, of things that patches are not to clone.

    def weight(self, least: float) -> float:
        """How far to move colours towards the guide: `least` with no confidence, and 1 with full."""
        return least + (1 - least) * self.confidence

    def at(self, level: int, shape: tuple[int, ...]) -> np.ndarray:
        """A float32 copy of the image, at another level."""
        if level >= self.level:
            return reduce(self.image, 2 ** (level - self.level)).astype(np.float32)
        return enlarge(self.image.astype(np.float32), 2 ** (self.level - level), shape)


def predict(pyramid: Pyramid, network: Inpainter, params: GuideParams) -> Guide:
    """Run the network, unless the hole is a speck, or a smooth surface explains its surroundings."""
    index = min(pyramid.level_at_depth(network.hole_depth), pyramid.start + 1)
    level = pyramid.levels[index]
    values, scale = network_input(level.image, level.hole, pyramid.params)
    hole = level.hole[level.focus.slices]
    if np.count_nonzero(hole) <= params.largest_speck or hole.size > params.largest_area:
        return Guide(values * scale, index, predicted=False)

    surface, confidence = fit_surface(level, params)
    if confidence < 1:
        margin = max(params.least_margin, round(params.margin_in_depths * level.depth))
        _inpaint(values[..., : network.needs.channels], level, network, margin)
    image = values * scale
    colours = image[level.focus.slices][..., :3]
    colours += (surface - colours) * (confidence * hole[..., None])
    error = None if network.error is None else np.full(level.hole.shape, network.error, np.float32)
    return Guide(np.clip(image, 0, 255), index, error, confidence)


def network_input(
    image: np.ndarray, hole: np.ndarray, params: ContextParams
) -> tuple[np.ndarray, np.ndarray]:
    """A level's image, smoothly filled and from 0 to 1, and the factors that undo that scaling."""
    scale = np.array([255, 255, 255, 255 * params.texture_gain], np.float32)
    values = image / scale
    return with_texture(values[..., :3], np.ascontiguousarray(values[..., 3]), hole), scale


def _inpaint(values: np.ndarray, level: Level, network: Inpainter, margin: int) -> None:
    """Replace the smooth fill in `values` by the network's, within the window that it asks for."""
    window = network.window(level.focus, margin, level.hole.shape)
    filled = network.inpaint(mirrored_crop(values, window), mirrored_crop(level.hole, window))
    inside = window.clipped(level.hole.shape)
    hole = level.hole[inside.slices][..., None]
    np.copyto(values[inside.slices], filled[inside.seen_from(window).slices], where=hole)
