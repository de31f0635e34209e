"""Scoring results against their truths: arrays, files or folders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from casi.api.pictures import Given, photo_and_hole, rgb
from casi.errors import FileError, ImageError, MaskError
from casi.evaluation.pictures import Results, label_of, pictures_in
from casi.measures.scoring import CLASSIFIER, MEASURES, check_measures, measure

# Faults of one picture, after which the others can still be scored.
PICTURE_ERRORS = (FileError, ImageError, MaskError, OSError)


def score(
    truth: Given,
    result: Given,
    mask: Given,
    *,
    measures: Sequence[str] = MEASURES,
    classifier: str = CLASSIFIER,
    label: str | None = None,
) -> dict[str, float]:
    """Score one fill. Each picture is a file, an array or a Pillow image; a mask file needs a truth file.

    `label` is the WordNet id for `sme`. By default it is the name of the truth's folder, if that is one,
    and else the class that the classifier gives the truth.
    """
    label = label or (label_of(Path(truth)) if isinstance(truth, str | PathLike) else None)
    pixels, hole = photo_and_hole(truth, mask)
    return measure(pixels, rgb(result), hole, measures, classifier, label)


@dataclass(frozen=True)
class FolderScores:
    """By each picture's path within the folder: its scores, or why it has none."""

    pictures: dict[Path, dict[str, float]]
    failures: dict[Path, str]

    @property
    def means(self) -> dict[str, float]:
        rows = list(self.pictures.values())
        return {name: float(np.mean([row[name] for row in rows])) for name in (rows[0] if rows else ())}


def score_folder(
    truths: Path | str,
    results: Path | str,
    masks: Path | str,
    *,
    measures: Sequence[str] = MEASURES,
    classifier: str = CLASSIFIER,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> FolderScores:
    """Score each picture under `truths`. `masks` is one file for all, or a folder paired by name."""
    check_measures(measures)
    truths, masks = Path(truths), Path(masks)
    pairs, filled = pictures_in(truths, masks, Path(results)), Results(truths, Path(results))
    scores = FolderScores({}, {})
    for done, pair in enumerate(pairs, start=1):
        try:
            if pair.mask is None:
                raise FileError(pair.problem)
            files = truths / pair.name, filled.file_for(pair.name), pair.mask
            scores.pictures[pair.name] = score(*files, measures=measures, classifier=classifier)
        except PICTURE_ERRORS as error:
            scores.failures[pair.name] = str(error)
        on_progress(done, len(pairs))
    return scores
