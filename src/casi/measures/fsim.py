"""FSIM and FSIMc (Zhang et al., 2011; CASI's Eq. 9), on the hole's crop."""

import numpy as np
import piq

from casi.measures.device import as_batch
from casi.measures.views import hole_crop

_SMALLEST_SIDE = 16


def fsim(truth: np.ndarray, result: np.ndarray, hole: np.ndarray, *, colour: bool) -> float:
    crops = (as_batch(hole_crop(picture, hole, _SMALLEST_SIDE)).cpu() for picture in (truth, result))
    return float(piq.fsim(*crops, data_range=1.0, chromatic=colour))
