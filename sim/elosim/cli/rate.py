"""Arguments of `elosim rate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import elosim
from elosim.cli.common import Json, Out, Seed, pairs, show


def rate(
    games: Annotated[
        Path, typer.Argument(metavar="GAMES.csv", help="A table with a row for each game.")
    ],
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help="The column that holds left, right, winner, count or weight. Repeatable.",
        ),
    ] = None,
    l2: Annotated[
        float,
        typer.Option(
            "--l2", help="Penalty on squared log odds. 0.01 rates a player that has no win."
        ),
    ] = 0.0,
    arena: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Rate each value of this column alone too. A column `arena` needs no flag.",
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Games that share a value here may depend on each other, as rounds of one "
            "tournament do.",
        ),
    ] = None,
    resamples: Annotated[int, typer.Option(help="Size of each bootstrap; 0 skips both.")] = 1000,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The file's encoding, if not UTF-8.")
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet of an Excel workbook.")
    ] = None,
    seed: Seed = 0,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Rate players from a table of games, and say how sure their order is.

    The columns are left, right and winner. A winner is left, right, tie or a player's name.
    A column count or weight says how much each row counts.
    """
    show(
        lambda: elosim.rate(
            games,
            columns=pairs(column, "--column") or None,
            l2=l2,
            arena=arena,
            cluster=cluster,
            resamples=resamples,
            encoding=encoding,
            sheet=sheet,
            seed=seed,
            out=out,
            progress=sys.stderr.isatty(),
        ),
        as_json=as_json,
        out=out,
    )
