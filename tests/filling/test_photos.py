"""A floor under the fills of real photos, beside Telea's method. A broken stage falls through it."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import casi

ROCKET = Path(__file__).parents[2] / "examples" / "rocket.jpg"
PHOTOS = [data.astronaut, data.chelsea, data.coffee, data.camera, data.brick, data.grass, data.gravel]


def measures(truth, filled, hole):
    """The mean error in the hole and on its edge, and the texture's strength as a share of the truth's."""
    truth, filled = (np.atleast_3d(each).astype(float) for each in (truth, filled))
    errors, inner = np.abs(filled - truth), ndimage.binary_erosion(hole)
    strengths = [np.abs(ndimage.laplace(each.mean(2)))[inner].mean() for each in (filled, truth)]
    return errors[hole].mean(), errors[hole & ~inner].mean(), strengths[0] / strengths[1]


def scores(radius):
    """casi's and Telea's measures, as geometric means over six discs in each photo."""
    found = []
    for photo in [np.array(Image.open(ROCKET)), *(load() for load in PHOTOS)]:
        height, width = photo.shape[:2]
        for row, column in np.ndindex(2, 3):
            centre = (column + 1) * width // 4, (row + 1) * height // 3
            mask = cv2.circle(np.zeros((height, width), np.uint8), centre, radius, 1, -1)
            fills = casi.fill(photo, mask > 0), cv2.inpaint(photo, mask, 3, cv2.INPAINT_TELEA)
            found.append([measures(photo, filled, mask > 0) for filled in fills])
    return np.exp(np.log(found).mean(0))


# Each limit is within 6 % of today's figure. Without the network or the search, the error crosses its
# limit; without the seam's correction, the edge's does; and without patches or grain, the texture's does.
@pytest.mark.parametrize(
    ("radius", "most_error", "most_at_edge", "least_texture"),
    [(12, 0.71, 0.83, 0.83), (36, 0.78, 0.94, 0.81)],
)
def test_fills_are_closer_than_teleas_and_keep_the_texture(radius, most_error, most_at_edge, least_texture):
    (error, at_edge, texture), (teleas_error, teleas_at_edge, teleas_texture) = scores(radius)
    assert error < most_error * teleas_error
    assert at_edge < most_at_edge * teleas_at_edge
    assert teleas_texture < least_texture < texture < 1.1
