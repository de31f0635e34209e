"""Small things that the photo shows only once, such as a sticker or a tail light. They are not to be cloned.

A cell is distinct if it stands out from its surroundings, and no cell far from it does so in the same way.
"""

import cv2
import numpy as np

from casi.imaging.masks import reduce_mask
from casi.imaging.resampling import reduce
from casi.models.judge import CELL
from casi.pipeline.params import DistinctParams
from casi.pipeline.pyramid import Level
from casi.runtime.compiled import kernel

# Brightness and two colour axes. Hue counts for more, since light and shade vary everywhere.
_AXES = np.array([[0.21, 0.41, 0.08, 0], [0.65, -0.65, 0, 0], [0.37, 0.37, -0.74, 0]])
_OWN_WEIGHT, _CONTRAST_WEIGHT = 0.6, 0.8


def distinct_things(level: Level, params: DistinctParams) -> np.ndarray | None:
    """A mask of them over the level, or None. What touches the hole is left out, since it has to go on."""
    cells, hole = reduce(level.image, CELL), reduce_mask(level.hole, CELL)
    colours, surroundings = (
        cv2.transform(each.astype(np.float32), _AXES)
        for each in (cells, cv2.medianBlur(cells, params.window))
    )
    contrasts = colours - surroundings
    sizes = np.sqrt(cv2.transform(contrasts * contrasts, np.ones((1, 3))))
    chosen = (sizes > params.least_contrast / 2) & ~hole
    looks = np.hstack([_OWN_WEIGHT * colours[chosen], _CONTRAST_WEIGHT * contrasts[chosen]])
    tolerances = params.likeness * sizes[chosen] * (sizes[chosen] > params.least_contrast)
    found = np.zeros_like(hole)
    found[chosen] = _are_rare(looks, np.argwhere(chosen), tolerances, params.apart, params.most_alike)

    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        cv2.dilate(found.view(np.uint8), np.ones((3, 3), np.uint8))
    )
    kept = stats[:, cv2.CC_STAT_AREA] > 9  # One cell alone is no thing.
    kept[0] = kept[labels[hole]] = False
    if not kept.any():
        return None
    height, width = level.hole.shape
    return kept.take(labels.astype(int)).repeat(CELL, 0).repeat(CELL, 1)[:height, :width]


@kernel
def _are_rare(
    looks: np.ndarray, places: np.ndarray, tolerances: np.ndarray, apart: int, most: int
) -> np.ndarray:
    """Whether at most `most` far cells look like each, to within its tolerance. One of 0 skips a cell."""
    count, rare = len(looks), tolerances > 0
    for cell in np.flatnonzero(rare):
        alike = 0
        # Look-alikes are likeliest in the next rows, so starting there ends most searches soon.
        for step in range(1, count):
            other, distance = (cell + step) % count, 0.0
            for axis in range(6):
                distance += (looks[cell, axis] - looks[other, axis]) ** 2
            if distance < tolerances[cell] ** 2:
                down, across = places[cell, 0] - places[other, 0], places[cell, 1] - places[other, 1]
                alike += max(abs(down), abs(across)) > apart
                if alike > most:
                    rare[cell] = False
                    break
    return rare
