"""What the finished fill takes from its guide."""

import cv2
import numpy as np
import pytest
from skimage import data

from casi.pipeline.guide.following import averaging_change, edge_trust, final_change
from casi.pipeline.params import FollowingParams

TRUTH = data.astronaut()[:201, :255].astype(np.float32)


def with_mistakes(seed):
    return TRUTH + np.random.default_rng(seed).normal(0, 8, (*TRUTH.shape[:2], 1)).astype(np.float32)


def averaged(fill, guide):
    trust = edge_trust(guide, np.full(fill.shape[:2], 6, np.float32), FollowingParams())
    return fill + averaging_change(fill, guide, trust, FollowingParams())


def test_a_detailed_guide_weakens_the_patches_mistakes():
    fill = with_mistakes(0)
    result = averaged(fill, with_mistakes(1))
    assert (result - TRUTH).std() < 0.9 * (fill - TRUTH).std()
    assert np.diff(result, axis=0).std() > 0.97 * np.diff(fill, axis=0).std()


def test_a_blurred_guide_leaves_the_patches_texture():
    grass = cv2.cvtColor(data.grass(), cv2.COLOR_GRAY2RGB).astype(np.float32)
    blur = cv2.GaussianBlur(grass, None, 4)
    assert (averaged(grass, blur) - blur).std() > 0.98 * (grass - blur).std()


def skyline(*rows):
    """Sky over sand. With several `rows`, the mean of that many guesses at where they meet."""
    sky = np.mean([np.arange(80) < row for row in rows], 0)[:, None, None] * np.ones((80, 90, 1))
    return (sky * (140, 185, 235) + (1 - sky) * (120, 80, 50)).astype(np.float32)


def finished(fill, guide, error):
    return fill + final_change(fill, guide, np.full(fill.shape[:2], error, np.float32), FollowingParams())


@pytest.mark.parametrize(("error", "least", "most"), [(1, 25, 50), (45, 0, 3)])
def test_a_faint_second_edge_is_drawn_only_if_the_guide_is_sure(error, least, most):
    result = finished(skyline(45), skyline(30, 45, 45, 45, 45), error)
    assert least <= np.abs(result[29, 45] - result[31, 45]).max() < most


def test_an_edge_that_is_put_back_has_no_halo():
    result = finished(skyline(42), skyline(40), 20)
    assert np.abs(result - skyline(40)).mean() < 0.8 * np.abs(skyline(42) - skyline(40)).mean()
    assert 49.9 < result[..., 2].min() < result[..., 2].max() < 235.1
