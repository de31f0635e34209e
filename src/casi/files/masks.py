"""Masks as people save them, all turned into one boolean hole of the photo's size."""

from collections.abc import Iterable
from functools import reduce

import cv2
import numpy as np

from casi.errors import MaskError
from casi.files.photo import Photo
from casi.files.reading import read_photo
from casi.files.samples import full_scale
from casi.files.source import MAX_PIXELS, Readable

_FEATHER = 0.1  # A soft edge is filled wherever it passes this share of the mask's strength.
_FAINT = 32  # A mask with no brighter value, of 255, holds labels or nothing.
_SAMPLE_SIDE = 512


def read_mask(
    file: Readable, photo: Photo, *, name: str | None = None, max_pixels: int = MAX_PIXELS
) -> np.ndarray:
    """Read a mask from a path or from a file's bytes. Returns height x width, True in the hole.

    The result matches `photo.pixels`. Raises `MaskError` if the proportions differ.
    """
    name = name or ("The mask" if isinstance(file, bytes) else str(file))
    mask = read_photo(file, name=name, max_pixels=max_pixels)
    _check_proportions(mask, photo, name)
    return _resized(_hole_in(mask, photo, name), photo.pixels.shape[:2])


def white_in(mask: Photo, name: str) -> np.ndarray:
    """The hole, where white is known to mean it: bright paint is never taken for a sheet with a cut-out."""
    if mask.has_alpha:
        paint = _brightness(mask, mask.pixels) * (mask.pixels[..., -1] > 0)
        if paint.max() > full_scale(paint.dtype) / 2:
            return _marked(paint, mask.lossless, name)
    return _hole_in(mask, mask, name)


def _hole_in(mask: Photo, photo: Photo, name: str) -> np.ndarray:
    hole = _hole_from_alpha(mask, photo) if mask.has_alpha else None
    return _marked(_brightness(mask, mask.pixels), mask.lossless, name) if hole is None else hole


def box_mask(boxes: Iterable[tuple[int, int, int, int]], photo: Photo) -> np.ndarray:
    """The hole that boxes of (x, y, width, height) make, counted from the top left as a viewer shows it."""
    rows, columns = photo.pixels.shape[:2]
    hole = np.zeros((rows, columns), bool)
    for x, y, width, height in boxes:
        inside = hole[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        if not inside.size:
            raise MaskError(f"The box {x},{y},{width},{height} covers nothing of the {columns}x{rows} photo.")
        inside[:] = True
    return hole


def _check_proportions(mask: Photo, photo: Photo, name: str) -> None:
    (height, width), (rows, columns) = mask.pixels.shape[:2], photo.pixels.shape[:2]
    slack = max(height, width, rows, columns)  # A scaled copy's side may be rounded by a pixel.
    if abs(height * columns - width * rows) >= slack:
        turned = abs(height * rows - width * columns) < slack
        hint = " Draw it on the photo the way up that a viewer shows it." if turned else ""
        raise MaskError(
            f"{name} is {width}x{height} and the photo is {columns}x{rows}: their proportions differ.{hint}"
        )


def _brightness(owner: Photo, pixels: np.ndarray) -> np.ndarray:
    """The strongest channel, so that any one colour on black counts in full."""
    channels = list(np.moveaxis(pixels[..., :-1] if owner.has_alpha else pixels, -1, 0))
    if owner.cmyk:
        white = full_scale(pixels.dtype)
        return ((white - reduce(np.minimum, channels[:3])) * (1 - channels[3] / white)).astype(pixels.dtype)
    return np.nan_to_num(reduce(np.maximum, channels), copy=pixels.dtype.kind == "f")


def _sample(pixels: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Pixels on a coarse grid over the whole frame, which is the same for any picture given one `like`."""
    rows, columns = (
        ((np.arange(count := min(theirs, _SAMPLE_SIDE)) + 0.5) * ours / count).astype(int)
        for ours, theirs in zip(pixels.shape[:2], like.shape[:2], strict=True)
    )
    return pixels[np.ix_(rows, columns)]


def _marked(level: np.ndarray, lossless: bool = True, name: str | None = None) -> np.ndarray:
    """Where a channel rises above its background. With a `name`, a photo given as the mask is refused."""
    floor, peak = level.min().item(), level.max().item()
    if level.dtype.kind != "f" and peak <= _FAINT:
        return level > (peak if _is_speckle(level) else floor)

    sample = _sample(level, level)
    dark = sample[sample <= peak / 4]
    values, counts = np.unique(dark, return_counts=True)
    background = values[counts.argmax()].item() if dark.size else 0
    threshold = background + _FEATHER * (peak - background)
    if name and _is_photo(sample, threshold, peak):
        raise MaskError(
            f"{name} looks like a photo, not a mask. A mask is white on black; the photo comes first."
        )
    hole = level > threshold
    return hole if lossless else _without_ringing(hole, level > (background + peak) / 2)


def _is_speckle(level: np.ndarray) -> bool:
    """Whether faint marks are the noise of a nearly black picture, and not labels."""
    return bool(np.count_nonzero(level[:, 1:] != level[:, :-1]) > 0.2 * level.size > 200)


def _is_photo(sample: np.ndarray, threshold: float, peak: float) -> bool:
    """Mostly middle tones, and rougher than any feathered edge."""
    middle = np.mean((sample > threshold) & (sample < 0.9 * peak))
    rough = np.abs(np.diff(sample.astype(np.float32), 2)) > 0.012 * peak
    return bool(middle > 0.5 and rough.size > 1000 and rough.mean() > 0.25)


def _without_ringing(hole: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Compression scatters faint specks round an edge. A feathered edge is broad, and stays."""
    broad = cv2.morphologyEx(
        np.ascontiguousarray(hole).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)
    )
    return broad.view(bool) | solid


def _hole_from_alpha(mask: Photo, photo: Photo) -> np.ndarray | None:
    """The hole that transparency marks, or None if the mask is equally opaque all over."""
    alpha = mask.pixels[..., -1]
    peak = alpha.max().item()
    if peak == 0:
        return np.zeros(alpha.shape, bool)
    if alpha.min() >= (1 - _FEATHER) * peak:
        return None

    sample = _sample(mask.pixels, mask.pixels)
    visible = sample[..., -1] > peak / 2
    tones = _brightness(mask, sample)[visible] / full_scale(sample.dtype)
    if _matches(tones, _brightness(photo, _sample(photo.pixels, mask.pixels))[visible]):
        return _erased(alpha, peak, photo)
    is_black, is_white = tones < 0.15, tones > 0.45
    if is_black.any() and is_white.any() and np.mean(is_black | is_white) > 0.9:
        # White on black after all, on a layer that does not cover the whole frame.
        return _marked(_brightness(mask, mask.pixels) * (alpha > _FEATHER * peak), mask.lossless)
    frame = np.concatenate([visible[0], visible[-1], visible[:, 0], visible[:, -1]])
    if visible.mean() > 0.5 and frame.mean() > 0.5:
        return _erased(alpha, peak, photo)  # A sheet with the hole cut out of it.
    return alpha > _FEATHER * peak


def _matches(tones: np.ndarray, photo_tones: np.ndarray) -> bool:
    """Whether the visible part of a mask is the photo itself. Flat strokes match nothing."""
    if tones.size < 16 or tones.std() < 0.004 or not photo_tones.std() > 0:
        return False
    return bool(np.corrcoef(tones, photo_tones)[0, 1] > 0.8)


def _erased(alpha: np.ndarray, peak: float, photo: Photo) -> np.ndarray:
    """Where a copy of the photo lost opacity. What the photo itself leaves transparent is no hole."""
    if not photo.has_alpha:
        return alpha < (1 - _FEATHER) * peak
    own: np.ndarray = photo.pixels[..., -1].astype(np.float32) / full_scale(photo.pixels.dtype)
    if own.shape != alpha.shape:
        own = cv2.erode(cv2.resize(own, alpha.shape[::-1], interpolation=cv2.INTER_AREA), np.ones((3, 3)))
    return alpha < (1 - _FEATHER) * full_scale(alpha.dtype) * own - (alpha.dtype.kind != "f")


def _resized(hole: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Scale a hole, erring outwards: a thin stroke must not vanish, nor an outline shrink."""
    if hole.shape == shape:
        return np.ascontiguousarray(hole)
    white = np.ascontiguousarray(hole).view(np.uint8) * np.uint8(255)
    if hole.size > shape[0] * shape[1]:
        return cv2.resize(white, shape[::-1], interpolation=cv2.INTER_AREA) > 0
    return cv2.resize(white, shape[::-1], interpolation=cv2.INTER_LINEAR) > 255 * _FEATHER
