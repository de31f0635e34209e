"""Saving into the output folder, over no file but the document's own last save."""

import os
import threading
from itertools import count
from pathlib import Path

from casi.errors import FileError
from casi.files import write_photo
from casi.server.document import Document

# Two documents must not both take a name that is still free.
_NAMING = threading.Lock()


def edited_name(name: Path, number: int = 1) -> Path:
    return name.with_stem(f"{name.stem}-edited{f'-{number}' if number > 1 else ''}")


def save_into(folder: Path, document: Document) -> tuple[Path, tuple[str, ...]]:
    """Returns the file's path within the folder, and the names of what it lacks."""
    with _NAMING:
        path = _own_file(document) or _free_file(folder / document.name)
        if not path.resolve().is_relative_to(folder.resolve()):
            raise FileError(f"{document.name.parent} in the output folder is a link that leads out of it.")
        dropped = write_photo(document.photo, document.edited(), path)
    document.saved_as = path, path.stat().st_mtime_ns
    return path.relative_to(folder), dropped


def _own_file(document: Document) -> Path | None:
    """A file that another program has changed since is no longer the document's."""
    if document.saved_as is None:
        return None
    path, written = document.saved_as
    return path if path.is_file() and path.stat().st_mtime_ns == written else None


def _free_file(path: Path) -> Path:
    names = (edited_name(path, number) if number else path for number in count())
    return next(name for name in names if not os.path.lexists(name))
