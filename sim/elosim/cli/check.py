"""Arguments of `elosim check`."""

import sys
from typing import Annotated

import typer

import elosim
from elosim.cli.common import Json, Out, Seed, show


def check(
    theorems: Annotated[
        list[str] | None,
        typer.Argument(metavar="[THEOREM]...", help="Any of 3.1, 6.1, 6.2 and 7.1; all if none."),
    ] = None,
    seed: Seed = 0,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Test the paper's theorems on simulated agents, through the rating pipeline.

    Exits with 1 if a claim does not hold, or if a control, which breaks an assumption, does not
    fail.
    """
    result = show(
        lambda: elosim.check(theorems or (), seed=seed, out=out, progress=sys.stderr.isatty()),
        as_json=as_json,
        out=out,
    )
    if not result.passed:
        raise typer.Exit(1)
