"""Comparing the picture with shifted copies of itself, at a sample of points."""

import numpy as np
from numpy import float32, uint64

from casi.runtime.compiled import kernel


@kernel
def shift_errors(
    first: int,
    last: int,
    planes: np.ndarray,
    ring: np.ndarray,
    hole: np.ndarray,
    cap: float,
    sums: np.ndarray,
) -> None:
    """Add to `sums` (3 x sectors x shifts x shifts): the ring's error, its known points, and the hole's.

    `planes` are brightness, colour and whether a pixel is known. A row of `ring` or `hole` is x, y and a
    sector. The shifts have zero in their middle, and none may take a point out of the planes.
    """
    span, most = uint64(sums.shape[3]), float32(cap)
    reach = sums.shape[3] // 2
    for down in range(first, last):
        for point in range(len(ring)):
            x, y, sector = ring[point, 0], ring[point, 1], ring[point, 2]
            row, start = y + down - reach, uint64(x - reach)
            own_grey, own_colour = planes[0, y, x], planes[1, y, x]
            grey, colour, known = planes[0, row], planes[1, row], planes[2, row]
            errors, seen = sums[0, sector, down], sums[1, sector, down]
            for k in range(span):
                error = abs(grey[start + k] - own_grey) + abs(colour[start + k] - own_colour)
                errors[k] += (error if error < most else most) * known[start + k]
                seen[k] += known[start + k]
        for point in range(len(hole)):
            known, start = planes[2, hole[point, 1] + down - reach], uint64(hole[point, 0] - reach)
            covered = sums[2, hole[point, 2], down]
            for k in range(span):
                covered[k] += known[start + k]


@kernel
def align(
    grey: np.ndarray,
    outside: np.ndarray,
    points: np.ndarray,
    spread_of_points: tuple[float, float, float],
    warp: np.ndarray,
    stiffness: float,
    steps: int,
) -> None:
    """Improve the homography `warp` in place, so that it carries `points` (x, y) onto equal brightness.

    This is Lucas and Kanade's method with Cauchy's weights, for an affine correction and an offset in
    brightness. `stiffness` holds back the terms that the points cannot pin down, as along a straight edge.
    `spread_of_points` is their middle and their extent.
    """
    x, y, extent = spread_of_points
    w = warp[2, 0] * x + warp[2, 1] * y + warp[2, 2]
    middle_x = (warp[0, 0] * x + warp[0, 1] * y + warp[0, 2]) / w
    middle_y = (warp[1, 0] * x + warp[1, 1] * y + warp[1, 2]) / w
    terms, offset, spread = np.empty(8), 0.0, 12.0
    terms[6] = 1
    for _ in range(steps):
        normal, total, count = np.zeros((7, 8)), 0.0, 1
        for point in range(len(points)):
            x, y = points[point, 0], points[point, 1]
            w = warp[2, 0] * x + warp[2, 1] * y + warp[2, 2]
            u, v = (
                (warp[0, 0] * x + warp[0, 1] * y + warp[0, 2]) / w,
                (warp[1, 0] * x + warp[1, 1] * y + warp[1, 2]) / w,
            )
            if not (0 <= u < grey.shape[1] - 1 and 0 <= v < grey.shape[0] - 1) or outside[int(v), int(u)] < 2:
                continue
            i, j = int(v), int(u)
            a, b, c, d = grey[i, j], grey[i, j + 1], grey[i + 1, j], grey[i + 1, j + 1]
            upper, lower = a + (u - j) * (b - a), c + (u - j) * (d - c)
            across, down = b - a + (v - i) * (d - c - b + a), lower - upper
            error = grey[y, x] - (upper + (v - i) * down) - offset
            p, q = (u - middle_x) / extent, (v - middle_y) / extent
            terms[0], terms[1], terms[2] = across * p, across * q, across
            terms[3], terms[4], terms[5], terms[7] = down * p, down * q, down, error
            weight = 1 / (spread**2 + error**2)
            for row in range(7):
                for column in range(8):
                    normal[row, column] += weight * terms[row] * terms[column]
            total, count = total + min(abs(error), 2 * spread), count + 1
        if count < 16:
            return
        spread = 1.5 + total / count
        for row in range(7):
            normal[row, row] += count * stiffness * (1e-3 if row == 6 else 0.3 if row % 3 == 2 else 1.0)
        # Gauss-Jordan elimination, since numba's own solver needs SciPy.
        for row in range(7):
            for other in range(7):
                ratio = normal[other, row] / normal[row, row] * (other != row)
                for column in range(8):
                    normal[other, column] -= ratio * normal[row, column]
        offset += normal[6, 7] / normal[6, 6]
        for column in range(3):
            p = (warp[0, column] - middle_x * warp[2, column]) / extent
            q = (warp[1, column] - middle_y * warp[2, column]) / extent
            for axis in range(2):
                for k, term in enumerate((p, q, warp[2, column])):
                    warp[axis, column] += normal[3 * axis + k, 7] / normal[3 * axis + k, 3 * axis + k] * term
