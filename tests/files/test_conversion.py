import numpy as np
import pytest
import pyvips
import tifffile
from PIL import Image

from casi.errors import FileError
from casi.files import read_photo


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".bmp", ".PNG"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_lossless_to_lossless(tmp_path, scene, edit, suffix, channels):
    source = tmp_path / ("a.png" if suffix == ".tif" else "a.tif")
    Image.fromarray(scene(45, 61, channels).squeeze()).save(source)
    result = edit(source, suffix)
    expected = Image.fromarray(result.after.squeeze()).convert("RGBA")
    assert (np.asarray(Image.open(result.path).convert("RGBA")) == np.asarray(expected)).all()


def test_bmp_keeps_a_profile_and_resolution(tmp_path, scene, edit, profile, exiftool):
    Image.fromarray(scene(channels=4)).save(tmp_path / "a.png", icc_profile=profile, dpi=(254, 254))
    again = edit(edit(tmp_path / "a.png", ".bmp").path)
    tags = exiftool(again.path)
    assert (tags["ICC-header:ColorSpaceData"].strip(), tags["File:PixelsPerMeterX"]) == ("RGB", 10_000)
    assert (np.asarray(Image.open(again.path)) == again.after).all()


@pytest.mark.parametrize(
    ("suffix", "dropped"),
    [
        (".png", ()),
        (".webp", ("depth past 8 bits",)),
        (".avif", ("depth past 10 bits",)),
        (".heic", ("depth past 10 bits",)),
        (".jpg", ("depth past 8 bits", "transparency (now white)")),
    ],
)
def test_what_a_format_cannot_hold_is_named(tmp_path, scene, edit, psnr, suffix, dropped):
    tifffile.imwrite(tmp_path / "a.tif", scene(channels=4, dtype=np.uint16), metadata=None)
    result = edit(tmp_path / "a.tif", suffix)
    assert result.dropped == dropped
    white = Image.new("RGBA", (64, 48), "white")
    expected = Image.alpha_composite(white, Image.fromarray((result.after >> 8).astype(np.uint8)))
    assert psnr(Image.alpha_composite(white, Image.open(result.path).convert("RGBA")), expected) > 35


def test_cmyk_stays_in_a_jpeg_and_becomes_srgb_in_a_png(tmp_path, edit, psnr):
    icc = pyvips.Operation.call("profile_load", "cmyk")
    Image.new("CMYK", (32, 32), (0, 255, 255, 0)).save(tmp_path / "a.tif", icc_profile=icc)
    assert psnr(Image.open(edit(tmp_path / "a.tif", ".jpg").path), Image.open(tmp_path / "a.tif")) > 45
    result = edit(tmp_path / "a.tif", ".png")
    red, green, blue = Image.open(result.path).getpixel((0, 0))
    assert red > 200 > 70 > max(green, blue)
    assert "icc_profile" not in Image.open(result.path).info
    assert result.dropped == ("CMYK (now sRGB)",)


def test_floats_are_converted_only_if_they_fit(tmp_path, scene, edit):
    tifffile.imwrite(tmp_path / "a.tif", scene(dtype=np.float32), photometric="rgb")
    result = edit(tmp_path / "a.tif", ".png")
    assert np.abs(read_photo(result.path).pixels / 65535 - result.after).max() < 1e-5
    tifffile.imwrite(tmp_path / "b.tif", scene(dtype=np.float32) * 9, photometric="rgb")
    with pytest.raises(FileError, match="outside 0 to 1"):
        edit(tmp_path / "b.tif", ".png")


def test_a_side_too_long_for_the_format(tmp_path, edit):
    Image.new("L", (17_000, 4)).save(tmp_path / "a.png")
    with pytest.raises(FileError, match="at most 16383"):
        edit(tmp_path / "a.png", ".webp")
