"""Making much-copied sources dearer. Left alone, many cells pick the same one, and it repeats as stripes."""

import cv2
import numpy as np

from casi.pipeline.field import Field

# The price of a source that is copied once. Each further copy adds a tenth.
_PLAIN_PRICE, _SURCHARGE = 16, 0.1
_NEIGHBOURHOOD_SIGMA = 1.5


class Crowding:
    def __init__(self, field: Field) -> None:
        self._field = field
        self._copies = np.zeros(field.level.hole.shape, np.float32)

    def prices(self) -> np.ndarray:
        """A uint8 factor on the cost of each source, or 0 where it is not usable."""
        prices = _PLAIN_PRICE * (1 + _SURCHARGE * np.maximum(self._copies - 1, 0))
        return cv2.convertScaleAbs(prices) * self._field.level.usable

    def count(self) -> None:
        """Count the present sources. Earlier counts fade slowly, so that cells do not all flee and return."""
        field, copies = self._field, np.zeros_like(self._copies)
        np.add.at(copies, tuple(field.sources[field.active].T), field.stride**2)
        self._copies = (self._copies + cv2.GaussianBlur(copies, (0, 0), _NEIGHBOURHOOD_SIGMA)) / 2
