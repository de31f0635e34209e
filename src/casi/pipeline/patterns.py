"""Continuing lines and patterns, by copying along the shifts that explain the hole's surroundings."""

from typing import NamedTuple

import cv2
import numpy as np

from casi.imaging.boxes import Box
from casi.imaging.masks import depths
from casi.pipeline.field import Field
from casi.pipeline.kernels import PATCH
from casi.pipeline.scene import Level
from casi.pipeline.shifts import best_shifts

_RING_IN_DEPTHS = 0.8
# One for each pixel of depth, within these bounds.
_SHIFTS = (4, 12)
# In levels. On a calmer ring, such as that of dust on a sky, there is no pattern to lose.
_LEAST_ROUGHNESS = 3.0
# A copy's weight is a product of powers. They were fitted to predict holes in scenes and facades.
_GAIN, _FIT_POWER, _SEEN_POWER, _REMOTE_POWER = 4.6, 6.8, 1.75, 1.5
# Fine roughness counts for more than coarse, since the guide itself continues broad shapes.
_FINE_SHARE = 0.64
# A shift whose error is this many times the roughness is not worth trying.
_HOPELESS = 1.5
# Copies that weigh this much in all settle a cell, if the best that it can use has this share of that.
_SURE_WEIGHT, _SURE_SHARE = 0.6, 0.2
# Any seed but 0 weakens each copy at random, down to this share. Otherwise every try would repeat it.
_SEED_WEAKENING = 0.003
_CHANNEL_WEIGHTS = np.array([[1, 1, 1, 0.3]])
_SPREAD_GRID, _SPREAD_SIGMA, _SPREAD_EVERYWHERE = (12, 12), 1.6, 0.05


class _Copy(NamedTuple):
    shift: np.ndarray
    look: np.ndarray
    weight: np.ndarray


class Pattern:
    """Shifted copies of a level's picture, each with a weight at every pixel. The guide's own weight is 1.

    A copy's error on the ring of known pixels nearby is set against the ring's roughness, which is what the
    guide would miss. It counts for less where it shows little of the ring, and for more far from the ring.
    """

    def __init__(self, guide: np.ndarray, level: Level, seed: int) -> None:
        band = max(3, round(_RING_IN_DEPTHS * level.depth))
        self._guide, self._hole = guide, level.hole
        self._box = box = level.focus.padded(band).clipped(level.hole.shape)
        self._copies: list[_Copy] = []
        hole, own = level.hole[box.slices], guide[box.slices]
        away = depths(~hole)
        ring = np.exp(away * np.float32(-2 / band)) * (~hole & (away <= band))
        if not ring.any():
            return

        grey, known = cv2.cvtColor(guide, cv2.COLOR_RGBA2GRAY), (~level.hole).astype(np.float32)
        coarse = _size(own - cv2.blur(own, (2 * round(level.depth) + 1,) * 2))
        fine = np.abs(grey[box.slices] - cv2.blur(grey[box.slices], (5, 5))) + 0.5
        roughness = np.sqrt(_roughness(*((each**2 * ring).sum() / ring.sum() for each in (coarse, fine))))
        if roughness < _LEAST_ROUGHNESS:
            return
        worst = (_HOPELESS * roughness) ** 2
        whole_ring, rng = _spread(ring), np.random.default_rng(seed)
        gain = _GAIN * (_spread(ring + hole) / whole_ring) ** _REMOTE_POWER
        for shift in best_shifts(grey, level.hole, box, ring, worst, int(np.clip(level.depth, *_SHIFTS))):
            look, valid = _shifted(guide, box, shift, cv2.INTER_LINEAR), _shifted(known, box, shift)
            seen = ring * valid
            fit = _roughness(_spread(coarse * seen), _spread(fine * seen)) / _spread(_size(look - own) * seen)
            weight = gain * fit**_FIT_POWER * (_spread(seen) / whole_ring) ** _SEEN_POWER
            weight *= _SEED_WEAKENING ** rng.random() if seed else 1
            self._copies.append(
                _Copy(np.rint(shift).astype(int), look, cv2.resize(weight, box.shape[::-1]) * valid)
            )

    def mixed(self) -> np.ndarray:
        """The guide, with the copies mixed into its hole."""
        box, result = self._box.slices, self._guide.copy()
        sums, weights = self._guide[box].copy(), np.ones(self._box.shape, np.float32)
        for copy in self._copies:
            sums += cv2.merge([copy.weight] * 4) * copy.look
            weights += copy.weight
        np.copyto(result[box], sums / weights[..., None], where=self._hole[box][..., None])
        return result

    def settle(self, field: Field) -> np.ndarray:
        """Give each cell the source of its weightiest copy. Returns the cells that need look no further.

        A search would find near sources that match one patch, and break the pattern.
        """
        usable, box = field.level.usable, self._box
        middles = np.ix_(
            np.clip(field.tops + PATCH // 2 - box.top, 0, box.shape[0] - 1),
            np.clip(field.lefts + PATCH // 2 - box.left, 0, box.shape[1] - 1),
        )
        best, total = np.zeros((2, *field.active.shape), np.float32)
        for shift, _, weights in self._copies:
            tops, lefts = field.tops + shift[0], field.lefts + shift[1]
            weight = weights[middles]
            total += weight
            weight *= field.at_cells(_shifted(usable.view(np.uint8), field.box, shift))
            rows, columns = np.nonzero(weight > best)
            field.sources[rows, columns] = np.transpose([tops[rows], lefts[columns]])
            best = np.maximum(best, weight)
        return (total > _SURE_WEIGHT) & (best > _SURE_SHARE * total)


def _shifted(picture: np.ndarray, box: Box, shift: np.ndarray, method: int = cv2.INTER_NEAREST) -> np.ndarray:
    """What lies `shift` away from `box`, with zeros past the picture's edge."""
    top, left = shift + box[:2]
    return cv2.warpAffine(
        picture, np.array([[1, 0, -left], [0, 1, -top]], float), box.shape[::-1], flags=method
    )


def _roughness(coarse: np.ndarray, fine: np.ndarray) -> np.ndarray:
    return coarse ** (1 - _FINE_SHARE) * fine**_FINE_SHARE


def _size(differences: np.ndarray) -> np.ndarray:
    """Of each pixel's difference. It is at least one level, so that ratios of sizes stay bounded."""
    return cv2.sqrt(cv2.transform(differences * differences, _CHANNEL_WEIGHTS)) + 1


def _spread(values: np.ndarray) -> np.ndarray:
    """Values on the ring, carried over the hole on a coarse grid."""
    small = cv2.resize(values, _SPREAD_GRID, interpolation=cv2.INTER_AREA)
    near = cv2.GaussianBlur(small, (0, 0), _SPREAD_SIGMA, borderType=cv2.BORDER_CONSTANT)
    return near + (_SPREAD_EVERYWHERE * cv2.mean(small)[0] + 1e-6)
