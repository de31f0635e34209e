"""A guide that the hole already holds, such as a second shot that is softer than the photo."""

import cv2
import numpy as np

from casi.pipeline.guide.prediction import Guide, network_input
from casi.pipeline.pyramid import Pyramid


def guide_from_estimate(pyramid: Pyramid, values: np.ndarray, errors: np.ndarray) -> Guide:
    """`values` and their `errors` are in the units of the pyramid's pixels. An error of 0 marks no value."""
    level, tone_map = pyramid.levels[0], pyramid.tone_map
    near = level.focus.padded(pyramid.params.least_margin).clipped(errors.shape).slices
    image, given = level.image.copy(), errors[near] > 0
    smooth, scale = network_input(image[near], level.hole[near], pyramid.params)
    image[near] = cv2.convertScaleAbs(smooth * scale)
    np.copyto(image[near][..., :3], tone_map.to_bytes(values[near], ~given)[..., :3], where=given[..., None])
    start = pyramid.level_with_sources(pyramid.start)
    return Guide(image, 0, errors / np.float32(tone_map.step), confidence=1, start=start)


def out_of_range(estimate: np.ndarray) -> np.ndarray:
    """Where the estimate has to stay, since it is brighter or darker than any patch could give it."""
    return cv2.inRange(estimate, (1, 1, 1, 0), (254, 254, 254, 255)) == 0
