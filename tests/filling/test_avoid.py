"""Areas that texture may not come from."""

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import casi
from casi.cli import app
from casi.errors import MaskError

RED = (250, 10, 10)


@pytest.fixture
def grass():
    return np.random.default_rng(0).normal((70, 140, 60), 12, (200, 300, 3)).astype(np.uint8)


@pytest.mark.parametrize("refine", ["patch", "none"])
def test_nothing_of_an_avoided_neighbour_reaches_the_fill(grass, disc, refine):
    hole, neighbour = disc(grass.shape, 100, 150, 30), disc(grass.shape, 100, 190, 40)
    grass[neighbour] = RED
    assert (casi.fill(grass, hole, refine=refine)[hole, 0] > 200).any()
    result = casi.fill(grass, hole, avoid=neighbour, refine=refine)
    assert result[hole, 0].max() < 140
    assert np.array_equal(result[~hole], grass[~hole])


def test_texture_comes_from_afar_when_all_near_is_avoided(grass, disc):
    hole, avoid = disc(grass.shape, 100, 40, 10), np.zeros(grass.shape[:2], bool)
    grass[:, :150], avoid[:, :150] = RED, True
    filled = casi.fill(grass, hole, avoid=avoid)[hole]
    assert np.abs(filled.mean(0) - (70, 140, 60)).max() < 8
    assert filled.std(0).min() > 3


def test_the_fill_meets_an_avoided_area_of_nearly_its_colour(disc):
    picture = np.full((120, 160), 100, np.uint8)
    hole, avoid = disc(picture.shape, 60, 80, 15), disc(picture.shape, 60, 80, 25)
    picture[avoid] = 110
    assert np.abs(casi.fill(picture, hole, avoid=avoid)[hole] - 110.0).max() <= 1


def test_a_far_area_changes_nothing_and_avoiding_all_is_an_error(cat, disc):
    hole = disc(cat.shape, 40, 40, 10)
    assert np.array_equal(casi.fill(cat, hole, avoid=disc(cat.shape, 180, 280, 15)), casi.fill(cat, hole))
    with pytest.raises(MaskError, match="nothing to fill from"):
        casi.fill(cat, hole, avoid=~hole)


def test_the_command_takes_the_mask_and_redoes_a_folder_when_it_changes(cat, disc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    Image.fromarray(cat).save("photos/a.png")
    Image.fromarray(hole := disc(cat.shape, 100, 150, 20)).save("mask.png")
    for column in (110, 190):
        Image.fromarray(avoid := disc(cat.shape, 100, column, 25)).save("avoid.png")
        CliRunner().invoke(app, ["fill", "photos", "mask.png", "-o", "out", "--avoid", "avoid.png"])
        assert np.array_equal(np.array(Image.open("out/a.png")), casi.fill(cat, hole, avoid=avoid))
