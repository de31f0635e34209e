"""Improving each cell's source from its neighbours', and handing sources down to a finer level."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int32, intp
from numba.core.cgutils import get_or_insert_function
from numpy import uint64

from casi.pipeline.params import PATCH
from casi.runtime.compiled import emitted, inlined, kernel

# The factors by which `_distance` stretches brightness, the two axes of chroma, and texture.
STRETCH = (1, 7**0.5, 7**0.5, 2)
# For each byte of a row, that of the pixel's next colour. Texture's lies past the row, where there are zeros.
_NEXT_COLOUR = [byte for red in range(0, 4 * PATCH, 4) for byte in (red + 1, red + 2, red, 4 * PATCH)]


@emitted
def _distance(typing: Any, flat: Any, width: Any, one: Any, other: Any) -> Any:
    """The squared difference of the patches that start at two pixels, as whole rows of bytes at a time.

    Each difference is doubled, less the next colour's, which leaves grey as it is and stretches chroma.
    In plain RGB, a scrap of a blue bench passes for grey pavement.

    Written as loops it takes three times as long, since numba would add up each row by itself.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(flat)(context, builder, arguments[0]).data
        row_bytes, row_words, row_squares = (
            ir.VectorType(ir.IntType(bits), 4 * PATCH) for bits in (8, 16, 32)
        )
        row_sums = ir.VectorType(ir.IntType(32), 2 * PATCH)

        def row(pixel: Any, number: int) -> Any:
            start = builder.add(pixel, builder.mul(arguments[1], pixel.type(number)))
            at = builder.gep(data, [builder.mul(start, pixel.type(4))])
            return builder.zext(builder.load(builder.bitcast(at, row_bytes.as_pointer()), align=1), row_words)

        def squared(number: int) -> Any:
            """Neighbours are added in pairs, which processors do in one step with the squaring."""
            step = builder.sub(row(arguments[2], number), row(arguments[3], number))
            turned = builder.shuffle_vector(step, row_words(None), row_squares(_NEXT_COLOUR))
            step = builder.sext(builder.sub(builder.add(step, step), turned), row_squares)
            square, halves = (
                builder.mul(step, step),
                (row_sums(list(range(n, 4 * PATCH, 2))) for n in range(2)),
            )
            return builder.add(*(builder.shuffle_vector(square, square, half) for half in halves))

        sums = reduce(builder.add, map(squared, range(PATCH)))
        kind = ir.FunctionType(ir.IntType(32), [row_sums])
        total = get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.add.v{2 * PATCH}i32")
        return builder.call(total, [sums])

    return int32(flat, intp, intp, intp), generate


@inlined
def _is_usable(usable: np.ndarray, y: int, x: int) -> bool:
    return 0 <= y < usable.shape[0] and 0 <= x < usable.shape[1] and usable[y, x] != 0


@inlined
def _among(values: np.ndarray, count: int, value: int) -> bool:
    for index in range(uint64(count)):  # noqa: SIM110 (numba has no generator expressions)
        if values[index] == value:
            return True
    return False


@kernel
def propagate(
    first: int,
    last: int,
    image: np.ndarray,
    factors: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    active: np.ndarray,
    unsettled: np.ndarray,
    moves: np.ndarray,
    coherence_weight: float,
    sources: np.ndarray,
    improved: np.ndarray,
) -> None:
    """Give each `unsettled` cell the cheapest of its candidates, in `improved`.

    A row of `moves` names an `active` cell, rows and columns away, whose offset to try, and a step to add.
    A cost is the squared difference times the source's entry in `factors`, where 0 bars it. It grows by
    `coherence_weight` of that for each adjacent cell whose offset differs by more than a pixel.
    """
    flat, (height, width) = image.reshape(-1), factors.shape
    rows, columns = active.shape
    tried, beside = np.empty(len(moves), np.int64), np.empty((4, 2), np.int64)
    for i in range(first, last):
        for j in range(columns):
            if not unsettled[i, j]:
                continue
            top, left, best, count, neighbours = tops[i], lefts[j], np.inf, 0, 0
            for a, b in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
                u, v = uint64(a), uint64(b)
                if coherence_weight and u < uint64(rows) and v < uint64(columns) and active[u, v]:
                    beside[neighbours, 0] = sources[u, v, 0] + top - tops[u]
                    beside[neighbours, 1] = sources[u, v, 1] + left - lefts[v]
                    neighbours += 1
            for move in range(len(moves)):
                u, v = uint64(i + moves[move, 0]), uint64(j + moves[move, 1])
                if not (u < uint64(rows) and v < uint64(columns) and active[u, v]):
                    continue
                y = sources[u, v, 0] + top - tops[u] + moves[move, 2]
                x = sources[u, v, 1] + left - lefts[v] + moves[move, 3]
                place = y * width + x
                if not (uint64(y) < uint64(height) and uint64(x) < uint64(width)) or _among(
                    tried, count, place
                ):
                    continue
                factor = factors[uint64(y), uint64(x)]
                if not factor:
                    continue
                tried[uint64(count)] = place
                count += 1
                cost = float(_distance(flat, width, top * width + left, place)) * factor
                if cost < best:
                    others = 0.0
                    for n in range(uint64(neighbours)):
                        others += abs(beside[n, 0] - y) + abs(beside[n, 1] - x) > 1
                    cost *= 1 + coherence_weight * others
                    if cost < best:
                        best, improved[i, j, 0], improved[i, j, 1] = cost, y, x


@kernel
def inherit(
    usable: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    parents: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    coarse_sources: np.ndarray,
    sources: np.ndarray,
) -> None:
    """Double each parent's offset. `parents` gives each row's and column's parent, and the parent's place.

    Where that lands on the hole, the parent's own source serves: what is usable there is usable here.
    """
    parent_rows, parent_columns, parent_tops, parent_lefts = parents
    for i in range(len(tops)):
        for j in range(len(lefts)):
            y = 2 * coarse_sources[parent_rows[i], parent_columns[j], 0]
            x = 2 * coarse_sources[parent_rows[i], parent_columns[j], 1]
            down, across = tops[i] - 2 * parent_tops[i], lefts[j] - 2 * parent_lefts[j]
            if _is_usable(usable, y + down, x + across):
                y, x = y + down, x + across
            sources[i, j, 0], sources[i, j, 1] = y, x
