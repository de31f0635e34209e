"""Holding a picture to its guide: it keeps the guide's edges, and may add only what the guide lacks."""

from functools import partial

import cv2
import numpy as np

from casi.imaging.resampling import enlarge, reduce
from casi.imaging.texture import channel_mean, finer_than, local_mean, structure_tensor
from casi.pipeline.params import FollowingParams

_NEARBY = np.ones((3, 3), np.uint8)


def edges_to_match(
    guide: np.ndarray, error: np.ndarray, params: FollowingParams
) -> tuple[np.ndarray, np.ndarray]:
    """The guide's image in 8 bits, sharpened for patches to match, and how much it counts at each pixel."""
    rgb, extra = cv2.cvtColor(guide, cv2.COLOR_RGBA2RGB), params.held_sharpening
    shares = params.held_share * edge_trust(rgb, error * np.float32(params.held_caution), params)
    blurred = cv2.GaussianBlur(guide, (0, 0), params.held_sigma)
    sharpened = cv2.addWeighted(guide, 1 + extra, blurred, -extra, 0, dtype=cv2.CV_8U)
    return sharpened, enlarge(shares, 2, error.shape)


def following_change(
    rgb: np.ndarray, guide: np.ndarray, error: np.ndarray, trust: np.ndarray, params: FollowingParams
) -> np.ndarray:
    """What to add to `rgb`, which like `guide` is H x W x 3 float32. `error` is the guide's, at each pixel.

    What `rgb` has beyond the guide's edges is texture, and stays as long as it is about as strong as that
    error. So a guide that is sure stands as it is, and one that is not leaves the patches free.
    """
    pooled = partial(local_mean, sigma=params.pooling_sigma)
    gap, variance = rgb - guide, reduce(error, 2) ** 2 + np.float32(1e-4)
    broad = cv2.GaussianBlur(gap, (0, 0), params.edge_sigma)
    fine, edges = gap - broad, finer_than(guide, params.edge_sigma)
    # By regression, the share of the guide's edges that `rgb` has lost. That loss is not texture.
    steps = channel_mean(edges)
    lost = -pooled(channel_mean(fine) * steps) / (pooled(steps * steps) + np.float32(1e-4))
    fine += _scaled(edges, trust * np.clip(lost, 0, 1))
    change = -gap
    for band in (fine, broad):
        excess = pooled(channel_mean(band) ** 2) / (params.tolerance**2 * variance)
        change += _scaled(band, 1 / np.sqrt(np.sqrt(1 + excess**2)))  # Near 1 until the excess passes 1.
    return change


def averaging_change(
    rgb: np.ndarray, guide: np.ndarray, trust: np.ndarray, params: FollowingParams
) -> np.ndarray:
    """What moves `rgb` part of the way to `guide`, where that has detail of its own.

    The two make different mistakes, which their mean weakens. It weakens detail too, so that is made up for.
    """

    def detail_of(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And its local energy, at half the size."""
        detail = finer_than(picture, params.detail_sigma)
        return detail, local_mean(channel_mean(detail) ** 2, params.detail_pooling_sigma)

    gap, before = guide - rgb, detail_of(rgb)[1] + params.faint_detail
    gap -= cv2.blur(gap, (params.tint_side,) * 2)  # A broad difference is more often the guide's tint.
    change = _scaled(gap, params.guide_share * trust * np.minimum(detail_of(guide)[1] / before, 1))
    detail, after = detail_of(rgb + change)
    return change + _scaled(detail, np.sqrt(np.maximum(before / (after + params.faint_detail), 1)) - 1)


def final_change(
    rgb: np.ndarray, guide: np.ndarray, error: np.ndarray, params: FollowingParams
) -> np.ndarray:
    """Both of the above, for the finished fill."""
    trust = edge_trust(guide, error, params)
    result = rgb + following_change(rgb, guide, error, trust, params)
    result += averaging_change(result, guide, trust, params)
    # An edge that is put back beside the patches' own would leave a halo: a colour that neither has nearby.
    least, most = cv2.erode(np.minimum(rgb, guide), _NEARBY), cv2.dilate(np.maximum(rgb, guide), _NEARBY)
    return result.clip(least, most) - rgb


def edge_trust(guide: np.ndarray, error: np.ndarray, params: FollowingParams) -> np.ndarray:
    """From 0 to 1, at half the size: how well the guide's straight edges stand out from its error.

    Where candidates disagree, their mix holds a faint copy of each one's edges. Those are not to be kept.
    """
    _, straight = structure_tensor(guide, params.pooling_sigma)
    doubt = params.faint_edge * local_mean(error**2, params.pooling_sigma) / (straight + np.float32(0.1))
    return 1 / (1 + doubt**2)


def _scaled(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """`factors` are at half the size."""
    return values * cv2.cvtColor(enlarge(factors, 2, values.shape), cv2.COLOR_GRAY2RGB)
