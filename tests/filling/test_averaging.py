"""The last mean of a fill and its guide."""

import cv2
import numpy as np
from skimage import data

from casi.pipeline.guide.following import averaging_change
from casi.pipeline.params import FollowingParams

TRUTH = data.astronaut()[:201, :255].astype(np.float32)


def with_mistakes(seed):
    return TRUTH + np.random.default_rng(seed).normal(0, 8, (*TRUTH.shape[:2], 1)).astype(np.float32)


def averaged(fill, guide):
    return fill + averaging_change(fill, guide, FollowingParams())


def test_a_detailed_guide_weakens_the_patches_mistakes():
    fill = with_mistakes(0)
    result = averaged(fill, with_mistakes(1))
    assert (result - TRUTH).std() < 0.9 * (fill - TRUTH).std()
    assert np.diff(result, axis=0).std() > 0.97 * np.diff(fill, axis=0).std()


def test_a_blurred_guide_leaves_the_patches_texture():
    grass = cv2.cvtColor(data.grass(), cv2.COLOR_GRAY2RGB).astype(np.float32)
    blur = cv2.GaussianBlur(grass, None, 4)
    assert (averaged(grass, blur) - blur).std() > 0.98 * (grass - blur).std()
