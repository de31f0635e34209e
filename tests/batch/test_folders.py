import os
import shutil

import numpy as np
import pytest
from PIL import Image

from casi import FillOptions, fill_file, fill_folder
from casi.batch.ledger import LEDGER_NAME
from casi.errors import FileError, ModelError, OptionError

NAMES = ["a.jpg", "a.png", "trip/B.JPG", "trip/海边.webp"]


@pytest.fixture
def run(tmp_path, make_photo, make_mask):
    for name in NAMES:
        make_photo(tmp_path / "in" / name)
        make_mask(tmp_path / "masks" / f"{name}.png")

    def statuses(options=None, output="out", **more):
        outcomes = fill_folder(tmp_path / "in", tmp_path / "masks", tmp_path / output, options, **more)
        return [outcome.status for outcome in outcomes]

    return statuses


def test_names_and_formats_are_mirrored(tmp_path, run):
    seen = []
    assert run(on_progress=lambda outcome, total: seen.append(total)) == ["filled"] * 4
    assert seen == [4] * 4
    for name in NAMES:
        written = Image.open(tmp_path / "out" / name)
        assert written.format == Image.open(tmp_path / "in" / name).format
        assert np.asarray(written)[..., 0].max() < 190


def test_bad_files_do_not_stop_the_rest(tmp_path, run, make_photo):
    (tmp_path / "in/a.jpg").write_bytes((tmp_path / "in/a.jpg").read_bytes()[:-50])
    Image.new("L", (64, 64), 255).save(tmp_path / "masks/a.png.png")
    make_photo(tmp_path / "in/b.png")
    assert run() == ["failed", "failed", "failed", "filled", "filled"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [LEDGER_NAME, "trip"]


def test_a_second_run_redoes_only_what_changed(tmp_path, run, make_photo, make_mask):
    run()
    os.utime(tmp_path / "in/a.jpg", (0, 0))
    assert run() == ["skipped"] * 4
    dates = (tmp_path / "in/a.png").stat()
    os.utime(make_photo(tmp_path / "in/a.png", seed=1), ns=(dates.st_atime_ns, dates.st_mtime_ns))
    make_mask(tmp_path / "masks/trip/B.JPG.png", more=3)
    assert run() == ["skipped", "filled", "filled", "skipped"]
    (tmp_path / "out/a.jpg").unlink()
    assert run(FillOptions(max_pixels=10**6)) == ["filled", "skipped", "skipped", "skipped"]
    assert run(FillOptions(grow=1)) == ["filled"] * 4
    shutil.move(tmp_path / "out", tmp_path / "moved")
    assert run(FillOptions(grow=1), output="moved") == ["skipped"] * 4


def test_an_interrupted_run_goes_on(tmp_path, run):
    def interrupt(outcome, total):
        if outcome.photo.name == "a.png":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(on_progress=interrupt)
    with (tmp_path / "out" / LEDGER_NAME).open("a") as ledger:
        ledger.write('{"name": "trip/B.J')
    (tmp_path / "out/.casi-0123.part").touch()
    assert run() == ["skipped", "skipped", "filled", "filled"]
    assert run() == ["skipped"] * 4
    assert not list((tmp_path / "out").glob("*.part"))


def test_files_that_casi_did_not_write_are_safe(tmp_path, run, make_photo):
    theirs = make_photo(tmp_path / "out/a.jpg", seed=5).read_bytes()
    (tmp_path / "out/a.png").symlink_to(tmp_path / "in/a.jpg")
    assert run()[:3] == ["failed", "failed", "filled"]
    assert (tmp_path / "out/a.jpg").read_bytes() == theirs
    assert run(overwrite=True)[:3] == ["filled", "failed", "skipped"]


@pytest.mark.parametrize("output", ["in", "masks", "in/trip/..", "in/a.jpg"])
def test_the_output_may_not_be_an_input(run, output):
    with pytest.raises(FileError):
        run(output=output, overwrite=True)


def test_originals_in_the_output_folder_are_safe(tmp_path, run, make_photo):
    before = make_photo(tmp_path / "in/trip/a.jpg").read_bytes()
    run(output="in/trip")
    assert (tmp_path / "in/trip/a.jpg").read_bytes() == before


def test_one_file_never_replaces_its_mask(tmp_path, run):
    with pytest.raises(FileError, match="is the mask"):
        fill_file(tmp_path / "in/a.png", tmp_path / "masks/a.png.png", tmp_path / "masks/a.png.png")


def test_what_would_fail_every_photo_stops_the_run(tmp_path, run):
    with pytest.raises(ModelError):
        run(FillOptions(model=tmp_path / "missing.onnx"))
    with pytest.raises(ModelError):
        run(FillOptions(model=tmp_path / "in/a.jpg"))
    with pytest.raises(OptionError, match="not both"):
        run(FillOptions(boxes=((0, 0, 4, 4),)))
