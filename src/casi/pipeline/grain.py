"""Giving back the grain that voting averages away."""

import cv2
import numpy as np

from casi.imaging.detail import gradient_energy
from casi.imaging.masks import touched_squares
from casi.pipeline.field import Field
from casi.pipeline.scene import DETAIL_GAIN

_POOLING_SIGMA = 2.2
_GRAIN_SIGMA = 0.9
_MOST_GAIN = 2.0
# Where a hole is too thin to measure in, this trace gives it the most gain.
_TRACE = 0.01


def grain_gain(field: Field) -> np.ndarray:
    """Over the field's box: the detail that the sources had, divided by the detail that their votes have."""
    field.vote_in_place(last=True)
    look, hole = field.level.look[field.box.slices], field.level.hole[field.box.slices]
    # A gradient that reaches a known pixel would credit the votes with that pixel's grain.
    inner = (~touched_squares(~hole, 2)).astype(np.float32)
    had, has = (
        cv2.GaussianBlur(detail * inner, (0, 0), _POOLING_SIGMA)
        for detail in (look[..., 3], gradient_energy(look) * np.float32(DETAIL_GAIN))
    )
    return np.where(hole, np.clip((had + _MOST_GAIN * _TRACE) / (has + _TRACE), 1, _MOST_GAIN), 1)


def restore_grain(votes: np.ndarray, gain: np.ndarray) -> None:
    """Scale the finest frequencies by `gain`, in place."""
    votes += (votes - cv2.GaussianBlur(votes, (0, 0), _GRAIN_SIGMA)) * cv2.merge([gain - 1] * 4)
