"""Drawn rooms, in which the straight lines that run into a hole have to come back."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data

import casi
from casi.measures.lines import line_counts, line_recall
from casi.pipeline import region as pipeline
from casi.pipeline.guide.prediction import Guide


def drawn(shapes, scale=1, wall=(190, 180, 165)):
    """Polygons on a wall of 400 x 300 px times `scale`, with a lens's blur and a sensor's grain."""
    scene = np.full((300 * scale, 400 * scale, 3), wall, np.uint8)
    for corners, colour in shapes:
        cv2.fillPoly(
            scene, [np.rint(np.multiply(corners, 16 * scale)).astype(np.int32)], colour, cv2.LINE_AA, 4
        )
    grain = np.random.default_rng(0).normal(0, 3, (*scene.shape[:2], 1))
    return (cv2.GaussianBlur(scene, None, 0.7) + grain).clip(0, 255).round().astype(np.uint8)


BEAM = [([(0, 60), (400, 215), (400, 240), (0, 78)], (70, 50, 40))]
WALLS = [
    ([(200, 0), (400, 0), (400, 300), (200, 300)], (140, 135, 130)),
    ([(0, 260), (200, 170), (400, 235), (400, 300), (0, 300)], (100, 70, 45)),
]
SLATS = [
    ([(0, top), (900, 140), (0, top + thick)], (30, 90, 100))
    for top, thick in [(10, 22), (48, 15), (85, 26), (126, 14), (160, 24), (205, 17), (238, 28)]
]


@pytest.mark.parametrize("shapes", [BEAM, WALLS, SLATS], ids=["a beam", "two walls", "slats in perspective"])
@pytest.mark.parametrize(("row", "column"), [(150, 200), (135, 180)])
def test_lines_run_through(disc, shapes, row, column):
    scene, hole = drawn(shapes), disc((300, 400), row, column, 62)
    filled = casi.fill(scene * ~hole[..., None], hole)
    assert line_recall([line_counts(scene, filled, hole)]) > 0.9
    assert np.abs(filled.astype(int) - scene)[hole].mean() < 6  # The grain alone gives 3.4.


def test_slats_in_front_of_a_hedge_cross_a_wide_hole(disc):
    hedge = cv2.resize(data.gravel(), (1000, 700), interpolation=cv2.INTER_CUBIC)[..., None] * (0.7, 1, 0.4)
    (rows, columns), hole, wrong = np.mgrid[:700, :1000], disc((700, 1000), 350, 500, 230), []
    for slope, pitch in [(-0.05, 27), (-0.01, 38), (0.02, 30), (0.06, 35)]:
        places = (rows - 270 - slope * columns) / (pitch + columns / 400)
        slats = (places > 0) & (places < 5) & (places % 1 < 0.7)
        scene = cv2.GaussianBlur(np.where(slats[..., None], (20, 120, 150), hedge), None, 0.7).astype(
            np.uint8
        )
        errors = np.abs(casi.fill(scene, hole).astype(int) - scene).mean(2)
        wrong.append((errors[hole & slats] > 25).mean())
    assert np.mean(wrong) < 0.085


@pytest.mark.parametrize("left", [100, 290])
def test_a_sticker_is_not_cloned_with_the_fence_that_it_is_on(disc, left):
    def rectangle(x, y, width, height, colour):
        return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)], colour

    posts = [rectangle(x, 0, 9, 300, (30, 90, 100)) for x in range(0, 400, 37)]
    rails = [rectangle(0, y, 400, 7, (60, 70, 80)) for y in (30, 70, 200, 270)]
    scene = drawn([*posts, *rails, rectangle(left, 135, 22, 16, (240, 30, 30))])
    hole = disc((300, 400), 150, 200, 62)
    red, green, _ = casi.fill(scene, hole)[hole].T.astype(int)
    assert (red - green).max() < 35  # The wall has 10.


@pytest.mark.parametrize("kind", ["uint16", "float", "alpha", "cmyk", "grey"])
def test_lines_run_through_in_every_kind_of_picture(disc, kind):
    scene, hole = drawn(SLATS), disc((300, 400), 150, 200, 62)
    inks = np.dstack([255 - scene, np.full(hole.shape, 20, np.uint8)])
    picture, back = {
        "uint16": (scene * np.uint16(257), lambda filled: filled / 257),
        "float": (scene / np.float32(50) - 1, lambda filled: (filled + 1) * 50),
        "alpha": (cv2.cvtColor(scene, cv2.COLOR_RGB2RGBA), lambda filled: filled[..., :3]),
        "cmyk": (inks, lambda filled: 255 - filled[..., :3]),
        "grey": (scene[..., 0], lambda filled: np.dstack([filled] * 3)),
    }[kind]
    truth, filled = (
        back(each).clip(0, 255).astype(np.uint8)
        for each in (picture, casi.fill(picture, hole, cmyk=kind == "cmyk"))
    )
    assert line_recall([line_counts(truth, filled, hole)]) > 0.9
    assert np.abs(filled.astype(int) - truth)[hole].mean() < 6


def test_an_edge_in_a_large_photo_is_as_sharp_and_as_grainy_as_beside_the_hole(disc):
    scene, hole = drawn(BEAM, scale=6), disc((1800, 2400), 900, 1200, 380)
    truth, filled = (each[..., 0].astype(np.float32) for each in (scene, casi.fill(scene, hole)))
    true_steps, steps = (np.abs(np.diff(each[600:1200, 900:1500], axis=0)).max(0) for each in (truth, filled))
    assert np.median(steps) > 0.8 * np.median(true_steps)
    assert np.abs(filled - truth)[hole].mean() < 5
    wall = np.s_[560:660, 1150:1300]
    assert np.diff(filled[wall]).std() == pytest.approx(np.diff(truth[wall]).std(), rel=0.2)


def test_the_colours_beside_a_curved_skyline_do_not_run_together(disc):
    hole, across = disc((300, 400), 150, 200, 62), np.linspace(0, 400, 200)
    shares = []
    for phase in range(6):
        tops = 150 + 14 * np.sin(across / 45 + phase) + 6 * np.sin(across / 17 + 2 * phase)
        hill = [*zip(across, tops, strict=True), (400, 300), (0, 300)]
        blue = casi.fill(drawn([(hill, (120, 80, 50))], wall=(140, 185, 235)), hole)[..., 2]
        sky = (blue > 142).view(np.uint8)
        away = cv2.morphologyEx(sky, cv2.MORPH_GRADIENT, np.ones((7, 7))) == 0
        shares.append((np.abs(blue - np.where(sky, 235, 50))[hole & away] > 15).mean())
    assert np.mean(shares) < 0.015


def test_foliage_gets_no_streaks(disc):
    """Along a streak nothing changes, so the slopes round a pixel would share one direction."""
    rng, hole = np.random.default_rng(0), disc((300, 400), 150, 200, 62)
    leaves = sum(cv2.GaussianBlur(rng.normal(0, 70 * size, (300, 400)), None, size) for size in (1, 2.5))
    scene = (leaves[..., None] + (90, 130, 70)).clip(0, 255).astype(np.uint8)

    def coherence(picture):
        eigenvalues = cv2.cornerEigenValsAndVecs(picture[..., 1].copy(), 21, 3)[hole][:, :2]
        return np.mean(np.abs(np.diff(eigenvalues)[:, 0]) / eigenvalues.sum(1))

    assert coherence(casi.fill(scene, hole)) < 1.5 * coherence(scene)


@pytest.mark.parametrize(("error", "least", "most"), [(0.1, 0, 0.5), (60, 4, 60)])
def test_the_fill_follows_its_guide_as_far_as_that_is_sure(cat, disc, monkeypatch, error, least, most):
    hole = disc(cat.shape, 100, 150, 45)
    make_guide = pipeline.make_guide

    def true_guide(pyramid, settings, report):
        assert pyramid.hole.shape == hole.shape
        own = make_guide(pyramid, settings, report)
        image = np.dstack([cat, own.at(0, hole.shape)[..., 3]])
        return replace(Guide(image, 0, np.full(hole.shape, error, np.float32)), start=own.start)

    monkeypatch.setattr(pipeline, "make_guide", true_guide)
    assert least <= np.abs(casi.fill(cat, hole).astype(int) - cat)[hole].mean() < most
