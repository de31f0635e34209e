"""Each kernel against a slow, obvious version."""

import numpy as np
import pytest

from casi.imaging.boxes import Box
from casi.pipeline.blend.relax import relax
from casi.pipeline.nearest import UNUSABLE, find_nearest
from casi.pipeline.params import PATCH, SynthesisParams
from casi.pipeline.pyramid import Level
from casi.pipeline.synthesis.kernels.match import STRETCH, propagate
from casi.pipeline.synthesis.kernels.vote import hold, patch_means, vote
from casi.pipeline.synthesis.nnf import NearestNeighbourField
from casi.pipeline.synthesis.search import search_near


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def nnf(rng):
    hole = np.zeros((41, 53), bool)
    top, left = rng.integers(0, 30, 2)
    hole[top : top + 11, left : left + 14] = True
    level = Level(rng.integers(0, 256, (41, 53, 4), np.uint8), hole, Box.around(hole), 6)
    nnf = NearestNeighbourField(level, level.image, SynthesisParams())
    nnf.sources[:] = rng.choice(np.argwhere(level.usable), nnf.active.shape)
    return nnf


def patch(picture, top, left):
    return picture[top : top + PATCH, left : left + PATCH].astype(float)


def test_usable_patches_are_the_whole_ones_that_miss_the_hole(nnf):
    for top, left in np.ndindex(nnf.level.hole.shape):
        square = patch(nnf.level.hole, top, left)
        assert nnf.level.usable[top, left] == (square.shape == (PATCH, PATCH) and not square.any())


def test_vote_is_the_weighted_mean_of_biased_patches(nnf, rng):
    image, taper = nnf.level.image, rng.uniform(0.5, 1, PATCH).astype(np.float32)
    weights = rng.uniform(0.1, 1, nnf.active.shape).astype(np.float32)
    biases = rng.normal(0, 9, (*weights.shape, 4)).astype(np.float32)
    sums, shares = np.zeros(image.shape), np.zeros((*image.shape[:2], 1))
    for i, j in np.ndindex(weights.shape):
        place = np.s_[nnf.tops[i] : nnf.tops[i] + PATCH, nnf.lefts[j] : nnf.lefts[j] + PATCH]
        share = weights[i, j] * np.outer(taper, taper)[..., None]
        sums[place] += share * (patch(image, *nnf.sources[i, j]) + biases[i, j])
        shares[place] += share

    out, hole = np.zeros(image.shape, np.float32), nnf.level.hole
    vote(
        0,
        nnf.box.shape[0],
        image,
        nnf.tops,
        nnf.lefts,
        nnf.sources,
        weights,
        biases,
        taper,
        hole,
        (0, 0),
        out,
    )

    assert np.allclose(out[hole], sums[hole] / shares[hole], atol=1e-2)
    assert not out[~hole].any()


def test_patch_means(nnf):
    means = np.zeros((*nnf.active.shape, 4), np.float32)
    patch_means(0, len(nnf.tops), nnf.level.image, nnf.sources, nnf.active, means)
    for i, j in np.argwhere(nnf.active):
        assert np.allclose(means[i, j], patch(nnf.level.image, *nnf.sources[i, j]).mean((0, 1)))


def chroma(colours):
    return colours[..., :3] - colours[..., :3].mean(-1, keepdims=True)


def test_hold_moves_the_holes_brightness_and_chroma_by_their_shares(nnf, rng):
    box, hole, image = nnf.box, nnf.level.hole, nnf.level.image.copy()
    target, shares = rng.integers(0, 256, (*box.shape, 4), np.uint8), rng.random(box.shape, np.float32)
    expected = image.astype(float)
    gap, share = (target - expected[box.slices])[..., :3], shares[..., None]
    change = share * (gap - chroma(gap)) + np.maximum(share, 0.6) * chroma(gap)
    expected[box.slices][..., :3] += change * hole[box.slices][..., None]
    hold(0, box.shape[0], target, shares, 0.6, hole, box[:2], image)
    assert np.abs(image - expected.clip(0, 255)).max() < 0.501


def squared_difference(one, other):
    gap = one - other
    parts = STRETCH[0] * (gap[..., :3] - chroma(gap)), STRETCH[1] * chroma(gap), STRETCH[3] * gap[..., 3]
    return sum((part**2).sum() for part in parts)


def test_propagate_takes_the_cheapest_usable_candidate(nnf, rng):
    level, tops, lefts = nnf.level, nnf.tops, nnf.lefts
    moves, improved = (
        np.array([(0, 0, 0, 0), (0, 1, 0, 0), (-1, 0, 0, 0), (0, 0, 1, -1)]),
        nnf.sources.copy(),
    )

    factors = rng.integers(16, 20, level.usable.shape, np.uint8) * level.usable
    propagate(
        0,
        len(tops),
        level.image,
        factors,
        tops,
        lefts,
        nnf.active,
        nnf.active,
        moves,
        0.05,
        nnf.sources,
        improved,
    )

    active, usable = ({tuple(place) for place in np.argwhere(each)} for each in (nnf.active, level.usable))
    for i, j in active:
        candidates = {
            tuple(
                nnf.sources[i + a, j + b] + (tops[i] - tops[i + a] + down, lefts[j] - lefts[j + b] + across)
            )
            for a, b, down, across in moves
            if (i + a, j + b) in active
        }
        own = patch(level.image, tops[i], lefts[j])
        beside = [(a, b) for a, b in active if abs(a - i) + abs(b - j) == 1]
        followed = [nnf.sources[a, b] + (tops[i] - tops[a], lefts[j] - lefts[b]) for a, b in beside]
        costs = {
            c: squared_difference(own, patch(level.image, *c))
            * factors[c]
            * (1 + 0.05 * sum(np.abs(f - c).sum() > 1 for f in followed))
            for c in candidates & usable
        }
        assert tuple(improved[i, j]) == min(costs, key=costs.get)


def test_find_nearest_ranks_the_cheapest_places(rng):
    width, place, penalty, forgiven = 90, 20 * 90 + 40, 0.01, 0.7
    flat, factors = (
        rng.normal(0, 30, (2, 50, width)).astype("f4").ravel(),
        rng.uniform(1, 2, 50 * width).astype("f4"),
    )
    taps, weights = (
        rng.integers(2, size=14) * 50 * width + rng.integers(-300, 300, 14),
        rng.dirichlet([1] * 14).astype("f4"),
    )
    factors[place] = UNUSABLE
    costs, sources = np.empty(5, np.float32), np.empty(5, np.int64)

    find_nearest(
        flat, factors, taps, weights, width, place, (-9, -30, 12, 34, 2), forgiven, penalty, costs, sources
    )

    def cost(down, across):
        steps = flat[place + down * width + across + taps] - flat[place + taps]
        error = 1 + weights @ steps**2 - forgiven * (weights @ steps) ** 2
        return error * factors[place + down * width + across] * (1 + penalty * (down**2 + across**2))

    best = sorted((cost(y, x), place + y * width + x) for y in range(-9, 12, 2) for x in range(-30, 34))[:5]
    assert np.allclose(np.c_[costs, sources], best, rtol=1e-4)


@pytest.mark.parametrize("corner", [(0, 0), (30, 42), (12, 20)])
def test_search_finds_a_planted_copy_and_never_an_unusable_patch(rng, corner):
    image, hole = rng.integers(0, 256, (41, 53, 4), np.uint8), np.zeros((41, 53), bool)
    hole[corner[0] :, corner[1] :][:11, :11] = True
    level = Level(image, hole, Box.around(hole), 6)
    nnf = NearestNeighbourField(level, image, SynthesisParams())
    nnf.start_anywhere()
    top, left = nnf.tops[2], nnf.lefts[2]
    source = min(
        np.argwhere(level.usable).tolist(), key=lambda at: abs(np.hypot(at[0] - top, at[1] - left) - 18)
    )
    image[source[0] :, source[1] :][:PATCH, :PATCH] = patch(image, top, left)

    search_near(nnf, nnf.active, 0, 1, SynthesisParams())

    assert nnf.sources[2, 2].tolist() == source
    assert level.usable[*nnf.sources.transpose(2, 0, 1)].all()


def test_relax_finds_the_least_squares_colours():
    rng, (height, width) = np.random.default_rng(0), (6, 7)
    start, across, down = rng.normal(0, 10, (3, height, width, 3)).astype(np.float32)
    weights, fidelity = rng.uniform(0.01, 1, (2, height, width)).astype(np.float32)
    hole, pixels = rng.random((height, width)) < 0.7, np.eye(height * width).reshape(height, width, -1)
    terms = [
        (pixels, start, fidelity),
        (np.diff(pixels, axis=1), across[:, :-1], weights[:, :-1]),
        (np.diff(pixels, axis=0), down[:-1], weights[:-1]),
    ]
    matrix, wanted = (
        np.vstack([np.vstack(term[part] * np.sqrt(term[2])[..., None]) for term in terms]) for part in (0, 1)
    )
    expected = start.copy()
    expected[hole] = np.linalg.lstsq(
        matrix[:, hole.ravel()], wanted - matrix[:, ~hole.ravel()] @ start[~hole]
    )[0]
    relax(start, hole, across, down, weights, fidelity, 200, 1.85)
    assert np.allclose(start, expected, atol=1e-3)
