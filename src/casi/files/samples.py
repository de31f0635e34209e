"""Files whose stored samples are not plain pixels: palettes, colour keys, premultiplied alpha.

Only edited pixels are turned back into samples, so the rest stay exact even where that turn rounds.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Rows of pixels to rows of samples.
Encode = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Coding:
    """The samples that a file stores, and how to make more. The default stands for plain pixels."""

    samples: np.ndarray | None = None
    encode: Encode = np.asarray

    def updated(self, pixels: np.ndarray, edited: np.ndarray) -> np.ndarray:
        """The samples to write."""
        if self.samples is None:
            return pixels
        samples = self.samples.copy()
        samples[edited] = self.encode(pixels[edited])
        return samples


def full_scale(dtype: np.dtype) -> float:
    """The value of white, and of opaque."""
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


def rounded(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind != "f":
        values = np.clip(np.rint(values), 0, full_scale(dtype))
    return values.astype(dtype)


def widened(samples: np.ndarray, bits: int) -> np.ndarray:
    """Stretch samples of 10 or 12 bits, held in the top of 16, so that white is 65535."""
    return samples | samples >> bits


def grey_ramp(bits: int) -> np.ndarray:
    """The palette that a grey picture of up to 8 bits implies."""
    return np.linspace(0, 255, 1 << bits).round().astype(np.uint8)[:, None]


def unpack_palette(indices: np.ndarray, palette: np.ndarray) -> tuple[np.ndarray, Coding]:
    """Pixels from indices (height x width x 1) into a palette (entries x channels)."""

    def nearest_entries(colours: np.ndarray) -> np.ndarray:
        distinct, inverse = np.unique(colours, axis=0, return_inverse=True)
        entries = _as_seen(palette)
        lengths = (entries**2).sum(axis=1)
        batches = np.array_split(_as_seen(distinct), 1 + len(distinct) // 4096)
        nearest = np.concatenate([(lengths - 2 * batch @ entries.T).argmin(axis=1) for batch in batches])
        return nearest[inverse.reshape(-1, 1)]

    # An index past the palette's end shows as black.
    padded = np.pad(palette, ((0, max(0, 256 - len(palette))), (0, 0)))
    pixels = np.empty((*indices.shape[:2], palette.shape[1]), palette.dtype)
    for top in range(0, len(indices), 64):  # `take` widens its indices eightfold
        np.take(padded, indices[top : top + 64, :, 0], axis=0, out=pixels[top : top + 64], mode="clip")
    return pixels, Coding(indices, nearest_entries)


def _as_seen(colours: np.ndarray) -> np.ndarray:
    """Colours in a space where all transparent ones are alike."""
    seen = colours / full_scale(colours.dtype)
    if colours.shape[1] in (2, 4):
        seen[:, :-1] *= seen[:, -1:]
    return seen


def unpack_colour_key(samples: np.ndarray, key: np.ndarray) -> tuple[np.ndarray, Coding]:
    """Pixels with alpha, from samples in which one colour stands for transparent."""
    opaque = full_scale(samples.dtype)

    def apply_key(pixels: np.ndarray) -> np.ndarray:
        colours = pixels[:, :-1].copy()
        colours[(colours == key).all(axis=1), -1] ^= 1  # A visible pixel must not hit the key by chance.
        colours[pixels[:, -1] < opaque / 2] = key
        return colours

    alpha = (samples != key).any(axis=2) * samples.dtype.type(opaque)
    return np.dstack([samples, alpha]), Coding(samples, apply_key)


def unpack_premultiplied(samples: np.ndarray) -> tuple[np.ndarray, Coding]:
    """Pixels with straight alpha, from samples whose colours are multiplied by it."""
    opaque = full_scale(samples.dtype)

    def multiply(pixels: np.ndarray) -> np.ndarray:
        colours = pixels[:, :-1] * (pixels[:, -1:] / opaque)
        return np.hstack([rounded(colours, pixels.dtype), pixels[:, -1:]])

    pixels = samples.copy()
    partial = (samples[..., -1] > 0) & (samples[..., -1] < opaque)
    pixels[partial, :-1] = rounded(samples[partial, :-1] / (samples[partial, -1:] / opaque), samples.dtype)
    return pixels, Coding(samples, multiply)


def pack_bits(samples: np.ndarray, bits: int) -> np.ndarray:
    """Rows of bytes from rows of samples of 1, 2, 4 or 8 bits, the first sample in the highest bits."""
    planes = np.unpackbits(samples.reshape(len(samples), -1, 1), axis=2)[..., 8 - bits :]
    return np.packbits(planes.reshape(len(samples), -1), axis=1)
