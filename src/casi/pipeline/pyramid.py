"""An image pyramid of the area round a hole: 8-bit RGB plus a texture channel (Newson et al. 2014).

Every stage reads it, and none writes to it.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from casi.imaging.boxes import Box
from casi.imaging.masks import as_bytes, grow, reduce_mask, touched_squares
from casi.imaging.resampling import reduce, reduction_to
from casi.imaging.texture import gradient_energy
from casi.imaging.tone_map import ToneMap
from casi.pipeline.params import PATCH, ContextParams

_BESIDE = np.array([(-2, 0), (2, 0), (0, -2), (0, 2)])


@dataclass(frozen=True)
class Level:
    """`image` is H x W x 4 uint8: RGB and texture. `focus` bounds what is to be filled, `depth` px deep."""

    image: np.ndarray
    hole: np.ndarray
    focus: Box
    depth: float
    barred: np.ndarray | None = None  # Known pixels that are not to be copied.

    @cached_property
    def usable(self) -> np.ndarray:
        """Whether the patch with its top left corner at each pixel may be copied."""
        usable = ~touched_squares(self.hole if self.barred is None else self.hole | self.barred, PATCH)
        usable[-(PATCH - 1) :] = usable[:, -(PATCH - 1) :] = False
        return usable

    @cached_property
    def outlines(self) -> list[np.ndarray]:
        """The (x, y) of the hole's outermost pixels round the focus, in order, for each piece of it."""
        box = self.focus.padded(1).clipped(self.hole.shape)
        hole, corner = as_bytes(self.hole[box.slices]), (box.left, box.top)
        found, _ = cv2.findContours(hole, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=corner)
        return [outline[:, 0] for outline in found]

    @cached_property
    def ring_sample(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of a few hundred known pixels beside the hole, for quick tests."""
        points = np.concatenate(self.outlines)
        places = (points[:: len(points) // 150 + 1, None] + _BESIDE).reshape(-1, 2)
        columns, rows = places.clip(0, np.array(self.hole.shape[::-1]) - 1).T
        known = ~self.hole[rows, columns]
        return rows[known], columns[known]

    def own(self) -> np.ndarray:
        """The part of the hole that lies in the focus."""
        own = np.zeros_like(self.hole)
        own[self.focus.slices] = self.hole[self.focus.slices]
        return own

    def coverage(self) -> float:
        """The share of the known pixels round the focus that lie in some usable patch."""
        near = self.focus.padded(max(PATCH, round(self.depth / 2))).clipped(self.hole.shape).slices
        square = np.ones((PATCH, PATCH), np.uint8)
        covered = cv2.dilate(as_bytes(self.usable), square, anchor=(PATCH - 1, PATCH - 1))
        return float(covered[near].sum() / max(1, int((~self.hole[near]).sum())))


class Pyramid:
    """`pixels` (H x W x C) are the photo's own. Level n is 2^n times smaller, and is built on first use.

    The pixels under the hole have no effect on any level.
    """

    def __init__(
        self,
        pixels: np.ndarray,
        hole: np.ndarray,
        focus: Box,
        depth: float,
        cmyk: bool,
        params: ContextParams,
    ) -> None:
        self.pixels, self.hole, self.focus, self.params = pixels, hole, focus.clipped(hole.shape), params
        self.tone_map = ToneMap.of(pixels, hole, cmyk, params.tone_samples)
        image = self._add_texture(self.tone_map.to_bytes(pixels, hole), hole, own_share=1.0)
        self.levels = [Level(image, hole, self.focus, depth)]

    @cached_property
    def start(self) -> int:
        """The level that suits a first search for patches. It is finer where the known parts are thin."""
        index = self.level_at_depth(self.params.start_depth)
        while (
            index
            and self.levels[index - 1].focus.area <= self.params.largest_start
            and self.levels[index].coverage() < self.params.least_coverage
        ):
            index -= 1
        return index

    def level_at_depth(self, deepest: float) -> int:
        """The finest level at which the hole is no deeper than that, as long as something there is known."""
        wanted = reduction_to(deepest, (self.levels[0].depth,)).bit_length() - 1
        while len(self.levels) <= wanted:
            finer = self.levels[-1]
            if (hole := reduce_mask(finer.hole, 2)).all():
                break
            image = self._add_texture(reduce(finer.image, 2), hole, self.params.own_texture)
            self.levels.append(Level(image, hole, finer.focus.reduced(2), finer.depth / 2))
        return min(wanted, len(self.levels) - 1)

    def level_with_sources(self, index: int) -> int | None:
        """That level, or a finer one if it has too few patches to copy. None if the photo has none."""
        while index and np.count_nonzero(self.levels[index].usable) < self.params.least_sources:
            index -= 1
        return index if self.levels[index].usable.any() else None

    @cached_property
    def alpha_range(self) -> tuple[float, float]:
        """The least and greatest alpha round the hole. A fill stays between them, so opaque stays opaque."""
        alpha, width = self.pixels[..., -1], self.params.alpha_ring
        box = self.focus.padded(width).clipped(self.hole.shape).slices
        ring = alpha[box][grow(self.hole[box], width) & ~self.hole[box]]
        ring = ring if ring.size else alpha[~self.hole]
        return float(ring.min()), float(ring.max())

    def _add_texture(self, image: np.ndarray, hole: np.ndarray, own_share: float) -> np.ndarray:
        """Finish a new level's image: mix its own gradient energy with the finer levels' texture."""
        energy = gradient_energy(image)
        cv2.subtract(energy, energy, energy, mask=as_bytes(touched_squares(hole, 2)))
        finer = cv2.extractChannel(image, 3) if own_share < 1 else energy
        texture = cv2.addWeighted(energy, own_share * self.params.texture_gain, finer, 1 - own_share, 0)
        return cv2.insertChannel(cv2.blur(texture, (3, 3)), image, 3)
