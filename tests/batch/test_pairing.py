from pathlib import Path

import pytest

from casi.batch.pairing import find_pairs


@pytest.fixture
def pairs_of(tmp_path):
    def run(*names, masks="masks", output="out"):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        pairs, _ = find_pairs(tmp_path / "in", tmp_path / masks, tmp_path / output)
        return {
            pair.name.as_posix(): pair.problem or pair.mask.relative_to(tmp_path).as_posix() for pair in pairs
        }

    return run


def test_by_relative_path_and_stem(pairs_of):
    assert pairs_of("in/a.jpg", "in/a.png", "in/day 2/a.JPG", "masks/a.png", "masks/day 2/a_mask.png") == {
        "a.jpg": "masks/a.png",
        "a.png": "masks/a.png",
        "day 2/a.JPG": "masks/day 2/a_mask.png",
    }


def test_the_closest_name_wins(pairs_of):
    photos = ("in/a.jpg", "in/a.tif", "in/b.jpg", "in/b.png", "in/c.v2.jpg", "in/d.png")
    masks = ("a.png", "a.jpg.png", "b.jpg", "b.png", "c.png", "c.v2.png", "d.png", "d_mask.png")
    found = pairs_of(*photos, *(f"masks/{name}" for name in masks))
    assert [Path(mask).name for mask in found.values()] == [
        "a.jpg.png",
        "a.png",
        "b.jpg",
        "b.png",
        "c.v2.png",
        "d_mask.png",
    ]


def test_case_and_unicode_forms_do_not_matter(pairs_of):
    assert pairs_of("in/Cafe\u0301.JPG", "masks/caf\u00e9.png") == {"Cafe\u0301.JPG": "masks/caf\u00e9.png"}


def test_lamas_layout_has_both_in_one_folder(pairs_of):
    found = pairs_of("in/a.png", "in/a_mask.png", "in/b.png", "in/b_mask001.png", masks="in")
    assert found == {"a.png": "in/a_mask.png", "b.png": "in/b_mask001.png"}


def test_no_mask_or_several(pairs_of):
    found = pairs_of("in/a.jpg", "in/b.jpg", "masks/b.png", "masks/b.tif")
    assert "no mask" in found["a.jpg"]
    assert "several masks: b.png, b.tif" in found["b.jpg"]


def test_what_is_not_a_photo_is_left_out(pairs_of, tmp_path):
    hidden = ("in/._a.jpg", "in/.b.jpg", "in/.cache/c.jpg", "in/@eaDir/d.jpg", "in/a.xmp", "in/out/a.jpg")
    assert list(pairs_of("in/a.jpg", "in/m.png", *hidden, masks="in/m.png", output="in/out")) == ["a.jpg"]


def test_linked_folders_are_followed_but_not_in_circles(pairs_of, tmp_path):
    pairs_of("in/a.jpg", "elsewhere/b.jpg", "m.png", masks="m.png")
    (tmp_path / "in/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "in")
    assert list(pairs_of(masks="m.png")) == ["a.jpg", "more/b.jpg"]
