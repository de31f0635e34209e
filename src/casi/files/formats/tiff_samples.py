"""Reading a TIFF's samples exactly as stored, and turning them into pixels."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import pyvips

from casi.files import samples, vips
from casi.files.formats.tiff_strips import BITS, COMPRESSION, FLOAT, SAMPLE_FORMAT
from casi.files.metadata import ifd
from casi.files.source import Source

PHOTOMETRIC, CHANNELS, PLANAR, COLOUR_MAP, TILE_OFFSETS, EXTRA_SAMPLES = 262, 277, 284, 320, 324, 338
WHITE_IS_ZERO, GREY, RGB, PALETTE, CMYK, YCBCR = 0, 1, 2, 3, 5, 6
NOT_ALPHA, PREMULTIPLIED, STRAIGHT = 0, 1, 2

_LZMA = 34925
_READ_BY_TIFFFILE = {1, 8, 32773, 32946, _LZMA}  # none, Deflate, PackBits, old Deflate
_READ_BY_LIBVIPS = {2, 3, 4, 5, 7, *_READ_BY_TIFFFILE} - {_LZMA}  # and fax, LZW, JPEG
_COLOURS = {WHITE_IS_ZERO: 1, GREY: 1, PALETTE: 1, RGB: 3, YCBCR: 3, CMYK: 4}


def check_kind(source: Source, directory: ifd.Directory) -> None:
    photometric, bits = directory.number(PHOTOMETRIC, GREY), directory.number(BITS, 1)
    channels, sample_format = directory.number(CHANNELS, 1), directory.number(SAMPLE_FORMAT, 1)
    if channels < _COLOURS.get(photometric, channels + 1):
        space = "Lab" if photometric in (8, 9, 10) else "an unusual colour space"
        raise source.refusal(f"is a TIFF in {space}. Convert it to grey, RGB or CMYK.")
    depths = {1: (1, 2, 4, 8, 16) if channels == 1 else (8, 16), FLOAT: (16, 32, 64)}.get(sample_format, ())
    if bits not in depths or (photometric == PALETTE and (bits > 8 or channels > 1)):
        kind = "signed samples" if sample_format == 2 else "samples"
        raise source.refusal(f"is a TIFF with {bits}-bit {kind}. Convert it to 8 or 16 bits, or to float.")
    readable = _READ_BY_TIFFFILE if _is_beyond_libvips(directory) else _READ_BY_LIBVIPS
    if directory.number(COMPRESSION, 1) not in readable:
        raise source.refusal("is a TIFF whose compression casi cannot read. Save it with ZIP or none.")


def decode(stream: BinaryIO, directory: ifd.Directory) -> np.ndarray:
    """The samples. libvips would expand, invert or unpremultiply them, so it is shown a plainer header."""
    stream.seek(0)
    if _is_beyond_libvips(directory):
        return _decode_with_tifffile(stream)
    plainer = directory.only(directory.fields)
    if directory.number(PHOTOMETRIC, GREY) in (WHITE_IS_ZERO, PALETTE):
        plainer.set(PHOTOMETRIC, directory.fields[PHOTOMETRIC].type, [GREY])
    if extras := directory.numbers(EXTRA_SAMPLES):
        plainer.set(
            EXTRA_SAMPLES, directory.fields[EXTRA_SAMPLES].type, [STRAIGHT] + [NOT_ALPHA] * len(extras[1:])
        )
    patches = {
        directory.fields[tag].at: plainer.data(tag)
        for tag in (PHOTOMETRIC, EXTRA_SAMPLES)
        if plainer.data(tag)
    }
    source = pyvips.SourceCustom()
    source.on_read(_patched_reader(stream, patches))
    source.on_seek(stream.seek)
    stored = vips.decode(vips.load("tiff", source, unlimited=True))[..., : directory.number(CHANNELS, 1)]
    if (bits := directory.number(BITS, 1)) < 8:
        stored >>= 8 - bits
    return stored


def _is_beyond_libvips(directory: ifd.Directory) -> bool:
    tiled_planes = TILE_OFFSETS in directory.fields and directory.number(PLANAR) == 2
    return tiled_planes or directory.number(BITS) == 64 or directory.number(COMPRESSION) == _LZMA


def _decode_with_tifffile(stream: BinaryIO) -> np.ndarray:
    import tifffile

    with tifffile.TiffFile(stream) as file:
        planes = file.pages.first.asarray(squeeze=False)[:, 0]
    return np.concatenate(planes, axis=2, dtype=np.uint8 if planes.dtype == bool else planes.dtype)


def _patched_reader(stream: BinaryIO, patches: dict[int, bytes]) -> Callable[[int], bytearray]:
    changes = {at + index: byte for at, patch in patches.items() for index, byte in enumerate(patch)}

    def read(count: int) -> bytearray:
        start = stream.tell()
        data = bytearray(stream.read(min(count, 1 << 24)))
        for at, byte in changes.items():
            if start <= at < start + len(data):
                data[at - start] = byte
        return data

    return read


def unpack(stored: np.ndarray, directory: ifd.Directory) -> tuple[np.ndarray, samples.Coding]:
    """Pixels from samples, and the way back."""
    photometric, bits = directory.number(PHOTOMETRIC, GREY), directory.number(BITS, 1)
    if photometric == PALETTE:
        palette = np.array(directory.numbers(COLOUR_MAP)).reshape(3, -1).T
        return samples.unpack_palette(
            stored, (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
        )
    if bits < 8:
        ramp = samples.grey_ramp(bits)
        return samples.unpack_palette(stored, ramp[::-1] if photometric == WHITE_IS_ZERO else ramp)

    alpha = directory.number(EXTRA_SAMPLES, STRAIGHT)
    colours = _COLOURS[photometric]
    used = min(stored.shape[2], colours + (alpha != NOT_ALPHA))
    pixels, coding = stored[..., :used], samples.Coding()
    if alpha == PREMULTIPLIED and used > colours:
        pixels, coding = samples.unpack_premultiplied(pixels)
    inverted = photometric == WHITE_IS_ZERO
    if used == stored.shape[2] and not inverted:
        return pixels, coding

    # Saved selections and spot colours would keep the removed object's outline, so edits flatten them.
    usual = np.median(stored[::8, ::8, used:], axis=(0, 1)) if used < stored.shape[2] else np.empty(0)

    def encode(rows: np.ndarray) -> np.ndarray:
        rows = coding.encode(_inverted_grey(rows) if inverted else rows)
        return np.hstack([rows, np.tile(usual.astype(rows.dtype), (len(rows), 1))])

    return _inverted_grey(pixels) if inverted else pixels, samples.Coding(stored, encode)


def _inverted_grey(pixels: np.ndarray) -> np.ndarray:
    inverted = pixels.copy()
    inverted[..., 0] = pixels.dtype.type(samples.full_scale(pixels.dtype)) - pixels[..., 0]
    return inverted
