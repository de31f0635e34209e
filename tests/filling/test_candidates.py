"""The geometry behind the judge's candidates, against slow references and scenes whose answer is known."""

import cv2
import numpy as np
import pytest

from casi.imaging.boxes import Box
from casi.imaging.masks import depths
from casi.pipeline.guide.candidates import Candidates
from casi.pipeline.guide.copies import ShiftSearch
from casi.pipeline.guide.distinct import distinct_things
from casi.pipeline.guide.kernels.cells import add_detail, summarise
from casi.pipeline.guide.kernels.copies import align, shift_errors
from casi.pipeline.guide.kernels.rays import cast_rays
from casi.pipeline.guide.lines import vanishing_points
from casi.pipeline.params import CopyParams, DistinctParams, JudgeParams, LineParams
from casi.pipeline.pyramid import Level


def fan(point, shape=(200, 260)):
    """Smooth stripes that all run to `point`, about 25 px apart in the picture's middle."""
    rows, columns = np.indices(shape)
    middle = complex(shape[1] / 2, shape[0] / 2) - complex(*point)
    angles = np.angle((columns + 1j * rows - complex(*point)) / middle)
    return np.rint(128 + 100 * np.sin(angles * max(8, round(abs(middle) / 4)))).astype(np.uint8)


@pytest.mark.parametrize("point", [(700, -90), (-1e6, 3e5), (130, 2e4), (60, 40)])
def test_both_rays_continue_stripes_that_run_to_their_point(disc, point):
    stripes, hole = fan(point), disc((200, 260), 110, 140, 45)
    picture, outside = np.dstack([stripes * ~hole] * 4), depths(~hole)
    colours, evidence = np.zeros((2, 112, 112, 4), np.uint8), np.zeros((2, 28, 28, 8), np.float32)
    signed = depths(outside < 1.5) - np.maximum(outside - 1.5, 0)
    cast_rays(picture, signed, 54, 84, np.array(point, float), 4, colours, evidence)
    box = np.s_[54:166, 84:196]
    for ray in colours:
        assert (ray[hole[box], 3] == 255).all()
        assert np.abs(ray[..., 0].astype(int) - stripes[box])[hole[box]].mean() < 1.5
    lengths, changes, differences = evidence[:, 14, 14, [0, 1, 5]].T
    assert lengths == pytest.approx([46, 46], abs=4) and changes.max() < 2 and differences.max() < 2


@pytest.mark.parametrize("point", [(700, -90), (-400, 160), (130, 2e4)])
def test_the_vanishing_point_of_stripes_is_found(disc, point):
    hole = disc((200, 260), 100, 130, 40)
    stripes = cv2.GaussianBlur(np.where(fan(point) > 128, 200, 50).astype(np.uint8), None, 1)
    found = vanishing_points(
        stripes, depths(~hole), Level(stripes, hole, Box.around(hole), 40), LineParams()
    )[0][0]
    for place in np.array([(90, 60), (170, 140)]):
        ours, true = (complex(*each) for each in (found[:2] - found[2] * place, point - place))
        assert abs(np.sin(np.angle(ours / true))) < 0.006


@pytest.mark.parametrize("slant", [0, 0.0012])
def test_a_copy_restores_tiles_even_on_a_slanting_wall(disc, slant):
    tile = cv2.GaussianBlur(np.tile(np.random.default_rng(0).normal(150, 260, (45, 55)), (14, 14)), None, 2)
    tile[::45] = tile[1::45] = tile[2::45] = tile[:, ::55] = tile[:, 1::55] = tile[:, 2::55] = -100
    view = np.array([[1.0, 0, 0], [0, 1, 0], [slant, 0, 1]]) @ [[1, 0, -200], [0, 1, -150], [0, 0, 1]]
    view = [[1, 0, 400], [0, 1, 300], [0, 0, 1]] @ view
    wall = cv2.warpPerspective(
        cv2.GaussianBlur(tile, None, 1), view, (400, 300), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    wall, hole = wall.clip(0, 255).astype(np.uint8), disc((300, 400), 150, 200, 35)
    image = np.dstack([np.where(hole, np.uint8(128), wall)] * 4)
    found = Candidates(Level(image, hole, Box.around(hole), 35), 0, JudgeParams())
    copies = found.pictures[1 : 1 + len(found.homographies), ..., 0].astype(int)
    assert np.abs(copies - wall[found.box.slices])[:, hole[found.box.slices]].mean(1).min() < 4


def test_a_copy_carries_a_pattern_further_than_the_known_part_is_wide():
    tile = cv2.GaussianBlur(np.random.default_rng(0).normal(128, 300, (120, 44)), None, 2)
    wall, hole = np.tile(tile, 4).clip(0, 255).astype(np.uint8), np.tile(np.arange(176) >= 80, (120, 1))
    image = np.dstack([np.where(hole, np.uint8(128), wall)] * 4)
    found = Candidates(Level(image, hole, Box.around(hole), 48), 0, JudgeParams())
    copies = found.pictures[1 : 1 + len(found.homographies), ..., 0].astype(int)
    far = Box(4, 140, 116, 172)
    assert np.abs(copies[:, *far.seen_from(found.box).slices] - wall[far.slices]).mean((1, 2)).min() < 4


def test_shift_errors_are_plain_sums():
    rng = np.random.default_rng(0)
    planes = np.float32([*rng.uniform(0, 60, (2, 40, 50)), rng.random((40, 50)) < 0.7])
    ring, hole = (rng.integers((8, 8, 0), (42, 32, 3), (count, 3)) for count in (30, 9))
    sums, expected = np.zeros((2, 3, 3, 16, 16), np.float32)
    shift_errors(0, 16, planes, ring, hole, 40.0, sums)
    for x, y, sector in ring:
        near = planes[:, y - 8 : y + 8, x - 8 : x + 8]
        errors = np.abs(near[:2] - planes[:2, y, x, None, None]).sum(0).clip(max=40)
        expected[:2, sector] += errors * near[2], near[2]
    for x, y, sector in hole:
        expected[2, sector] += planes[2, y - 8 : y + 8, x - 8 : x + 8]
    assert sums == pytest.approx(expected, rel=1e-4)


def test_alignment_finds_a_fraction_of_a_pixel_under_other_light():
    rows, columns = np.indices((80, 200))
    grey = np.float32(40 * np.sin(columns * 2 * np.pi / 20.15) + 40 * np.sin(rows / 3) + 9 * (columns > 95))
    points, warp = np.random.default_rng(0).integers(20, 60, (200, 2)), np.eye(3)
    warp[:2, 2] = 80, 1
    align(grey, np.full(grey.shape, 9, np.float32), points, (40.0, 40.0, 24.0), warp, 0.02, 8)
    assert warp @ (40, 40, 1) == pytest.approx([40 + 4 * 20.15, 40, 1], abs=0.1)


def test_cell_means_and_full_detail_add_up_to_the_candidates():
    rng = np.random.default_rng(0)
    pictures, cells = rng.integers(0, 256, (3, 24, 32, 4), np.uint8), np.zeros((3, 6, 8, 6), np.float32)
    pictures[..., 3] = 255
    for picture, own in zip(pictures, cells, strict=True):
        summarise(picture, pictures[0], np.ones((6, 8), bool), own)
    assert cells[..., :3] == pytest.approx(pictures[..., :3].reshape(3, 6, 4, 8, 4, 3).mean((2, 4)))

    gains, out = rng.uniform(0.1, 1, (3, 6, 8)).astype(np.float32), np.zeros((24, 32, 3), np.float32)
    add_detail(0, 7, pictures, cells[..., :3], gains, out)
    expected = sum(
        cv2.resize(gain, (32, 24))[..., None] * (picture[..., :3] - cv2.resize(own[..., :3], (32, 24)))
        for picture, own, gain in zip(pictures, cells, gains, strict=True)
    )
    assert out == pytest.approx(expected, abs=0.01)


def test_no_plane_is_searched_whose_horizon_nearly_meets_the_ring():
    """Rectified, the ring would be vast. Here it lies far to one side of the focus."""
    grey = np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8)
    hole = np.zeros(grey.shape, bool)
    hole[:120, :120] = True
    level = Level(np.dstack([grey] * 4), hole, Box(0, 0, 40, 40), 100)
    picture = np.dstack([grey, grey, grey, ~hole * np.uint8(255)])
    search = ShiftSearch(picture, grey, depths(~hole), level, CopyParams())
    for crossing in range(200, 300, 4):
        points = np.array([(crossing, 0, 1), (0, crossing, 1)], float)
        assert all(np.allclose(shift.homography[2, :2], 0) for shift in search.best(points))


def test_only_what_shows_once_and_does_not_touch_the_hole_is_distinct(disc):
    picture, hole = np.full((200, 301, 4), 120, np.uint8), disc((200, 301), 100, 150, 30)
    lone, touching = disc(hole.shape, 100, 50, 8), disc(hole.shape, 100, 184, 8)
    picture[lone], picture[touching] = (250, 20, 20, 0), (20, 250, 20, 0)
    for column in (40, 150, 260):
        picture[disc(hole.shape, 25, column, 8)] = 20, 20, 250, 0
    found = distinct_things(Level(picture, hole, Box.around(hole), 30), DistinctParams())
    assert found[lone].all() and not found[~disc(hole.shape, 100, 50, 20)].any()
