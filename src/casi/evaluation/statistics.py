"""Paired confidence intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats


class Difference(NamedTuple):
    """A mean difference and the half-width of its 95 % interval, which one picture leaves infinite."""

    mean: float
    margin: float

    @property
    def is_clear(self) -> bool:
        return abs(self.mean) > self.margin


def paired_difference(values: Sequence[float], reference: Sequence[float]) -> Difference:
    """Student's t interval on each picture's value minus its reference."""
    gaps = np.subtract(values, reference)
    if len(gaps) < 2:
        return Difference(float(gaps.mean()), math.inf)
    return Difference(float(gaps.mean()), float(stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)))
