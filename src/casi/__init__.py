"""Remove objects from photos and repair damage, at full resolution, on an ordinary CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from casi.api import fill as fill
    from casi.errors import CasiError as CasiError

# Each name loads on first use, so that `import casi` and `casi --help` cost nothing.
_HOMES = {
    "fill": "casi.api",
    "CasiError": "casi.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'casi' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
