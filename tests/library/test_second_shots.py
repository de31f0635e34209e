import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data
from skimage.metrics import peak_signal_noise_ratio
from typer.testing import CliRunner

import casi
from casi.cli import app

SCENE = data.coffee()
HOLE = cv2.circle(np.zeros((400, 600), np.uint8), (300, 250), 50, 1, -1) > 0
RED_BALL = np.full((80, 80, 3), (20, 200, 240), np.uint8)
# Of the scene's own colours, so that only its pattern gives it away.
CAMOUFLAGED = np.rot90(SCENE[210:290, 260:340], 2)


def with_object(thing, down=0, across=0):
    picture, round_part = SCENE.copy(), np.hypot(*(np.indices((80, 80)) - 39.5)) < 40
    picture[210 + down : 290 + down, 260 + across : 340 + across][round_part] = thing[round_part]
    return picture


def second_shot(picture):
    """Moved by 10 px, turned by 2 degrees and 7 % darker."""
    matrix = cv2.getRotationMatrix2D((300, 200), 2, 1) + np.array([[0, 0, 10], [0, 0, 0]])
    return (cv2.warpAffine(picture, matrix, (600, 400), borderMode=cv2.BORDER_REFLECT) * 0.93).astype(
        np.uint8
    )


def saved(picture, path):
    Image.fromarray(picture).save(path, quality=92)
    return path


def psnr(result):
    return peak_signal_noise_ratio(SCENE[HOLE], result[HOLE])


@pytest.fixture
def library(training_photos, tmp_path):
    return shutil.copytree(training_photos, tmp_path / "library")


@pytest.mark.parametrize("thing", [RED_BALL, CAMOUFLAGED, 0 * RED_BALL])
def test_a_second_shot_shows_what_was_behind_the_object(library, thing):
    photo, used = with_object(thing), []
    saved(photo, library / "itself.png")
    saved(second_shot(photo), library / "still there.jpg")
    shot = saved(second_shot(SCENE), library / "gone.jpg")
    result = casi.fill(photo, HOLE, library=library, on_source=used.append)
    assert used == [shot]
    assert psnr(result) > psnr(casi.fill(photo, HOLE)) + 6
    assert np.array_equal(result[~HOLE], photo[~HOLE])


@pytest.mark.parametrize("thing", [RED_BALL, CAMOUFLAGED])
def test_with_no_usable_photo_the_fill_is_a_plain_one(library, thing):
    photo = with_object(thing)
    saved(photo, library / "itself.png")
    saved(cv2.resize(photo, (300, 200), interpolation=cv2.INTER_AREA), library / "small copy.jpg")
    saved((255 * (photo / 255) ** 0.8).astype(np.uint8), library / "brightened.jpg")
    saved(second_shot(photo), library / "still there.jpg")
    saved(second_shot(with_object(thing, 4, 6)), library / "swayed.jpg")
    assert np.array_equal(casi.fill(photo, HOLE, library=library), casi.fill(photo, HOLE))


@pytest.mark.parametrize("thing", [RED_BALL, CAMOUFLAGED])
@pytest.mark.parametrize("across", [25, 60])
def test_an_object_that_has_half_left_is_not_brought_back(tmp_path, thing, across):
    moved = with_object(thing, 0, across)
    result = casi.fill(with_object(thing), HOLE, sources=[saved(second_shot(moved), tmp_path / "shot.png")])
    telling = HOLE & (np.abs(moved.astype(int) - SCENE).max(2) > 40)
    assert (np.abs(result.astype(int) - moved).max(2) < 8)[telling].mean() < 0.15


@pytest.mark.parametrize(("colour", "opacity", "step"), [((230, 20, 40), 1, 25), ((255, 0, 255), 0.5, 12)])
def test_frames_that_share_a_logo_fill_each_other_without_a_stain(tmp_path, colour, opacity, step):
    logo = cv2.putText(np.zeros((300, 400), np.uint8), "TV1", (240, 90), 0, 1.6, 1, 9)
    logo = cv2.circle(logo, (215, 72), 20, 1, -1)
    hole, alpha = cv2.dilate(logo, np.ones((5, 5))) > 0, opacity * logo[..., None]
    truths = [SCENE[40 + n * step // 3 :, n * step :][:300, :400] for n in range(5)]
    frames = [(truth * (1 - alpha) + alpha * np.array(colour)).astype(np.uint8) for truth in truths]
    for number, frame in enumerate(frames):
        saved(frame, tmp_path / f"{number}.png")
    error = (casi.fill(frames[2], hole, library=tmp_path).astype(int) - truths[2])[hole]
    assert np.abs(error.mean(0)).max() < 2
    assert np.abs(error).mean() < 3


def test_a_real_shot_comes_before_an_earlier_fill(library):
    photo, used = with_object(RED_BALL), []
    saved(casi.fill(photo, HOLE), library / "filled.png")
    shot = saved(second_shot(SCENE), library / "gone.jpg")
    casi.fill(photo, HOLE, library=library, on_source=used.append)
    assert used == [shot]


def test_a_deep_grey_photo_takes_from_a_colour_shot(tmp_path):
    truth, photo = (
        cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) * np.uint16(257) for each in (SCENE, with_object(RED_BALL))
    )
    result = casi.fill(photo, HOLE, sources=[saved(second_shot(SCENE), tmp_path / "shot.png")])
    assert peak_signal_noise_ratio(truth[HOLE], result[HOLE]) > 28


@pytest.mark.parametrize("marker", [np.nan, -9999])
def test_values_that_mark_no_data_beside_the_hole_do_not_spoil_a_shot(tmp_path, marker):
    photo = with_object(RED_BALL) / np.float32(255)
    photo[240:260, 351:360] = marker
    result = casi.fill(photo, HOLE, sources=[saved(second_shot(SCENE), tmp_path / "shot.png")])
    assert peak_signal_noise_ratio(SCENE[HOLE] / np.float32(255), result[HOLE]) > 28


def test_a_blurred_shot_is_sharpened(tmp_path):
    blurred = cv2.GaussianBlur(SCENE, None, 1.5)
    result = casi.fill(with_object(RED_BALL), HOLE, sources=[saved(blurred, tmp_path / "shot.png")])
    assert psnr(result) > psnr(blurred) + 2


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 257), (np.float32, 1 / 255)])
@pytest.mark.parametrize("channels", [np.s_[:], 1])
def test_a_clean_shot_gets_the_photos_grain(tmp_path, dtype, scale, channels):
    smooth = cv2.GaussianBlur(SCENE, None, 1)[..., channels] * 0.8 + 25
    grain = np.random.default_rng(0).normal(0, 5, HOLE.shape)
    photo = (smooth.T + grain.T).T
    photo[HOLE] = 255
    shot = saved(smooth.round().astype(np.uint8), tmp_path / "shot.png")
    added = casi.fill((photo * scale).astype(dtype), HOLE, sources=[shot]) / scale - smooth
    assert 3 < added[HOLE].std() < 6
    assert np.abs(cv2.blur(added, (9, 9))[HOLE]).mean() < 2


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 257), (np.float32, 1 / 255)])
def test_a_soft_shot_keeps_a_lamp_that_is_brighter_than_all_of_the_photo(tmp_path, dtype, scale):
    lamp, dim = np.hypot(*(np.indices(HOLE.shape).T - (250, 300)).T), SCENE * 0.3
    shot = np.where(lamp[..., None] < 25, (250, 240, 90), cv2.GaussianBlur(dim, None, 1.2)).astype(np.uint8)
    photo = (np.where(HOLE[..., None], (0, 0, 70), dim) * scale).astype(dtype)
    filled = casi.fill(photo, HOLE, sources=[saved(shot, tmp_path / "shot.png")]) / scale
    assert filled[lamp < 18].mean(0) == pytest.approx((250, 240, 90), rel=0.12)


def test_the_command_names_its_sources_and_redoes_a_photo_when_the_library_changes(library, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    saved(with_object(RED_BALL), photos / "a.png")
    arguments = [
        "fill",
        photos,
        saved(HOLE, tmp_path / "mask.png"),
        "-o",
        tmp_path / "out",
        "--library",
        library,
        "--json",
    ]

    def row():
        return json.loads(CliRunner().invoke(app, list(map(str, arguments))).stdout)[0]

    assert [(each["status"], each["sources"]) for each in (row(), row())] == [("filled", []), ("skipped", [])]
    shot = saved(second_shot(SCENE), library / "gone.jpg")
    assert row()["sources"] == [str(shot)]
