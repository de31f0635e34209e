"""What the public calls accept, and the errors for the rest."""

from numbers import Integral
from typing import Any

import numpy as np
from PIL import Image

from casi.errors import ImageError, MaskError, OptionError

_ROWS_AT_ONCE = 64


def checked_pixels(image: Any, cmyk: bool = False) -> np.ndarray:
    """A view of the array as H x W x C."""
    if not isinstance(image, np.ndarray):
        raise ImageError(f"The picture must be a NumPy array or a Pillow image, not {type(image).__name__}.")
    if image.dtype.kind != "f" and image.dtype.str[1:] not in ("u1", "u2"):
        raise ImageError(f"The picture must be uint8, uint16 or float, not {image.dtype}.")
    pixels = np.atleast_3d(np.asarray(image))
    least, most = (4, 5) if cmyk else (1, 4)
    if image.ndim not in (2, 3) or not image.size or not least <= pixels.shape[2] <= most:
        raise ImageError(
            f"The picture must be height x width x {least} to {most} channels, not of shape {image.shape}."
        )
    return pixels


def checked_hole(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    hole = checked_mask(mask, shape)
    if hole.all():
        raise MaskError("The mask covers the whole picture, so there is nothing to fill from.")
    return hole


def checked_avoid(avoid: Any, hole: np.ndarray) -> np.ndarray:
    avoided = checked_mask(avoid, hole.shape, "The mask to avoid")
    if all((avoided[row] | hole[row]).all() for row in range(len(hole))) and hole.any():
        raise MaskError("All that is outside the hole is to be avoided, so there is nothing to fill from.")
    return avoided


def checked_mask(mask: Any, shape: tuple[int, ...], name: str = "The mask") -> np.ndarray:
    """The mask as booleans."""
    if isinstance(mask, Image.Image) and mask.mode not in ("1", "L", "I", "I;16", "F"):
        mask = _marks_of(mask)
    values = np.asarray(mask)
    if values.dtype.kind not in "buif":
        raise MaskError(f"{name} must be an array of numbers or a Pillow image, not {type(mask).__name__}.")
    if values.shape not in (shape, (*shape, 1)):
        raise MaskError(
            f"{name} has the shape {values.shape}, but the picture's height and width are {shape}."
        )
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise MaskError(f"{name} holds NaN, which marks neither a hole nor a known pixel.")
    hole = values.reshape(shape)
    # Pillow's 1-bit pictures give booleans whose bytes are 255, and the kernels count on 1.
    if hole.dtype != bool or hole.view(np.uint8).max() > 1:
        hole = (hole.view(np.uint8) if hole.dtype == bool else hole) != 0
    return np.ascontiguousarray(hole)


def _marks_of(mask: Image.Image) -> np.ndarray:
    """What is not black, or on a partly transparent layer, what is not transparent."""
    colours = np.asarray(mask.convert("RGBA"))
    return colours[..., :3].max(2) if colours[..., 3].all() else colours[..., 3]


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral):
        raise OptionError(f"The seed must be a whole number, not {seed!r}.")
    return int(seed) % 2**64


def refuse_non_finite(pixels: np.ndarray, hole: np.ndarray) -> None:
    if pixels.dtype.kind != "f":
        return
    for top in range(0, len(pixels), _ROWS_AT_ONCE):
        finite = np.isfinite(pixels[top : top + _ROWS_AT_ONCE])
        if not finite.all() and len(bad := np.argwhere(~finite.all(2) & ~hole[top : top + _ROWS_AT_ONCE])):
            raise ImageError(
                f"The known pixel at row {top + bad[0, 0]}, column {bad[0, 1]} is NaN or infinite."
            )
