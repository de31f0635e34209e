"""Taking tints and steps out of the flat parts of a fill, such as a sky between two coloured things.

The guide's colours and the seam's correction both leak across edges. So the fill is rebuilt from its sources'
gradients, as in Poisson blending (Pérez et al. 2003), but with weights that stop at edges and in texture.
"""

import cv2
import numpy as np

from casi.imaging.masks import touched_squares
from casi.imaging.texture import gradient_energy
from casi.pipeline.blend.reduced import coarser, finer
from casi.pipeline.blend.relax import relax
from casi.pipeline.params import BlendParams
from casi.pipeline.pyramid import Pyramid
from casi.pipeline.synthesis import Synthesis
from casi.pipeline.synthesis.nnf import NearestNeighbourField

_ZERO = 128  # Gradients are voted as bytes, with this offset.
_MEAN_COLOUR = np.array([[1, 1, 1, 0]]) / 3


def tint_change(
    rgb: np.ndarray, index: int, pyramid: Pyramid, synthesis: Synthesis, params: BlendParams
) -> np.ndarray:
    """What to add to `rgb`, the focus at the level `index`. It is solved at the coarsest level."""
    nnf, start = synthesis.coarsest, synthesis.start
    level, box, focus, factor = nnf.level, nnf.box, pyramid.levels[index].focus, 2 ** (start - index)
    filled = nnf.image[box.slices][..., :3].astype(np.float32)
    filled[level.focus.seen_from(box).slices] = coarser(rgb, focus, factor)

    across, down = (_voted_gradients(nnf, axis) for axis in (1, 0))
    # The sources' edge may have a gap, through which the colours on its two sides would run together.
    own = params.own_gradient_share * gradient_energy(filled)
    magnitude = cv2.dilate(np.maximum(across[..., 3] + down[..., 3], own), np.ones((2, 2), np.uint8))
    weights: np.ndarray = 1 / (1 + (magnitude / params.edge_gradient) ** 2) ** 2
    # An edge's own pixels count as flat, or they would hold their flat neighbours to their tint.
    busy = (1 - cv2.dilate(weights, np.ones((3, 3), np.uint8))) ** 4
    fidelity = params.flat_fidelity + params.busy_fidelity * busy

    solved, hole = filled.copy(), np.ascontiguousarray(level.hole[box.slices])
    sweeps = round(params.sweeps_in_depths * level.depth)
    relax(solved, hole, across, down, weights, fidelity, sweeps, params.over_relaxation)

    # Voted gradients have lost some grain, which the fill has to keep.
    return finer(solved - filled if start else cv2.blur(solved - filled, (3, 3)), box, factor, focus)


def _voted_gradients(nnf: NearestNeighbourField, axis: int) -> np.ndarray:
    """Over the field's box: each colour's step to the next pixel along `axis`, and then their mean size."""
    image = nnf.image
    following = image.take(np.arange(image.shape[axis]) + 1, axis, mode="clip")
    gradients = cv2.addWeighted(following, 1, image, -1, _ZERO)
    cv2.insertChannel(cv2.transform(cv2.absdiff(following, image), _MEAN_COLOUR), gradients, 3)
    voted = nnf.render(gradients, touched_squares(nnf.level.hole[nnf.box.slices], 2))
    return voted - np.array([_ZERO, _ZERO, _ZERO, 0], np.float32)
