"""Giving back the grain that voting averages away."""

import cv2
import numpy as np

from casi.imaging.masks import known_values, ring_round, touched_squares
from casi.imaging.resampling import enlarge, reduce
from casi.imaging.texture import finer_than, gradient_energy
from casi.pipeline.params import BlendParams
from casi.pipeline.pyramid import Pyramid
from casi.pipeline.synthesis.nnf import NearestNeighbourField


def restore_grain(
    votes: np.ndarray,
    nnf: NearestNeighbourField,
    source_texture: np.ndarray,
    texture_gain: float,
    params: BlendParams,
) -> None:
    """Scale the finest frequencies of `votes`, in place, by the sources' texture over the votes' own."""
    image, hole = nnf.image[nnf.box.slices], nnf.level.hole[nnf.box.slices]
    # A gradient that reaches a known pixel would credit the votes with that pixel's grain.
    inner = (~touched_squares(~hole, 2)).astype(np.float32)
    wanted, present = (
        cv2.GaussianBlur(texture * inner, (0, 0), params.grain_pooling_sigma)
        for texture in (source_texture, gradient_energy(image) * np.float32(texture_gain))
    )
    most, floor = params.most_grain_gain, params.grain_floor
    gain = np.where(hole, np.clip((wanted + most * floor) / (present + floor), 1, most), 1)
    votes += finer_than(votes, params.grain_sigma) * cv2.merge([gain - 1] * 4)


def match_grain(values: np.ndarray, pyramid: Pyramid, params: BlendParams) -> None:
    """Where the hole lies in mere noise, bring the detail of the focus's `values` up to its strength."""
    box = pyramid.focus.padded(round(1.5 * params.coarse_grain_pooling)).clipped(pyramid.hole.shape)
    hole, inside = pyramid.hole[box.slices], pyramid.focus.seen_from(box).slices
    colours, own = pyramid.tone_map.colours, np.zeros_like(hole)
    own[inside] = hole[inside]
    picture = known_values(pyramid.pixels[box.slices][..., :colours], hole)
    np.copyto(picture[inside], values[..., :colours], where=own[inside][..., None])
    seen = (own | ~hole).astype(np.float32)

    def blurred(plane: np.ndarray, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(plane, (0, 0), sigma).reshape(plane.shape)

    sigma = params.coarse_grain_sigma
    detail = picture - blurred(picture, sigma) / np.maximum(blurred(seen, sigma), 1e-3)[..., None]
    sizes = np.abs(detail @ np.full(colours, 1 / pyramid.tone_map.step, np.float32))

    def mean(plane: np.ndarray, where: np.ndarray) -> np.ndarray:
        sums, counts = (
            blurred(reduce(each, 4), params.coarse_grain_pooling / 4)
            for each in (plane * where, where.astype(np.float32))
        )
        return (sums + 1e-6) / (counts + 1e-6)

    wanted = mean(sizes**2, ~hole)
    noisy = np.interp(wanted / mean(sizes, ~hole) ** 2, params.grain_peakedness, (1, 0))
    noisy *= np.interp(np.sqrt(wanted) / colours, params.strongest_grain, (1, 0))
    gain = np.sqrt(wanted / mean(sizes**2, own)).clip(1, params.most_coarse_gain)
    extra = enlarge(((gain - 1) * noisy).astype(np.float32), 4, hole.shape)
    extra[ring_round(~hole, 1)] = 0  # Beside known pixels the detail is predicted, and more would be a seam.
    values[..., :colours] += detail[inside] * extra[inside][..., None]
