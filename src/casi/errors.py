"""The errors that casi raises on purpose. Each message names the cause, for a person to read."""


class CasiError(Exception):
    """The base of every error below."""


class ImageError(CasiError, ValueError):
    """The picture cannot be filled: a wrong shape or type, or a known pixel that is not finite."""


class MaskError(CasiError, ValueError):
    """The mask does not fit the picture, or leaves nothing to fill from."""


class OptionError(CasiError, ValueError):
    """An option has a value that casi does not take."""


class ModelError(CasiError):
    """The model file is missing, damaged or of an unknown kind."""


class TrainingError(CasiError):
    """A training run cannot start or go on."""


class MissingExtraError(CasiError, ImportError):
    """The feature needs one of the package's extras."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f'{feature} needs the "{extra}" extra. In the casi folder: pip install ".[{extra}]"')
