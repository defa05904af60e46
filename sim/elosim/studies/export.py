"""Every replicate as a row of a table, a few thousand at a time."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import islice

import pandas as pd

from elosim.studies.replicate import replay_name
from elosim.studies.store import Store
from elosim.studies.summary import Summary

CHUNK = 2_000


def replicate_frames(
    summaries: Sequence[Summary], connection: sqlite3.Connection, *, in_parts: bool
) -> Iterator[pd.DataFrame]:
    """Lists, such as a value for each checkpoint, stay in the store."""
    factors = [*dict.fromkeys(factor for own in summaries for factor in own.study.levels)]
    keys = sorted({key for own in summaries for key in own.columns})
    results = [f"result.{key}" if key in factors else key for key in keys]
    rows = (
        [
            *[study.header.name] * in_parts,
            *map((condition.labels | study.arms[arm].labels).get, factors),
            replicate,
            *map(json.loads(found).get, keys),
            error,
            replay_name(condition, study.arms[arm], replicate),
        ]
        for study in (own.study for own in summaries)
        for index, condition in enumerate(study.conditions)
        for arm, replicate, found, error, _ in Store(connection, study).outcomes(index)
    )
    header = [*["part"] * in_parts, *factors, "replicate", *results, "error", "replay"]
    while chunk := list(islice(rows, CHUNK)):
        yield pd.DataFrame(chunk, columns=header, dtype=object)
