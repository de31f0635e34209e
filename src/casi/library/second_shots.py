"""Filling a hole with what other shots of the same scene show behind the object."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from casi.files import read_photo
from casi.files.conversion import rgb_of
from casi.imaging.boxes import Box
from casi.imaging.masks import grow, known_values, reduce_mask
from casi.imaging.regions import Regions
from casi.imaging.resampling import enlarge, reduce, reduction_to
from casi.imaging.smooth import smooth_fill
from casi.imaging.values import as_rgb, colour_channels, eight_bit, full_scale, rounded
from casi.library import softness
from casi.library.alignment import Aligner, match_tone, residual_flow, warp
from casi.library.object_check import has_overlay, object_in
from casi.library.target import Target
from casi.pipeline.params import ContextParams, ValueParams
from casi.pipeline.values import no_data

_LEAST_CONTEXT, _RING = 24, 6
_FEWEST_KNOWN = 64
_INTERPOLATION_REACH = 2  # in pixels, of a cubic
# A shot fits if its error on the ring is under this share of the ring's contrast, or under a few levels.
_MISFIT, _HARMLESS_LEVELS = 0.3, 3
# The object is looked for at no more than this size.
_CHECKED_SIDE = 256
# A shot that covers less of a region than this is not worth a seam.
_LEAST_COVERAGE = 0.2
# A shot with this share of identical values is a copy of the photo: two exposures would differ by noise.
_SAME_PIXELS, _SAMPLE = 0.6, np.s_[::7, ::7]
# In pixels. The flow is refined until a step moves the ring by less than this.
_CONVERGED, _MOST_FLOWS = 0.5, 2


class Copied(NamedTuple):
    left: np.ndarray  # The part of the hole that no shot could give.
    used: list[Path]
    errors: np.ndarray | None  # Above 0 where a shot was softer than the photo: the detail that it lacks.


def copy_from_shots(target: Target, shots: Iterable[Path]) -> Copied:
    """Write what the shots show of the hole into the target."""
    errors = None
    left, used, aligner = target.hole.copy(), [], None
    patches: list[tuple[Box, np.ndarray, np.ndarray]] = []
    regions = Regions(target.hole, ContextParams.longest_region, ContextParams.longest_region_in_depths)
    for path, shot in _worth_aligning(target, shots):
        aligner = aligner or Aligner(target)
        if (matrix := aligner.homography(eight_bit(shot))) is None:
            continue
        own = as_rgb(target.pixels)
        overlay = shot.shape == own.shape and has_overlay(shot, own, target.hole)
        hidden = grow(target.hole, _INTERPOLATION_REACH) if overlay else None
        before = np.count_nonzero(left)
        for region in (region for turn in regions.turns for region in turn):
            margin = max(_LEAST_CONTEXT, round(1.5 * regions.depth(region)))
            box = region.box.padded(margin).clipped(left.shape)
            wanted = regions.own(region, box) & left[box.slices]
            if wanted.any() and (patch := _aligned_patch(target, box, wanted, shot, hidden, matrix)):
                values, usable, lacking = patch
                if lacking is not None:
                    errors = np.zeros(left.shape, np.float32) if errors is None else errors
                    np.copyto(errors[box.slices], lacking, where=usable)
                patches.append((box, usable, rounded(values[usable], target.pixels.dtype)))
                left[box.slices] &= ~usable
        if np.count_nonzero(left) < before:
            used.append(path)
        if not left.any():
            break
    # Written last, because each shot is checked against the object while that is still in the photo.
    for box, usable, values in patches:
        target.pixels[box.slices][usable] = values
    return Copied(left, used, errors)


def _worth_aligning(target: Target, shots: Iterable[Path]) -> Iterator[tuple[Path, np.ndarray]]:
    """The photo itself is left out. A copy that was retouched, such as an earlier fill, comes last."""
    own, retouched = as_rgb(target.pixels), []
    for path in shots:
        shot = rgb_of(read_photo(path))
        if shot.shape != own.shape or np.mean(shot[_SAMPLE] == own[_SAMPLE]) < _SAME_PIXELS:
            yield path, shot
        elif not np.array_equal(shot, own):
            retouched.append(path)
    yield from ((path, rgb_of(read_photo(path))) for path in retouched)


def _aligned_patch(
    target: Target,
    box: Box,
    wanted: np.ndarray,
    shot: np.ndarray,
    hidden: np.ndarray | None,
    matrix: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None] | None:
    """The shot over `box` in the photo's channels, which `wanted` pixels it can fill, and its errors."""
    pixels, hole = target.pixels[box.slices], target.hole[box.slices]
    colours = colour_channels(pixels.shape[2])
    missing = no_data(pixels, hole, colours, ValueParams())
    unknown = hole if missing is None else hole | missing
    known = known_values(pixels, unknown)
    photo, flow = known[..., :colours], np.zeros((*box.shape, 2), np.float32)
    band, moved = grow(hole, _RING) & ~unknown, np.inf
    for flows in range(_MOST_FLOWS + 1):
        values, inside = warp(shot, hidden, matrix, box, flow)
        ring = band & inside
        if np.count_nonzero(ring) < _FEWEST_KNOWN:
            return None
        values = values if colours == 3 else cv2.cvtColor(values, cv2.COLOR_RGB2GRAY)[..., None]
        values = match_tone(values, photo, ring)
        if flows == _MOST_FLOWS or moved < _CONVERGED:
            break
        flow += (step := residual_flow(photo, values, unknown | ~inside))
        moved = np.abs(step[ring]).mean()

    level = full_scale(pixels.dtype) / 255
    error = float(np.abs(photo[ring] - values[ring]).mean()) / level
    if error > max(_MISFIT * float(photo[ring].std(0).mean()) / level, _HARMLESS_LEVELS):
        return None
    clear = inside & ~_object_shown(values / level, pixels, hole, error)
    # Where the object crosses the ring, its opposite colour would be spread into the fill.
    usable, ring = wanted & clear, ring & clear
    if usable.sum() < _LEAST_COVERAGE * wanted.sum() or ring.sum() < _FEWEST_KNOWN:
        return None
    errors, away = None, ring & ~grow(unknown | ~inside, softness.REACH)
    if softness.is_softer(values, photo, away):
        values = softness.sharpened(smooth_fill(values, ~clear), photo, away)
        errors = softness.missing_detail(values, photo, away)
    # Poisson blending (Pérez et al. 2003): the ring's error is spread inwards. Alpha is only interpolated.
    whole = np.dstack([values, np.zeros_like(known[..., colours:])])
    whole += smooth_fill(known - whole, ~ring)
    return whole, usable, errors


def _object_shown(shot: np.ndarray, pixels: np.ndarray, hole: np.ndarray, error: float) -> np.ndarray:
    factor = reduction_to(_CHECKED_SIDE, hole.shape)
    small_shot = reduce(rounded(as_rgb(shot), np.uint8), factor)
    small_photo = reduce(eight_bit(as_rgb(pixels)), factor)
    small_hole = reduce_mask(hole, factor)
    if small_hole.all():
        return np.ones_like(hole)
    shown = object_in(small_shot, small_photo, small_hole, error)
    return enlarge(shown.astype(np.float32), factor, hole.shape) > 0
