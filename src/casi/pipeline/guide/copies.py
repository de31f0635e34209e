"""The shifts under which the picture repeats itself round the hole, in the frame or within a slanting plane.

After He and Sun (2012), "Statistics of patch offsets for image completion", and Huang et al. (2014), "Image
completion using planar structure guidance". Each result is a homography from the hole to its source.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, islice
from typing import NamedTuple

import cv2
import numpy as np

from casi.imaging.boxes import Box
from casi.imaging.masks import as_bytes
from casi.imaging.resampling import reduce, reduction_to
from casi.pipeline.guide.kernels.copies import align, shift_errors
from casi.pipeline.params import CopyParams, by_depth
from casi.pipeline.pyramid import Level
from casi.runtime.threads import over_rows, side_by_side

_SECTORS = 6
# The sectors of the ring that each copy in turn has to explain: all, or two that are neighbours.
_GROUPS = np.vstack([np.ones(_SECTORS), np.eye(_SECTORS) + np.roll(np.eye(_SECTORS), 1, 1)]).astype(
    np.float32
)
_TURNS = (0, 1, 3, 5, 0, 4, 0, 2, 6, 0)
_GREY_AND_COLOUR = np.array([[0.3, 0.59, 0.11, 0], [0.5, 0, -0.5, 0], [0, 0, 0, 1 / 255]])


def _translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def _reduction(factor: float) -> np.ndarray:
    """From the picture's pixels to those of one that is `factor` times smaller."""
    offset = (1 / factor - 1) / 2
    return np.array([[1 / factor, 0, offset], [0, 1 / factor, offset], [0, 0, 1]])


class Shift(NamedTuple):
    homography: np.ndarray
    group: int  # The part of the ring that it was chosen to explain.
    fit: float  # How much better it explains the whole ring than the usual shift does: 1 is perfectly.


class _Plane(NamedTuple):
    warp: np.ndarray  # From the picture into the plane.
    costs: np.ndarray  # For each group and shift. They are infinite but at local minima.
    fits: np.ndarray  # For each shift.


class ShiftSearch:
    """`picture` is RGB and then 255 where it is known. `outside` is each pixel's distance to the hole."""

    def __init__(
        self, picture: np.ndarray, grey: np.ndarray, outside: np.ndarray, level: Level, params: CopyParams
    ) -> None:
        focus, depth = level.focus, level.depth
        self._params, self._depth, self._factor = params, depth, reduction_to(params.depth, (depth,))
        self._reach = int(np.clip(params.reach_in_depths * depth / self._factor, *params.reach)) // 8 * 8
        self._centre = np.array([focus.left + focus.right, focus.top + focus.bottom]) / 2
        band = max(3 * self._factor, round(params.ring_in_depths * depth))
        box = focus.padded(band).clipped(grey.shape)
        self._planes: np.ndarray = cv2.transform(
            reduce(picture, self._factor).astype(np.float32), _GREY_AND_COLOUR
        )
        # Light changes across a wall, so broad differences in brightness count for less.
        self._planes[..., 0] = self._planes[..., 0] - 0.6 * cv2.blur(self._planes[..., 0], (15, 15))

        step = max(1, self._factor // 2)
        gaps, near = outside[box.slices][::step, ::step], grey[box.slices][::step, ::step]
        busy = np.sqrt(cv2.morphologyEx(near, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) + np.float32(4))
        ring = np.maximum(1 - gaps / band, 0) ** 2 * (gaps >= 1.5 * self._factor - 0.5) * busy
        self._ring = self._sample(ring, by_depth(params.ring_points, depth), box, step)
        self._hole = self._sample(as_bytes(gaps == 0), params.hole_points, box, step)
        self._scales = [
            (
                factor,
                reduce(grey, factor).astype(np.float32),
                np.ascontiguousarray(outside[::factor, ::factor]) / factor,
            )
            for factor in sorted({step, 1}, reverse=True)
        ]
        self._frame = self._costs(np.eye(3))

    def _sample(self, weights: np.ndarray, count: int, box: Box, step: int) -> np.ndarray:
        """Rows of x, y and sector, spread in proportion to `weights`."""
        running = np.cumsum(weights, dtype=np.float64)
        chosen = np.searchsorted(
            running, (np.arange(count) + np.arange(count) * 0.618 % 1 + 1e-6) * running[-1] / (count + 1)
        )
        y, x = np.array(np.divmod(chosen, weights.shape[1])) * step + [[box.top], [box.left]]
        angles = np.arctan2((y - self._centre[1]) / box.shape[0], (x - self._centre[0]) / box.shape[1])
        return np.c_[x, y, np.floor(angles / (2 * np.pi) * _SECTORS).astype(int) % _SECTORS][
            : count * bool(running[-1])
        ]

    def _rectifications(self, points: np.ndarray) -> Iterator[np.ndarray]:
        """For each plane that two of the first three vanishing points span, the warp that faces it."""
        least, most = self._params.perspective
        places = np.vstack([self._ring, self._hole])[:, :2] - self._centre
        for one, other in combinations(points[:3], 2):
            horizon = np.cross(one, other) @ _translation(*self._centre)
            if least * abs(horizon[2]) < np.abs(places @ horizon[:2]).max() < most * abs(horizon[2]):
                yield np.vstack([np.eye(3)[:2], horizon / horizon[2]])

    def _costs(self, rectification: np.ndarray) -> _Plane:
        """Every shift within the reach, tried in the plane that `rectification` faces."""
        params, reach = self._params, self._reach
        warp = np.diag([1 / self._factor, 1 / self._factor, 1]) @ rectification @ _translation(*-self._centre)
        points = np.vstack([self._ring, self._hole])
        places = cv2.perspectiveTransform(points[None, :, :2].astype(float), warp)[0]
        corner = places.min(0) - reach - 1
        warp, points[:, :2] = _translation(*-corner) @ warp, np.rint(places - corner)
        size = points[:, :2].max(0) + reach + 1
        planes = cv2.warpPerspective(self._planes, warp @ _reduction(1 / self._factor), size.tolist())
        planes = np.ascontiguousarray(planes.transpose(2, 0, 1))
        planes[2] = planes[2] > 0.9

        sums = np.zeros((3, _SECTORS, 2 * reach, 2 * reach), np.float32)
        work, samples = reach**2 * len(points), np.split(points, [len(self._ring)])
        over_rows(shift_errors, 2 * reach, work, planes, *samples, params.largest_error, sums)
        errors, seen, covered = np.einsum("gs,ksyx->kgyx", _GROUPS, sums)
        ring, hole = (
            _GROUPS @ np.bincount(each[:, 2], minlength=_SECTORS).astype(np.float32) + 1
            for each in (self._ring, self._hole)
        )
        shares = seen * covered / (ring * hole)[:, None, None]
        errors = errors / (seen + 1) + 1
        fits = 1 - errors[0] / np.average(errors[0], weights=seen[0] + 1e-6)
        costs = errors * (shares + np.float32(1e-6)) ** -np.float32(params.cover_power)
        for cost, share in zip(costs, shares, strict=True):
            cost[(share < 0.15) | (cost > cv2.erode(cost, np.ones((5, 5), np.uint8)))] = np.inf
        costs[:, [0, -1]] = costs[:, :, [0, -1]] = np.inf  # The true minimum may lie beyond the reach.
        return _Plane(warp, costs, fits)

    def best(self, vanishing_points: np.ndarray) -> list[Shift]:
        """Distinct shifts, within the frame or within the planes that the points suggest."""
        slants = islice(self._rectifications(vanishing_points), by_depth(self._params.planes, self._depth))
        planes = [self._frame, *side_by_side(*(partial(self._costs, slant) for slant in slants))]
        costs, shifts = np.stack([plane.costs for plane in planes], 1), []
        for group in _TURNS[: by_depth(self._params.copies, self._depth)]:
            plane, down, across = np.unravel_index(costs[group].argmin(), costs.shape[1:])
            if np.isfinite(costs[group, plane, down, across]):
                costs[..., max(down - 3, 0) : down + 4, max(across - 3, 0) : across + 4] = np.inf
                warp, _, fits = planes[plane]
                shift = _translation(int(across) - self._reach, int(down) - self._reach)
                shifts.append(Shift(np.linalg.inv(warp) @ shift @ warp, group, float(fits[down, across])))
        return shifts

    def aligned(self, shift: Shift) -> np.ndarray:
        """To a fraction of a pixel, and with the slight stretch that a lens or an unnoticed slant gives."""
        homography, group, _ = shift
        points = self._ring[_GROUPS[group, self._ring[:, 2]] > 0, :2][:: 1 if group else 2]
        for factor, grey, outside in self._scales if len(points) else ():
            warp = _reduction(factor) @ homography @ _reduction(1 / factor)
            placed = points // factor
            align(
                grey,
                outside,
                placed,
                (*placed.mean(0), placed.std(0).sum() + 1),
                warp,
                self._params.stiffness,
                self._params.steps,
            )
            homography = _reduction(1 / factor) @ warp @ _reduction(factor)
        return homography
