"""File names that came from outside, made fit for a page, a header or a folder."""

import os
import re
from pathlib import PurePosixPath
from urllib.parse import quote

from casi.files.formats import Format

# In bytes. It leaves room for a number and a suffix within the usual 255.
_LONGEST_STEM = 200
_UNWRITABLE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]' if os.name == "nt" else r"[\x00-\x1f\x7f/]")


def as_text(text: str) -> str:
    """A name on disk may hold bytes that are no text."""
    return text.encode(errors="replace").decode()


def file_name(given: str, form: Format) -> str:
    """`given`, made safe to write in any folder, with a suffix that says what the file is."""
    name = PurePosixPath(_UNWRITABLE.sub("_", given))
    stem = as_text(name.stem).strip(". ").encode()[:_LONGEST_STEM].decode(errors="ignore") or "photo"
    return stem + (name.suffix if name.suffix.lower() in form.suffixes else form.suffixes[0])


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


def media_type(form: Format) -> str:
    return f"image/{form.name.lower()}"
