"""Pictures whose right fill is known, one for each way in which inpainters tend to fail."""

import cv2
import numpy as np
import pytest
from skimage import data

import casi
from casi.models.generators import Generator


def errors(picture, hole, **options):
    blanked = picture.copy()
    blanked[hole] = 0
    return np.abs(casi.fill(blanked, hole, **options).astype(float) - picture)[hole]


def gradient(height, width, angle=0.5):
    rows, columns = np.mgrid[:height, :width]
    ramp = rows * np.sin(angle) + columns * np.cos(angle)
    ramp = (ramp - ramp.min()) / np.ptp(ramp)
    return np.dstack([60 + 120 * ramp, 100 + 90 * ramp, 230 - 40 * ramp])


def bricks(height, width, course, length):
    rows, columns = np.mgrid[:height, :width]
    mortar = (rows % course < 3) | ((columns + rows // course % 2 * (length // 2)) % length < 3)
    return np.where(mortar[..., None], (205, 200, 190), (150, 70, 50)).astype(np.uint8)


@pytest.mark.parametrize("angle", [0, 0.5, np.pi / 2])
@pytest.mark.parametrize("radius", [6, 40, 130])
def test_a_gradient_comes_back_within_two_levels(disc, radius, angle):
    sky = gradient(480, 640, angle).round().astype(np.uint8)
    assert errors(sky, disc(sky.shape, 240, 300, radius)).max() <= 2


@pytest.mark.parametrize("colours", [[(0, 220, 0), (170, 40, 180)], [(230, 90, 40), (20, 10, 70)]])
def test_a_sky_between_coloured_things_takes_no_tint(disc, colours):
    sky, rows = gradient(400, 500), np.arange(400)[:, None] + 8 * np.sin(np.arange(500) / 27)
    rough = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 120, (400, 500)), None, 2.5)[..., None]
    scene = np.select([rows[..., None] < 125, rows[..., None] > 245], [rough + each for each in colours], sky)
    hole = disc(scene.shape, 200, 250, 95)
    open_sky = (np.abs(rows - 185) < 35)[hole]
    assert errors(scene.clip(0, 255).round().astype(np.uint8), hole)[open_sky].mean() < 1.2


def test_coloured_things_nearby_leave_few_scraps_on_grey_ground(disc):
    """They have the ground's brightness and texture. Matched in plain RGB, they cover 3 % of the fill."""
    hole, clear, shares = disc((320, 320), 160, 160, 50), disc((320, 320), 160, 160, 70), []
    for seed in range(8):
        grey = np.rot90((data.gravel, data.grass)[seed // 4](), seed)[:320, :320]
        ground = 0.6 * np.dstack([grey] * 3) + 60
        for top, left in np.random.default_rng(seed).integers(0, 300, (70, 2)):
            if not clear[top + 8, left + 8]:
                ground[top : top + 16, left : left + 16] += (-35, 10, 25)
        filled = casi.fill(ground.clip(0, 255).astype(np.uint8), hole)[hole]
        shares.append((np.ptp(filled, axis=1) > 20).mean())
    assert np.mean(shares) < 0.012


def test_a_sixteen_bit_gradient_gets_no_bands(disc):
    sky = (30000 + gradient(300, 400) * 8).round().astype(np.uint16)
    hole = disc(sky.shape, 150, 200, 60)
    assert errors(sky, hole).max() < 16
    assert np.abs(np.diff(casi.fill(sky, hole).astype(int), axis=1)).max() < 8


@pytest.mark.parametrize("shape", [(5, 5), (3, 200), (31, 17), (200, 300)])
def test_a_corner_gets_no_stray_colour(shape):
    hole = np.zeros(shape, bool)
    hole[: shape[0] // 4 + 1, : shape[1] // 4 + 1] = True
    assert errors(np.full((*shape, 3), (200, 30, 120), np.uint8), hole).max() <= 2
    assert errors(gradient(600, 800)[: shape[0], : shape[1]].round().astype(np.uint8), hole).max() <= 4


@pytest.mark.parametrize("radius", [2, 8, 40, 150])
@pytest.mark.parametrize("sigma", [3, 12])
def test_grain_keeps_its_strength(radius, sigma):
    clean = gradient(600, 800)
    grainy = (
        (clean + np.random.default_rng(0).normal(0, sigma, clean.shape)).clip(0, 255).round().astype(np.uint8)
    )
    mask = np.zeros((600, 800), np.uint8)
    for column in range(400 % (radius * 20), 800, radius * 20):
        cv2.circle(mask, (column, 300), radius, 1, -1)
    assert (casi.fill(grainy, mask) - clean)[mask > 0].std() == pytest.approx(sigma, rel=0.2)


@pytest.mark.parametrize(("size", "sigma", "slope"), [(0.85, 6, 0), (1.2, 14, 0.4), (1.7, 9, 1)])
def test_film_grain_keeps_its_strength_under_a_scratch(size, sigma, slope):
    clean, (rows, columns) = gradient(300, 400), np.mgrid[:300, :400]
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (300, 400)), None, size)[..., None]
    film = (0.8 * clean + grain * sigma / grain.std()).round().astype(np.uint8)
    scratch = np.abs(rows - 150 - slope * (columns - 200)) < 7.5 * np.hypot(1, slope)
    assert (casi.fill(film, scratch) - 0.8 * clean)[scratch].std() == pytest.approx(sigma, rel=0.15)


def test_a_blurred_background_stays_blurred_beside_sharp_texture(disc):
    noise = np.random.default_rng(0).normal(0, 1, (240, 320))
    scene = 128 + np.where(np.arange(320) < 190, cv2.GaussianBlur(noise, None, 8) * 500, noise * 25)
    hole = disc(scene.shape, 120, 160, 22)
    filled = casi.fill(scene.clip(0, 255).astype(np.uint8), hole)
    assert np.abs(cv2.Laplacian(filled, cv2.CV_32F))[hole].mean() < 2.5


@pytest.mark.parametrize(("course", "length"), [(16, 40), (13, 31), (25, 62)])
@pytest.mark.parametrize(
    "box", [np.s_[150:250, 180:300], np.s_[120:260, :90], np.s_[-100:, -130:], np.s_[:, :70]]
)
def test_bricks_keep_their_pattern(box, course, length):
    wall = bricks(400, 500, course, length)
    hole = np.zeros(wall.shape[:2], bool)
    hole[box] = True
    assert errors(wall, hole).mean() <= 10


@pytest.mark.parametrize("box", [np.s_[200:400, 100:330], np.s_[190:360, 130:360]])
def test_windows_return_in_their_places(box):
    rng = np.random.default_rng(4)
    facade = rng.normal((200, 185, 160), 2, (600, 500, 3))
    for floor, bay in np.ndindex(4, 4):
        window = facade[35 + 150 * floor :, 30 + 125 * bay :][:80, :65]
        window[:] = (30, 120, 200)
        window[8:-8, 8:-8] = rng.normal(rng.uniform(20, 70), 2, (64, 49, 1))
    hole = np.zeros((600, 500), bool)
    hole[box] = True
    assert errors(facade.astype(np.uint8), hole).mean() < 7


def test_another_seed_gives_another_fill_of_a_pattern(disc):
    rng = np.random.default_rng(0)
    panel = cv2.GaussianBlur(rng.normal(128, 200, (120, 60)), None, 2)
    wall = rng.normal(np.hstack([panel, panel]), 16).clip(0, 255).astype(np.uint8)
    hole = disc(wall.shape, 60, 30, 16)
    first, *others = (casi.fill(wall, hole, seed=seed)[hole].astype(int) for seed in range(4))
    assert np.mean([np.abs(other - first).mean() for other in others]) > 2


def test_a_sky_known_only_in_scraps_is_not_filled_with_ground():
    rough = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 200, (400, 400)), None, 2)[..., None]
    scene = gradient(400, 400, np.pi / 2)
    scene[220:] = np.add(rough[220:], (110, 80, 50))
    hole = np.ones((400, 400), bool)
    hole[300:] = hole[:, :24] = hole[:, -24:] = hole[:24] = False
    in_sky = np.nonzero(hole)[0] < 170
    assert errors(scene.clip(0, 255).astype(np.uint8), hole)[in_sky].mean() < 8


def test_a_horizon_runs_straight_through(disc):
    scene = gradient(400, 600, np.pi / 2)
    scene[203:] = (40, 70, 50)
    scene = (scene + np.random.default_rng(0).normal(0, 2, scene.shape)).round().astype(np.uint8)
    horizon = (casi.fill(scene, disc(scene.shape, 190, 300, 80))[..., 2] > 130).sum(0)
    assert np.abs(horizon - 203).max() <= 2


@pytest.mark.parametrize("short_by", [1, 2])
def test_an_object_does_not_grow_back_from_its_rim(disc, short_by):
    lawn = np.random.default_rng(0).normal((70, 130, 60), 6, (300, 400, 3)).astype(np.uint8)
    picture = lawn.copy()
    picture[disc(lawn.shape, 150, 200, 40)] = (230, 30, 40)
    hole = disc(lawn.shape, 150, 200, 40 - short_by)
    assert casi.fill(picture, hole)[hole, 0].max() < 110


@pytest.fixture
def guide_areas(monkeypatch):
    """The pixels of each pass of the network."""
    areas, run = [], Generator.inpaint
    monkeypatch.setattr(
        Generator, "inpaint", lambda self, image, hole: (areas.append(hole.size), run(self, image, hole))[1]
    )
    return areas


def test_specks_need_no_network(cat, guide_areas):
    scan, mask = cv2.resize(cat, (1200, 900)), np.zeros((900, 1200), np.uint8)
    for centre in np.random.default_rng(0).integers((1200, 900), size=(200, 2)).tolist():
        cv2.circle(mask, centre, 3, 1, -1)
    assert errors(scan, mask > 0).mean() < 3
    assert not guide_areas


def test_a_wire_is_filled_at_full_resolution_without_its_bounding_box(guide_areas):
    wall = bricks(2000, 3000, 16, 40)
    wire = cv2.line(np.zeros(wall.shape[:2], np.uint8), (0, 0), (2999, 1999), 1, 5) > 0
    assert errors(wall, wire).mean() < 3
    assert sum(guide_areas) < wire.size / 5
