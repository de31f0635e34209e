"""SSIM (Wang et al., 2004), on the hole's crop."""

import numpy as np
from skimage.metrics import structural_similarity

from casi.measures.views import hole_crop

_WINDOW = 11


def ssim(truth: np.ndarray, result: np.ndarray, hole: np.ndarray) -> float:
    """The mean over the three channels, with an 11 x 11 Gaussian window of sigma 1.5."""
    crops = (hole_crop(picture, hole, _WINDOW) for picture in (truth, result))
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return float(structural_similarity(*crops, data_range=1, channel_axis=2, **options))
