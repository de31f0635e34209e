"""Smooth interpolation across a hole, by push-pull on a pyramid."""

import cv2
import numpy as np

# A coarse pixel is trusted in full once this share of its footprint is known.
_ENOUGH = 0.5


def smooth_fill(values: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Return `values` (H x W x C) as float32, with the hole interpolated from the pixels around it.

    Values under the hole have no effect. With nothing known, the result is zero.
    """
    known = ~hole
    weighted = cv2.copyTo(np.ascontiguousarray(values, np.float32), known.view(np.uint8))
    filled = _push_pull(weighted.reshape(values.shape), known.astype(np.float32))
    return filled.reshape(values.shape)


def _push_pull(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    height, width = weight.shape
    weighted = weighted.reshape(height, width, -1)
    if weight.size == 1 or weight.min() >= _ENOUGH:
        return weighted / np.maximum(weight, 1e-20)[..., None]
    coarse = _push_pull(cv2.pyrDown(weighted), cv2.pyrDown(weight))
    estimate = cv2.pyrUp(coarse, dstsize=(width, height)).reshape(weighted.shape)
    gain = 1 / np.maximum(weight, _ENOUGH)
    estimate *= (1 - weight * gain)[..., None]
    estimate += weighted * gain[..., None]
    return estimate
