"""Smooth interpolation across a hole, by push-pull on a pyramid."""

import cv2
import numpy as np

# A coarse pixel is trusted in full once this share of its footprint is known.
_ENOUGH = 0.5


def smooth_fill(values: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Return `values` (H x W x C) as float32, with the hole interpolated from the pixels around it.

    Values under the hole have no effect. With nothing known, the result is zero.
    """
    known = (~hole).view(np.uint8)
    exact = np.ascontiguousarray(values, np.float32)
    estimate = _from_coarser(cv2.copyTo(exact, known), known.astype(np.float32))
    return cv2.copyTo(exact, known, estimate).reshape(values.shape)


def _from_coarser(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Estimate every pixel from the level below. `weighted` is the values times their `weight`."""
    size = weight.shape[::-1]
    weighted, weight = cv2.pyrDown(weighted), cv2.pyrDown(weight)
    channels = weighted.size // weight.size
    if weight.size == 1 or weight.min() >= _ENOUGH:
        values: np.ndarray = weighted / cv2.merge([np.maximum(weight, 1e-20)] * channels)
    else:
        gain = 1 / np.maximum(weight, _ENOUGH)
        values = _from_coarser(weighted, weight)
        values *= cv2.merge([1 - weight * gain] * channels)
        values += weighted * cv2.merge([gain] * channels)
    return cv2.pyrUp(values, dstsize=size)
