"""Voting: each pixel becomes the weighted mean of the source patches that cover it (Wexler et al. 2007)."""

import numpy as np
from numba import float32, uint64

from casi.pipeline.params import PATCH
from casi.runtime.compiled import kernel


@kernel
def vote(
    first: int,
    last: int,
    picture: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    taper: np.ndarray,
    wanted: np.ndarray,
    origin: tuple[int, int],
    out: np.ndarray,
) -> None:
    """Write the `wanted` pixels that some cell covers. `wanted` and `out` have their corner at `origin`.

    Rows count from the first cell's top. `taper` weighs the rows and columns within a patch, and each
    cell's `biases` are added to it.
    `out` may be `picture` itself, as long as no source patch holds a wanted pixel.
    """
    flat, width = picture.reshape(-1), picture.shape[1]
    rounding = out.itemsize == 1
    span = lefts[-1] + PATCH - lefts[0]
    sums, shares = np.empty(4 * span, np.float32), np.empty(span, np.float32)
    tapers, low, high = np.empty(4 * PATCH, np.float32), 0, 0
    for k in range(4 * PATCH):
        tapers[k] = taper[k // 4]
    for y in range(tops[0] + first, tops[0] + last):
        sums.fill(0)
        shares.fill(0)
        while tops[low] <= y - PATCH:
            low += 1
        while high < len(tops) and tops[high] <= y:
            high += 1
        for i in range(low, high):
            row = y - tops[i]
            for j in range(len(lefts)):
                weight = weights[i, j] * taper[row]
                if weight == 0:
                    continue
                at = uint64(lefts[j] - lefts[0])
                to, source = uint64(4) * at, uint64(((sources[i, j, 0] + row) * width + sources[i, j, 1]) * 4)
                t0, t1, t2, t3 = biases[i, j, 0], biases[i, j, 1], biases[i, j, 2], biases[i, j, 3]
                for k in range(uint64(4 * PATCH)):
                    bias = (t3 if k & uint64(1) else t2) if k & uint64(2) else (t1 if k & uint64(1) else t0)
                    sums[to + k] += weight * tapers[k] * (float32(flat[source + k]) + bias)
                for k in range(uint64(PATCH)):
                    shares[at + k] += weight * taper[k]
        row_wanted, row_out = (
            wanted[y - origin[0], lefts[0] - origin[1] :],
            out[y - origin[0], lefts[0] - origin[1] :],
        )
        for x in range(uint64(span)):
            if row_wanted[x] and shares[x] > 0:
                scale = float32(1) / shares[x]
                for channel in range(uint64(4)):
                    value = sums[uint64(4) * x + channel] * scale
                    row_out[x, channel] = min(max(value + float32(0.5), 0), 255) if rounding else value


@kernel
def patch_means(
    first: int, last: int, image: np.ndarray, sources: np.ndarray, active: np.ndarray, means: np.ndarray
) -> None:
    """The mean of each active cell's source. Two channels are summed at once, in the halves of a word."""
    words, width = image.reshape(-1).view(np.uint32), image.shape[1]
    for i in range(first, last):
        for j in range(active.shape[1]):
            if not active[i, j]:
                continue
            even, odd = np.uint32(0), np.uint32(0)
            for row in range(PATCH):
                source = uint64((sources[i, j, 0] + row) * width + sources[i, j, 1])
                for k in range(uint64(PATCH)):
                    even = np.uint32(even + (words[source + k] & np.uint32(0x00FF00FF)))
                    odd = np.uint32(odd + ((words[source + k] >> np.uint32(8)) & np.uint32(0x00FF00FF)))
            means[i, j, 0], means[i, j, 2] = (even & 0xFFFF) / PATCH**2, (even >> 16) / PATCH**2
            means[i, j, 1], means[i, j, 3] = (odd & 0xFFFF) / PATCH**2, (odd >> 16) / PATCH**2


@kernel
def hold(
    first: int,
    last: int,
    target: np.ndarray,
    shares: np.ndarray,
    chroma_share: float,
    hole: np.ndarray,
    corner: tuple[int, int],
    image: np.ndarray,
) -> None:
    """Move the `hole` in `image` these `shares` of the way to `target`.

    Chroma moves at least `chroma_share` of the way. `target` and `shares` start at `corner`.
    """
    for y in range(first, last):
        for x in range(target.shape[1]):
            if not hole[corner[0] + y, corner[1] + x]:
                continue
            own, gap = image[corner[0] + y, corner[1] + x], np.float32(0)
            for channel in range(3):
                gap += (np.float32(target[y, x, channel]) - own[channel]) / np.float32(3)
            chroma = max(shares[y, x], np.float32(chroma_share))
            for channel in range(3):
                change = (
                    chroma * (np.float32(target[y, x, channel]) - own[channel] - gap) + shares[y, x] * gap
                )
                own[channel] = min(max(own[channel] + change + np.float32(0.5), 0), 255)
