"""The public calls on the user's other photos."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from casi.api.options import FillOptions
from casi.api.pictures import Given, photo_and_hole
from casi.errors import OptionError
from casi.library.histograms import Kind
from casi.library.index import AnyLibrary, updated
from casi.library.second_shots import Copied, copy_from_shots
from casi.library.target import Target

NEAREST = 32


class Similar(NamedTuple):
    """`distance` runs from 0, for the same colours, to 1, for none in common."""

    path: Path
    distance: float


def similar(
    photo: Given, mask: Given, library: AnyLibrary, k: int = NEAREST, *, histogram: Kind = "joint"
) -> list[Similar]:
    """Find the photos of a library whose colours are nearest to those of a photo's known pixels.

    Args:
        photo: A file, an array or a Pillow image.
        mask: Its mask, as `read_mask` reads it. The hole's pixels are not counted.
        library: A folder, which is first checked for changes, or a `Library`.
        k: How many photos to return, at most.
        histogram: For a folder: "joint" for 8 x 8 x 8 colours, or "marginal" for 256 values of each channel.

    Returns:
        Pairs of `path` and `distance`, nearest first.

    Raises:
        CasiError: An `ImageError`, `MaskError`, `FileError` or `OptionError` that names the cause.

    Example:
        >>> for path, distance in casi.similar("photo.jpg", "mask.png", "shoot", k=5):
        ...     print(path, distance)
    """
    if k < 1:
        raise OptionError(f"k must be 1 or more, not {k}.")
    neighbours = Target(*photo_and_hole(photo, mask)).neighbours(updated(library, histogram), k)
    return [Similar(neighbour.path, neighbour.distance) for neighbour in neighbours]


def fill_from_shots(pixels: np.ndarray, hole: np.ndarray, options: FillOptions) -> Copied:
    """Fill `pixels` in place as far as other shots allow."""
    target, shots = Target(pixels, hole), [Path(source) for source in options.sources]
    if options.library is not None:
        nearest = target.neighbours(updated(options.library), NEAREST)
        shots += [each.path for each in target.same_scenes(nearest)]
    return copy_from_shots(target, shots)
