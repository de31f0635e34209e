"""Remove objects from photos and repair damage, at full resolution, on an ordinary CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from casi.api import fill as fill
    from casi.batch import FillOptions as FillOptions
    from casi.batch import fill_file as fill_file
    from casi.batch import fill_folder as fill_folder
    from casi.errors import CasiError as CasiError
    from casi.files import read_mask as read_mask
    from casi.files import read_photo as read_photo
    from casi.files import write_photo as write_photo

# Each name loads on first use, so that `import casi` and `casi --help` cost nothing.
_HOMES = {
    "fill": "casi.api",
    "fill_file": "casi.batch",
    "fill_folder": "casi.batch",
    "FillOptions": "casi.batch",
    "read_photo": "casi.files",
    "read_mask": "casi.files",
    "write_photo": "casi.files",
    "CasiError": "casi.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'casi' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
