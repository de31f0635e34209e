"""BMP. Pillow decodes; edits are written into the original's own rows, under its own header."""

import struct
from typing import BinaryIO

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from casi.files import formats, samples
from casi.files.photo import INCHES_IN_METRE, Metadata, Photo
from casi.files.source import Source

_FILE_HEADER, _OLD_HEADER, _V5_HEADER = 14, 12, 124
_RUN_LENGTHS, _BIT_FIELDS = (1, 2), 3
_RGBA_MASKS = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
_MASKS_16_BIT = (0x7C00, 0x3E0, 0x1F)
_EMBEDDED_PROFILE, _SRGB = b"DEBM", b"BGRs"


def read(source: Source) -> Photo:
    try:
        with source.open() as stream:
            image = BmpImageFile(stream)  # `Image.open` would apply Pillow's own, lower, pixel limit.
            source.check_size(*image.size)
            layout = _Layout(source.read())
            layout.check_whole(*image.size)
            decoded = np.atleast_3d(np.array(image.convert("L") if image.mode == "1" else image))
    except OSError as error:
        raise ValueError(str(error)) from error
    stored, coding = decoded, samples.Coding()
    if layout.bits <= 8:
        stored, coding = samples.unpack_palette(
            decoded // 255 if image.mode == "1" else decoded, layout.palette()
        )

    def rewrite(pixels: np.ndarray, edited: np.ndarray, out: BinaryIO) -> None:
        if layout.bits <= 8:
            rows = samples.pack_bits(coding.updated(pixels, edited), layout.bits)
        else:
            rows = layout.edit_colours(pixels, edited)
        out.write(layout.with_rows(rows))

    dpi = image.info.get("dpi", (0, 0))
    return Photo(
        stored, formats.BMP, Metadata(icc=layout.profile(), dpi=dpi if min(dpi) > 0 else None), rewrite
    )


def write(photo: Photo, out: BinaryIO) -> None:
    (height, width, channels), icc = photo.stored.shape, photo.metadata.icc
    density = [min(round(dpi * INCHES_IN_METRE), 2**31 - 1) for dpi in photo.metadata.dpi or (0, 0)]
    compression, masks = (_BIT_FIELDS, _RGBA_MASKS) if channels == 4 else (0, (0, 0, 0, 0))
    header = struct.pack("<2s8xI", b"BM", _FILE_HEADER + _V5_HEADER)
    header += struct.pack("<IiiHHI4xii8x", _V5_HEADER, width, height, 1, 8 * channels, compression, *density)
    header += struct.pack(
        "<4I4s48xIII4x", *masks, _EMBEDDED_PROFILE if icc else _SRGB, 4, _V5_HEADER, len(icc)
    )
    layout = _Layout(header + icc)
    out.write(layout.with_rows(photo.stored[..., [2, 1, 0, 3][:channels]].reshape(height, -1)))


class _Layout:
    """Where a BMP file keeps what."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.data_start, self._header_size = struct.unpack_from("<II", data, 10)
        self._is_old = self._header_size == _OLD_HEADER
        if self._is_old:
            height, self.bits = struct.unpack_from("<H2xH", data, 20)
            self._compression = self._colours = 0
        else:
            height, self.bits, self._compression, self._colours = struct.unpack_from("<i2xHI12xI", data, 22)
        self._row_order = slice(None, None, -1 if height > 0 else 1)

    def _row_size(self, width: int) -> int:
        return (width * self.bits + 31) // 32 * 4

    def check_whole(self, width: int, height: int) -> None:
        if self.data_start < _FILE_HEADER + self._header_size + (self.bits <= 8):  # A palette comes between.
            raise ValueError("its pixels overlap its header")
        size = self._row_size(width) * height
        if self._compression in _RUN_LENGTHS:
            (size,) = struct.unpack_from("<I", self._data, 34)
        if self.data_start + size > len(self._data):
            raise EOFError

    def palette(self) -> np.ndarray:
        size, count = 3 if self._is_old else 4, min(self._colours or 256, 1 << self.bits)
        entries = np.frombuffer(self._data, np.uint8, size * count, _FILE_HEADER + self._header_size)
        colours = entries.reshape(-1, size)[:, 2::-1]
        return colours[:, :1] if (colours == colours[:, :1]).all() else colours

    def profile(self) -> bytes:
        if self._header_size < _V5_HEADER or self._data[70:74] != _EMBEDDED_PROFILE:
            return b""
        at, size = struct.unpack_from("<II", self._data, 126)
        return self._data[_FILE_HEADER + at : _FILE_HEADER + at + size]

    def edit_colours(self, pixels: np.ndarray, edited: np.ndarray) -> np.ndarray:
        """The file's rows of 16, 24 or 32-bit pixels, from the top down, with the edits in them."""
        (height, width, channels), size = pixels.shape, self.bits // 8
        rows = np.frombuffer(self._data, np.uint8, height * self._row_size(width), self.data_start)
        cells = rows.reshape(height, -1)[self._row_order, : width * size].reshape(height, width, size).copy()
        masks = _MASKS_16_BIT if self.bits == 16 else _RGBA_MASKS
        if self._compression == _BIT_FIELDS:
            stated = struct.unpack_from(f"<{channels}I", self._data, 54)
            masks = stated if any(stated) else masks
        # Some programs keep alpha in the spare bits. Opaque is right for them, and harmless to the rest.
        spare = ~sum(masks[:channels]) & 0xFFFFFFFF if self.bits == 32 and cells[..., 3].any() else 0
        words = np.full(np.count_nonzero(edited), spare, "<u4")
        for values, mask in zip(pixels[edited].T, masks, strict=False):
            lowest = mask & -mask
            words |= np.rint(values * (mask // lowest / 255)).astype("<u4") * lowest
        cells[edited] = words.view(np.uint8).reshape(-1, 4)[:, :size]
        return cells.reshape(height, -1)

    def with_rows(self, rows: np.ndarray) -> bytes:
        """The whole file, with new rows of bytes given from the top down."""
        body = np.pad(rows[self._row_order], ((0, 0), (0, -rows.shape[1] % 4))).tobytes()
        header, profile = bytearray(self._data[: self.data_start]), self.profile()
        struct.pack_into("<I", header, 2, len(header) + len(body) + len(profile))
        if not self._is_old:
            compression = 0 if self._compression in _RUN_LENGTHS else self._compression
            struct.pack_into("<II", header, 30, compression, len(body))
        if profile:
            struct.pack_into("<I", header, 126, len(header) + len(body) - _FILE_HEADER)
        return bytes(header) + body + profile
