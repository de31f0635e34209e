import cv2
import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def make_photo():
    """Writes a small photo with a red square at 20,20,12,12, in the format of its suffix."""

    def make(path, seed=0, side=64):
        pixels = cv2.resize(np.random.default_rng(seed).integers(60, 140, (4, 4, 3), np.uint8), (side, side))
        pixels[20:32, 20:32] = 255, 0, 0
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
        return path

    return make


@pytest.fixture
def make_mask():
    """Writes a mask that covers the red square, and `more` pixels on its right."""

    def make(path, more=0):
        hole = np.zeros((64, 64), np.uint8)
        hole[16:36, 16 : 36 + more] = 255
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(hole).save(path)
        return path

    return make
