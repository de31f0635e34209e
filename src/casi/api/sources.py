"""The public calls on the user's other photos."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from casi.api.pictures import Given, photo_and_hole
from casi.errors import OptionError
from casi.library.histograms import Kind
from casi.library.index import AnyLibrary, updated
from casi.library.second_shots import copy_from_shots
from casi.library.target import Target

NEAREST = 32


class Similar(NamedTuple):
    """`distance` runs from 0, for the same colours, to 1, for none in common."""

    path: Path
    distance: float


def similar(
    photo: Given, mask: Given, library: AnyLibrary, k: int = NEAREST, *, histogram: Kind = "joint"
) -> list[Similar]:
    """The `k` photos of the library whose colours are nearest to those of the photo's known pixels."""
    if k < 1:
        raise OptionError(f"k must be 1 or more, not {k}.")
    neighbours = Target(*photo_and_hole(photo, mask)).neighbours(updated(library, histogram), k)
    return [Similar(neighbour.path, neighbour.distance) for neighbour in neighbours]


def fill_from_shots(
    pixels: np.ndarray,
    hole: np.ndarray,
    library: AnyLibrary | None,
    sources: Sequence[str | PathLike[str]],
    on_source: Callable[[Path], None],
) -> np.ndarray:
    """Fill `pixels` in place as far as other shots allow, and return the hole that is left."""
    target, shots = Target(pixels, hole), [Path(source) for source in sources]
    if library is not None:
        shots += [each.path for each in target.same_scenes(target.neighbours(updated(library), NEAREST))]
    left, used = copy_from_shots(target, shots)
    for path in used:
        on_source(path)
    return left
