"""The outcome of an evaluation."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from casi.evaluation.statistics import Difference, paired_difference


@dataclass
class Comparison:
    """Every method was scored on every picture in `scores`, so the methods can be compared pair by pair."""

    protocol: str
    methods: list[str]
    measures: list[str]
    scores: dict[Path, dict[str, dict[str, float]]] = field(default_factory=dict)  # picture, method, measure
    failures: dict[Path, str] = field(default_factory=dict)
    unlabelled: int = 0  # pictures whose `sme` follows the truth's top class

    def values(self, method: str, measure: str) -> list[float]:
        return [row[method][measure] for row in self.scores.values()]

    def mean(self, method: str, measure: str) -> float:
        return float(np.mean(self.values(method, measure)))

    def difference(self, method: str, measure: str, reference: str | None = None) -> Difference:
        """`method` minus `reference`, which by default is the first method."""
        return paired_difference(
            self.values(method, measure), self.values(reference or self.methods[0], measure)
        )
