"""PNG, TIFF, BMP and lossless WebP give back every pixel outside the hole, in the same kind of file."""

import struct
import zlib

import cv2
import numpy as np
import pytest
import pyvips
import tifffile
from PIL import Image

from casi.files import encode_photo, read_photo


def pillow_picture(scene, mode):
    picture = Image.fromarray(scene(45, 61, 4))
    if mode.startswith("P"):
        return picture.convert("RGB").quantize(int(mode[1:]))
    return picture.convert(mode)


@pytest.mark.parametrize(
    ("suffix", "mode", "options"),
    [
        *((".png", mode, {}) for mode in ("1", "L", "LA", "RGB", "RGBA", "P2", "P4", "P16", "P200")),
        (".png", "P16", {"transparency": bytes(range(0, 200, 20))}),
        (".png", "L", {"transparency": 128}),
        *((".tif", mode, {}) for mode in ("1", "L", "LA", "RGB", "RGBA", "CMYK", "P200")),
        (".tif", "1", {"compression": "group4"}),
        (".tif", "1", {"compression": "group4", "tiffinfo": {262: 0}}),
        (".tif", "RGB", {"compression": "tiff_lzw", "tiffinfo": {317: 2}}),
        (".tif", "RGBA", {"compression": "packbits"}),
        (".tif", "CMYK", {"compression": "tiff_adobe_deflate"}),
        *((".bmp", mode, {}) for mode in ("1", "L", "RGB", "RGBA", "P200")),
        (".webp", "RGB", {"lossless": True}),
        (".webp", "RGBA", {"lossless": True}),
    ],
    ids=str,
)
def test_pillow_sees_only_the_edit(tmp_path, scene, edit, suffix, mode, options):
    path = tmp_path / f"a{suffix}"
    pillow_picture(scene, mode).save(path, **options)
    result = edit(path)
    old, new = Image.open(path), Image.open(result.path)
    assert (new.mode, new.getpalette(), new.info) == (old.mode, old.getpalette(), old.info)
    expected = np.array(old)
    expected[result.hole] = expected[0, 0]
    assert (np.asarray(new) == expected).all()
    shown = old.convert(
        {1: "L", 2: "LA", 3: "RGB", 4: "CMYK" if mode == "CMYK" else "RGBA"}[result.before.shape[2]]
    )
    assert (np.atleast_3d(shown) == result.before).all()


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_png(tmp_path, scene, edit, channels, interlace):
    pixels = scene(channels=channels, dtype=np.uint16)
    kind = "grey16" if channels < 3 else "rgb16"
    pyvips.Image.new_from_array(pixels, interpretation=kind).pngsave(tmp_path / "a.png", interlace=interlace)
    result = edit(tmp_path / "a.png")
    assert (result.before == pixels).all()
    order = {1: [0], 2: [0, 3], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[channels]
    assert (np.atleast_3d(cv2.imread(result.path, cv2.IMREAD_UNCHANGED))[..., order] == result.after).all()
    assert result.path.read_bytes()[:33] == (tmp_path / "a.png").read_bytes()[:33]


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
@pytest.mark.parametrize("size", [(3, 2), (21, 35)])
def test_interlaced_palette_png(tmp_path, scene, edit, bits, size):
    image = pyvips.Image.new_from_array(scene(*size), interpretation="srgb")
    image.pngsave(tmp_path / "a.png", palette=True, bitdepth=bits, interlace=True)
    result = edit(tmp_path / "a.png")
    assert Image.open(result.path).info["interlace"]
    assert (np.asarray(Image.open(result.path).convert("RGB")) == result.after).all()


def test_new_colours_take_the_nearest_palette_entry(tmp_path):
    picture = Image.new("P", (4, 1))
    picture.putpalette([0, 0, 0, 250, 0, 0, 0, 0, 250, 255, 255, 255])
    picture.save(tmp_path / "a.png", transparency=3)
    photo = read_photo(tmp_path / "a.png")
    photo.pixels[0, 1:] = [(200, 30, 30, 255), (20, 20, 180, 240), (250, 0, 0, 10)]
    (tmp_path / "b.png").write_bytes(encode_photo(photo, np.ones((1, 4), bool))[0])
    assert np.asarray(Image.open(tmp_path / "b.png")).tolist() == [[0, 1, 2, 3]]


def test_a_filled_colour_never_turns_transparent_by_chance(tmp_path):
    Image.new("RGB", (3, 1), (9, 9, 9)).save(tmp_path / "a.png", transparency=(50, 60, 70))
    photo = read_photo(tmp_path / "a.png")
    photo.pixels[0, 1:] = [(50, 60, 70, 255), (1, 2, 3, 0)]
    (tmp_path / "b.png").write_bytes(encode_photo(photo, np.ones((1, 3), bool))[0])
    assert np.asarray(Image.open(tmp_path / "b.png").convert("RGBA"))[0, :, 3].tolist() == [255, 255, 0]


def test_png_colour_chunks_stay(tmp_path, scene, edit):
    Image.fromarray(scene()).save(tmp_path / "a.png")
    data, extra = (tmp_path / "a.png").read_bytes(), b""
    for chunk in (b"gAMA\0\0\xb1\x8f", b"cHRM" + bytes(range(32)), b"sRGB\0", b"cICP\x09\x10\0\1"):
        extra += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "a.png").write_bytes(data[:33] + extra + data[33:])
    assert edit(tmp_path / "a.png").path.read_bytes().startswith(data[:33] + extra)


@pytest.mark.parametrize(
    ("channels", "dtype", "options"),
    [
        (3, "u2", {}),
        (3, "u2", {"byteorder": ">", "compression": "zlib", "predictor": True}),
        (3, "u2", {"tile": (16, 16), "bigtiff": True}),
        (1, "u2", {"photometric": "miniswhite"}),
        (2, "u2", {"photometric": "minisblack", "extrasamples": ["unassalpha"]}),
        (4, "u2", {"extrasamples": ["unassalpha"]}),
        (5, "u1", {"photometric": "separated", "extrasamples": ["unassalpha"]}),
        (1, "f4", {}),
        (3, "f2", {}),
        (3, "f4", {"byteorder": ">", "compression": "zlib"}),
        (4, "f8", {"extrasamples": ["unassalpha"]}),
    ],
    ids=str,
)
def test_tifffile_sees_only_the_edit(tmp_path, scene, edit, channels, dtype, options):
    samples = scene(channels=channels, dtype=dtype).squeeze()
    if samples.dtype.kind == "f":
        samples = samples * 40 - 9  # Nothing may be clipped.
    tifffile.imwrite(
        tmp_path / "a.tif", samples, **({"photometric": "rgb"} if channels > 2 else {}) | options
    )
    result = edit(tmp_path / "a.tif")
    samples[result.hole] = samples[0, 0]
    with tifffile.TiffFile(tmp_path / "a.tif") as old, tifffile.TiffFile(result.path) as new:
        assert (new.byteorder, new.is_bigtiff) == (old.byteorder, old.is_bigtiff)
        for name in ("dtype", "compression", "predictor", "photometric", "extrasamples"):
            assert getattr(new.pages[0], name) == getattr(old.pages[0], name)
        assert (new.asarray() == samples).all()


@pytest.mark.parametrize(
    "options",
    [{"compression": "zlib"}, {"tile": (256, 256)}, {"compression": "lzma", "compressionargs": {"level": 0}}],
    ids=str,
)
def test_separate_planes_and_many_strips(tmp_path, scene, edit, options):
    samples = scene(400, 600, dtype=np.uint16)
    planes = np.moveaxis(samples, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", **options)
    result = edit(tmp_path / "a.tif")
    assert (result.before == samples).all()
    assert (tifffile.imread(result.path) == result.after).all()


def test_float_predictor(tmp_path, scene, edit):
    image = pyvips.Image.new_from_array(scene(dtype=np.float32), interpretation="scrgb")
    image.tiffsave(tmp_path / "a.tif", compression="lzw", predictor="float")
    result = edit(tmp_path / "a.tif")
    assert (cv2.imread(result.path, cv2.IMREAD_UNCHANGED)[..., ::-1] == result.after).all()


def test_premultiplied_alpha_stays_exact(tmp_path, scene, edit):
    samples = scene(channels=4)
    samples[..., :3] = samples[..., :3] * (samples[..., 3:] / 255)
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=["assocalpha"])
    result = edit(tmp_path / "a.tif")
    assert np.abs(result.before - np.asarray(Image.open(tmp_path / "a.tif"), int)).max() <= 1
    samples[result.hole] = samples[0, 0]
    assert (tifffile.imread(result.path) == samples).all()


def test_a_saved_selection_is_not_alpha_and_loses_the_outline(tmp_path, scene, edit):
    samples = scene(channels=4)
    samples[..., 3] = 0
    samples[2:5, 2:5, 3] = samples[30:35, 40:45, 3] = 255
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=["unspecified"])
    result = edit(tmp_path / "a.tif")
    assert result.before.shape[2] == 3
    samples[result.hole] = samples[0, 0]
    assert (tifffile.imread(result.path) == samples).all()


@pytest.mark.parametrize("mode", ["RGB", "YCbCr", "CMYK"])
def test_a_jpeg_compressed_tiff_is_not_compressed_lossily_again(tmp_path, scene, edit, psnr, mode):
    Image.fromarray(scene()).convert(mode).save(tmp_path / "a.tif", compression="jpeg")
    result = edit(tmp_path / "a.tif")
    assert psnr(Image.open(tmp_path / "a.tif").convert(Image.open(result.path).mode), result.before) > 45
    assert (tifffile.imread(result.path) == result.after).all()


def test_lossless_webp_keeps_colours_under_transparency(tmp_path, scene, edit):
    pixels = scene(channels=4)
    pixels[:10, :, 3] = 0
    Image.fromarray(pixels).save(tmp_path / "a.webp", lossless=True, exact=True)
    result = edit(tmp_path / "a.webp")
    assert (np.asarray(Image.open(result.path))[~result.hole] == pixels[~result.hole]).all()


def bmp(width, height, bits, compression, extra, body):
    header = struct.pack("<IiiHHII16x", 40, width, height, 1, bits, compression, len(body)) + extra
    return struct.pack("<2sI4xI", b"BM", 14 + len(header) + len(body), 14 + len(header)) + header + body


@pytest.mark.parametrize(
    "data",
    [
        bmp(8, -8, 24, 0, b"", bytes(range(192))),
        bmp(8, 8, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), bytes(range(100, 228))),
        bmp(8, 8, 4, 0, bytes(range(64)), bytes(range(0, 224, 7))),
        bmp(8, 8, 8, 1, bytes(range(256)) * 4, b"".join(bytes([8, row, 0, 0]) for row in range(8)) + b"\0\1"),
    ],
    ids=["top down", "565", "4 bits", "run lengths"],
)
def test_rarer_bmp_layouts(tmp_path, edit, data):
    (tmp_path / "a.bmp").write_bytes(data)
    result = edit(tmp_path / "a.bmp")
    assert (result.before == np.asarray(Image.open(tmp_path / "a.bmp").convert("RGB"))).all()
    assert (result.after == np.asarray(Image.open(result.path).convert("RGB"))).all()
