"""`casi adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from casi.cli.similar import indexed
from casi.cli.train import AsJson, Config, Preset, model_named, report_outcome, showing_progress
from casi.errors import extra_needed


def adapt(
    photo: Annotated[Path, typer.Argument(help="The photo that the model is to fill.")],
    mask: Annotated[Path, typer.Argument(help="White is the hole, which is never learnt from.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    library: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder of your photos.")] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="How many of its nearest photos to learn from.")] = 32,
    seconds: Annotated[float, typer.Option(help="Train for this long.")] = 60,
    start_from: Annotated[
        Path | None, typer.Option("--from", help="The model to fine-tune. The default is the bundled one.")
    ] = None,
    preset: Preset = None,
    config: Config = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the crops, holes and noise.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fine-tune a model on a photo and on the photos most like it."""
    from casi.cli.console import say

    with extra_needed("casi adapt", "train"):
        from casi.api import adapting
        from casi.learning.settings import read_toml

    settings = (read_toml(config) if config else {}) | ({} if seed is None else {"seed": seed})
    index = indexed(library) if library else None
    with showing_progress() as show:
        trained = adapting.adapt(
            photo,
            mask,
            output,
            library=index,
            k=k,
            seconds=seconds,
            start_from=model_named(start_from),
            preset=preset,
            settings=settings,
            on_progress=show,
            on_message=say,
        )
    report_outcome(trained, as_json)
