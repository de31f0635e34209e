"""Noticing a mask that stops just inside its object, whose outline would otherwise grow back."""

import cv2
import numpy as np

from casi.imaging.masks import as_bytes
from casi.pipeline.scene import Level

RIM = 3

# Pixels from the hole's edge: on the rim, just past it, and as far again.
_DISTANCES = np.array([1.2, RIM + 1.2, 2 * RIM + 1.2])[:, None, None]
_TANGENT_REACH = 3
_SHORTEST_OUTLINE = 24
_LEAST_STEP = 30
_ABRUPTNESS = 3
# A mask drawn with no regard to the picture's edges stays well below this.
_SHARE_OF_OUTLINE = 0.35


def has_rim(level: Level) -> bool:
    """Whether much of the hole's edge is lined with a colour that ends abruptly within `RIM` pixels."""
    box = level.focus.padded(1).clipped(level.hole.shape)
    outlines, _ = cv2.findContours(
        as_bytes(level.hole[box.slices]), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=(box.left, box.top)
    )
    probes = [_probes(outline[:, 0]) for outline in outlines if len(outline) >= _SHORTEST_OUTLINE]
    if not probes:
        return False
    places = np.concatenate(probes, axis=1)
    places = places[:, ((places >= 0) & (places < level.hole.shape[::-1])).all((0, 2))]
    places = places[:, ~level.hole[places[..., 1], places[..., 0]].any(0)]
    colours = level.look[places[..., 1], places[..., 0], :3].astype(np.int16)
    near, far = np.abs(np.diff(colours, axis=0)).sum(2)
    lined = near > _LEAST_STEP + _ABRUPTNESS * far
    return len(lined) >= _SHORTEST_OUTLINE and lined.mean() > _SHARE_OF_OUTLINE


def _probes(outline: np.ndarray) -> np.ndarray:
    """The (x, y) at each of the distances outwards from each point of the outline."""
    tangents = np.roll(outline, -_TANGENT_REACH, 0) - np.roll(outline, _TANGENT_REACH, 0)
    normals = tangents[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*tangents.T), 1)[:, None]
    return np.rint(outline + _DISTANCES * normals).astype(int)
