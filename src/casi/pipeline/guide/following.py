"""Holding a picture to its guide: it keeps the guide's edges, and may add only what the guide lacks."""

from functools import partial

import cv2
import numpy as np

from casi.imaging.resampling import enlarge, reduce
from casi.pipeline.params import FollowingParams

_MEAN = np.ones((1, 3)) / 3  # The guide's error is one of brightness.
_TINT = np.eye(3) - _MEAN


def following_change(
    rgb: np.ndarray, guide: np.ndarray, error: np.ndarray, params: FollowingParams
) -> np.ndarray:
    """What to add to `rgb`, which like `guide` is H x W x 3 float32. `error` is the guide's, at each pixel.

    What `rgb` has beyond the guide's edges is texture, and stays as long as it is about as strong as that
    error. So a guide that is sure stands as it is, and one that is not leaves the patches free.
    """
    pooled = partial(_pooled, sigma=params.pooling_sigma)
    gap, variance = rgb - guide, reduce(error, 2) ** 2 + np.float32(1e-4)
    broad = cv2.GaussianBlur(gap, (0, 0), params.edge_sigma)
    fine, edges = gap - broad, guide - cv2.GaussianBlur(guide, (0, 0), params.edge_sigma)
    # By regression, the share of the guide's edges that `rgb` has lost. That loss is not texture.
    steps = cv2.transform(edges, _MEAN)
    strength = pooled(steps * steps) + params.faint_edge * variance
    fine += _scaled(edges, np.clip(-pooled(cv2.transform(fine, _MEAN) * steps) / strength, 0, 1))
    change = -gap
    for band in (fine, broad):
        excess = pooled(cv2.transform(band, _MEAN) ** 2) / (params.tolerance**2 * variance)
        change += _scaled(band, 1 / np.sqrt(np.sqrt(1 + excess**2)))  # Near 1 until the excess passes 1.
    # Only small patches of hue are held. A broad difference is more often the guide's own tint.
    tint: np.ndarray = cv2.transform(change + gap, _TINT)
    tint = np.subtract(*(cv2.blur(tint, (side, side)) for side in params.tint_sides))
    excess = pooled(cv2.transform(tint * tint, _MEAN)) / (params.tint_tolerance**2 * variance)
    return change - _scaled(tint, 1 - 1 / np.sqrt(1 + excess**2))


def averaging_change(rgb: np.ndarray, guide: np.ndarray, params: FollowingParams) -> np.ndarray:
    """What moves `rgb` part of the way to `guide`, where that has detail of its own.

    The two make different mistakes, which their mean weakens. It weakens detail too, so that is made up for.
    """

    def detail_of(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And its local energy, at half the size."""
        detail = picture - cv2.GaussianBlur(picture, (0, 0), params.detail_sigma)
        return detail, _pooled(cv2.transform(detail, _MEAN) ** 2, params.detail_pooling_sigma)

    gap, before = guide - rgb, detail_of(rgb)[1] + params.faint_detail
    gap -= cv2.blur(gap, (params.tint_sides[1],) * 2)  # A broad difference is more often the guide's tint.
    change = _scaled(gap, params.guide_share * np.minimum(detail_of(guide)[1] / before, 1))
    detail, after = detail_of(rgb + change)
    return change + _scaled(detail, np.sqrt(np.maximum(before / (after + params.faint_detail), 1)) - 1)


def _pooled(values: np.ndarray, sigma: float) -> np.ndarray:
    """Their local mean, at half the size."""
    return cv2.GaussianBlur(reduce(values, 2), (0, 0), sigma / 2)


def _scaled(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """`factors` are at half the size."""
    return values * cv2.cvtColor(enlarge(factors, 2, values.shape), cv2.COLOR_GRAY2RGB)
