"""Taking tints and steps out of the calm parts of a fill, such as a sky between two coloured things.

The guide's colours and the seam's correction both leak across edges. So where the patches' sources are calm,
the fill is rebuilt from their slopes, inwards from the known pixels, and stops at their edges.
"""

import cv2
import numpy as np

from casi.imaging.masks import touched_squares
from casi.imaging.resampling import enlarge, reduce
from casi.pipeline.field import Field
from casi.pipeline.kernels.relax import relax
from casi.pipeline.scene import Scene

# In levels a pixel. Across such a slope, neighbours are tied a quarter as firmly as on flat colour.
_SLOPE = 5.0
# How firmly a pixel keeps its value, where it is calm and where it is busy.
_CALM_HOLD, _BUSY_HOLD = 1.5e-4, 2e-2
_SWEEPS_IN_DEPTHS = 3
# Slopes are voted as bytes, in which this is level ground.
_FLAT = 128
_MEAN_COLOUR = np.array([[1, 1, 1, 0]]) / 3


def even_out(values: np.ndarray, scene: Scene, field: Field, factor: int) -> None:
    """Correct `values`, which cover the scene's focus. `field` is `factor` times smaller than the photo."""
    level, box = field.level, field.box
    across, down = (_voted_slopes(field, axis) for axis in (1, 0))
    steepness = cv2.dilate(across[..., 3] + down[..., 3], np.ones((2, 2), np.uint8))
    ties: np.ndarray = 1 / (1 + (steepness / _SLOPE) ** 2) ** 2
    # The pixels of an edge are tied to the calm ones beside them, and would hold those to their tint.
    holds = _CALM_HOLD + _BUSY_HOLD * (1 - cv2.dilate(ties, np.ones((3, 3), np.uint8))) ** 4

    filled = level.look[box.slices][..., :3].astype(np.float32)
    filled[level.focus.seen_from(box).slices] = _reduced(values, scene, factor)
    evened, sweeps = filled.copy(), round(_SWEEPS_IN_DEPTHS * level.depth)
    relax(evened, np.ascontiguousarray(level.hole[box.slices]), across, down, ties, holds, sweeps)

    whole, colours = box.enlarged(factor), scene.tones.colours
    change = scene.tones.change(evened - filled)
    # Voted slopes have lost some grain, which the fill has to keep.
    change = enlarge(cv2.blur(change, (3, 3)) if factor == 1 else change, factor, whole.shape)
    values[..., :colours] += change[scene.focus.seen_from(whole).slices][..., :colours]


def _voted_slopes(field: Field, axis: int) -> np.ndarray:
    """Over the field's box: each colour's step to the next pixel along `axis`, and then its mean size."""
    look = field.level.look
    following = look.take(np.arange(look.shape[axis]) + 1, axis, mode="clip")
    slopes = cv2.addWeighted(following, 1, look, -1, _FLAT)
    cv2.insertChannel(cv2.transform(cv2.absdiff(following, look), _MEAN_COLOUR), slopes, 3)
    untinted = np.zeros((*field.active.shape, 4), np.float32)
    voted = field.render(slopes, untinted, touched_squares(field.level.hole[field.box.slices], 2))
    return voted - np.array([_FLAT, _FLAT, _FLAT, 0], np.float32)


def _reduced(values: np.ndarray, scene: Scene, factor: int) -> np.ndarray:
    """The look of the filled photo, over the blocks that the focus touches."""
    blocks = scene.focus.reduced(factor).enlarged(factor)
    look = scene.levels[0].look[blocks.slices][..., :3].astype(np.float32)
    hole = scene.hole[scene.focus.slices]
    np.copyto(look[scene.focus.seen_from(blocks).slices], scene.tones.shades(values), where=hole[..., None])
    return reduce(look, factor)
