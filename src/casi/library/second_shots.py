"""Filling a hole with what other shots of the same scene show behind the object."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from casi.files import read_photo
from casi.files.conversion import as_rgb, eight_bit, rgb_of
from casi.files.samples import full_scale, rounded
from casi.imaging.boxes import Box
from casi.imaging.masks import grow, reduce_mask
from casi.imaging.regions import Regions
from casi.imaging.resampling import enlarge, reduce, reduction_to
from casi.imaging.smooth import smooth_fill
from casi.library.alignment import Aligner, parallax, toned, warped
from casi.library.object_check import object_in
from casi.library.target import Target
from casi.pipeline.tones import known_values

_LEAST_CONTEXT, _RING = 24, 6
_FEWEST_KNOWN = 64
# A shot fits if its error on the ring is under this share of the ring's contrast, or under a few levels.
_MISFIT, _HARMLESS_LEVELS = 0.3, 3
# The object is looked for at no more than this size.
_CHECKED_SIDE = 256
# A shot that can give less of a region than this is not worth a seam.
_LEAST_GIFT = 0.2
# Noise keeps two exposures from sharing so many of their values.
_SAME_PIXELS, _SPARSELY = 0.6, np.s_[::7, ::7]
# In pixels. Flow that moves the ring by less than this has no more to find.
_SETTLED, _MOST_FLOWS = 0.5, 2


def copy_from_shots(target: Target, shots: Iterable[Path]) -> tuple[np.ndarray, list[Path]]:
    """Write what the shots show of the hole into the target. Returns the hole left, and the shots used."""
    left, used, aligner = target.hole.copy(), [], None
    gifts: list[tuple[Box, np.ndarray, np.ndarray]] = []
    regions = Regions(target.hole)
    for path, shot in _worth_aligning(target, shots):
        aligner = aligner or Aligner(target)
        if (matrix := aligner.homography(eight_bit(shot))) is None:
            continue
        before = np.count_nonzero(left)
        for region in (region for turn in regions.turns for region in turn):
            margin = max(_LEAST_CONTEXT, round(1.5 * regions.depth(region)))
            box = region.box.padded(margin).clipped(left.shape)
            wanted = regions.own(region, box) & left[box.slices]
            if wanted.any() and (gift := _gift(target, box, wanted, shot, matrix)):
                values, given = gift
                gifts.append((box, given, rounded(values[given], target.pixels.dtype)))
                left[box.slices] &= ~given
        if np.count_nonzero(left) < before:
            used.append(path)
        if not left.any():
            break
    # Only now, since each shot had to be checked against the object itself.
    for box, given, values in gifts:
        target.pixels[box.slices][given] = values
    return left, used


def _worth_aligning(target: Target, shots: Iterable[Path]) -> Iterator[tuple[Path, np.ndarray]]:
    """The photo itself is left out. A copy that was retouched, such as an earlier fill, comes last."""
    own, retouched = as_rgb(target.pixels), []
    for path in shots:
        shot = rgb_of(read_photo(path))
        if shot.shape != own.shape or np.mean(shot[_SPARSELY] == own[_SPARSELY]) < _SAME_PIXELS:
            yield path, shot
        elif not np.array_equal(shot, own):
            retouched.append(path)
    yield from ((path, rgb_of(read_photo(path))) for path in retouched)


def _gift(
    target: Target, box: Box, wanted: np.ndarray, shot: np.ndarray, matrix: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The shot over `box` in the photo's own channels, and which of the `wanted` pixels it can give."""
    pixels, hole = target.pixels[box.slices], target.hole[box.slices]
    known, colours = known_values(pixels, hole), 3 if pixels.shape[2] > 2 else 1
    photo, flow = known[..., :colours], np.zeros((*box.shape, 2), np.float32)
    band, moved = grow(hole, _RING) & ~hole, np.inf
    for flows in range(_MOST_FLOWS + 1):
        values, inside = warped(shot, matrix, box, flow)
        ring = band & inside
        if np.count_nonzero(ring) < _FEWEST_KNOWN:
            return None
        values = toned(
            values if colours == 3 else cv2.cvtColor(values, cv2.COLOR_RGB2GRAY)[..., None], photo, ring
        )
        if flows == _MOST_FLOWS or moved < _SETTLED:
            break
        flow += (step := parallax(photo, values, hole | ~inside))
        moved = np.abs(step[ring]).mean()

    level = full_scale(pixels.dtype) / 255
    error = float(np.abs(photo[ring] - values[ring]).mean()) / level
    if error > max(_MISFIT * float(photo[ring].std(0).mean()) / level, _HARMLESS_LEVELS):
        return None
    given = wanted & inside & ~_object_shown(values / level, pixels, hole, error)
    if np.count_nonzero(given) < _LEAST_GIFT * np.count_nonzero(wanted):
        return None
    # The seam is hidden as a fill's is: the ring's error is spread inwards. Alpha is only interpolated.
    whole = np.dstack([values, np.zeros_like(known[..., colours:])])
    whole += smooth_fill(known - whole, ~ring)
    return whole, given


def _object_shown(shot: np.ndarray, pixels: np.ndarray, hole: np.ndarray, error: float) -> np.ndarray:
    factor = reduction_to(_CHECKED_SIDE, hole.shape)
    small_shot = reduce(rounded(as_rgb(shot), np.dtype(np.uint8)), factor)
    small_photo = reduce(eight_bit(as_rgb(pixels)), factor)
    small_hole = reduce_mask(hole, factor)
    if small_hole.all():
        return np.ones_like(hole)
    shown = object_in(small_shot, small_photo, small_hole, error)
    return enlarge(shown.astype(np.float32), factor, hole.shape) > 0
