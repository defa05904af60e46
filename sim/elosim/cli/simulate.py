"""`elosim simulate`"""

from pathlib import Path
from typing import Annotated

import typer

import elosim
from elosim.cli.common import AGENT_HELP, Json, Seed, Settings, pairs, show


def simulate(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)],
    output: Annotated[
        Path, typer.Option("--output", "--out", "-o", metavar="FILE", help="CSV to write.")
    ],
    tasks: Annotated[int, typer.Option(help="Tasks, each on its own score scale.")] = 1,
    sessions: Annotated[int, typer.Option(help="Sessions on each task.")] = 5,
    budget: Annotated[str, typer.Option(help="Tokens of each session.")] = "100M",
    settings: Settings = None,
    rows: Annotated[
        int | None, typer.Option(help="Of each session. [default: 200, or one an attempt]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The system's name in the file.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Write a synthetic agent's sessions as a log.

    \b
    elosim simulate diminishing --set inflection=30M --sessions 10 -o runs.csv
    elosim simulate sticky --set tau=0.5 --set "faults=rounded(step=0.1)" -o runs.csv
    """
    show(
        lambda: elosim.simulate(
            agent,
            tasks=tasks,
            sessions=sessions,
            budget=budget,
            settings=pairs(settings, "--set"),
            rows=rows,
            name=name,
            seed=seed,
            output=output,
        ),
        as_json=as_json,
    )
