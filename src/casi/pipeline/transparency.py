"""Alpha: it steers which patches are copied, and is filled by the same patches."""

import cv2
import numpy as np

from casi.imaging.masks import grow
from casi.imaging.resampling import reduce
from casi.imaging.smooth import smooth_fill
from casi.pipeline.scene import Scene
from casi.pipeline.tones import known_values

_RING = 3


def alpha_of(scene: Scene) -> np.ndarray:
    return scene.pixels[..., -1]


def alpha_range(scene: Scene) -> tuple[float, float]:
    """The least and greatest alpha round the hole. The fill stays between them, so opaque stays opaque."""
    box = scene.focus.padded(_RING).clipped(scene.hole.shape).slices
    ring = alpha_of(scene)[box][grow(scene.hole[box], _RING) & ~scene.hole[box]]
    ring = ring if ring.size else alpha_of(scene)[~scene.hole]
    return float(ring.min()), float(ring.max())


def mark_transparency(scene: Scene, start: int) -> bool:
    """Count transparency as detail, at level `start` and finer, so that like is matched with like.

    The colours under transparent pixels are often arbitrary, and would else be copied into the open.
    """
    if not scene.tones.has_alpha:
        return False
    known = alpha_of(scene)[~scene.hole]
    least, most = float(known.min()), float(known.max())
    if least == most:
        return False
    alpha = smooth_fill(known_values(scene.pixels[..., -1:], scene.hole), scene.hole)[..., 0]
    np.copyto(alpha, np.clip(alpha, *alpha_range(scene)), where=scene.hole)
    clearness = cv2.convertScaleAbs((most - alpha) * (255 / (most - least)))
    for index, level in enumerate(scene.levels[: start + 1]):
        level.look[..., 3] = np.maximum(level.look[..., 3], reduce(clearness, 2**index))
    return True
