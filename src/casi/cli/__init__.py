"""The `casi` command: one module a command, each deferring its heavy imports."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

import casi
from casi.cli.adapt import adapt
from casi.cli.evaluate import evaluate
from casi.cli.extend import extend
from casi.cli.failures import PlainFailures
from casi.cli.fill import fill
from casi.cli.mask import mask
from casi.cli.score import score
from casi.cli.serve import serve
from casi.cli.similar import similar
from casi.cli.train import train

app = typer.Typer(
    name="casi",
    cls=PlainFailures,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help needs no rich, which takes longer to import than all the rest.
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(fill)
app.command()(extend)
app.command()(mask)
app.command()(serve)
app.command()(similar)
app.command()(adapt)
app.command()(train)
app.command()(score)
app.command("eval")(evaluate)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"casi {casi.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Remove objects from photos and repair damage, at full resolution, on an ordinary CPU."""


def _skip_last_collection() -> None:
    """It takes a quarter of a second over numba's objects. Without it, torch's extensions report leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    """Run the command line and exit with its status."""
    # If torch's threads spin while they wait, one busy core makes training several times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    atexit.register(_skip_last_collection)
    app(prog_name="casi")
